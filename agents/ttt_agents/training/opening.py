"""Giving a run its folder and its stored config."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ttt_agents.learners.registry import LEARNERS
from ttt_agents.runs.folder import CHECKPOINT, CONFIG, CONFIG_HEADING, POLICY, SCORE, has_our_config
from ttt_agents.settings.raw import RawConfig
from ttt_agents.storage.files import (
    DamagedFileError,
    claim_folder,
    contents,
    interpreting,
    read_bytes,
    write_atomically,
)
from ttt_agents.storage.tensors import read_tensors
from ttt_agents.training.config import Config
from ttt_agents.training.plan import Plan, class_name
from ttt_agents.training.reading import validated
from ttt_envs.errors import InputError

_MAY_CHANGE = ("steps", "goal", "checkpoint_seconds")


def fresh_folder(config: Config) -> Path:
    """`runs/misere`, or if that is taken `runs/misere-2`, and so on."""
    game = config.game
    name = game.variant if game.is_classic else f"{game.variant}-{game.rows}x{game.cols}-line{game.line}"
    names = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
    return next(filter(claim_folder, (Path("runs", each) for each in names)))


def refuse_if_taken(folder: Path, plan: Plan, resume: bool) -> None:
    if has_our_config(folder) or ((folder / CONFIG).exists() and (folder / CHECKPOINT).exists()):
        if not resume:
            raise InputError(f"{folder} already holds a run. Choose another --out, or add --resume.")
    elif folder.is_file() or {path.name for path in contents(folder)} - set(plan.files):
        raise InputError(f"{folder} is in use for something else. Choose a new or empty folder as --out.")


def store_plan(folder: Path, plan: Plan) -> None:
    """Begin a run, or let an existing one take a new budget or goal. The caller holds the folder's lock."""
    if (folder / CONFIG).exists():
        if _has_changed(folder, plan):
            (folder / SCORE).unlink(missing_ok=True)
        elif _as_stored(RawConfig.of(folder / CONFIG), plan.config) == plan.config.resolved():
            return
    for name, content in plan.files.items():
        write_atomically(folder / name, content)
    write_atomically(folder / CONFIG, f"{CONFIG_HEADING}\n{plan.config.to_yaml()}")


def _has_changed(folder: Path, plan: Plan) -> bool:
    """Refuses any change that the run cannot go on with."""
    earlier = _as_stored(_config_so_far(folder), plan.config)
    changes = list(_differences(_without_places(earlier), _without_places(plan.config.resolved())))
    changes += [
        (name, "another file", "this one")
        for name, content in plan.files.items()
        if (folder / name).exists() and read_bytes(folder / name) != content
    ]
    for key, was, now in changes:
        if key not in _MAY_CHANGE:
            raise InputError(
                f"{folder} was begun with {key} = {was}, not {now}. Check the options and its {CONFIG}.\n"
                f"A run that goes on may change only {', '.join(_MAY_CHANGE)}; for the rest, choose another --out."
            )
    goes_on = changes or not (folder / SCORE).exists()
    if goes_on and (folder / POLICY).exists() and not (folder / CHECKPOINT).exists():
        raise DamagedFileError(f"{folder} has lost its {CHECKPOINT}, so it cannot go on. Choose another --out.")
    return bool(changes)


def _config_so_far(folder: Path) -> RawConfig:
    """From the checkpoint if there is one, because config.yaml may have been edited or cut off since."""
    path = folder / CHECKPOINT
    if not path.exists():
        return RawConfig.of(folder / CONFIG)
    _, metadata = read_tensors(path, "checkpoint")
    with interpreting(path, "checkpoint"):
        return RawConfig(metadata["config"], {(): str(path)}, folder)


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
