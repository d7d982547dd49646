"""Drawing an opponent's moves in a batch of games."""

from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

import numpy as np

from ttt_envs.envs.states import NumberedStates, States
from ttt_envs.game.rules import Array, Rules
from ttt_envs.game.turns import MoveLists
from ttt_envs.policies.named import RulePolicy
from ttt_envs.policies.protocol import GamePolicy, as_probabilities, sample, with_noise

_FRACTION_BITS = 32
_FRACTION_MASK = (1 << _FRACTION_BITS) - 1


ReplyToOne = Callable[[int, np.random.Generator], int]


class OpponentSampler:
    """Chooses the fastest way to draw one opponent's moves.

    `reply(states, rng)` gives the states after the opponent has moved in every game in which it is to move.
    `reply_to_one`, unless it is None, does the same for a single state in plain Python, and draws the same random
    numbers.

    On a small board, a policy that cannot change is read from a `_ReplyTable`. On a larger board, a built-in policy
    without noise uses `_EvenChoice`. Any other policy is asked at every move.
    """

    def __init__(self, states: States, policy: GamePolicy, noise: float) -> None:
        self._states, self.policy, self.noise = states, policy, noise
        self.reply = self._ask
        self.reply_to_one: ReplyToOne | None = None
        quick: _ReplyTable | _EvenChoice
        if policy.traits.immutable and isinstance(states, NumberedStates):
            quick = (_shared_table if isinstance(policy, RulePolicy) else _ReplyTable)(states, policy, noise)
        elif isinstance(policy, RulePolicy) and not (noise or policy.noise):
            quick = _EvenChoice(states, policy)
        else:
            return
        self.reply, self.reply_to_one = quick.draw, quick.draw_one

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
        return OpponentSampler, (self._states, self.policy, self.noise)


class _EvenChoice:
    """Draws evenly from the cells that a built-in policy offers.

    For the same random numbers it picks the same cells as `sample` does, but it saves building rows of probabilities.
    """

    def __init__(self, states: States, policy: RulePolicy) -> None:
        self._states, self._policy = states, policy
        self._cells = _cells_by_set(states.game.rules)
        self._cells_of_one, self._offers_in = self._cells.data, policy.offers_for_one_key()

    def draw(self, states: Array, rng: np.random.Generator, move_lists: MoveLists = None) -> Array:
        waiting = np.flatnonzero(self._states.awaits_opponent(states))
        before, replied = states.take(waiting), states.copy()
        offers = self._policy.offers(self._states.keys(before)).astype(np.intp, copy=False)
        picks = (rng.random(len(waiting)) * np.bitwise_count(offers)).astype(np.intp)
        replied[waiting] = self._states.play_legal(before, self._cells.take(offers * self._cells.shape[1] + picks))
        return replied

    def draw_one(self, state: int, rng: np.random.Generator) -> int:
        if not self._states.step_info(state).awaits_opponent:
            return state
        offers = self._offers_in(self._states.key_of_one(state))
        return self._states.play_one(state, self._cells_of_one[offers, int(rng.random() * offers.bit_count())])

    def __reduce__(self) -> tuple[Any, ...]:
        return _EvenChoice, (self._states, self._policy)


@cache
def _cells_by_set(rules: Rules) -> Array:
    """For every set of cells, a row that begins with the cells of the set, in increasing order."""
    return np.argsort(-rules.unpack(np.arange(1 << rules.cells)), axis=1, kind="stable").astype(np.int8)


class _ReplyTable:
    """Draws the state after the opponent's reply in constant time, by Walker's alias method.

    Each state has one slot for each cell, and all its slots are equally likely. A slot is shared between two moves: the
    slot's own cell, and another cell, its "alias". The shares are set so that each move gets its right probability.

    A draw is a fixed-point number, called a point: (state + a random fraction) * slots per state. The point's whole
    part is the slot, and its fraction chooses between the slot's two moves.
    """

    def __init__(self, states: NumberedStates, policy: GamePolicy, noise: float) -> None:
        self._made_from = states, policy, noise
        every_state, cells = states.every_state, states.game.rules.every_cell
        waiting = every_state[states.awaits_opponent(every_state)]
        keys = states.keys(waiting)
        shares, aliases = _alias_slots(with_noise(policy.probabilities(keys), states.game.rules.masks(keys), noise))
        # Slot n has two entries in `successors`: the state after its alias at 2n, and the state after its own cell at
        # 2n + 1. The slot's offset is n plus its own cell's share. A point in the slot plus this offset therefore has
        # the whole part 2n + 1 with a chance equal to that share, and 2n otherwise.
        offsets = np.arange(len(every_state) * len(cells)).reshape(-1, len(cells)) << _FRACTION_BITS
        offsets[waiting] += np.round(shares * (1 << _FRACTION_BITS)).astype(np.int64)
        successors = np.repeat(every_state, 2 * len(cells)).reshape(-1, len(cells), 2)
        successors[waiting, :, 0] = states.play(waiting[:, None], aliases)
        successors[waiting, :, 1] = states.play(waiting[:, None], cells)
        self._offsets, self._successors, self._slots = offsets.ravel(), successors.ravel(), np.array(len(cells))
        self._bits = np.array(_FRACTION_BITS)  # an array, because numpy would convert a plain int at every step
        self._for_one = self._offsets.data, self._successors.data, len(cells)

    def draw(self, states: Array, rng: np.random.Generator, move_lists: MoveLists = None) -> Array:
        points = states << self._bits
        # Numpy's default generator gives 64 random bits at a time, which is enough for two games.
        if type(source := rng.bit_generator) is np.random.PCG64:
            points += source.random_raw((len(states) + 1) // 2).view(np.uint32)[: len(states)]
        else:
            points += rng.integers(1 << _FRACTION_BITS, size=len(states))
        points *= self._slots
        points += self._offsets.take(points >> self._bits, mode="wrap")
        points >>= self._bits
        successors: Array = self._successors.take(points, mode="wrap")
        return successors

    def draw_one(self, state: int, rng: np.random.Generator) -> int:
        offsets, successors, slots = self._for_one
        source = rng.bit_generator
        bits = source.random_raw() if type(source) is np.random.PCG64 else int(rng.integers(1 << _FRACTION_BITS))
        point = ((state << _FRACTION_BITS) | (bits & _FRACTION_MASK)) * slots
        return successors[(point + offsets[point >> _FRACTION_BITS]) >> _FRACTION_BITS]

    def __reduce__(self) -> tuple[Any, ...]:
        return _ReplyTable, self._made_from


_shared_table = lru_cache(16)(_ReplyTable)


def _alias_slots(chances: Array) -> tuple[Array, Array]:
    """For each slot, the share that goes to the slot's own cell, and the alias: the cell that gets the rest."""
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
