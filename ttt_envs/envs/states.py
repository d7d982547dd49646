"""The states of a learner's game, and all that an environment reads from them.

A state is a position, the learner's side, and whether the mover has forfeited. `States` packs the three into one
integer, and works on any board. On a small board, `NumberedStates` computes the answers of `States` for every state
beforehand, so that a step costs a few table look-ups.

Most methods take an array of states. The methods whose names end in `_one` take a single state and avoid numpy where
they can, which is far faster for one game.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from ttt_envs.envs.observations import ObservationFormat
from ttt_envs.game.forfeits import first_players_rewards, forfeits, winners
from ttt_envs.game.game import Game
from ttt_envs.game.graph import full_graph
from ttt_envs.game.rules import PLY_SHIFT, Array, mover

BOTH_SIDES = 2  # the learner's side when the learner moves for both players

# A packed state is a key (see `game/rules.py`) with more bits above its ply: two flags, and then the learner's side.
# The ply and these bits together are the state's "situation". The situation alone determines the reward, the winner and
# the rest of `StepInfo`, so a small table indexed by situation holds them for any board.
_LINE = 1 << (PLY_SHIFT + 5)  # the last move made a line
_FORFEIT = _LINE << 1  # the mover chose a taken cell
_LEARNER_SHIFT = PLY_SHIFT + 7
_SITUATIONS = (BOTH_SIDES + 1) << (_LEARNER_SHIFT - PLY_SHIFT)

# The attributes of `States` that are functions from an array of states to an array with one row for each state.
_LOOKUPS = (
    "rewards",
    "finished",
    "winners",
    "observers",
    "learner_forfeited",
    "awaits_opponent",
    "keys",
    "forfeited",
    "masks",
    "observations",
)

Lookup = Callable[[Array], Array]


class StepInfo(NamedTuple):
    """What a step reports besides the board and the mask. All states of one situation have the same `StepInfo`."""

    reward: float
    finished: bool
    winner: int
    observer: int  # the player, 1 or 2, from whose side the board is shown
    learner_forfeited: bool
    awaits_opponent: bool


class States:
    """Plays moves on packed states, and reads observations, masks, rewards and the rest from them."""

    def __init__(self, game: Game) -> None:
        self.game, self._rules = game, game.rules
        situations = np.arange(_SITUATIONS) << PLY_SHIFT
        columns = self._step_info_by_the_rules(situations)
        self._step_infos = [StepInfo(*row) for row in zip(*(column.tolist() for column in columns), strict=True)]
        self.rewards, self.finished, self.winners, self.observers, self.learner_forfeited, self.awaits_opponent = (
            partial(_by_situation, column) for column in columns
        )
        self._is_finished, self._observing_side = columns[1], columns[3] - 1
        # After the end of a game the mask is all ones, so that a masked softmax stays finite.
        self._cells_shown_as_free = self._is_finished * self._rules.free(0)
        self._line_flags = self._rules.has_line * _LINE
        self._line_flag_of = self._line_flags.data
        # What the rules add to a key when each side plays each cell, and the bits that show that the cell is taken.
        self._additions = [
            [self._rules.play(key, cell) - key for cell in range(game.cells)] for key in (0, 1 << PLY_SHIFT)
        ]
        self._marks_in = [
            (first | second) & self._rules.every_mark for first, second in zip(*self._additions, strict=True)
        ]
        self.keys = _keys
        self.forfeited = _forfeited
        self.masks = self._masks
        self.observations = self._observations

    def at(self, keys: Array, learner_sides: int | Array) -> Array:
        """The states of unfinished positions."""
        return keys | (learner_sides << _LEARNER_SHIFT)

    def play(self, states: Array, cells: Array, restart: int | None = None) -> Array:
        """The states after a move by whoever is to move. A finished game stays as it is, or goes to `restart`."""
        moved = np.where(forfeits(self._rules, states, cells), states | _FORFEIT, self.play_legal(states, cells))
        return np.where(_by_situation(self._is_finished, states), states if restart is None else restart, moved)

    def play_legal(self, states: Array, cells: Array) -> Array:
        """As `play`, but faster, because every cell must be empty and every game unfinished."""
        after = self._rules.play(states, cells)
        after |= self._line_flags.take(self._rules.marks(after, mover(states)))
        return after

    def boards(self, form: ObservationFormat) -> Lookup:
        """A function from states to their observations, in an environment's layout and dtype."""
        return self.observations if form.is_plain else partial(self._boards, form)

    def play_one(self, state: int, cell: int) -> int:
        """As `play`, for one state, whose game must not be finished."""
        if state & self._marks_in[cell]:
            return int(States.play(self, np.array(state), np.array(cell)))
        side = (state >> PLY_SHIFT) & 1
        after = state + self._additions[side][cell]
        return after | self._line_flag_of[self._rules.marks(after, side)]

    def key_of_one(self, state: int) -> int:
        return state & (_LINE - 1)

    def step_info(self, state: int) -> StepInfo:
        return self._step_infos[state >> PLY_SHIFT]

    def arrays_of_one(self, form: ObservationFormat, state: int) -> tuple[Array, Array]:
        """The board and the mask of one state. They may be views of shared tables, so copy them before any change."""
        step_info = self._step_infos[state >> PLY_SHIFT]
        board = self._rules.observation(state, step_info.observer - 1)
        if not form.is_plain:
            (board,) = form.encode(board[None], np.array([step_info.observer - 1]))
        return board, self._rules.mask(0 if step_info.finished else state)

    def __reduce__(self) -> tuple[Any, ...]:
        return states_of, (self.game,)

    def _step_info_by_the_rules(self, situations: Array) -> tuple[Array, ...]:
        """An array for each field of `StepInfo`, with an entry for each situation.

        A situation has no marks, but the rules need a board. So a situation with a line is given a board full of marks,
        and any other is given an empty board.
        """
        rules, learner, forfeited = self._rules, situations >> _LEARNER_SHIFT, _forfeited(situations)
        keys = _keys(situations) | np.where(situations & _LINE, rules.every_mark, 0)
        finished = rules.finished(keys) | forfeited
        # A learner who plays both sides gets the reward of the side that just moved, and the observation of the other
        # side.
        observer = np.where(learner == BOTH_SIDES, mover(keys) ^ forfeited, learner)
        paid_side = observer ^ (learner == BOTH_SIDES)
        rewards = first_players_rewards(rules, keys, forfeited)
        return (
            np.where(paid_side == 0, rewards, -rewards).astype(np.float64),
            finished,
            winners(rules, keys, forfeited),
            observer + 1,
            forfeited & (paid_side == mover(keys)),
            (learner == 1 - mover(keys)) & ~finished,
        )

    def _observations(self, packed: Array) -> Array:
        return self._rules.observations(packed, _by_situation(self._observing_side, packed))

    def _boards(self, form: ObservationFormat, packed: Array) -> Array:
        return form.encode(self._observations(packed), _by_situation(self._observing_side, packed))

    def _masks(self, packed: Array) -> Array:
        return self._rules.unpack(self._rules.free(packed) | _by_situation(self._cells_shown_as_free, packed))


class NumberedStates(States):
    """`States` for a small board. A state is an index into the sorted packed states, and every answer is a table."""

    def __init__(self, game: Game) -> None:
        self._plain, graph = States(game), full_graph(game.rules)
        has_line = game.rules.results(graph.keys) != 0
        unfinished = graph.keys[~graph.finished[: len(graph.keys)]]
        positions = np.concatenate([graph.keys | (has_line * _LINE), unfinished | _FORFEIT])
        self._packed = np.sort(np.concatenate([self._plain.at(positions, side) for side in (0, 1, BOTH_SIDES)]))
        self.every_state = np.arange(len(self._packed))
        self.game, self._rules = game, game.rules
        self._cells = np.array(game.cells)  # an array, because numpy would convert a plain int to one at every step
        self._next: dict[int | None, Array] = {}
        for name in _LOOKUPS:
            setattr(self, name, _lookup_in(getattr(self._plain, name)(self._packed)))
        self._next_of_one, self._width = self._transitions(None).data, game.cells

    def at(self, keys: Array, learner_sides: int | Array) -> Array:
        return self._packed.searchsorted(self._plain.at(keys, learner_sides))

    def play(self, states: Array, cells: Array, restart: int | None = None) -> Array:
        table = self._next[restart] if restart in self._next else self._transitions(restart)
        after: Array = table.take(states * self._cells + cells, mode="wrap")
        return after

    def play_legal(self, states: Array, cells: Array) -> Array:
        return self.play(states, cells)

    def boards(self, form: ObservationFormat) -> Lookup:
        return self.observations if form.is_plain else _lookup_in(self._plain.boards(form)(self._packed))

    def play_one(self, state: int, cell: int) -> int:
        return self._next_of_one[state * self._width + cell]

    def key_of_one(self, state: int) -> int:
        return self._plain.key_of_one(self._packed.item(state))

    def step_info(self, state: int) -> StepInfo:
        return self._plain.step_info(self._packed.item(state))

    def arrays_of_one(self, form: ObservationFormat, state: int) -> tuple[Array, Array]:
        return self._plain.arrays_of_one(form, self._packed.item(state))

    def _transitions(self, restart: int | None) -> Array:
        start = None if restart is None else int(self._packed[restart])
        after = self._plain.play(self._packed[:, None], self._rules.every_cell, start)
        self._next[restart] = self._packed.searchsorted(after).ravel()
        return self._next[restart]


@cache
def states_of(game: Game) -> States:
    return NumberedStates(game) if game.rules.tabulated else States(game)


def _lookup_in(table: Array) -> Lookup:
    # A state is always in range, and "wrap" is numpy's fastest way to check an index.
    return partial(table.take, axis=0, mode="wrap")


def _by_situation(table: Array, packed: Array) -> Array:
    return table.take(packed >> PLY_SHIFT)


def _keys(packed: Array) -> Array:
    return packed & (_LINE - 1)


def _forfeited(packed: Array) -> Array:
    return np.asarray((packed & _FORFEIT) != 0)
