"""The states of a learner's game, and all that an environment reads from them.

A state is a position, the learner's seat, and whether the mover has forfeited. Each reading is written
once, as a function of packed states. On a small board it is applied to every state beforehand, and
states are numbered densely, so that a step costs a few table look-ups.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from ttt_envs.game.forfeits import first_players_rewards, forfeits, winners
from ttt_envs.game.game import Game
from ttt_envs.game.graph import full_graph
from ttt_envs.game.rules import Array, mover

BOTH_SIDES = 2  # in place of the learner's side: it moves for both
_LEARNER_SHIFT = 41
_FORFEIT = 1 << 40
Reading = Callable[[Array], Array]


class States:
    def __init__(self, game: Game) -> None:
        self.game, self._rules = game, game.rules
        self._packed: Array | None = None
        if self._rules.tabulated:
            graph = full_graph(self._rules)
            unfinished = graph.keys[~graph.finished[: len(graph.keys)]]
            positions = np.concatenate([graph.keys, unfinished | _FORFEIT])
            self._packed = np.concatenate([positions | (side << _LEARNER_SHIFT) for side in (0, 1, BOTH_SIDES)])
            self._cells = np.array(game.cells)  # numpy would convert a plain number again at every step
            self._next: dict[int | None, Array] = {}
        self.keys = self._reading(_keys)
        self.forfeited = self._reading(_forfeited)
        self.finished = self._reading(self._finished)
        self.rewards = self._reading(self._rewards)
        self.winners = self._reading(self._winners)
        self.observers = self._reading(lambda packed: _observer(packed) + 1)
        self.observations = self._reading(self._observations)
        self.masks = self._reading(self._masks)
        self.awaits_opponent = self._reading(self._awaits_opponent)

    def every_state(self) -> Array | None:
        """All states, if the board is small enough to list them."""
        return None if self._packed is None else np.arange(len(self._packed))

    def at(self, keys: Array, learner_sides: int | Array) -> Array:
        return self._number(keys | (learner_sides << _LEARNER_SHIFT))

    def play(self, states: Array, cells: Array, restart: int | None = None) -> Array:
        """The states after a move by whoever is to move. A finished game stays as it is, or goes to `restart`."""
        if self._packed is None:
            return self._play(states, cells, restart)
        if restart not in self._next:
            start = None if restart is None else self._packed[restart]
            self._next[restart] = self._number(self._play(self._packed[:, None], self._rules.every_cell, start)).ravel()
        after: Array = self._next[restart][states * self._cells + cells]
        return after

    def __reduce__(self) -> tuple[Any, ...]:
        return states_of, (self.game,)

    def _number(self, packed: Array) -> Array:
        return packed if self._packed is None else self._packed.searchsorted(packed)

    def _reading(self, reading: Reading) -> Reading:
        if self._packed is None:
            return reading
        table = reading(self._packed)
        return table.__getitem__ if table.ndim == 1 else lambda states: table.take(states, 0)  # the faster way for each

    def _play(self, packed: Array, cells: Array, restart: int | None) -> Array:
        keys = _keys(packed)
        played = (packed ^ keys) | self._rules.play(keys, cells)
        moved = np.where(forfeits(self._rules, keys, cells), packed | _FORFEIT, played)
        return np.where(self._finished(packed), packed if restart is None else restart, moved)

    def _finished(self, packed: Array) -> Array:
        return np.asarray(self._rules.finished(_keys(packed)) | _forfeited(packed))

    def _rewards(self, packed: Array) -> Array:
        # A learner who plays both sides is paid for the move just made, and observes for the next.
        paid_side = _observer(packed) ^ (_learner(packed) == BOTH_SIDES)
        rewards = first_players_rewards(self._rules, _keys(packed), _forfeited(packed))
        return np.where(paid_side == 0, rewards, -rewards).astype(np.float64)

    def _winners(self, packed: Array) -> Array:
        return winners(self._rules, _keys(packed), _forfeited(packed))

    def _observations(self, packed: Array) -> Array:
        return self._rules.observations(_keys(packed), _observer(packed))

    def _masks(self, packed: Array) -> Array:
        # All ones after the end, so that a masked softmax stays finite.
        return np.asarray(self._rules.masks(_keys(packed)) | self._finished(packed)[:, None])

    def _awaits_opponent(self, packed: Array) -> Array:
        return np.asarray((_learner(packed) == 1 - mover(_keys(packed))) & ~self._finished(packed))


@cache
def states_of(game: Game) -> States:
    return States(game)


def _keys(packed: Array) -> Array:
    return packed & (_FORFEIT - 1)


def _forfeited(packed: Array) -> Array:
    return np.asarray((packed & _FORFEIT) != 0)


def _learner(packed: Array) -> Array:
    return packed >> _LEARNER_SHIFT


def _observer(packed: Array) -> Array:
    learner = _learner(packed)
    return np.where(learner == BOTH_SIDES, mover(_keys(packed)) ^ _forfeited(packed), learner)
