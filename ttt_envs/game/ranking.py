"""An index for every position in one dense array, computed in constant time with no search.

The positions with n marks form a matrix. Each row is a set of n occupied cells. Each column is a "pattern": n bits that
say which of the occupied cells, counted from the lowest, hold the first player's marks. Sets and patterns are both
listed in increasing order, and the dense array is all the matrices one after another. The matrices also hold boards
that cannot arise, which does no harm, because no game leads to them.
"""

from functools import cache

import numpy as np

from ttt_envs.game.rules import Array, Rules, occupied, pack

_BYTE = 8
_LOW_BYTE = (1 << _BYTE) - 1


class Ranking:
    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        every_set = np.arange(1 << rules.cells)
        sizes = np.bitwise_count(every_set)
        plies = range(rules.cells + 1)
        self.sets = [np.flatnonzero(sizes == ply) for ply in plies]
        first_players_marks = [ply if rules.variant.shared_marks else (ply + 1) // 2 for ply in plies]
        self.patterns = [
            self.sets[count][self.sets[count] < (1 << ply)] for ply, count in enumerate(first_players_marks)
        ]
        self.starts = np.cumsum([0] + [len(self.sets[ply]) * len(self.patterns[ply]) for ply in plies])
        # For each set of cells, its index among the sets of the same size. This is also a pattern's column, because the
        # patterns of a ply are the first sets of their size.
        self.ranks = np.zeros(len(every_set), dtype=np.intp)
        self._row_starts = np.zeros(len(every_set), dtype=np.intp)
        for ply, sets in enumerate(self.sets):
            self.ranks[sets] = np.arange(len(sets))
            self._row_starts[sets] = self.starts[ply] + self.ranks[sets] * len(self.patterns[ply])

    @property
    def size(self) -> int:
        return int(self.starts[-1])

    def indices(self, keys: Array) -> Array:
        """The index of each key in the dense array."""
        taken, first = occupied(keys), self._rules.marks(keys, 0)
        low_cells = taken & _LOW_BYTE
        low = _squeezed().take((low_cells << _BYTE) | (first & _LOW_BYTE))
        high = _squeezed().take((taken ^ low_cells) | (first >> _BYTE))
        pattern = low | (high << np.bitwise_count(low_cells))
        return np.asarray(self._row_starts.take(taken) + self.ranks.take(pattern))

    def keys_at(self, indices: Array) -> Array:
        """The board at each index. This undoes `indices`."""
        plies = self.starts.searchsorted(indices, side="right") - 1
        taken, pattern = np.zeros((2, len(indices)), dtype=np.int64)
        for ply, (sets, patterns) in enumerate(zip(self.sets, self.patterns, strict=True)):
            rows, columns = np.divmod(indices[plies == ply] - self.starts[ply], len(patterns))
            taken[plies == ply], pattern[plies == ply] = sets[rows], patterns[columns]
        first = np.zeros_like(taken)
        for cell in range(self._rules.cells):  # each occupied cell uses up the pattern's next bit
            is_taken = (taken >> cell) & 1
            first |= (pattern & is_taken) << cell
            pattern >>= is_taken
        return pack(first, taken ^ first)

    def matrix(self, array: Array, ply: int) -> Array:
        """The part of a dense array that holds one ply, as a view with a row per set and a column per pattern."""
        return array[self.starts[ply] : self.starts[ply + 1]].reshape(len(self.sets[ply]), -1)

    def keys(self, ply: int, sets: Array) -> Array:
        """The keys in the rows of a ply's matrix that belong to these sets of occupied cells."""
        cells = np.nonzero(self._rules.unpack(sets))[1].reshape(len(sets), ply)
        is_first_players = self._rules.unpack(self.patterns[ply])[:, :ply]
        # A matrix product is far faster in float32 than in integers, and float32 holds these 16-bit sums exactly.
        first = ((1 << cells).astype(np.float32) @ is_first_players.T.astype(np.float32)).astype(np.int64)
        return pack(first, sets[:, None] ^ first)

    def columns_after(self, ply: int, marks_below: int) -> Array:
        """For each pattern of this ply, its column in the next ply's matrix after one more move.

        `marks_below` is how many occupied cells have a lower number than the cell that is played.
        """
        patterns = self.patterns[ply]
        below = patterns & ((1 << marks_below) - 1)
        counts_as_first_players = self._rules.variant.shared_marks or ply % 2 == 0
        return self.ranks.take(((patterns ^ below) << 1) | (int(counts_as_first_players) << marks_below) | below)


@cache
def ranking(rules: Rules) -> Ranking:
    return Ranking(rules)


@cache
def _squeezed() -> Array:
    """A table of patterns for 8 cells: the first player's marks, with the bits of the empty cells taken out.

    The index is a byte of occupied cells followed by a byte of the first player's marks.
    """
    taken, marks = np.divmod(np.arange(1 << (2 * _BYTE)), 1 << _BYTE)
    pattern = np.zeros_like(taken)
    for cell in reversed(range(_BYTE)):
        pattern = np.where((taken >> cell) & 1, (pattern << 1) | ((marks >> cell) & 1), pattern)
    return pattern.astype(np.uint16)
