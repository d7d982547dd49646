"""The native Gymnasium vector environment."""

from collections.abc import Sequence
from typing import Any, Never

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from ttt_envs.envs.arguments import FixedArguments
from ttt_envs.envs.batch import Batch
from ttt_envs.envs.common import METADATA, refuse_mistyped
from ttt_envs.envs.observations import ObservationFormat
from ttt_envs.errors import InputError, one_of, whole_number
from ttt_envs.game.game import Game, as_game
from ttt_envs.game.rules import Array

Infos = dict[str, Any]


class TicTacToeVectorEnv(FixedArguments, VectorEnv[Array, Any, Array]):
    """Many games against one opponent, stepped as arrays. `gym.make_vec` makes this environment.

    >>> import ttt_envs
    >>> games = ttt_envs.TicTacToeVectorEnv("misere", num_envs=64, opponent="random")
    >>> observations, infos = games.reset(seed=0)
    >>> observations, rewards, terminated, truncated, infos = games.step(infos["action_mask"].argmax(axis=1))
    >>> observations.shape
    (64, 3, 3, 2)

    :param game: a `Game`, or a variant's name
    :param num_envs: how many games
    :param autoreset_mode: any of Gymnasium's three modes: NEXT_STEP, SAME_STEP or DISABLED. The default is the fastest,
        because SAME_STEP must build an array of objects
    :param render_mode: "human", "rgb_array", "ansi" or None
    :param opponent: a name or a policy; by default "paper" on 3x3 and "perfect" elsewhere. A policy is asked once in
        each step, about all the games together
    :param seat: the learner's seat: "first", "second", "random" for either, or "both" to make every move
    :param noise: the chance that an opponent's move is random
    :param exploring_starts: the chance that a game begins in a random position
    :param illegal: "forfeit" makes a taken cell lose the game, and "raise" makes it an error
    :param rows: rows of the board, in place of the game's
    :param cols: columns of the board, in place of the game's
    :param line: how many marks make a line, in place of the game's
    :param layout: how a board is shown: "planes", "channels", "signed", "digits" or "one-hot", perhaps with "-fixed"
        or "-grid"
    :param dtype: the boards' type, such as "float32"
    :param max_episode_steps: accepted because `gym.make_vec` passes it on. This environment never truncates a game, so
        the limit must allow the longest game. For a lower limit, use `vectorization_mode="sync"`

    `TicTacToeEnv` says more about the arguments that it shares. One generator serves all the games here, so a seed
    gives other games than it does with `vectorization_mode="sync"`.
    """

    def __init__(
        self,
        game: Game | str = "normal",
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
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
        max_episode_steps: int | None = None,
        **mistyped: Never,
    ) -> None:
        refuse_mistyped(TicTacToeVectorEnv, mistyped)
        if not isinstance(autoreset_mode, AutoresetMode):
            modes = [mode.value for mode in AutoresetMode]
            autoreset_mode = AutoresetMode(one_of("autoreset_mode", autoreset_mode, modes))
        self._batch = Batch(
            as_game(game, rows, cols, line),
            num_envs,
            opponent=opponent,
            seat=seat,
            noise=noise,
            exploring_starts=exploring_starts,
            illegal=illegal,
            render_mode=render_mode,
        )
        self.game, self.num_envs, self.render_mode = self._batch.game, self._batch.size, render_mode
        if max_episode_steps is not None:
            _refuse_truncation(max_episode_steps, self.game, seat)
        self.autoreset_mode = autoreset_mode
        self.metadata = {**METADATA, "autoreset_mode": autoreset_mode}
        self._form = ObservationFormat.of(self.game, layout, dtype)
        self._boards = self._batch.read.boards(self._form)
        self.single_observation_space = self._form.space()
        self.single_action_space = self._form.action_space()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._everywhere = np.ones(self.num_envs, dtype=bool)
        self._finished = self._nowhere = ~self._everywhere
        self._restarts_next = autoreset_mode is AutoresetMode.NEXT_STEP
        self._restarts_now = autoreset_mode is AutoresetMode.SAME_STEP
        self._never_restarts = autoreset_mode is AutoresetMode.DISABLED

    def reset(
        self, *, seed: int | Sequence[int] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, Infos]:
        """Begin new games. One generator serves all the games, so a list of seeds is combined into one seed."""
        games = (options or {}).get("reset_mask")
        if games is not None:
            games = np.asarray(games)
            if games.shape != (self.num_envs,) or games.dtype != bool:
                raise InputError(f"reset_mask must be a bool array of shape ({self.num_envs},).")
        if isinstance(seed, Sequence | np.ndarray):
            seeds = [int(each) for each in seed if each is not None]
            seed = int(np.random.SeedSequence(seeds).generate_state(1)[0]) if seeds else None
        super().reset(seed=seed)
        batch = self._batch
        batch.reset(self.np_random, games, options)
        self._finished = batch.read.finished(batch.states)
        batch.show_if_human(self.metadata)
        return self._boards(batch.states), self._infos(batch.states, games)

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, Infos]:
        batch, read = self._batch, self._batch.read
        if self._never_restarts and self._finished.any():
            raise InputError(
                f"Game {self._finished.argmax()} is over. With autoreset disabled, "
                "call reset(options={'reset_mask': terminated}) first."
            )
        batch.step(actions, self.np_random, self._finished if self._restarts_next else None)
        states = batch.states
        rewards, self._finished = read.rewards(states), read.finished(states)
        if self.render_mode:
            batch.show_if_human(self.metadata)
        if self._restarts_now and self._finished.any():
            endings = self._restart_now()
            states = batch.states
            infos = self._infos(states) | endings
        else:
            infos = self._infos(states)
        return self._boards(states), rewards, self._finished.copy(), self._nowhere.copy(), infos

    def action_masks(self) -> Array:
        """The legal moves of every game.

        :return: an int8 array with a row for each game, as `TicTacToeEnv.action_masks` gives it
        """
        return self._batch.read.masks(self._batch.states)

    def set_opponent(self, policy: Any) -> None:
        """Replace the opponent from each game's next reset.

        :param policy: a name or a policy
        """
        self._batch.set_opponent(policy)

    def render(self) -> tuple[Any, ...]:
        return tuple(self._batch.render(self.metadata))

    def close_extras(self, **kwargs: Any) -> None:
        if hasattr(self, "_batch"):  # older Gymnasium also closes an environment whose arguments were refused
            self._batch.viewer.close()

    def _restart_now(self) -> Infos:
        """Reset the finished games, and return the infos in which SAME_STEP mode reports how they ended."""
        batch, finished = self._batch, self._finished
        final_obs = np.full(self.num_envs, None, dtype=object)
        final_obs[finished] = np.fromiter(self._boards(batch.states[finished]), final_obs.dtype)
        endings = {
            "final_obs": final_obs,
            "_final_obs": finished.copy(),
            "final_info": self._infos(batch.states, finished),
            "_final_info": finished.copy(),
        }
        batch.reset(self.np_random, finished)
        return endings

    def _infos(self, states: Array, games: Array | None = None) -> Infos:
        """The infos of the games that `games` flags, by default all. Other games get zeros, as in Gymnasium."""
        read = self._batch.read
        masks, winners, to_move = read.masks(states), read.winners(states), read.observers(states)
        forfeited = read.learner_forfeited(states)
        if games is None:
            games = self._everywhere
        else:
            masks, winners, to_move = masks * games[:, None], winners * games, to_move * games
            forfeited &= games
        return {
            "action_mask": masks,
            "_action_mask": games.copy(),
            "winner": winners,
            "_winner": games.copy(),
            "to_move": to_move,
            "_to_move": games.copy(),
            "forfeited": forfeited,
            "_forfeited": games.copy(),
        }


def _refuse_truncation(max_episode_steps: int, game: Game, seat: str) -> None:
    longest = {"both": game.cells, "second": game.cells // 2}.get(seat, (game.cells + 1) // 2)
    if whole_number("max_episode_steps", max_episode_steps, 1) < longest:
        raise InputError(
            f"max_episode_steps={max_episode_steps} would cut games of up to {longest} steps short, "
            "and the native batch never truncates.",
            "Leave it out, or add vectorization_mode='sync'.",
        )
