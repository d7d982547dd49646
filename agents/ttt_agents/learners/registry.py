"""Finding a learner by the name that a config gives it."""

import dataclasses
import inspect
import sys
from importlib import import_module
from pathlib import Path
from typing import Any, get_type_hints

from pydantic import BaseModel, create_model

from ttt_agents.learners import settings
from ttt_agents.learners.base import Learner
from ttt_agents.loading.user_code import code_reference, import_callable
from ttt_agents.settings.fields import Section, Whole
from ttt_envs.errors import InputError


@dataclasses.dataclass(frozen=True)
class BuiltIn:
    """A built-in learner, whose class is in the module named by its key in LEARNERS.

    The module is imported only when training begins, because most learners import torch, which is slow.
    """

    class_name: str
    settings: type[settings.LearnerSettings]
    both_seats: bool = False


LEARNERS = {
    "ppo": BuiltIn("PPOLearner", settings.PPOSettings),
    "dqn": BuiltIn("DQNLearner", settings.DQNSettings),
    "tabular": BuiltIn("TabularLearner", settings.TabularSettings),
    "alphazero": BuiltIn("AlphaZeroLearner", settings.AlphaZeroSettings, both_seats=True),
}
# Other common names for the learners. An error message suggests the right name; a config may not use these.
OTHER_NAMES = {
    "q": "tabular",
    "q-learning": "tabular",
    "q-table": "tabular",
    "deep-q-learning": "dqn",
    "deep-q-network": "dqn",
    "maskable-ppo": "ppo",
    "mcts": "alphazero",
}


def find_learner(algo: str) -> type[Learner]:
    """The class for a name in LEARNERS, or for `file.py:Class` or `module:Class`. The last two run the user's code."""
    reference = code_reference(algo)
    if reference is None:
        return as_learner(getattr(import_module(f"ttt_agents.learners.{algo}"), LEARNERS[algo].class_name))
    return as_learner(import_callable(*reference))


def as_learner(thing: Any) -> type[Learner]:
    if not (isinstance(thing, type) and issubclass(thing, Learner)):
        raise InputError(f"A learner is a subclass of ttt_agents.Learner, and {thing!r:.60} is not.")
    if missing := sorted(thing.__abstractmethods__):
        raise InputError(f"The learner {thing.__name__} lacks the method {missing[0]}. See help(ttt_agents.Learner).")
    return thing


def reference_to(learner: type[Learner]) -> str:
    """The text by which a config names the class `learner`: `file.py:Class` or `module:Class`."""
    file = getattr(sys.modules.get(learner.__module__), "__file__", None)
    # The main script and a package's modules are named as modules and not by their files. Loading such a file by its
    # path would run all its code again, perhaps including the training itself.
    is_in_plain_file = file and learner.__module__ != "__main__" and "." not in learner.__module__
    return f"{Path(str(file)).resolve() if is_in_plain_file else learner.__module__}:{learner.__name__}"


def section_of(learner: type[Learner]) -> type[Section]:
    """A user's learner's `Settings` as a config section, which converts text and refuses unknown keys."""
    declared = learner.Settings
    fields: dict[str, Any] = {}
    if inspect.isclass(declared) and issubclass(declared, BaseModel):
        fields = {name: (field.annotation, field) for name, field in declared.model_fields.items()}
    elif declared is not None:
        if not dataclasses.is_dataclass(declared):
            raise InputError(f"{learner.__name__}.Settings must be a dataclass. Put @dataclass above it.")
        hints = get_type_hints(declared, include_extras=True)
        for field in dataclasses.fields(declared):
            default = field.default if field.default_factory is dataclasses.MISSING else field.default_factory()
            kind = Whole if hints[field.name] is int else hints[field.name]
            fields[field.name] = kind, ... if default is dataclasses.MISSING else default
    return create_model("Settings", __base__=Section, **fields)
