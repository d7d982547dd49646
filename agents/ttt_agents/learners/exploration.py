"""Epsilon-greedy play among legal moves, for DQN and tabular Q-learning."""

import numpy as np

from ttt_envs.game.rules import Array


def explore(greedy: Array, masks: Array, epsilon: float) -> Array:
    """In each game separately, replace the greedy move by a random legal one with probability `epsilon`.

    The random numbers come from numpy's global generator, which the trainer seeds and saves.
    """
    # Adding the mask lifts every legal cell above every taken one, so the largest is a random legal cell.
    random_moves = (np.random.random(masks.shape) + masks).argmax(axis=1)
    return np.where(np.random.random(len(masks)) < epsilon, random_moves, greedy)
