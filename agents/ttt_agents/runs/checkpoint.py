"""Reading a checkpoint of any format as one of today's."""

from pathlib import Path
from typing import Any

from ttt_agents.runs.folder import CHECKPOINT, CONFIG, shell_word
from ttt_agents.storage.files import DamagedFileError
from ttt_agents.storage.tensors import Tensors, read_tensors

_KEYS = ("config", "steps", "moves", "seconds", "next_check", "frozen_at", "numpy_generator", "games_generator")


def read_checkpoint(folder: Path) -> tuple[Tensors, dict[str, Any]]:
    """Its metadata has `log`, a bookmark in the run's log, or else `rows`, a log that has yet to move there."""
    path = folder / CHECKPOINT
    try:
        tensors, metadata = read_tensors(path, "checkpoint")
        for key in (*_KEYS, *(("rows", "best_steps") if metadata["format"] == 1 else ("log", "best", "diagnostics"))):
            if key not in metadata:
                raise DamagedFileError(f"{path} is cut off, damaged or not a ttt-envs checkpoint (it lacks {key!r}).")
    except DamagedFileError as error:
        raise DamagedFileError(error.cause, advice_to_begin_again(folder)) from error
    return tensors, _from_format_1(metadata) if metadata["format"] == 1 else metadata


def advice_to_begin_again(folder: Path) -> str:
    if not (folder / CONFIG).is_file():
        return "The run cannot go on. Train again into another --out."
    return f"The run cannot go on. To train it again in a new folder: ttt train {shell_word(folder / CONFIG)}"


def _from_format_1(metadata: dict[str, Any]) -> dict[str, Any]:
    """That held every row of the log, and named the best check by its step."""
    best = next(row for row in metadata["rows"] if row["steps"] == metadata["best_steps"])
    return metadata | {"best": best, "diagnostics": {}}
