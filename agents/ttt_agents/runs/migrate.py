"""The run folders that earlier releases stored, read as today's formats.

An old run opens unchanged. Its files move to the current formats when it is resumed.

- With a checkpoint of format 1, no file has a checksum and there is no `checks.jsonl`. The checkpoint's metadata holds
  the log's rows, and each save has an event file of its own.
- A checkpoint of format 2 holds no rows, but only the size and checksum that each of the log's files had.
- Before format 3 there was no `run.json`.
- Release 0.2.0 gave a user's learner text in place of some numbers and booleans, in its dict of settings.
- A user's learner once had `symmetries` on by default.
"""

import csv
import io
import json
import re
import warnings
import zlib
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from ttt_agents.runs.facts import Facts
from ttt_agents.runs.logs import Row
from ttt_agents.settings.raw import RawConfig
from ttt_agents.settings.yaml_text import parse_yaml, typed
from ttt_agents.storage.files import DamagedFileError, interpreting, read_bytes, set_aside
from ttt_agents.storage.tensors import Tensors, under_prefix
from ttt_envs.errors import InputError
from ttt_envs.game.game import Game

if TYPE_CHECKING:
    from ttt_agents.runs.folder import RunFolder

_NOT_RECORDED = "unknown"  # stands for the digest of a user's code
# The settings that older configs lack, with the values that describe such runs.
_ADDED_SETTINGS = {"init": None, "rewards": {"win": 1.0, "draw": 0.0, "loss": -1.0, "forfeit": None}}


def checkpoint_metadata(metadata: dict[str, Any]) -> dict[str, Any]:
    """A checkpoint's metadata, with the keys of the current format."""
    if metadata["format"] == 1:
        best = next(row for row in metadata["rows"] if row["steps"] == metadata["best_steps"])
        metadata = metadata | {"best": best, "diagnostics": {}}
    if metadata["format"] <= 2:
        metadata = metadata | {"code": _code(metadata["config"])}
    return metadata


def take_rows(folder: "RunFolder", metadata: dict[str, Any]) -> list[Row]:
    """The rows that belong to a checkpoint of format 1 or 2, for resuming. Files that have no further use go."""
    if metadata["format"] == 1:
        for path in _numbered_event_files(folder):
            path.unlink()
        return list(metadata["rows"])
    if journal := _as_at_checkpoint(folder.journal, metadata):
        return [json.loads(line) for line in journal.splitlines()[1:]]
    set_aside(folder.journal)
    if sheet := _as_at_checkpoint(folder.progress, metadata):
        rows = csv.DictReader(io.StringIO(sheet, newline=""))
        return [{name: _figure(cell) for name, cell in row.items() if name != "format"} for row in rows]
    set_aside(folder.progress)
    warnings.warn(
        f"{folder.journal} and {folder.progress.name} are lost or damaged, so the log begins anew.", stacklevel=1
    )
    return [metadata["log"]["summary"]["last"]]


def facts(folder: "RunFolder") -> Facts:
    """The facts of a run that has no `run.json`, as far as its config and its copies of files tell them."""
    settings = RawConfig.of(folder.config).data
    settings |= {key: value for key, value in _ADDED_SETTINGS.items() if key not in settings}
    if (folder.path.resolve().parent.parent / "sweep.yaml").is_file() and folder.has_reached_its_goal:
        # When a sweep's budget was raised, a seed that had reached its goal kept the old one. Other seeds have the new.
        configs = folder.path.resolve().parent.glob(f"seed-*/{folder.config.name}")
        budgets = [int(steps) for path in configs for steps in re.findall(rb"(?m)^steps: (\d+)", read_bytes(path))]
        settings["steps"] = max(budgets, default=settings.get("steps"))
    with interpreting(folder.config, "config"):
        return Facts.of(settings, folder.digests_of_copies(), _code(settings))


def complete_figures(game: Game, rows: list[dict[str, float]]) -> None:
    """Add `return_against_perfect` to a log without it, on the boards where the checks' opponent was `perfect`."""
    for row in rows:
        if "expected_return" in row and not game.is_classic:
            row.setdefault("return_against_perfect", row["expected_return"])


def predates_journal(folder: "RunFolder") -> bool:
    """Whether a finished run is of format 1, so that it has not lost the journal and the event file that it lacks."""
    return not folder.read_score().checksums


def require_policy_of_checkpoint(folder: "RunFolder", tensors: Tensors) -> None:
    """Refuse a finished run's policy, given as `tensors`, if it differs from the best policy in the checkpoint.

    For a policy without a checksum, this comparison is the only way to notice damage.
    """
    best = tensors
    if folder.checkpoint.exists() and folder.is_finished:
        with suppress(DamagedFileError):
            best = under_prefix("best", folder.read_checkpoint()[0])
    if best.keys() != tensors.keys() or not all(np.array_equal(best[name], tensors[name]) for name in best):
        raise DamagedFileError(
            f"{folder.policy} or the {folder.checkpoint.name} beside it is damaged: they hold different policies."
        )


def is_same_but_for_text(was: Any, wanted: Any) -> bool:
    """Whether the stored settings `was` equal `wanted`, apart from having text for some numbers and booleans."""
    if isinstance(was, dict) and isinstance(wanted, dict):
        return was.keys() == wanted.keys() and all(is_same_but_for_text(was[key], wanted[key]) for key in was)
    if isinstance(was, list) and isinstance(wanted, list):
        return len(was) == len(wanted) and all(map(is_same_but_for_text, was, wanted))
    if isinstance(was, str) and isinstance(wanted, int | float):
        with suppress(InputError):
            was = typed(parse_yaml(was, "The checkpoint")[0])
    return bool(was == wanted)


def began_with_symmetries(folder: "RunFolder") -> bool:
    """Whether the folder holds a run with `symmetries` on, which an earlier default may have chosen."""
    with suppress(InputError, ValidationError):  # a damaged run is reported when it is resumed
        if stored := folder.settings():
            return TypeAdapter(bool).validate_python(stored.data.get("symmetries"))
    return False


def _code(settings: dict[str, Any]) -> list[str]:
    opponents = settings["opponents"]
    names = [settings["algo"], *(each.get(key) or "" for each in opponents for key in ("name", "layout", "wrapper"))]
    return [_NOT_RECORDED] if any(":" in name or name.lower().endswith(".py") for name in names) else []


def _numbered_event_files(folder: "RunFolder") -> list[Path]:
    return list(folder.path.glob("events.out.tfevents." + "[0-9]" * 8))


def _as_at_checkpoint(path: Path, metadata: dict[str, Any]) -> str | None:
    """The text that one of the log's files had at a checkpoint of format 2, or None if it is lost or damaged."""
    size, checksum = metadata["log"]["files"][path.name]
    content = read_bytes(path, size) if path.is_file() else b""
    return content.decode() if zlib.crc32(content) == checksum else None


def _figure(cell: str) -> Any:
    return json.loads(cell.replace("nan", "NaN").replace("inf", "Infinity") or "null")
