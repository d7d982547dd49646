"""Depth-limited search on positions: how far ahead must a player look to be unbeatable?"""

from functools import cache, partial

import numpy as np

import ttt_envs

game = ttt_envs.Game("normal")


@cache  # positions are hashable, so this is a transposition table
def value(position: ttt_envs.Position, depth: int) -> int:
    """For the player to move. Past the horizon it guesses a draw."""
    if position.result is not None:
        return position.result if position.to_move == 1 else -position.result
    return max(-value(position.play(cell), depth - 1) for cell in position.legal_moves) if depth else 0


def search(observation: np.ndarray, depth: int) -> int:
    position = game.position(observation=observation)
    return max(position.legal_moves, key=lambda cell: -value(position.play(cell), depth - 1))


for depth in range(1, 10):
    policy = ttt_envs.as_policy(partial(search, depth=depth), game, batched=False)
    lost_game = ttt_envs.refute(policy, game, seat="second")
    print(f"depth {depth}: {f'loses {lost_game}' if lost_game else 'unbeatable'}")
    if not lost_game:
        break
