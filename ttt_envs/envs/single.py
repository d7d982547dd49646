"""The Gymnasium environment: one game against an opponent. docs/environments.md is its manual."""

from collections.abc import Callable
from functools import cache
from typing import Any, Never

import gymnasium as gym
import numpy as np

from ttt_envs.envs.arguments import FixedArguments
from ttt_envs.envs.batch import Batch
from ttt_envs.envs.common import METADATA, NO_GAME, refuse_mistyped
from ttt_envs.envs.observations import ObservationFormat
from ttt_envs.envs.opponent_sampler import ReplyToOne
from ttt_envs.envs.states import states_of
from ttt_envs.errors import InputError
from ttt_envs.game.game import Game, as_game
from ttt_envs.game.position import as_cell
from ttt_envs.game.rules import MAX_CELLS, Array

_WHOLE_NUMBERS = (np.int64, int)
# One look-up both checks the range of a numpy integer and converts it to an int.
_CELLS = {cell: cell for cell in range(MAX_CELLS)}

StepResult = tuple[Array, Array, float, bool, dict[str, Any]]


@cache
def _step_results(form: ObservationFormat) -> Callable[[int], StepResult]:
    """A function from a state to its board, its mask, its reward, whether the game is over, and its info.

    The results may be cached and shared between environments, so copy the arrays and the info before returning them.
    """
    read = states_of(form.game)

    def result(state: int) -> StepResult:
        reward, finished, winner, observer, forfeited, _ = read.step_info(state)
        board, mask = read.arrays_of_one(form, state)
        return (
            board,
            mask,
            reward,
            finished,
            {"action_mask": None, "winner": winner, "to_move": observer, "forfeited": forfeited},
        )

    return cache(result) if form.game.rules.tabulated else result


class TicTacToeEnv(FixedArguments, gym.Env[Array, Any]):
    """The Gymnasium environment: one game against an opponent. A step is the learner's move and the reply.

    >>> import ttt_envs
    >>> env = ttt_envs.TicTacToeEnv("normal", opponent="paper")
    >>> observation, info = env.reset(seed=0)
    >>> observation, reward, terminated, truncated, info = env.step(4)  # the opponent has taken cell 4
    >>> reward, terminated, info["forfeited"]
    (-1.0, True, True)

    :param game: a `Game`, or a variant's name
    :param render_mode: "human" for a window (see docs/playing.md#an-environments-own-window), "rgb_array" for pixels,
        which need no display, "ansi" for text, or None
    :param opponent: a name or a policy; by default "paper" on 3x3 and "perfect" elsewhere. Your own function or model
        is asked afresh at every move, so changes to its weights count at once
    :param seat: the learner's seat: "first", "second", "random" for either, or "both". With "both" there is no
        opponent: a step is one move, its reward goes to the player who made it, and the observation is the next mover's
    :param noise: the chance that an opponent's move is random
    :param exploring_starts: the chance that a game begins in a position drawn evenly from all those with the learner to
        move. A position that is given to `reset` overrides this
    :param illegal: "forfeit" makes a taken cell lose the game, for either player, and "raise" makes it an error
    :param rows: rows of the board, in place of the game's
    :param cols: columns of the board, in place of the game's
    :param line: how many marks make a line, in place of the game's
    :param layout: how the learner sees a board: "planes", "channels", "signed", "digits" or "one-hot", perhaps with
        "-fixed" or "-grid" (see docs/policies.md#layouts). An SB3 model that learns here is scored in this layout
        without being told. To give the opponent a layout, wrap the opponent with `as_policy`
    :param dtype: the boards' type. Use "float32" behind `VecNormalize`, which stores normalised boards in this type

    A position that is given to `reset` must have the learner to move, and with `seat="random"` it picks the seat.
    Every array that you get is yours to keep or change.

    All randomness comes from the environment's own generator, which is made when it is seeded or first used. Copies of
    a new environment, by pickle or deepcopy, therefore play different games. A later copy keeps the generator and the
    game in progress, so it plays as the original does until you seed it.
    """

    metadata = METADATA

    def __init__(
        self,
        game: Game | str = "normal",
        render_mode: str | None = None,
        *,
        opponent: Any = None,
        seat: str = "second",
        noise: float = 0.0,
        exploring_starts: float = 0.0,
        illegal: str = "forfeit",
        rows: int | None = None,
        cols: int | None = None,
        line: int | None = None,
        layout: str = "planes",
        dtype: Any = "int8",
        **mistyped: Never,
    ) -> None:
        refuse_mistyped(TicTacToeEnv, mistyped)
        self.game, self.render_mode = as_game(game, rows, cols, line), render_mode
        self._form = ObservationFormat.of(self.game, layout, dtype)
        self._batch = Batch(
            self.game,
            1,
            opponent=opponent,
            seat=seat,
            noise=noise,
            exploring_starts=exploring_starts,
            illegal=illegal,
            render_mode=render_mode,
        )
        self.metadata = dict(self.metadata)
        self.observation_space, self.action_space = self._form.space(), self._form.action_space()
        self._cells, self._read = self.game.cells, self._batch.read
        self._result_of = _step_results(self._form)
        self._state: int | None = None
        self._is_over = True
        # While `_quick_reply` is set, `step` plays in plain Python and bypasses the batch, because numpy is slow for a
        # single game. Both ways give the same games for the same seed.
        self._quick_reply: ReplyToOne | None = None
        self._opponent_changed = True

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        if seed is not None:
            super().reset(seed=seed)
        batch = self._batch
        if options or self._opponent_changed or self._quick_reply is None:
            batch.reset(self.np_random, options=options)
            batch.show_if_human(self.metadata)
            state, self._quick_reply, self._opponent_changed = batch.states.item(), batch.quick_reply(), False
        else:
            starts, rng = batch.starts, self._np_random or self.np_random
            state = starts.only if starts.only is not None else int(starts.draw(1, rng)[0])
            if starts.opponent_may_open:
                state = self._quick_reply(state, rng)
        self._state = state
        board, mask, _, self._is_over, info = self._result_of(state)
        info = info.copy()
        info["action_mask"] = mask.copy()
        return board.copy(), info

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        cell = _CELLS.get(action) if type(action) in _WHOLE_NUMBERS else None
        if cell is None or cell >= self._cells:
            cell = as_cell(action, self._cells)
        state, reply = self._state, self._quick_reply
        if self._is_over or state is None:
            raise InputError(NO_GAME if state is None else "The game is over. Call reset() first.")
        if reply is None:
            self._batch.step(np.array([cell]), self.np_random)
            self._batch.show_if_human(self.metadata)
            self._state = state = self._batch.states.item()
        else:
            self._state = state = reply(self._read.play_one(state, cell), self._np_random or self.np_random)
        board, mask, reward, self._is_over, info = self._result_of(state)
        info = info.copy()
        info["action_mask"] = mask.copy()
        return board.copy(), reward, self._is_over, False, info

    def action_masks(self) -> Array:
        """The legal moves, under the name that MaskablePPO looks for.

        :return: an int8 array with 1 for each legal move. Once the game is over it is all ones, so that a masked
            softmax stays finite
        """
        if self._state is None:
            raise InputError(NO_GAME)
        return self._result_of(self._state)[1].copy()

    @property
    def plays_both_seats(self) -> bool:
        """Whether the learner makes every move, as with `seat="both"`. This is for the package's own use."""
        return self._batch.starts.seat == "both"

    def position_keys(self) -> Array:
        """The key of the present position, as a batch of one. This is for the package's own use."""
        return self._read.keys(np.array([self._state]))

    def set_opponent(self, policy: Any) -> None:
        """Replace the opponent from the next reset.

        Behind wrappers, call `env.unwrapped.set_opponent(policy)`. Gymnasium's sync vector environment needs
        `call("set_opponent", policy)`, and SB3 needs `env_method("set_opponent", policy)`.

        No other argument can be changed later. An assignment such as `env.unwrapped.noise = 0.5` is an error. An
        assignment to a wrapper, as `set_attr` of SB3's `DummyVecEnv` makes, never reaches this environment.

        :param policy: a name or a policy
        """
        self._batch.set_opponent(policy)
        self._opponent_changed = True

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        """Set an attribute, as Gymnasium's wrappers and `set_attr` do, unless it is one of the arguments.

        :param name: the attribute's name
        :param value: its new value
        :param force: whether to set an attribute that the environment does not have yet
        :return: whether the attribute was set
        """
        return super().set_wrapper_attr(name, value, force=force or hasattr(FixedArguments, name))

    def render(self) -> Any:
        return self._batch.render(self.metadata)[0]

    def close(self) -> None:
        self._batch.viewer.close()

    def __getstate__(self) -> dict[str, Any]:
        """Leave out `_result_of`, a local function that cannot be pickled. `__setstate__` looks it up again."""
        return vars(self) | {"_result_of": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._result_of = _step_results(self._form)
