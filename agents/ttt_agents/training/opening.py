"""Giving a run its folder and its stored config."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ttt_agents.policies.snapshot import Snapshot
from ttt_agents.runs.folder import CHECKPOINT, CONFIG, CONFIG_HEADING, POLICY, SCORE, policy_file
from ttt_agents.settings.raw import RawConfig
from ttt_agents.storage.files import DamagedFileError, claim_folder, interpreting, read_bytes, write_atomically
from ttt_agents.storage.tensors import read_tensors
from ttt_agents.training.config import Config, read_config
from ttt_envs.errors import InputError

_MAY_CHANGE = ("steps", "goal", "checkpoint_seconds")


def fresh_folder(config: Config) -> Path:
    """`runs/misere`, or if that is taken `runs/misere-2`, and so on."""
    game = config.game
    name = game.variant if game.is_classic else f"{game.variant}-{game.rows}x{game.cols}-line{game.line}"
    names = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
    return next(filter(claim_folder, (Path("runs", each) for each in names)))


def self_contained(config: Config) -> tuple[Config, dict[str, bytes]]:
    """The config with its saved opponents as files beside it, and those files. A run then needs no other."""
    opponents, copies = list(config.opponents), {}
    for index, opponent in enumerate(opponents):
        if opponent.is_saved_run:
            path, name = policy_file(Path(opponent.name)), f"opponent-{index}.safetensors"
            if (game := Snapshot.read(path).game) != config.game:
                raise InputError(f"The opponent {opponent.name} plays {game}, not {config.game}. Choose another.")
            copies[name] = read_bytes(path)
            opponents[index] = opponent.model_copy(update={"name": name})
    return config.model_copy(update={"opponents": opponents}), copies


def stored_config(folder: Path) -> Config:
    return read_config(RawConfig.of(folder / CONFIG))


def store_config(folder: Path, config: Config) -> None:
    """Begin a run, or let an existing one take a new budget or goal. The caller holds the folder's lock."""
    config, copies = self_contained(config)
    if (folder / CONFIG).exists():
        if _has_changed(folder, config, copies):
            (folder / SCORE).unlink(missing_ok=True)
        elif self_contained(stored_config(folder))[0].resolved() == config.resolved():
            return
    for name, content in copies.items():
        write_atomically(folder / name, content)
    write_atomically(folder / CONFIG, f"{CONFIG_HEADING}\n{config.to_yaml()}")


def _has_changed(folder: Path, config: Config, copies: dict[str, bytes]) -> bool:
    """Refuses any change that the run cannot go on with."""
    earlier, earlier_copies = self_contained(_config_so_far(folder))
    changes = list(_differences(earlier.resolved(), config.resolved()))
    changes += [("opponents", "another policy", "this one")] * (copies != earlier_copies)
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


def _config_so_far(folder: Path) -> Config:
    """From the checkpoint if there is one, because config.yaml may have been edited or cut off since."""
    path = folder / CHECKPOINT
    if not path.exists():
        return stored_config(folder)
    _, metadata = read_tensors(path, "checkpoint")
    with interpreting(path, "checkpoint"):
        raw = RawConfig(metadata["config"], {(): str(path)}, folder)
    return read_config(raw)


def _differences(old: dict[str, Any], new: dict[str, Any], section: str = "") -> Iterator[tuple[str, Any, Any]]:
    for key, was in old.items():
        now = new.get(key)
        if isinstance(was, dict) and isinstance(now, dict):
            yield from _differences(was, now, f"{key}.")
        elif was != now:
            yield section + key, was, now
