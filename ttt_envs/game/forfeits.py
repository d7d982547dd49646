"""The forfeit rule: whoever chooses a taken cell loses at once, and the board stays as it was."""

import numpy as np

from ttt_envs.game.rules import Array, Rules, mover

FORFEIT_REWARD = -1
_WINNERS = np.array([2, 0, 1])  # the winner when the first player's reward is -1, 0 and +1


def forfeits(rules: Rules, keys: int | Array, cells: int | Array) -> Array:
    """For each key and its cell, whether the cell is taken, so that choosing it forfeits the game."""
    is_taken: Array = ((rules.free(np.asarray(keys)) >> cells) & 1) == 0
    return is_taken


def first_players_rewards(rules: Rules, keys: int | Array, forfeited: bool | Array) -> Array:
    """The first player's reward in each game: +1, 0 or -1. `forfeited` flags games whose mover chose a taken cell."""
    movers_rewards = np.where(forfeited, FORFEIT_REWARD, rules.results(keys))
    return np.where(mover(np.asarray(keys)) == 0, movers_rewards, -movers_rewards)


def winners(rules: Rules, keys: int | Array, forfeited: bool | Array) -> Array:
    """The winner of each game: 1 or 2, or 0 in a draw or an unfinished game."""
    return np.asarray(_WINNERS[first_players_rewards(rules, keys, forfeited) + 1])
