"""A walk's answers as a policy, from which the exact figures are worked out."""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from ttt_envs.errors import NotExactError
from ttt_envs.game.rules import Array
from ttt_envs.game.turns import MoveLists, Turns
from ttt_envs.policies.protocol import GamePolicy, as_probabilities, joined
from ttt_envs.scoring.clock import Clock, OutOfTimeError
from ttt_envs.scoring.dice import Draws, Throw
from ttt_envs.scoring.walk import ROUNDING, Walk

_PAUSE_SECONDS = 0.1  # an unbatched agent gets about this much work at a time, so that the clock is read often enough


class Recorded(GamePolicy):
    """Gives the walk's answer at each turn that it asked, and asks a working copy about any other.

    :ivar drew: whether the working copy has drawn random numbers
    """

    def __init__(self, walk: Walk, clock: Clock) -> None:
        policy = walk.policy
        super().__init__(policy.game, policy.name, replace(policy.traits, remembers=walk.has_memory, agent=None))
        self._walk, self._clock, self.drew = walk, clock, False
        self.working_copy = walk.asker.start.copies.new()

    def __call__(self, observations: Array, masks: Array) -> Array:
        return self.answer(self.game.rules.keys_of(self._as_batch(observations, masks)[0]))

    def answer(self, keys: Array, move_lists: MoveLists = None) -> Array:
        if not self._walk.turns:
            return self.ask_anew(Turns.at(self.game, keys, move_lists), self.traits.batched)
        histories: Sequence[tuple[int, ...] | None] = move_lists or [None] * len(keys)
        known = [self._walk.answer_at(key, moves) for key, moves in zip(keys.tolist(), histories, strict=True)]
        is_known = np.array([answer is not None for answer in known], dtype=bool)
        parts = [answer[None] for answer in known if answer is not None]
        if not is_known.all():
            turns = Turns.at(self.game, keys, move_lists)[np.flatnonzero(~is_known)]
            parts.append(self.ask_anew(turns, self.answers_batches_alike))
        rows_in_parts = np.argsort(~is_known, kind="stable")
        return joined(parts, self.game.cells)[np.argsort(rows_in_parts)]

    @cached_property
    def answers_batches_alike(self) -> bool:
        """Whether a batch gets the answers that the walk got for each turn alone."""
        if not self.traits.batched or self._walk.has_memory:
            return False
        turns = self._walk.turns
        answers = self.ask_anew(Turns.at(self.game, np.array([turn.key for turn in turns])), at_once=True)
        return not any(
            turn.answer is not None and self._walk.differ(turn.answer, answer)
            for turn, answer in zip(turns, answers, strict=True)
        )

    def ask_anew(self, turns: Turns, at_once: bool) -> Array:
        """The working copy's answers. Raises NotExactError if they depend on its dice, or if the time is up."""
        parts, start, size = [], 0, len(turns) if at_once else 1
        with self._walk.asker.dice.borrowed():
            while start < len(turns):
                if not self._clock.allows_exact_figures():
                    raise OutOfTimeError(self.name)
                began, some = time.perf_counter(), turns[start : start + size]
                parts.append(self._steady_answers(some))
                start += size
                if not self.traits.batched and time.perf_counter() - began < _PAUSE_SECONDS / 2:
                    size *= 2
                if self._clock.is_time_for_a_word:
                    self._clock.say(f"the verdict on {self.name} is known, and its figures are being worked out.")
        return joined(parts, self.game.cells)

    def _steady_answers(self, turns: Turns) -> Array:
        answers, draws = self._roll(turns, Throw(0))
        if draws.number or draws.uncontrolled:
            self.drew = True
            again = self._roll(turns, Throw(1000))[0]
            first, second = (as_probabilities(each, self.game.cells) for each in (answers, again))
            for row in np.flatnonzero(~np.isclose(first, second, atol=ROUNDING).all(axis=1))[:1]:
                position = turns.describe(int(row), self.traits.marks)
                raise NotExactError(f"{self.name} answered {position} in two ways, so its moves are partly random.")
        return answers

    def _roll(self, turns: Turns, throw: Throw) -> tuple[Array, Draws]:
        dice, copy = self._walk.asker.dice, self.working_copy
        if self._walk.has_memory and (self._walk.asker.has_changed or self.traits.per_game):
            return dice.roll(throw, [], partial(self._afresh.answer, turns.keys, turns.move_lists))
        (answers, _), draws = dice.roll(throw, copy.dice, partial(copy.call, copy.thing, turns))
        return answers, draws

    @cached_property
    def _afresh(self) -> GamePolicy:
        return self._walk.policy.afresh()
