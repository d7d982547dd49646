"""Simple players for any board, against which an agent can be measured.

Each function takes the keys of positions, and returns for each a bit mask of cells. The player chooses evenly among
those cells. `named.py` gives each function its public name.
"""

import numpy as np

from ttt_envs.game.game import Game
from ttt_envs.game.rules import Array, mover
from ttt_envs.game.solver import solve


def random(game: Game, keys: Array) -> Array:
    return game.rules.free(keys)


def lookahead(game: Game, keys: Array) -> Array:
    """Looks one move ahead: wins at once if it can, avoids losing at once, and blocks the opponent's win."""
    rules, side = game.rules, mover(keys)
    free = rules.free(keys)
    own_lines = rules.completing.take(rules.marks(keys, side)) & free
    if rules.variant.line_reward < 0:
        return np.where(own_lines == free, free, free ^ own_lines)
    threats = rules.completing.take(rules.marks(keys, 1 - side)) & free
    # One threat can be blocked. Against two, every move is as bad as the next.
    return np.where(own_lines, own_lines, np.where(np.bitwise_count(threats) == 1, threats, free))


def perfect(game: Game, keys: Array) -> Array:
    return solve(game.rules).best_moves_of(keys)
