"""Epsilon-greedy play among legal moves, for the learners of values."""

import numpy as np

from ttt_envs.game.rules import Array


def explore(greedy: Array, masks: Array, epsilon: float) -> Array:
    """Each game tosses its own coin. It draws from numpy's global generator, which the trainer seeds."""
    random_moves = (np.random.random(masks.shape) + masks).argmax(axis=1)
    return np.where(np.random.random(len(masks)) < epsilon, random_moves, greedy)
