"""SB3's DQN, masked in exploration, in its choice of move and in its targets."""

from typing import Any

import numpy as np
import torch
from pydantic import Field
from stable_baselines3 import DQN
from stable_baselines3.common.buffers import ReplayBuffer
from stable_baselines3.common.type_aliases import PyTorchObs
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.dqn.policies import DQNPolicy, QNetwork

from ttt_agents.learners.base import BatchSize, Layers, NetworkLearner, NetworkSettings
from ttt_agents.learners.exploration import ExplorationSettings, explore, legal_cells
from ttt_agents.settings.fields import Rate, Whole
from ttt_agents.storage.tensors import Tensors, under_prefix, with_prefix
from ttt_envs.game.game import Game
from ttt_envs.game.rules import Array

_TAKEN = -1e4  # finite, because a full board's target multiplies it by zero
_REPLAY_ARRAYS = ("observations", "next_observations", "actions", "rewards", "dones")


class DQNSettings(NetworkSettings, ExplorationSettings):
    hidden: Layers = Field([128, 128])
    learning_rate: Rate = 3e-3
    batch_size: BatchSize = 256
    buffer_size: Whole = Field(50_000, ge=1, le=1 << 24)
    gradient_steps: Whole = Field(16, ge=1, le=10_000)
    target_update_steps: Whole = Field(2048, ge=1)


class MaskedQNetwork(QNetwork):
    """Masking here covers both the greedy move and the maximum in the target."""

    def forward(self, obs: PyTorchObs) -> torch.Tensor:
        return super().forward(obs).masked_fill(~legal_cells(obs), _TAKEN)


class MaskedDQNPolicy(DQNPolicy):
    def make_q_net(self) -> QNetwork:
        return MaskedQNetwork(**self._update_features_extractor(self.net_args, features_extractor=None))


class MaskedDQN(DQN):
    exploration: ExplorationSettings

    def _sample_action(self, learning_starts: int, action_noise: Any = None, n_envs: int = 1) -> tuple[Array, Array]:
        assert isinstance(self._last_obs, np.ndarray)
        greedy, _ = self.policy.predict(self._last_obs, deterministic=True)
        cells = explore(greedy, self._last_obs, self.exploration_rate_now())
        return cells, cells

    def exploration_rate_now(self) -> float:
        return self.exploration.epsilon(self.num_timesteps)


class DQNLearner(NetworkLearner):
    Settings = DQNSettings
    model: MaskedDQN

    def __init__(self, settings: DQNSettings, game: Game, env: VecEnv, seed: int) -> None:
        self.settings = settings
        self.model = model = MaskedDQN(
            MaskedDQNPolicy,
            env,
            buffer_size=settings.buffer_size,
            learning_starts=0,
            train_freq=1,
            gradient_steps=settings.gradient_steps,
            target_update_interval=max(settings.target_update_steps, env.num_envs),
            replay_buffer_kwargs={"handle_timeout_termination": False},
            seed=seed,
            **settings.sb3_arguments(),
        )
        self.schedule_learning_rate()
        model.exploration = settings
        model.exploration_schedule = lambda _: model.exploration_rate_now()  # for SB3's log

    def export(self) -> tuple[dict[str, Any], Tensors]:
        return self.export_layers(self.model.q_net.q_net, "values")

    def state(self) -> Tensors:
        replay = self._replay
        arrays = {name: getattr(replay, name)[: replay.size()] for name in _REPLAY_ARRAYS}
        return super().state() | with_prefix("replay", arrays | {"next_row": replay.pos})

    def restore(self, state: Tensors) -> None:
        super().restore(state)
        replay, saved = self._replay, under_prefix("replay", state)
        for name in _REPLAY_ARRAYS:
            getattr(replay, name)[: len(saved[name])] = saved[name]
        replay.pos, replay.full = int(saved["next_row"]), len(saved["actions"]) == replay.buffer_size
        self.model._n_calls = self.model.num_timesteps // self.model.n_envs  # times the target's updates

    @property
    def _replay(self) -> ReplayBuffer:
        assert self.model.replay_buffer is not None
        return self.model.replay_buffer
