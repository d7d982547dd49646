"""The right answers of a game as arrays, for `Game.solution`."""

from dataclasses import dataclass

import numpy as np

from ttt_envs.errors import InputError
from ttt_envs.game.graph import all_layers, chunks
from ttt_envs.game.ranking import ranking
from ttt_envs.game.rules import Array, Rules, mover
from ttt_envs.game.solver import solve

TAKEN = -2  # the move value of a taken cell, which is below every real value so that `argmax` passes it over


@dataclass(frozen=True, eq=False)
class Solution:
    """Unfinished positions with their results under best play, as int8 arrays with a row for each position.

    :param observations: `(n, rows, cols, 2)`, as an environment shows each position to its mover
    :param masks: `(n, cells)`, with 1 for each empty cell
    :param values: `(n,)`, the mover's result with best play: +1, 0 or -1
    :param move_values: `(n, cells)`, the mover's result after each move, or -2 for a taken cell
    """

    observations: Array
    masks: Array
    values: Array
    move_values: Array

    def __len__(self) -> int:
        return len(self.values)


def solution_at(rules: Rules, keys: Array) -> Solution:
    observations = np.empty((len(keys), *rules.observation_shape), dtype=np.int8)
    masks = rules.masks(keys)
    move_values = np.full(masks.shape, TAKEN, dtype=np.int8)
    start = 0
    for some in chunks(keys):  # in chunks, so that the working arrays stay small beside the result
        rows = slice(start, start + len(some))
        observations[rows] = rules.observations(some, mover(some))
        for cell in range(rules.cells):
            is_empty = masks[rows, cell] == 1
            move_values[rows, cell][is_empty] = -solve(rules).values_of(rules.play(some[is_empty], cell))
        start += len(some)
    values = np.concatenate([solve(rules).values_of(some) for some in chunks(keys)])
    return Solution(observations, masks, values, move_values)


def unfinished_keys(rules: Rules) -> Array:
    return np.concatenate([layer[~rules.finished(layer)] for layer in all_layers(rules)])


def sampled_keys(rules: Rules, count: int, rng: np.random.Generator) -> Array:
    """So many different unfinished positions, in random order, each as likely as any other.

    Boards are drawn from the solver's list, and those that are finished or cannot arise are dropped. That spares
    listing all the positions. If too few remain, the draw is made again with more boards.
    """
    boards, draws = ranking(rules), count
    while True:
        draws = min(2 * draws, boards.size)
        keys = boards.keys_at(rng.choice(boards.size, draws, replace=False))
        keys = keys[rules.can_arise(keys) & ~rules.finished(keys)]
        if len(keys) >= count:
            return np.asarray(keys[:count])
        if draws == boards.size:
            raise InputError(
                f"This game has only {len(keys):,} unfinished positions, so a sample cannot have {count:,}.",
                "Leave sample out to get them all.",
            )
