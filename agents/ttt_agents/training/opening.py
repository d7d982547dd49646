"""Giving a run its folder and its stored config."""

import itertools
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ttt_agents.learners.registry import LEARNERS
from ttt_agents.runs.checkpoint import advice_to_begin_again, read_checkpoint
from ttt_agents.runs.folder import CHECKPOINT, CONFIG, CONFIG_HEADING, POLICY, SCORE, has_our_config
from ttt_agents.settings.raw import RawConfig
from ttt_agents.storage.files import (
    DamagedFileError,
    claim_folder,
    contents,
    read_bytes,
    set_aside,
    write_atomically,
)
from ttt_agents.training.config import Config
from ttt_agents.training.config_reader import validated
from ttt_agents.training.health import damaged_files
from ttt_agents.training.plan import Plan, class_name
from ttt_envs.errors import InputError

_MAY_CHANGE = ("steps", "goal", "checkpoint_seconds")


def fresh_folder(config: Config) -> Path:
    """`runs/misere`, or if that is taken `runs/misere-2`, and so on."""
    game = config.game
    name = game.variant if game.is_classic else f"{game.variant}-{game.rows}x{game.cols}-line{game.line}"
    names = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
    return next(filter(claim_folder, (Path("runs", each) for each in names)))


def refuse_if_taken(folder: Path, plan: Plan, resume: bool) -> None:
    if has_our_config(folder) or (folder / CHECKPOINT).exists():
        if not resume:
            raise InputError(f"{folder} already holds a run. Choose another --out, or add --resume.")
    elif folder.is_file() or {path.name for path in contents(folder)} - set(plan.files):
        raise InputError(f"{folder} is in use for something else. Choose a new or empty folder as --out.")


def stored_settings(folder: Path) -> RawConfig | None:
    """What the run in a folder would go on with: its config or, if that is gone, its checkpoint's."""
    if not (folder / CONFIG).exists():
        return _checkpoints_settings(folder)
    try:
        return RawConfig.of(folder / CONFIG)
    except InputError as error:
        raise InputError(f"{error}{_advice_to_delete(folder)}") from error


def store_plan(folder: Path, plan: Plan) -> None:
    """Begin a run, or ready an existing one to go on. Afterwards it has a score only if it is finished and whole.

    The caller holds the folder's lock.
    """
    earlier = _checkpoints_settings(folder) or stored_settings(folder)
    has_changed = earlier is not None and _has_changed(folder, earlier, plan)
    damaged = damaged_files(folder) if (folder / SCORE).exists() else []
    goes_on = has_changed or damaged or not (folder / SCORE).exists()
    if goes_on and not (folder / CHECKPOINT).exists() and any((folder / name).exists() for name in (POLICY, SCORE)):
        raise DamagedFileError(f"{folder} has lost its {CHECKPOINT}.", advice_to_begin_again(folder))
    for path in damaged:
        warnings.warn(f"{path} is missing or damaged, so it is restored from the checkpoint.", stacklevel=1)
        set_aside(path)
    if goes_on:
        (folder / SCORE).unlink(missing_ok=True)
    for name, content in plan.files.items():
        if not (folder / name).exists():
            write_atomically(folder / name, content)
    if not _is_stored(folder, plan):
        write_atomically(folder / CONFIG, f"{CONFIG_HEADING}\n{plan.config.to_yaml()}")


def begin_again(folder: Path, plan: Plan) -> None:
    """For a run that cannot go on. Its files are set aside, but only if it is the run that `plan` describes."""
    if has_our_config(folder):
        _has_changed(folder, RawConfig.of(folder / CONFIG), plan)
    for name in (SCORE, POLICY, CHECKPOINT):
        set_aside(folder / name)
    store_plan(folder, plan)


def _is_stored(folder: Path, plan: Plan) -> bool:
    try:
        return (
            has_our_config(folder) and _as_stored(RawConfig.of(folder / CONFIG), plan.config) == plan.config.resolved()
        )
    except InputError:
        set_aside(folder / CONFIG)
        return False


def _has_changed(folder: Path, earlier: RawConfig, plan: Plan) -> bool:
    """Refuses any change that the run cannot go on with."""
    changes = list(
        _differences(_without_places(_as_stored(earlier, plan.config)), _without_places(plan.config.resolved()))
    )
    changes += [
        (name, "another file", "this one")
        for name, content in plan.files.items()
        if (folder / name).exists() and read_bytes(folder / name) != content
    ]
    for key, was, now in changes:
        if key not in _MAY_CHANGE:
            raise InputError(
                f"{folder} was begun with {key} = {was}, not {now}. A run that goes on may change only "
                f"{', '.join(_MAY_CHANGE)}; for the rest, choose another --out.{_advice_to_delete(folder)}"
            )
    return bool(changes)


def _advice_to_delete(folder: Path) -> str:
    advice = f"\nIf its {CONFIG} was edited or damaged, delete that file, and resuming will restore it."
    return advice if (folder / CHECKPOINT).exists() else ""


def _checkpoints_settings(folder: Path) -> RawConfig | None:
    """These say how the run really began, whatever has happened to config.yaml since."""
    if not (folder / CHECKPOINT).exists():
        return None
    return RawConfig(read_checkpoint(folder)[1]["config"], {(): str(folder / CHECKPOINT)}, folder)


def _as_stored(raw: RawConfig, current: Config) -> dict[str, Any]:
    """Stored settings, with today's defaults for those that an earlier release did not have."""
    algo = str(raw.data.get("algo", "ppo"))
    if class_name(algo) != class_name(current.algo):
        return {"algo": algo}
    return validated(raw, None if algo in LEARNERS else current.learner_class).resolved()


def _without_places(settings: dict[str, Any]) -> dict[str, Any]:
    """Code may have moved since the run began."""
    opponents = [
        each | {key: class_name(each[key]) for key in ("name", "layout") if key in each}
        for each in settings.get("opponents", ())
    ]
    return settings | {"algo": class_name(settings["algo"]), "opponents": opponents}


def _differences(old: dict[str, Any], new: dict[str, Any], section: str = "") -> Iterator[tuple[str, Any, Any]]:
    for key, was in old.items():
        now = new.get(key)
        if isinstance(was, dict) and isinstance(now, dict):
            yield from _differences(was, now, f"{key}.")
        elif was != now:
            yield section + key, was, now
