"""The ways in which an agent can see a board. docs/policies.md lists them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

from ttt_envs.errors import InputError, unknown
from ttt_envs.game.game import Game
from ttt_envs.game.position import MARKS, Position, board_in_marks, position_at
from ttt_envs.game.rules import Array, mover
from ttt_envs.game.turns import Turns

LayoutChoice: TypeAlias = str | Callable[[Position], Any] | None

# An environment records its layout's name and its game in these attributes of its spaces. SB3 saves the spaces with a
# model, so the model can later be scored as it learned. The game is a plain tuple: variant, rows, cols and line.
LAYOUT_OF_SPACE, GAME_OF_SPACE = "ttt_envs_layout", "ttt_envs_game"

_PLANE_KINDS = ("planes", "channels", "one-hot")
_CELL_KINDS = {"signed": -1, "digits": 2}  # the number that stands for an opposing mark
_LETTERS = "XO"


class Layout(ABC):
    name: str
    remembers = False  # whether a board in this layout shows the order of play, and not just the position
    marks = MARKS  # the first player's and the second's, in any picture of an agent that has this layout

    @abstractmethod
    def boards(self, turns: Turns) -> Sequence[Any] | Array:
        """A new board for each turn, so that an agent which changes its input does no harm."""

    def mark(self, game: Game, side: int) -> Any:
        """The symbol for this side's marks on the boards that this side sees. By default, the player's number."""
        return side + 1

    def other_mark(self, game: Game, side: int) -> Any:
        """The symbol for the opponent's marks on the boards that this side sees."""
        return self.mark(game, 1 - side)


@dataclass(frozen=True)
class NumericLayout(Layout):
    """A layout whose boards are numpy arrays. Environments take only these layouts."""

    kind: str
    fixed: bool = False  # the first player's marks count as "own", whoever moves
    grid: bool = False  # a layout with one number per cell has the shape (rows, cols), and is not flat

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.kind + ("-fixed" if self.fixed else "") + ("-grid" if self.grid else "")

    @property
    def per_cell(self) -> bool:
        """Whether a cell is one number."""
        return self.kind in _CELL_KINDS

    @property
    def bounds(self) -> tuple[int, int]:
        opposing = _CELL_KINDS.get(self.kind, 1)
        return min(0, opposing), max(1, opposing)

    def shape(self, game: Game) -> tuple[int, ...]:
        if self.per_cell:
            return (game.rows, game.cols) if self.grid else (game.cells,)
        if self.kind == "planes":
            return game.rules.observation_shape
        return (2 if self.kind == "channels" else 3, game.rows, game.cols)

    def encode(self, game: Game, observations: Array, sides: Array) -> Array:
        """int8 boards from `(n, rows, cols, 2)` observations, each seen by one of `sides`."""
        if self._swaps(game):
            observations = np.where(sides[:, None, None, None] == 1, observations[..., ::-1], observations)
        if self.kind == "planes":
            return observations.copy()
        own, other = observations[..., 0], observations[..., 1]
        if self.per_cell:
            numbers: Array = own + other * np.int8(_CELL_KINDS[self.kind])
            return numbers.reshape(len(numbers), *self.shape(game))
        return np.stack([own, other] if self.kind == "channels" else [1 - own - other, own, other], axis=1)

    def boards(self, turns: Turns) -> Array:
        return self.encode(turns.game, turns.observations, mover(turns.keys))

    def mark(self, game: Game, side: int) -> int:
        return _CELL_KINDS.get(self.kind, 2) if side and self._swaps(game) else 1

    def other_mark(self, game: Game, side: int) -> int:
        return _CELL_KINDS.get(self.kind, 2) if self.mark(game, side) == 1 else 1

    def _swaps(self, game: Game) -> bool:
        """Whether the second player's two planes change places. Never in Notakto, where all marks are shared."""
        return self.fixed and not game.rules.variant.shared_marks


@dataclass(frozen=True)
class _Letters(Layout):
    """Boards of "X" and "O". X moves first, as in most programs, although the paper begins with O."""

    marks = _LETTERS
    name: str
    grid: bool = False
    joined: bool = False

    def boards(self, turns: Turns) -> list[Any]:
        empty, cols = None if self.grid else " ", turns.game.cols
        boards = [list(_letters(turns.game, key, empty)) for key in turns.keys.tolist()]
        if self.grid:
            return [[board[start : start + cols] for start in range(0, len(board), cols)] for board in boards]
        return ["".join(board) for board in boards] if self.joined else boards

    def mark(self, game: Game, side: int) -> str:
        return _LETTERS[0 if game.rules.variant.shared_marks else side]


@lru_cache(1 << 13)
def _letters(game: Game, key: int, empty: str | None) -> tuple[Any, ...]:
    return tuple(empty if mark == "." else mark for mark in board_in_marks(position_at(game, key), _LETTERS))


class _PettingZoo(Layout):
    name = "pettingzoo"

    def boards(self, turns: Turns) -> list[dict[str, Array]]:
        pairs = zip(turns.observations.copy(), turns.masks.copy(), strict=True)
        return [{"observation": planes, "action_mask": mask} for planes, mask in pairs]


class _Moves(Layout):
    name = "moves"
    remembers = True

    def boards(self, turns: Turns) -> list[list[int]]:
        assert turns.move_lists is not None
        return [list(moves) for moves in turns.move_lists]


@dataclass(frozen=True)
class _OfPosition(Layout):
    """The agent is given the `Position` itself, or whatever the user's `function` makes from the position."""

    name: str
    function: Callable[[Position], Any] | None = None

    def boards(self, turns: Turns) -> list[Any]:
        positions = [position_at(turns.game, key) for key in turns.keys.tolist()]
        return positions if self.function is None else [self.function(position) for position in positions]


PLANES = NumericLayout("planes")
NUMERIC_LAYOUTS = {
    layout.name: layout
    for kind in (*_PLANE_KINDS, *_CELL_KINDS)
    for grid in ((False, True) if kind in _CELL_KINDS else (False,))
    for layout in (NumericLayout(kind, False, grid), NumericLayout(kind, True, grid))
}
_OTHER_LAYOUTS = (
    _Letters("xo"),
    _Letters("xo-grid", grid=True),
    _OfPosition("position"),
    _Moves(),
    _Letters("xo-string", joined=True),
    _PettingZoo(),
)
LAYOUTS: dict[str, Layout] = {**NUMERIC_LAYOUTS, **{layout.name: layout for layout in _OTHER_LAYOUTS}}
LIST_OF_LAYOUTS = (
    "The layouts are planes, channels, signed, digits and one-hot (each also with -fixed, and signed and digits "
    "with -grid last), xo, xo-grid, xo-string, pettingzoo, position, moves, or a function of a Position."
)


def as_layout(layout: str | Callable[[Position], Any]) -> Layout:
    if callable(layout):
        return _OfPosition(getattr(layout, "__name__", type(layout).__name__), layout)
    name = str(layout).strip().lower().replace("_", "-")
    if name not in LAYOUTS:
        raise InputError(unknown("layout", layout, LAYOUTS))
    return LAYOUTS[name]
