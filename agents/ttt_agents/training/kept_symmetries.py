"""Continuing a user's learner with the `symmetries` that its runs began with, if the config does not choose."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from ttt_agents.learners.registry import LEARNERS
from ttt_agents.runs.folder import RunFolder
from ttt_agents.training.config import Config
from ttt_envs.errors import InputError


def with_kept_symmetries(configs: Mapping[Path, Config]) -> dict[Path, Config]:
    """The configs, by their runs' folders, with the stored `symmetries` in place of a user's learner's default.

    Stored runs may have begun under another default. A sweep's new runs follow its stored ones, to stay comparable.
    """
    undecided = [
        folder
        for folder, config in configs.items()
        if config.algo not in LEARNERS and "symmetries" not in config.model_fields_set
    ]
    if not any(_has_symmetries(RunFolder(folder)) for folder in undecided):
        return dict(configs)
    return {**configs, **{folder: configs[folder].model_copy(update={"symmetries": True}) for folder in undecided}}


def _has_symmetries(folder: RunFolder) -> bool:
    with suppress(InputError, ValidationError):  # a damaged run is reported when it is resumed
        if stored := folder.settings():
            return TypeAdapter(bool).validate_python(stored.data.get("symmetries"))
    return False
