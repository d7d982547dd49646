"""An opponent's moves across a batch of games."""

from functools import lru_cache
from typing import Any

import numpy as np

from ttt_envs.envs.states import States
from ttt_envs.game.rules import Array
from ttt_envs.policies.named import RulePolicy
from ttt_envs.policies.protocol import GamePolicy, sample, with_noise


class Replier:
    def __init__(self, states: States, policy: GamePolicy, noise: float) -> None:
        self._states, self.policy, self.noise = states, policy, noise
        self._table = None
        if policy.fixed and states.game.rules.tabulated:
            make_table = _shared_table if isinstance(policy, RulePolicy) else _ReplyTable
            self._table = make_table(states, policy, noise)

    def reply(self, states: Array, rng: np.random.Generator) -> Array:
        """The states after the opponent has moved wherever it is its turn."""
        if self._table is not None:
            return self._table.draw(states, rng)
        waiting = np.flatnonzero(self._states.awaits_opponent(states))
        if not len(waiting):
            return states
        keys = self._states.keys(states[waiting])
        answers = _chances(self.policy, keys, self.noise) if self.noise else self.policy.answer(keys)
        replied = states.copy()
        replied[waiting] = self._states.play(states[waiting], sample(answers, rng))
        return replied

    def __reduce__(self) -> tuple[Any, ...]:
        return Replier, (self._states, self.policy, self.noise)


class _ReplyTable:
    """Draws every state's successor exactly and in constant time, by Walker's alias method.

    A state has one equally likely slot per cell. A slot holds two successors, and a threshold between them.
    """

    def __init__(self, states: States, policy: GamePolicy, noise: float) -> None:
        every_state, cells = states.every_state(), states.game.rules.every_cell
        assert every_state is not None
        waiting = every_state[states.awaits_opponent(every_state)]
        shares, aliases = _alias_slots(_chances(policy, states.keys(waiting), noise))
        self._width = len(cells)
        self._thresholds = np.zeros((len(every_state), self._width))
        self._thresholds[waiting] = cells + shares
        self._successors = np.repeat(every_state.astype(np.int32), 2 * self._width).reshape(-1, self._width, 2)
        self._successors[waiting, :, 0] = states.play(waiting[:, None], aliases)
        self._successors[waiting, :, 1] = states.play(waiting[:, None], cells)

    def draw(self, states: Array, rng: np.random.Generator) -> Array:
        points = rng.random(len(states))
        points *= self._width
        slots = points.astype(np.intp)
        slots += states * self._width
        keeps_cell = points < self._thresholds.take(slots)
        slots += slots
        slots += keeps_cell
        return self._successors.take(slots).astype(np.intp)


_shared_table = lru_cache(16)(_ReplyTable)


def _chances(policy: GamePolicy, keys: Array, noise: float) -> Array:
    return with_noise(policy.probabilities(keys), policy.game.rules.masks(keys), noise)


def _alias_slots(chances: Array) -> tuple[Array, Array]:
    """For each slot, the share that stays with its own cell, and the cell that gets the rest."""
    rows, width = np.arange(len(chances)), chances.shape[1]
    unplaced = chances * width
    shares, aliases = np.ones_like(chances), np.tile(np.arange(width), (len(chances), 1))
    filled = np.zeros_like(chances)
    for _ in range(width - 1):
        small, large = (unplaced + filled).argmin(axis=1), (unplaced - filled).argmax(axis=1)
        shares[rows, small], aliases[rows, small] = unplaced[rows, small], large
        unplaced[rows, large] -= 1 - unplaced[rows, small]
        filled[rows, small] = np.inf
    return shares, aliases
