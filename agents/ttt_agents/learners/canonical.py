"""Lets any learner treat turned and mirrored boards as one."""

from typing import Any

import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn, VecEnvWrapper

from ttt_agents.learners.exploration import legal_cells
from ttt_agents.sb3.vec_env import TicTacToeVecEnv
from ttt_envs.game.rules import Array
from ttt_envs.game.symmetry import symmetries


class CanonicalBoards(VecEnvWrapper):
    """Shows each board's least image, and maps the learner's moves back. Infos keep the real board."""

    venv: TicTacToeVecEnv

    def reset(self) -> Array:
        return self._show(self.venv.reset())

    def observations(self) -> Array:
        return self._show(self.venv.observations())

    def step_async(self, actions: Array) -> None:
        self.venv.step_async(self._sources[np.arange(self.num_envs), actions])

    def step_wait(self) -> VecEnvStepReturn:
        boards, rewards, dones, infos = self.venv.step_wait()
        return self._show(np.asarray(boards)), rewards, dones, infos

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        if method_name == "action_masks" and indices is None:
            return list(self._masks)
        return self.venv.env_method(method_name, *args, indices=indices, **kwargs)

    def _show(self, boards: Array) -> Array:
        images, self._sources = symmetries(self.venv.game.rules).canonical(boards)
        self._masks = legal_cells(images)
        return images
