"""Yardsticks for any board. Each flags the cells among which it chooses evenly."""

import numpy as np

from ttt_envs.game.game import Game
from ttt_envs.game.rules import Array, mover
from ttt_envs.game.solver import solve


def random(game: Game, keys: Array) -> Array:
    return game.rules.masks(keys)


def lookahead(game: Game, keys: Array) -> Array:
    """Win now; else do not lose now; else leave the opponent no immediate win."""
    rules = game.rules
    after = rules.play(keys[:, None], rules.every_cell)
    reward = -rules.results(after)
    opponent_can_complete = (rules.completing[rules.marks(after, mover(after))] & rules.free(after)) != 0
    leaves_win = opponent_can_complete & (reward == 0) & (rules.variant.line_reward > 0)
    rank = np.where(rules.masks(keys), 2 * reward - leaves_win, -np.inf)
    return np.asarray(rank == rank.max(axis=1, keepdims=True))


def perfect(game: Game, keys: Array) -> Array:
    return game.rules.unpack(solve(game.rules).best_moves_of(keys))
