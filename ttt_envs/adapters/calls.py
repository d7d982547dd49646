"""Writing down what an agent was handed and what it answered, so that its author can repeat the call."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ttt_envs.game.game import Game
from ttt_envs.game.layouts import Layout
from ttt_envs.game.rules import Array
from ttt_envs.game.turns import Turns

_LONGEST_ARGUMENTS, _LONGEST_REPLY = 160, 60  # characters


def describe_call(name: str, layout: Layout, turn: Turns, others: Mapping[str, Any] | None = None) -> str:
    """One turn's call of a function or a model, with the `others` that follow the board.

    Nobody can read planes as nested lists, so they are drawn as boards on further lines.
    """
    board = layout.boards(turn)[0]
    planes = _planes_of(board, turn.game)
    named = (f"{parameter}={_as_code(value)}" for parameter, value in (others or {}).items())
    arguments = ", ".join(["board" if planes else _as_code(board), *named])
    return "\n".join([f"{name}({_cut(arguments, _LONGEST_ARGUMENTS)})", *_side_by_side(planes)])


def describe_reply(given: Any, cell: int) -> str:
    """The end of a sentence on a function's reply, in a game in which it then played `cell`."""
    reply = _cut(_as_code(given), _LONGEST_REPLY)
    return f"returned {reply}" + ("" if reply == str(cell) else f", which we read as cell {cell}")


def python_name(thing: Any) -> str:
    name = getattr(thing, "__name__", type(thing).__name__)
    return name if isinstance(name, str) and name.isidentifier() else "agent"


def _planes_of(board: Any, game: Game) -> dict[str, Array]:
    """The planes that a board holds, each under the Python code that selects it. Most layouts have none."""
    code = "board"
    if isinstance(board, dict) and "observation" in board:
        code, board = "observation", board["observation"]
    if not isinstance(board, np.ndarray):
        return {}
    if board.shape == game.rules.observation_shape:
        return {f"{code}[..., {plane}]": board[..., plane] for plane in (0, 1)}
    if board.shape[1:] == (game.rows, game.cols):
        return {f"{code}[{index}]": plane for index, plane in enumerate(board)}
    return {}


def _side_by_side(planes: Mapping[str, Array]) -> list[str]:
    drawings = []
    for code, plane in planes.items():
        labels = [f"{code} =", *[" " * len(f"{code} =")] * (len(plane) - 1)]
        rows = (" ".join(map(_as_code, row)) for row in plane)
        drawings.append([f"{label} {row}" for label, row in zip(labels, rows, strict=True)])
    return ["    ".join(line) for line in zip(*drawings, strict=True)]


def _as_code(value: Any) -> str:
    """A value as one line of Python, with arrays written as lists."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_as_code(key)}: {_as_code(each)}" for key, each in value.items()) + "}"
    if isinstance(value, tuple | list):
        items = ", ".join(map(_as_code, value))
        return f"[{items}]" if isinstance(value, list) else f"({items})"
    if hasattr(value, "tolist") and np.ndim(plain := value.tolist()):
        return f"{'array' if isinstance(value, np.ndarray) else 'tensor'}({_as_code(plain).replace(', ', ',')})"
    value = value.tolist() if hasattr(value, "tolist") else value
    return f"{value:.3g}" if isinstance(value, float) else repr(value).replace("\n", " ")


def _cut(code: str, length: int) -> str:
    """Unlike `textwrap.shorten`, this keeps runs of spaces, which are empty cells in a string."""
    return code if len(code) <= length else f"{code[:length]}..."
