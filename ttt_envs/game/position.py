"""`Position`, the public class for one position. Search code, the AEC environment and drawing all use it."""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ttt_envs.errors import InputError
from ttt_envs.game.printing import Displayed
from ttt_envs.game.rules import Array, cells_in, holds, mover

if TYPE_CHECKING:
    from ttt_envs.game.game import Game

MARKS = "OX"  # the first player's mark and the second's, as in the paper and in `Position.board`
_REMEMBERED_POSITIONS = 1 << 13  # all of 3x3, and a bound on memory for larger boards


def as_cell(value: Any, cells: int) -> int:
    """Return `value` as a cell's number, or raise an InputError. Bools and floats are refused."""
    try:
        cell = -1 if isinstance(value, bool | np.bool_) else operator.index(value)
    except TypeError:
        cell = -1
    if not 0 <= cell < cells:
        raise InputError(f"{value!r} is not a cell. Cells are whole numbers from 0 to {cells - 1}.")
    return cell


@dataclass(frozen=True, repr=False)
class Position(Displayed):
    """An immutable, hashable position. Get one from `Game.position`. It prints as a board, and a notebook draws it.

    >>> import ttt_envs
    >>> position = ttt_envs.Game("normal").position(moves=[4]).play(0)
    >>> position.board, position.to_move, position.legal_moves
    ('X...O....', 1, (1, 2, 3, 5, 6, 7, 8))
    """

    game: Game
    _key: int

    @cached_property
    def to_move(self) -> int:
        """The player to move: 1 or 2. In a finished game, the player who did not move last."""
        return int(mover(self._key)) + 1

    @cached_property
    def result(self) -> int | None:
        """None while the game goes on, then +1, 0 or -1 for player 1."""
        rules = self.game.rules
        if not rules.finished(self._key):
            return None
        return int(rules.results(self._key)) * (1 if self.to_move == 1 else -1)

    @cached_property
    def legal_moves(self) -> tuple[int, ...]:
        """The empty cells, or none once the game is over."""
        return cells_in(self.game.rules.free(self._key)) if self.result is None else ()

    @cached_property
    def board(self) -> str:
        """The cells row by row, such as "X...O....". `Game.position` takes this string as its board."""
        first, second = (self.game.rules.marks(self._key, side) for side in (0, 1))
        return "".join(
            "X" if holds(second, cell) else "O" if holds(first, cell) else "." for cell in range(self.game.cells)
        )

    def observation(self, player: int | None = None) -> Array:
        """The board as an environment shows it to a player.

        :param player: 1 or 2; by default the player to move
        :return: a new int8 array of shape `(rows, cols, 2)`, with the player's marks and then the opponent's
        """
        try:
            return self._observations[self.to_move if player is None else player].copy()
        except KeyError:
            raise InputError(f"Players are 1 and 2, not {player!r}.") from None

    def mask(self) -> Array:
        """The legal moves as an array.

        :return: a new int8 array with 1 for each legal move, which is all zeros once the game is over
        """
        return self._mask.copy()

    def play(self, cell: int) -> Position:
        """Make a move. This position stays as it is.

        :param cell: one of `Position.legal_moves`
        :return: the `Position` after the move
        """
        if type(cell) is not int or cell not in self._child_keys:
            cell = as_cell(cell, self.game.cells)
            if self.result is not None:
                raise InputError(f"The game {self.board} is over, so cell {cell} cannot be played.")
            if cell not in self._child_keys:
                raise InputError(f"Cell {cell} is taken in {self.board}. Play one of {self.legal_moves}.")
        return self._position_at(self._child_keys[cell])

    def __repr__(self) -> str:
        return f"{self.game!r}.position(board={self.board!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return position_at, (self.game, self._key)

    @cached_property
    def _child_keys(self) -> dict[int, int]:
        rules = self.game.rules
        return {cell: rules.play(self._key, cell) for cell in self.legal_moves}

    @cached_property
    def _observations(self) -> dict[int, Array]:
        return {side + 1: self.game.rules.observations(self._key, side) for side in (0, 1)}

    @cached_property
    def _mask(self) -> Array:
        return self.game.rules.masks(self._key) * np.int8(self.result is None)

    @cached_property
    def _position_at(self) -> Callable[[int], Position]:
        return _remembered(self.game)


def position_at(game: Game, key: int) -> Position:
    """The position with this key. Recent positions are reused, so that their cached properties are computed once."""
    return _remembered(game)(int(key))


def board_in_marks(position: Position, marks: str) -> str:
    """`position.board`, with the two players' marks written as `marks`. Notakto's players both keep their X."""
    if position.game.rules.variant.shared_marks:
        return position.board
    return position.board.translate(str.maketrans(MARKS, marks))


def key_of(position: Position) -> int:
    """A position's key (see `rules.py`). This is a function so that the key stays out of the public interface."""
    return position._key


@cache
def _remembered(game: Game) -> Callable[[int], Position]:
    return lru_cache(_REMEMBERED_POSITIONS)(partial(Position, game))
