"""An opponent's moves across a batch of games."""

from functools import lru_cache
from typing import Any

import numpy as np

from ttt_envs.envs.states import States
from ttt_envs.game.rules import Array
from ttt_envs.game.turns import MoveLists
from ttt_envs.policies.named import RulePolicy
from ttt_envs.policies.protocol import GamePolicy, as_probabilities, sample, with_noise

_FRACTION_BITS = 32


class Replier:
    """`reply(states, rng)` gives the states after the opponent has moved wherever it is its turn."""

    def __init__(self, states: States, policy: GamePolicy, noise: float) -> None:
        self._states, self.policy, self.noise = states, policy, noise
        self.reply = self._ask
        if policy.fixed and states.game.rules.tabulated:
            make_table = _shared_table if isinstance(policy, RulePolicy) else _ReplyTable
            self.reply = make_table(states, policy, noise).draw

    def _ask(self, states: Array, rng: np.random.Generator, move_lists: MoveLists = None) -> Array:
        waiting = np.flatnonzero(self._states.awaits_opponent(states))
        if not len(waiting):
            return states
        keys = self._states.keys(states[waiting])
        answers = self.policy.answer(
            keys, None if move_lists is None else [move_lists[game] for game in waiting.tolist()]
        )
        if self.noise:
            rules = self.policy.game.rules
            answers = with_noise(as_probabilities(answers, rules.cells), rules.masks(keys), self.noise)
        replied = states.copy()
        replied[waiting] = self._states.play(states[waiting], sample(answers, rng))
        return replied

    def __reduce__(self) -> tuple[Any, ...]:
        return Replier, (self._states, self.policy, self.noise)


class _ReplyTable:
    """Draws every state's successor in constant time, by Walker's alias method.

    A state has one equally likely slot per cell, and a slot holds two successors. A draw is a fixed-point
    number: the state plus a random fraction, times the slots per state.
    """

    def __init__(self, states: States, policy: GamePolicy, noise: float) -> None:
        every_state, cells = states.every_state(), states.game.rules.every_cell
        assert every_state is not None
        waiting = every_state[states.awaits_opponent(every_state)]
        keys = states.keys(waiting)
        shares, aliases = _alias_slots(with_noise(policy.probabilities(keys), states.game.rules.masks(keys), noise))
        # Slot `n` lists its successors at 2n and 2n + 1. Its offset leads a point in it to the first,
        # or carries it over to the second.
        offsets = np.arange(len(every_state) * len(cells)).reshape(-1, len(cells)) << _FRACTION_BITS
        offsets[waiting] += np.round(shares * (1 << _FRACTION_BITS)).astype(np.int64)
        successors = np.repeat(every_state, 2 * len(cells)).reshape(-1, len(cells), 2)
        successors[waiting, :, 0] = states.play(waiting[:, None], aliases)
        successors[waiting, :, 1] = states.play(waiting[:, None], cells)
        self._offsets, self._successors, self._slots = offsets.ravel(), successors.ravel(), np.array(len(cells))
        self._bits = np.array(_FRACTION_BITS)  # numpy would convert a plain number again at every step

    def draw(self, states: Array, rng: np.random.Generator, move_lists: MoveLists = None) -> Array:
        points = states << self._bits
        if type(source := rng.bit_generator) is np.random.PCG64:  # the default, known to give 64 bits at a time
            points += source.random_raw((len(states) + 1) // 2).view(np.uint32)[: len(states)]
        else:
            points += rng.integers(1 << _FRACTION_BITS, size=len(states))
        points *= self._slots
        points += self._offsets[points >> self._bits]
        points >>= self._bits
        successors: Array = self._successors[points]
        return successors


_shared_table = lru_cache(16)(_ReplyTable)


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
