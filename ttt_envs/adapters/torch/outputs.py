"""Finding the scores for the cells among all that a torch module returns."""

from collections.abc import Mapping
from typing import Any

import torch

from ttt_envs.game.game import Game

# The parts of a module's output. Each key is the Python code that selects the part, such as "[0]" or "['logits']".
Parts = dict[str, Any]

_NAMES_OF_A_POLICY = ("logits", "policy_logits", "action_logits", "policy", "pi", "probs", "action_probs", "log_probs")


class WrongOutputError(Exception):
    """No part of a module's output has a number for each cell.

    `row_per_board` says that the output has a row for each board. The input then had the right shape, and only the
    output is at fault.
    """

    def __init__(self, parts: list[Any], count: int) -> None:
        kinds = [tuple(part.shape) if isinstance(part, torch.Tensor) else type(part).__name__ for part in parts]
        super().__init__(f"for {count} boards it gives {', '.join(map(str, kinds))}")
        self.row_per_board = count > 1 and any(len(kind) <= 2 and kind[:1] == (count,) for kind in kinds)


def parts_of(output: Any) -> Parts:
    if isinstance(output, Mapping):
        parts = {f"[{name!r}]": part for name, part in output.items()}
    elif hasattr(output, "_asdict"):
        parts = {f".{name}": part for name, part in output._asdict().items()}
    elif isinstance(output, tuple | list):
        parts = {f"[{index}]": part for index, part in enumerate(output)}
    else:
        parts = {"": output}
    # A distribution, or an object with named fields, stands for its logits.
    return dict(
        (f"{key}.logits", part.logits) if hasattr(part, "logits") else (key, part) for key, part in parts.items()
    )


def keys_of_scores(parts: Parts, count: int, game: Game) -> tuple[str, ...]:
    """The keys of the parts that have a number for each cell. A part named like "logits" or "policy" is preferred."""
    keys = tuple(key for key, part in parts.items() if _is_per_cell(part, count, game))
    if not keys:
        raise WrongOutputError(list(parts.values()), count)
    for name in _NAMES_OF_A_POLICY:
        if named := tuple(key for key in keys if key.lower().endswith((f".{name}", f"[{name!r}]"))):
            return named
    return keys


def _is_per_cell(part: Any, count: int, game: Game) -> bool:
    if not isinstance(part, torch.Tensor) or part.numel() != count * game.cells:
        return False
    sizes = [size for size in part.shape[1 if count > 1 else 0 :] if size != 1]
    return sizes in ([game.cells], [game.rows, game.cols])
