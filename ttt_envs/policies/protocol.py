"""What a policy is, and the form in which the rest of the package holds one."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from ttt_envs.errors import InputError
from ttt_envs.game.game import Game
from ttt_envs.game.rules import Array

# policy(observations, masks) -> (n,) cells or (n, cells) probabilities
Policy: TypeAlias = Callable[[Array, Array], Any]


class GamePolicy(ABC):
    """A policy bound to one game."""

    game: Game
    name: str
    fixed = False  # it can never change, so its answers may be kept
    masked = False  # illegal moves are taken away from it, so it cannot forfeit
    samples: bool | None = None  # for a model, whether it plays as it samples or by its likeliest move

    @abstractmethod
    def __call__(self, observations: Array, masks: Array) -> Array: ...

    @abstractmethod
    def answer(self, keys: Array) -> Array:
        """Valid cells or probabilities for unfinished positions."""

    def probabilities(self, keys: Array) -> Array:
        return as_probabilities(self.answer(keys), self.game.cells)

    def sampling(self) -> "GamePolicy":
        """The policy as it plays when it samples. Only for a model does that differ."""
        return self

    def _as_batch(self, observations: Array, masks: Array) -> tuple[Array, Array]:
        """Copies, which a policy may scribble on."""
        rules = self.game.rules
        observations, masks = np.array(observations, dtype=np.int8), np.array(masks, dtype=np.int8)
        if observations.shape[1:] != rules.observation_shape or masks.shape != (len(observations), rules.cells):
            raise InputError(
                f"A policy for {self.game} takes a batch: observations (n, {rules.rows}, {rules.cols}, 2) "
                f"and masks (n, {rules.cells}), not {observations.shape} and {masks.shape}. "
                "For one observation use ttt_envs.act."
            )
        return observations, masks

    def __repr__(self) -> str:
        return f"<policy {self.name} for {self.game}>"


def as_probabilities(answers: Array, cells: int) -> Array:
    return answers if answers.ndim == 2 else np.eye(cells).take(answers, axis=0)


def uniform(flags: Array) -> Array:
    """Equal chances for each row's flagged cells."""
    weights = flags.astype(np.float64)
    return weights / row_sums(weights)[:, None]


def with_noise(probabilities: Array, masks: Array, noise: float) -> Array:
    return (1 - noise) * probabilities + noise * uniform(masks) if noise else probabilities


def sample(answers: Array, rng: np.random.Generator) -> Array:
    """One cell for each answer."""
    if answers.ndim == 1:
        return answers
    running = answers.cumsum(axis=1)
    return np.asarray((running > rng.random((len(answers), 1)) * running[:, -1:]).argmax(axis=1))


def row_sums(rows: Array) -> Array:
    """Several times faster than `sum(axis=1)` on short rows."""
    return np.asarray(np.einsum("ij->i", rows))
