"""What all the environments agree on: options, errors and metadata."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from ttt_envs.errors import InputError, choices_for, one_of
from ttt_envs.game.game import Game
from ttt_envs.game.history import History
from ttt_envs.game.position import Position
from ttt_envs.game.seats import SEATS, sides_of
from ttt_envs.render.viewer import RENDER_FPS, RENDER_MODES

NO_GAME = "No game is in progress. Call reset() first."
METADATA: dict[str, Any] = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS}


def raises_on_illegal(illegal: str) -> bool:
    return one_of("value for illegal", illegal, ("forfeit", "raise")) == "raise"


def start_history(game: Game, options: Mapping[str, Any] | None) -> History | None:
    """The game so far, if reset's options hold "moves" or "board". Other keys are ignored, as PettingZoo requires."""
    moves, board = (options.get("moves"), options.get("board")) if options else (None, None)
    if moves is None and board is None:
        return None
    position = game.position(moves=moves, board=board)
    if position.result is not None:
        raise InputError(f"The game {position.board} is over. Start from an unfinished position.")
    return History(position, () if moves is None else tuple(map(int, moves)))


def learners_side_at(start: Position, seat: str) -> int:
    """The learner's side in a game that begins at `start`. It is an error if the learner is not to move there."""
    side = start.to_move - 1
    if side not in sides_of(seat):
        raise InputError(
            f"In {start.board} the {SEATS[side]} player is to move, but the learner's seat is {seat}. "
            "Add or drop a move, or use seat='random'."
        )
    return side


def refuse_mistyped(function: Callable[..., Any], mistyped: Mapping[str, object]) -> None:
    """Raise a TypeError for an unknown keyword argument, and suggest the nearest known one.

    The message begins with Python's own wording, because TorchRL looks for that wording before it tries again without
    the argument.
    """
    known = [name for name in inspect.signature(function).parameters if name != "mistyped"]
    for name in mistyped:
        advice = choices_for(name, known)
        raise TypeError(f"{function.__name__}() got an unexpected keyword argument {name!r}. {advice}")
