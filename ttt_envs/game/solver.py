"""The value of every position under best play, worked back from full boards one ply at a time."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from ttt_envs.game.listeners import announce
from ttt_envs.game.ranking import Ranking, ranking
from ttt_envs.game.rules import MAX_CELLS, Array, Rules

_POSITIONS_AT_ONCE = 1 << 15
# A position's good moves are the bits of one uint32: winning moves in the high half, and drawing moves in the low half.
# This table gives the bit for cell 0, which is then shifted to the cell that is played.
# Indexed by the value of the position after the move, for the opponent: 0, +1 or -1.
_FLAGS_BY_CHILDS_VALUE = np.array([1, 0, 1 << MAX_CELLS], dtype=np.uint32)


@dataclass(frozen=True)
class SolvedGame:
    """The solved game. Both arrays are indexed as `ranking.py` describes."""

    ranking: Ranking
    values: Array  # each position's value for its mover
    best_moves: Array  # the legal moves that keep each position's value, as bits

    def values_of(self, keys: Array) -> Array:
        return self.values.take(self.ranking.indices(keys))

    def best_moves_of(self, keys: Array) -> Array:
        """The legal moves that keep each unfinished position's value, as bits."""
        return self.best_moves.take(self.ranking.indices(keys))


def solve(rules: Rules) -> SolvedGame:
    announce("solves")
    return _solve(rules)


@cache
def _solve(rules: Rules) -> SolvedGame:
    numbering = ranking(rules)
    solution = SolvedGame(numbering, np.zeros(numbering.size, dtype=np.int8), np.zeros(numbering.size, dtype=np.uint16))
    for ply in reversed(range(rules.cells + 1)):
        good_moves, sets = _good_moves(rules, solution, ply), numbering.sets[ply]
        values, best_moves = numbering.matrix(solution.values, ply), numbering.matrix(solution.best_moves, ply)
        rows_at_once = max(1, _POSITIONS_AT_ONCE // values.shape[1])
        for start in range(0, len(sets), rows_at_once):
            rows = slice(start, start + rows_at_once)
            winning, drawing = (good_moves[rows] >> MAX_CELLS).astype(np.uint16), good_moves[rows].astype(np.uint16)
            can_win, must_lose = winning != 0, good_moves[rows] == 0
            any_move = rules.free(sets[rows, None]).astype(np.uint16)
            best_moves[rows] = winning | (drawing * ~can_win) | (any_move * must_lose)
            results = rules.results(numbering.keys(ply, sets[rows]))
            plays_on = (results == 0) & (ply < rules.cells)
            values[rows] = results + plays_on * (can_win.view(np.int8) - must_lose.view(np.int8))
    return solution


def _good_moves(rules: Rules, solution: SolvedGame, ply: int) -> Array:
    """For each position of a ply, its winning and drawing moves as bits. The next ply must be solved already.

    Playing a cell takes each row of this ply's matrix to one row of the next ply's, and each column to one column. So
    two `take` calls find the values after that move for many positions at once.
    """
    numbering, sets = solution.ranking, solution.ranking.sets[ply]
    good_moves = np.zeros((len(sets), len(numbering.patterns[ply])), dtype=np.uint32)
    if ply == rules.cells:
        return good_moves
    flags = _FLAGS_BY_CHILDS_VALUE[numbering.matrix(solution.values, ply + 1)]
    for cell in range(rules.cells):
        is_free, marks_below = (sets & (1 << cell)) == 0, np.bitwise_count(sets & ((1 << cell) - 1))
        for count in np.unique(marks_below[is_free]).tolist():
            rows = np.flatnonzero(is_free & (marks_below == count))
            children = flags.take(numbering.ranks[sets[rows] | (1 << cell)], axis=0)
            good_moves[rows] |= children.take(numbering.columns_after(ply, count), axis=1) << np.uint32(cell)
    return good_moves
