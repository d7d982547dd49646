"""Resuming a run whose learner was given text in place of numbers and booleans, as release 0.2.0 gave it in a dict."""

import warnings
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ttt_agents.learners.registry import LEARNERS
from ttt_agents.runs.folder import RunFolder
from ttt_agents.settings.yaml_text import parse_yaml, typed
from ttt_agents.training.config import OUTSIDE_SECTION
from ttt_agents.training.config_reader import validated
from ttt_agents.training.plan import Plan, class_name
from ttt_envs.errors import InputError


def with_text_as_trained(folder: RunFolder, plan: Plan) -> Plan:
    """The plan with the learner's settings of the folder's checkpoint, if those are the plan's own, but as text.

    The text 'false' is true, so the run goes on exactly only if its learner is given that text again.
    """
    config = plan.config
    stored = None if config.algo in LEARNERS else folder.checkpoints_settings()
    if stored is None or class_name(stored.data["algo"]) != class_name(config.algo):
        return plan
    trained = validated(stored, config.learner_class)
    was, wanted = trained.resolved()[OUTSIDE_SECTION], config.resolved()[OUTSIDE_SECTION]
    if was == wanted or not _is_spelled_out(was, wanted):
        return plan
    warnings.warn(
        f"{folder.path} was begun with text for some of its learner's values, and keeps it: {was}. To train with "
        f"{wanted}, choose another --out.",
        stacklevel=1,
    )
    return replace(plan, config=config.with_outsider(config.learner_class, trained.learner or {}))


def _is_spelled_out(was: Any, wanted: Any) -> bool:
    """Whether `was` equals `wanted`, apart from having text for some numbers and booleans."""
    if isinstance(was, dict) and isinstance(wanted, dict):
        return was.keys() == wanted.keys() and all(_is_spelled_out(was[key], wanted[key]) for key in was)
    if isinstance(was, list) and isinstance(wanted, list):
        return len(was) == len(wanted) and all(map(_is_spelled_out, was, wanted))
    if isinstance(was, str) and isinstance(wanted, int | float):
        with suppress(InputError):
            was = typed(parse_yaml(was, "The checkpoint")[0])
    return bool(was == wanted)
