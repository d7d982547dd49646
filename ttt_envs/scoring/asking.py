"""Asking copies of an agent about one turn, under a throw of its dice.

A *faithful* question goes to a copy that has seen the earlier turns of that game and nothing else, as in real play.
That needs no new copy for each question: a copy that did not change serves again, and after a slow question that did
change it, the copy is frozen, so that no later question repeats the slow one.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from ttt_envs.game.game import Game
from ttt_envs.game.rules import Array
from ttt_envs.game.turns import Turns
from ttt_envs.policies.protocol import GamePolicy, Player
from ttt_envs.scoring.copying.copies import Copies, Copy
from ttt_envs.scoring.dice import Dice, Draws, Throw

_LARGEST_FROZEN = 32 << 20  # bytes. A walk may hold hundreds of copies that were frozen in the middle of a game


class Question(NamedTuple):
    moves: tuple[int, ...]  # the moves that led to the turn
    key: int
    throw: Throw
    starts_a_detour: bool = False  # see `walk.py`


class Reply(NamedTuple):
    answer: Array  # a cell, or a probability for each cell
    raw: Any  # as the user's code returned it
    draws: Draws
    seconds: float

    @property
    def cells(self) -> list[int]:
        """The moves that the answer allows."""
        return np.flatnonzero(self.answer).tolist() if self.answer.ndim else [int(self.answer)]


class Seated:
    """What is copied: an agent in one seat and, if each game has a player of its own, that player."""

    def __init__(self, policy: GamePolicy, side: int) -> None:
        self._policy, self._side = policy, side
        self._player: Player | None = None

    def __call__(self, turns: Turns) -> tuple[Array, Any]:
        player = self._player or self._policy.new_player(self._side)
        if self._policy.traits.per_game:
            self._player = player
        return player(turns)


@dataclass(frozen=True, eq=False)
class State:
    """An agent's state before some turn: that of a new copy from `copies`, once it has answered the `questions`."""

    copies: Copies[Seated]
    questions: tuple[Question, ...] = ()
    seconds: float = 0.0  # the time that those questions take


class LeftTheGameError(Exception):
    """A copy answered an earlier turn with another move than the one that leads to the question."""


class Asker:
    """Asks the copies of one agent in one seat. Use it inside `dice.borrowed()`.

    :ivar start: the state in which the agent was handed over
    :ivar has_changed: whether any question has changed a copy
    :ivar uncopied: in words, state that the copies share with the user's object, or ""
    """

    def __init__(self, policy: GamePolicy, side: int) -> None:
        self._game, self._traits = policy.game, policy.traits
        self.dice, self.start = Dice(), State(Copies(Seated(policy, side), policy.traits.agent))
        self.has_changed, self.uncopied = False, self.start.copies.uncopied
        self._unchanged: tuple[State, Copy[Seated], Callable[[], bool]] | None = None
        self._working: Copy[Seated] | None = None

    def ask_faithfully(self, state: State, question: Question) -> tuple[Reply, State]:
        """The reply, and the agent's state after it. That is `state` itself if nothing changed."""
        if self._unchanged is not None and self._unchanged[0] is state:
            _, copy, has_changed = self._unchanged
        else:
            copy = self._copy_in(state, question)
            # A copy that has answered questions may hold new objects, which `watch` would not know.
            has_changed = (lambda: True) if state.questions else copy.watch()
        self._unchanged = None
        reply = self.ask(copy, question)
        if self._traits.starts_over or not has_changed():
            self._unchanged = state, copy, has_changed
            return reply, state
        self.has_changed = True
        after = State(state.copies, (*state.questions, question), state.seconds + reply.seconds)
        if after.seconds > state.copies.seconds and state.copies.size < _LARGEST_FROZEN:
            frozen = copy.frozen()
            # A player may have made state that cannot be copied. Asking a new copy the same questions makes it anew.
            if frozen.uncopied == state.copies.uncopied and not frozen.failed:
                after = State(frozen)
        return reply, after

    def ask_working_copy(self, question: Question) -> Reply:
        """Asks one copy that gets any turns in any order. That is quick, but true only of an agent without a memory."""
        self._working = self._working or self.start.copies.new()
        return self.ask(self._working, question)

    def ask(self, copy: Copy[Seated], question: Question) -> Reply:
        turn = _turn_at(self._game, question.key)
        if self._traits.remembers:
            turn = replace(turn, move_lists=[question.moves])
        start = time.perf_counter()
        (answers, raw), draws = self.dice.roll(question.throw, copy.dice, partial(copy.call, copy.thing, turn))
        return Reply(answers[0], raw, draws, time.perf_counter() - start)

    def _copy_in(self, state: State, question: Question) -> Copy[Seated]:
        copy = state.copies.new()
        for earlier in state.questions:
            if question.moves[len(earlier.moves)] not in self.ask(copy, earlier).cells:
                raise LeftTheGameError
        return copy


@lru_cache(1 << 13)
def _turn_at(game: Game, key: int) -> Turns:
    return Turns.at(game, np.array([key]))
