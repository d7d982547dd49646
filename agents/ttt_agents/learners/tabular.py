"""Textbook Q-learning. Where several games in a batch update one entry, the last update counts."""

from typing import Any, Self

import numpy as np
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.vec_env import VecEnv

from ttt_agents.learners.base import Learner
from ttt_agents.learners.exploration import ExplorationSettings, explore, legal_cells
from ttt_agents.policies.snapshot import board_numbers
from ttt_agents.settings.fields import Chance, Rate
from ttt_agents.storage.tensors import Tensors
from ttt_envs.game.game import Game
from ttt_envs.game.rules import Array


class TabularSettings(ExplorationSettings):
    learning_rate: Rate = 0.5
    gamma: Chance = 1.0


class QLearning(BaseAlgorithm):
    """An SB3 algorithm in form, so that SB3's callbacks work with it."""

    def __init__(self, settings: TabularSettings, game: Game, env: VecEnv, seed: int) -> None:
        super().__init__(BasePolicy, env, settings.learning_rate, device="cpu", support_multi_env=True, seed=seed)
        self._settings, self._rules = settings, game.rules
        self.rows = {0: 0}  # by board number; a board gets its row when first seen
        self.values = np.zeros((1, game.cells), dtype=np.float32)
        self._setup_model()

    def _setup_model(self) -> None:
        self.set_random_seed(self.seed)

    def learn(
        self,
        total_timesteps: int,
        callback: Any = None,
        log_interval: int = 100,
        tb_log_name: str = "run",
        reset_num_timesteps: bool = True,
        progress_bar: bool = False,
    ) -> Self:
        total_timesteps, callback = self._setup_learn(total_timesteps, callback, reset_num_timesteps)
        callback.on_training_start(locals(), globals())
        while self.num_timesteps < total_timesteps:
            callback.on_rollout_start()
            if not callback.on_step():
                break
            self._play_and_update()
        callback.on_training_end()
        return self

    def _play_and_update(self) -> None:
        assert self.env is not None and isinstance(self._last_obs, np.ndarray)
        settings, boards = self._settings, self._last_obs
        rows = self._rows_of(boards)
        greedy = self._legal_values(rows, boards).argmax(axis=1)
        cells = explore(greedy, boards, settings.epsilon(self.num_timesteps))
        next_boards, rewards, dones, _ = self.env.step(cells)
        assert isinstance(next_boards, np.ndarray)
        future = self._legal_values(self._rows_of(next_boards), next_boards).max(axis=1)
        errors = rewards + settings.gamma * future * ~dones - self.values[rows, cells]
        self.values[rows, cells] += settings.learning_rate * errors
        self._last_obs = next_boards
        self.num_timesteps += self.n_envs
        self.logger.record("train/td_error", float(abs(errors).mean()))

    def _legal_values(self, rows: Array, boards: Array) -> Array:
        return np.where(legal_cells(boards), self.values[rows], -np.inf)

    def _rows_of(self, boards: Array) -> Array:
        known = self.rows
        rows = [known.setdefault(number, len(known)) for number in board_numbers(self._rules, boards).tolist()]
        if len(known) > len(self.values):
            self.values = np.pad(self.values, ((0, len(known)), (0, 0)))
        return np.array(rows)


class TabularLearner(Learner):
    Settings = TabularSettings
    model: QLearning

    def __init__(self, settings: TabularSettings, game: Game, env: VecEnv, seed: int) -> None:
        self.model = QLearning(settings, game, env, seed)

    def export(self) -> tuple[dict[str, Any], Tensors]:
        return {"kind": "table", "outputs": "values"}, self.state()

    def state(self) -> Tensors:
        boards = np.fromiter(self.model.rows, dtype=np.int64)
        order = boards.argsort()
        return {"boards": boards[order], "values": self.model.values[order]}

    def restore(self, state: Tensors) -> None:
        self.model.rows = {board: row for row, board in enumerate(state["boards"].tolist())}
        self.model.values = state["values"]
