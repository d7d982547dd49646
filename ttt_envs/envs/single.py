"""The Gymnasium environment: one game against an opponent. docs/environments.md is its manual."""

from typing import Any, Never

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from ttt_envs.envs.batch import Batch
from ttt_envs.envs.common import METADATA, board_space, refuse_mistyped
from ttt_envs.errors import InputError
from ttt_envs.game.game import Game, as_game
from ttt_envs.game.position import as_cell
from ttt_envs.game.rules import Array


class TicTacToeEnv(gym.Env[Array, Any]):
    """One game against an opponent. A step is the learner's move and the reply.

    :param game: a `Game`, or a variant's name
    :param render_mode: "human", "rgb_array", "ansi" or None
    :param opponent: a name or a policy; by default "paper" on 3x3 and "perfect" elsewhere
    :param seat: the learner's: "first", "second", "random" for either, or "both" to make every move
    :param noise: the chance that an opponent's move is random
    :param exploring_starts: the chance that a game begins in a random position
    :param illegal: "forfeit" makes a taken cell lose the game, and "raise" makes it an error
    :param rows: rows of the board, in place of the game's
    :param cols: columns of the board, likewise
    :param line: how many marks make a line, likewise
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
        **mistyped: Never,
    ) -> None:
        refuse_mistyped(TicTacToeEnv, mistyped)
        self._batch = Batch(
            as_game(game, rows, cols, line),
            1,
            opponent=opponent,
            seat=seat,
            noise=noise,
            exploring_starts=exploring_starts,
            illegal=illegal,
            render_mode=render_mode,
        )
        self.game, self.render_mode = self._batch.game, render_mode
        self.metadata = dict(METADATA)
        self.observation_space = board_space(self.game)
        self.action_space = spaces.Discrete(self.game.cells)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self._batch.reset(self.np_random, options=options)
        return self._report()

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        batch = self._batch
        cell = as_cell(action, self.game.cells)
        if batch.read.finished(batch.states)[0]:
            raise InputError("The game is over. Call reset() first.")
        batch.step(np.array([cell]), self.np_random)
        observation, info = self._report()
        reward, finished = batch.read.rewards(batch.states).item(), batch.read.finished(batch.states).item()
        return observation, reward, finished, False, info

    def action_masks(self) -> Array:
        """The legal moves, under the name that MaskablePPO looks for."""
        return np.asarray(self._batch.read.masks(self._batch.states)[0])

    def set_opponent(self, policy: Any) -> None:
        """Replace the opponent from the next reset."""
        self._batch.set_opponent(policy)

    def render(self) -> Any:
        return self._batch.render()[0]

    def close(self) -> None:
        self._batch.viewer.close()

    def _report(self) -> tuple[Array, dict[str, Any]]:
        read, states = self._batch.read, self._batch.states
        self._batch.show_if_human()
        return read.observations(states)[0], {
            "action_mask": self.action_masks(),
            "winner": read.winners(states).item(),
            "to_move": read.observers(states).item(),
        }
