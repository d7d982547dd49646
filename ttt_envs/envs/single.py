"""The Gymnasium environment: one game against an opponent. docs/environments.md is its manual."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from ttt_envs.envs.batch import Batch
from ttt_envs.envs.common import METADATA, board_space
from ttt_envs.errors import InputError
from ttt_envs.game.game import Game
from ttt_envs.game.position import as_cell
from ttt_envs.game.rules import Array


class TicTacToeEnv(gym.Env[Array, Any]):
    metadata = METADATA

    def __init__(self, game: Game | str = "normal", render_mode: str | None = None, **options: Any) -> None:
        self._batch = Batch(game, 1, render_mode=render_mode, **options)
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
