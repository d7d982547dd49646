"""Epsilon-greedy play among legal moves, for the learners of values."""

from typing import Any

import numpy as np
from pydantic import Field

from ttt_agents.settings.fields import Chance, Section, Whole
from ttt_envs.game.rules import Array


class ExplorationSettings(Section):
    # In steps and not as a share of the budget, so that a larger budget leaves the schedule alone.
    exploration_steps: Whole = Field(50_000, ge=1)
    final_epsilon: Chance = 0.2

    def epsilon(self, steps: int) -> float:
        return 1 + (self.final_epsilon - 1) * min(1.0, steps / self.exploration_steps)


def legal_cells(observations: Any) -> Any:
    """For a numpy array or a torch tensor."""
    return (observations[..., 0] + observations[..., 1] == 0).reshape(len(observations), -1)


def explore(greedy: Array, observations: Array, epsilon: float) -> Array:
    """Each game tosses its own coin. It draws from numpy's global generator, which SB3 seeds."""
    legal = legal_cells(observations)
    random_moves = (np.random.random(legal.shape) + legal).argmax(axis=1)
    return np.where(np.random.random(len(legal)) < epsilon, random_moves, greedy)
