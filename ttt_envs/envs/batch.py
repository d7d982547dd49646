"""Many games against opponents, stepped as arrays. The Gymnasium and SB3 environments are all built on `Batch`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ttt_envs.adapters.as_policy import environments_opponent
from ttt_envs.envs.common import NO_GAME, raises_on_illegal, start_history
from ttt_envs.envs.opponent_sampler import OpponentSampler, ReplyToOne
from ttt_envs.envs.starts import Starts
from ttt_envs.envs.states import BOTH_SIDES, states_of
from ttt_envs.errors import InputError, chance
from ttt_envs.game.game import Game
from ttt_envs.game.history import History
from ttt_envs.game.position import as_cell, position_at
from ttt_envs.game.rules import Array, mover, occupied
from ttt_envs.game.turns import MoveLists
from ttt_envs.render.viewer import Viewer

MAX_GAMES = 1 << 22
_SIGNED, _UNSIGNED = np.dtype(np.int64), np.dtype(np.uint64)


class Batch:
    """A fixed number of games, which are reset and stepped together.

    `states` holds one state for each game (see `states.py`), and `read` turns states into observations, rewards and the
    rest. A call that raises an error leaves every game as it was.
    """

    def __init__(
        self,
        game: Game,
        size: int,
        *,
        opponent: Any,
        seat: str,
        noise: float = 0.0,
        exploring_starts: float = 0.0,
        illegal: str = "forfeit",
        render_mode: str | None = None,
    ) -> None:
        if isinstance(size, bool) or not isinstance(size, int | np.integer) or not 1 <= size <= MAX_GAMES:
            raise InputError(f"A batch holds from 1 to {MAX_GAMES:,} games, not {size!r}.")
        self.game, self.size = game, int(size)
        self.read, self._cells = states_of(self.game), self.game.cells
        self.viewer = Viewer(render_mode)
        self.moves_played: int | None = None  # the moves of both players; None counts nothing, so set it to 0 to count
        self._noise = chance("noise", noise)
        if seat == "both" and noise:
            raise InputError("With seat='both' there is no opponent whose moves could be noisy. Leave noise out.")
        self._raise_on_illegal = raises_on_illegal(illegal)
        self.starts = Starts(self.read, seat, exploring_starts)
        self._states: Array | None = None
        self.move_lists: MoveLists = None if render_mode is None else [()] * self.size
        # Each opponent has a number. `_facing` holds the number of each game's present opponent, and `_facing_next` the
        # number of the opponent that the game gets at its next reset.
        self._samplers: dict[int, OpponentSampler] = {}
        self._facing, self._facing_next = np.zeros((2, self.size), dtype=np.intp)
        # The only opponent, if there is just one, no move lists are kept and a taken cell forfeits. `step` then takes a
        # shorter path.
        self._lone_sampler: OpponentSampler | None = None
        if seat != "both" or opponent is not None:
            self.set_opponent(opponent)

    @property
    def states(self) -> Array:
        if self._states is None:
            raise InputError(NO_GAME)
        return self._states

    def resume_at(self, keys: Array) -> None:
        """Put the games at these positions, as when training resumes. The learner must be to move in each."""
        self._states = self.read.at(keys, BOTH_SIDES if self.starts.seat == "both" else mover(keys))

    def set_opponent(
        self, opponent: Any, games: Any = slice(None), noise: float | None = None, at_once: bool = False
    ) -> None:
        """Replace the opponent of some games, from each game's next reset, or from the next move if `at_once`."""
        if self.starts.seat == "both":
            raise InputError("With seat='both' the learner makes every move. Leave the opponent out.")
        policy = environments_opponent(opponent, self.game)
        sampler = OpponentSampler(self.read, policy, self._noise if noise is None else noise)
        if sampler.policy.traits.remembers and self.move_lists is None:
            self.move_lists = [()] * self.size
        number = max(self._samplers, default=-1) + 1
        self._samplers[number] = sampler
        self._facing_next[games] = number
        if at_once or self._states is None:
            self._facing[games] = number
        self._forget_idle_opponents()

    def reset(
        self, rng: np.random.Generator, games: Array | None = None, options: Mapping[str, Any] | None = None
    ) -> None:
        """Begin anew the games that `games` flags, by default all. Where the opponent moves first, it opens here."""
        start = start_history(self.game, options)
        new_games = np.arange(self.size) if games is None else np.flatnonzero(games)
        states = np.empty(self.size, dtype=np.int64) if games is None else self.states.copy()
        if start is None:
            states[new_games] = self.starts.draw(len(new_games), rng)
        else:
            states[new_games] = self.starts.at(start.position)
        move_lists = self._move_lists_after(states, states, new_games, start.moves if start else ())
        replied = self._reply(states, rng, new_games, move_lists) if self.starts.opponent_may_open else states
        self._commit(states, replied, new_games, move_lists)

    def step(self, actions: Any, rng: np.random.Generator, restart: Array | None = None) -> None:
        """Play the learner's moves and the opponents' replies.

        If `restart` is given, it must flag exactly the finished games. These ignore their actions and begin anew, as in
        Gymnasium's NEXT_STEP mode.
        """
        before = self.states
        cells = self.as_cells(actions, restart)
        if restart is None:
            moved = self.read.play(before, cells)
        else:
            moved = self.starts.play_or_restart(before, cells, restart, rng)
        if self._lone_sampler is not None and self.moves_played is None:
            self._states = self._lone_sampler.reply(moved, rng)
            return
        new_games = np.flatnonzero(False if restart is None else restart)
        if self._raise_on_illegal:
            self._refuse_forfeits(moved, "The learner")
        move_lists = self._move_lists_after(before, moved, new_games, ())
        replied = self._reply(moved, rng, new_games, move_lists)
        self._commit(moved, replied, new_games, move_lists, self.size - len(new_games))

    def quick_reply(self) -> ReplyToOne | None:
        """A function that makes the opponent's reply in a single game, in plain Python.

        The result is None if the game must be stepped through the batch: to keep the order of moves, to raise an error
        for a taken cell, or to ask an opponent that has no such function.
        """
        if self._samplers or self.move_lists is not None or self._raise_on_illegal:
            return None if self._lone_sampler is None else self._lone_sampler.reply_to_one
        return _no_reply

    def render(self, metadata: Mapping[str, Any]) -> list[Any]:
        if self.viewer.mode is None:
            return [None] * self.size
        return self.viewer.render(self._histories_of(self.states, self.move_lists), metadata)

    def show_if_human(self, metadata: Mapping[str, Any]) -> None:
        if self.viewer.mode == "human":
            self.render(metadata)

    def as_cells(self, actions: Any, ignored: Array | None = None) -> Array:
        """The actions as an array of cells, or an InputError. In the games that `ignored` flags, any action will do."""
        cells = np.asarray(actions)
        if cells.shape != (self.size,):
            raise InputError(f"Give one cell for each of the {self.size} games, not an array of shape {cells.shape}.")
        if cells.dtype != _SIGNED and cells.dtype.kind in "iu":
            cells = cells.astype(_SIGNED)
        # One quick check of the range. Viewed as unsigned, a negative number is larger than any cell, so only the
        # largest entry needs checking. `argmax` finds that entry in a fifth of the time that `max` takes.
        if cells.dtype == _SIGNED and 0 <= cells.item(cells.view(_UNSIGNED).argmax()) < self._cells:
            return cells
        skipped = np.zeros(self.size, dtype=bool) if ignored is None else ignored
        given = zip(np.asarray(actions, dtype=object), skipped, strict=True)
        return np.array([0 if skip else as_cell(action, self._cells) for action, skip in given])

    def _histories_of(self, states: Array, move_lists: MoveLists) -> list[History]:
        columns = self.read.keys(states).tolist(), move_lists or [()] * self.size, self.read.forfeited(states).tolist()
        return [History(position_at(self.game, key), moves, lost) for key, moves, lost in zip(*columns, strict=True)]

    def _reply(self, states: Array, rng: np.random.Generator, new_games: Array, move_lists: MoveLists) -> Array:
        """The states after each game's opponent has moved, in the games in which it is the opponent's turn."""
        if move_lists is not None and any(sampler.policy.traits.remembers for sampler in self._samplers.values()):
            move_lists = [history.completed().moves for history in self._histories_of(states, move_lists)]
        if len(self._samplers) == 1:
            (sampler,) = self._samplers.values()
            replied = sampler.reply(states, rng, move_lists)
        elif not self._samplers:
            return states
        else:
            facing, replied = self._facing.copy(), states.copy()
            facing[new_games] = self._facing_next[new_games]
            for number in sorted(self._samplers, key=lambda number: (facing == number).argmax()):
                games = np.flatnonzero(facing == number)
                their_moves = None if move_lists is None else [move_lists[game] for game in games.tolist()]
                replied[games] = self._samplers[number].reply(states[games], rng, their_moves)
        if self._raise_on_illegal:
            self._refuse_forfeits(replied, "The opponent")
        return replied

    def _refuse_forfeits(self, states: Array, who: str) -> None:
        if (forfeited := self.read.forfeited(states)).any():
            position = position_at(self.game, self.read.keys(states)[forfeited][0])
            raise InputError(f"{who} chose a taken cell in {position.board}. Play one of {position.legal_moves}.")

    def _commit(
        self, states: Array, replied: Array, new_games: Array, move_lists: MoveLists, learners_moves: int = 0
    ) -> None:
        """Store the outcome of a reset or a step. This comes last, so that an earlier error changes no game.

        `states` are the states before the opponents' replies, and `replied` the states after them.
        """
        if len(self._samplers) > 1 and (self._facing[new_games] != self._facing_next[new_games]).any():
            self._facing[new_games] = self._facing_next[new_games]
            self._forget_idle_opponents()
        self.move_lists = move_lists
        self.move_lists = self._move_lists_after(states, replied, new_games[:0], ())
        if self.moves_played is not None:
            self.moves_played += learners_moves + int(np.count_nonzero(states != replied))
        self._states = replied

    def _move_lists_after(self, before: Array, after: Array, new_games: Array, opening: tuple[int, ...]) -> MoveLists:
        """The move lists, with each game's new mark added and each of `new_games` set to `opening`.

        Only rendering and an opponent with a memory need the order of moves. Without either, the result is None.
        """
        if self.move_lists is None:
            return None
        move_lists = list(self.move_lists)
        new_marks = occupied(self.read.keys(after)) & ~occupied(self.read.keys(before))
        for game in np.flatnonzero(new_marks):
            move_lists[game] += (int(new_marks[game]).bit_length() - 1,)
        for game in new_games:
            move_lists[game] = opening
        return move_lists

    def _forget_idle_opponents(self) -> None:
        """Drop the opponents that no game faces now or after its next reset, and update `_lone_sampler`."""
        self._samplers = {
            number: sampler
            for number, sampler in self._samplers.items()
            if number in self._facing or number in self._facing_next
        }
        plain = len(self._samplers) == 1 and self.move_lists is None and not self._raise_on_illegal
        self._lone_sampler = next(iter(self._samplers.values())) if plain else None


def _no_reply(state: int, rng: np.random.Generator) -> int:
    return state
