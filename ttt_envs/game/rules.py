"""The rules of every variant and board size, written once, as operations on keys.

A key is a position packed into an integer. Player 1's marks are in bits 0-15, player 2's are in bits 16-31, and the
ply, which is the number of moves made, is in the bits above. Sorted keys therefore run from the empty board to the
fullest. In Notakto the players share their marks, which all go in bits 0-15.

A side is 0 for player 1 and 1 for player 2, and the mover is the side whose turn it is. A set of cells is an integer
with one bit for each cell. Cells are numbered row by row from 0, and cell n is `1 << n`, so the corners of a 3x3 board
are 0b101_000_101. Most functions take either one key or an int64 array of keys.
"""

from functools import cached_property
from typing import Any, TypeAlias, TypeVar

import numpy as np
import numpy.typing as npt

from ttt_envs.game.variants import Variant

Array: TypeAlias = npt.NDArray[Any]
Ints = TypeVar("Ints", int, Array)  # one integer or an array of them; the result is of the same kind

MAX_CELLS = 16
EMPTY_BOARD = 0
PLY_SHIFT = 2 * MAX_CELLS
_ONE_PLY = 1 << PLY_SHIFT
_MARKS = (1 << MAX_CELLS) - 1
# On boards of up to this many cells, a table of all positions takes only milliseconds to build.
_MAX_TABULATED_CELLS = 9


def ply(keys: Ints) -> Ints:
    """The number of moves made."""
    return keys >> PLY_SHIFT


def mover(keys: Ints) -> Ints:
    """The side whose turn it is."""
    return (keys >> PLY_SHIFT) & 1


def occupied(keys: Ints) -> Ints:
    """The set of cells that hold a mark of either player."""
    marks: Ints = (keys | (keys >> MAX_CELLS)) & _MARKS
    return marks


def pack(first_marks: int | Array, second_marks: int | Array) -> Array:
    """The key of the position in which the two players have these sets of marks."""
    moves_made: Array = np.bitwise_count(first_marks | second_marks).astype(np.int64)
    return first_marks | (second_marks << MAX_CELLS) | (moves_made << PLY_SHIFT)


def holds(bits: int, cell: int) -> bool:
    return bool((bits >> cell) & 1)


def cells_in(bits: int) -> tuple[int, ...]:
    return tuple(cell for cell in range(MAX_CELLS) if holds(bits, cell))


class Rules:
    """The rules of one variant on one board, with the look-up tables that make them fast."""

    def __init__(self, variant: Variant, rows: int, cols: int, line: int) -> None:
        self.variant = variant
        self.rows, self.cols, self.cells = rows, cols, rows * cols
        self.observation_shape = (rows, cols, 2)
        self.tabulated = self.cells <= _MAX_TABULATED_CELLS
        self.every_cell = np.arange(self.cells)
        self.lines = tuple(
            tuple((row + i * down) * cols + col + i * right for i in range(line))
            for down, right in ((0, 1), (1, 0), (1, 1), (1, -1))
            for row in range(rows)
            for col in range(cols)
            if row + (line - 1) * down < rows and 0 <= col + (line - 1) * right < cols
        )
        self._all_cells = (1 << self.cells) - 1
        # The bits of both players' marks, in every cell.
        self.every_mark = self._all_cells | (self._all_cells << MAX_CELLS)
        self._side_shift = 0 if variant.shared_marks else MAX_CELLS

    def marks(self, keys: Ints, side: int | Ints) -> Ints:
        """The marks that count towards this side's lines."""
        return (keys >> (side * self._side_shift)) & _MARKS

    def free(self, keys: Ints) -> Ints:
        """The set of empty cells."""
        cells: Ints = self._all_cells & ~(keys | (keys >> MAX_CELLS))
        return cells

    def play(self, keys: Ints, cells: int | Ints) -> Ints:
        """The key after a move. The move is not checked, so the result means nothing if the cell was taken."""
        new_mark = 1 << (cells + mover(keys) * self._side_shift)
        after: Ints = (keys + _ONE_PLY) | new_mark
        return after

    def results(self, keys: int | Array) -> Array:
        """The reward of the side whose turn it would be: 0 in a draw or an unfinished game."""
        keys = np.asarray(keys)
        last_mover_has_line: Array = self.has_line.take(self.marks(keys, 1 - mover(keys)))
        return last_mover_has_line * np.int8(-self.variant.line_reward)

    def finished(self, keys: int | Array) -> Array:
        return np.asarray((self.results(keys) != 0) | (ply(np.asarray(keys)) == self.cells))

    def masks(self, keys: Ints) -> Array:
        """int8 `(..., cells)`: 1 for each empty cell."""
        return self.unpack(self.free(keys))

    def observations(self, keys: Ints, side: int | Ints) -> Array:
        """int8 `(..., rows, cols, 2)`: this side's marks, then the other marks."""
        own = self.marks(keys, side)
        own_planes, other_planes = self._planes
        planes: Array = own_planes.take(own, axis=0) + other_planes.take(occupied(keys) ^ own, axis=0)
        return planes

    def mask(self, key: int) -> Array:
        """As `masks`, but faster for one key. The result is a row of a shared table, so copy it before changing it."""
        row: Array = self._rows[self.free(key)]
        return row

    def observation(self, key: int, side: int) -> Array:
        """As `observations`, but faster for one key."""
        own = self.marks(key, side)
        planes: Array = self._planes[0][own] + self._planes[1][occupied(key) ^ own]
        return planes

    def keys_of(self, observations: Array) -> Array:
        """The keys of a batch of observations, each seen by the side to move."""
        planes = observations.reshape(len(observations), self.cells, 2) != 0
        own, other = self.bits(planes[..., 0]), self.bits(planes[..., 1])
        swap = mover(pack(own, other)) * self._side_shift
        keys: Array = pack(np.where(swap, other, own), np.where(swap, own, other))
        return keys

    def unpack(self, bits: int | Array) -> Array:
        """Turn sets of cells into int8 rows that have 1 for each cell in the set."""
        return np.asarray(self._rows.take(bits, axis=0))

    def bits(self, rows: Array) -> Array:
        """Turn rows that have a flag for each cell into sets of cells. This undoes `unpack`."""
        return np.asarray(rows @ (1 << self.every_cell))

    @cached_property
    def has_line(self) -> Array:
        """For every set of marks, whether it holds a line."""
        sets = np.arange(1 << self.cells)
        lines = (sum(1 << cell for cell in line) for line in self.lines)
        return np.asarray(np.any([(sets & line) == line for line in lines], axis=0))

    @cached_property
    def completing(self) -> Array:
        """For every set of marks, the cells that would give it a line, as bits."""
        sets = np.arange(1 << self.cells)
        return np.asarray(sum(self.has_line[sets | (1 << cell)].astype(np.int64) << cell for cell in range(self.cells)))

    @cached_property
    def can_end_a_game(self) -> Array:
        """For every set of marks, whether a player can hold it just after moving.

        Play stops at the first line, so there must be one mark, the last to be made, without which the set holds no
        line.
        """
        sets = np.arange(1 << self.cells)
        return np.asarray(~np.all([self.has_line[sets & ~(1 << cell)] for cell in range(self.cells)], axis=0))

    def can_arise(self, keys: Array) -> Array:
        """Whether a game can reach each board, which must already have the right number of each player's marks.

        A board cannot arise if play must have gone on after a line was completed.
        """
        side = mover(keys)
        movers_line = False if self.variant.shared_marks else self.has_line.take(self.marks(keys, side))
        return np.asarray(self.can_end_a_game.take(self.marks(keys, 1 - side)) & ~np.asarray(movers_line))

    @cached_property
    def _rows(self) -> Array:
        sets = np.arange(1 << self.cells, dtype="<u2")[:, None].view(np.uint8)
        return np.unpackbits(sets, axis=1, count=self.cells, bitorder="little").view(np.int8)

    @cached_property
    def _planes(self) -> tuple[Array, Array]:
        grids = self._rows.reshape(-1, self.rows, self.cols)
        blank = np.zeros_like(grids)
        return np.stack([grids, blank], axis=-1), np.stack([blank, grids], axis=-1)
