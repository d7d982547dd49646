"""Where a learner's games begin, and in which seat."""

from functools import cache

import numpy as np

from ttt_envs.envs.common import learners_side_at
from ttt_envs.envs.states import BOTH_SIDES, States
from ttt_envs.errors import chance, one_of
from ttt_envs.game.graph import full_graph
from ttt_envs.game.position import Position, key_of
from ttt_envs.game.rules import EMPTY_BOARD, Array, Rules

_SIDES = {"first": (0,), "second": (1,), "random": (0, 1), "both": (BOTH_SIDES,)}


class Starts:
    """Draws the first state of each game, as the arguments `seat` and `exploring_starts` ask."""

    def __init__(self, states: States, seat: str, exploring: float) -> None:
        self._states = states
        self.seat = one_of("seat", seat, _SIDES)
        self._exploring = chance("exploring_starts", exploring)
        self._sides = np.array(_SIDES[seat])
        self._empty_boards = states.at(np.array([EMPTY_BOARD]), self._sides)
        self.opponent_may_open = 1 in _SIDES[seat]
        # The state in which every game begins, or None if the seat or the starting position is random.
        self.only = int(self._empty_boards[0]) if len(self._sides) == 1 and not self._exploring else None

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """The first states of `count` new games, before any opening move by the opponent."""
        if self.only is not None:
            return np.full(count, self.only)
        seats = rng.integers(len(self._sides), size=count)
        starts: Array = self._empty_boards[seats]
        if self._exploring:
            exploring = rng.random(count) < self._exploring
            for seat, side in enumerate(self._sides.tolist()):
                games = np.flatnonzero(exploring & (seats == seat))
                keys = _turn_keys(self._states.game.rules, side)
                starts[games] = self._states.at(keys[rng.integers(len(keys), size=len(games))], side)
        return starts

    def play_or_restart(self, states: Array, cells: Array, finished: Array, rng: np.random.Generator) -> Array:
        """The states after the learner's moves. Each `finished` game ignores its move, and gets a first state."""
        if self.only is not None:
            return self._states.play(states, cells, self.only)
        moved, new_games = self._states.play(states, cells), finished.nonzero()[0]
        if len(new_games):
            moved[new_games] = self.draw(len(new_games), rng)
        return moved

    def at(self, position: Position) -> int:
        """The first state of a game that begins at a position which the user gave to `reset`."""
        side = BOTH_SIDES if self.seat == "both" else learners_side_at(position, self.seat)
        return int(self._states.at(np.array([key_of(position)]), side)[0])


@cache
def _turn_keys(rules: Rules, side: int) -> Array:
    """The keys of all unfinished positions in which this side moves. Exploring starts are drawn from these."""
    graph = full_graph(rules)
    return graph.keys[np.flatnonzero(~graph.finished) if side == BOTH_SIDES else graph.turns(side)]
