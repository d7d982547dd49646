"""A Stable-Baselines3 algorithm as a `Learner`: what `ppo.py` and `dqn.py` have in common."""

from abc import abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar, NoReturn

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3 import DQN
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.buffers import ReplayBuffer
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from ttt_agents.learners import torch_state
from ttt_agents.learners.base import Learner
from ttt_agents.learners.games import Games
from ttt_agents.learners.settings import DQNSettings, PPOSettings
from ttt_agents.policies.snapshot import Snapshot
from ttt_agents.policies.torch_export import ACTIVATIONS
from ttt_agents.storage.tensors import Tensors, under_prefix, with_prefix
from ttt_envs.envs.observations import ObservationFormat
from ttt_envs.game.rules import Array

_REPLAY_ARRAYS = ("observations", "next_observations", "actions", "rewards", "dones")


class SB3Learner(Learner):
    """Each call of `learn` collects one SB3 rollout and makes the update that follows it."""

    outputs: ClassVar[str]  # what the policy's layers give: "logits" or "values"
    settings: PPOSettings | DQNSettings

    def __init__(self, settings: PPOSettings | DQNSettings, games: Games, seed: int) -> None:
        super().__init__(settings, games, seed)
        self.model = self.make_model(
            {
                "net_arch": settings.hidden,
                "activation_fn": ACTIVATIONS[settings.activation],
                "optimizer_kwargs": {"eps": 1e-5, "fused": True},
            },
            env=_GamesAsVecEnv(games),
            learning_rate=lambda _: settings.learning_rate_at(games.steps),
            batch_size=settings.batch_size,
            gamma=settings.gamma,
            max_grad_norm=settings.max_grad_norm,
            seed=seed,
            device="cpu",
        )
        self.model.set_logger(Logger(folder=None, output_formats=[]))
        self.model._last_episode_starts = np.ones(games.size, dtype=bool)

    @abstractmethod
    def make_model(self, policy_kwargs: dict[str, Any], **shared: Any) -> BaseAlgorithm:
        """Build the SB3 model. `shared` holds the constructor's arguments that PPO and DQN have in common."""

    @abstractmethod
    def policy_layers(self) -> Iterable[torch.nn.Module]:
        """The layers that lead from a board to a score for each cell. A saved policy holds only these."""

    def learn(self) -> dict[str, float]:
        model = self.model
        model.num_timesteps, model._last_obs = self.games.steps, self.games.observations()
        if isinstance(model, DQN):
            # DQN schedules its target network's updates by this count, which a resumed run must continue.
            model._n_calls = self.games.steps // self.games.size
        try:
            # With no `log_interval`, SB3 never empties its logger, whose figures are read below.
            model.learn(1, log_interval=None, reset_num_timesteps=False)  # type: ignore[arg-type]
        except ValueError as error:
            if "to satisfy the constraint" in str(error):  # torch's message when a distribution is given NaN
                raise FloatingPointError(f"the network gave NaN by step {self.games.steps:,}") from error
            raise
        return {name: float(figure) for name, figure in model.logger.name_to_value.items() if "n_updates" not in name}

    def policy(self) -> Snapshot:
        architecture = self.settings.architecture() | {"outputs": self.outputs, "symmetries": self.games.symmetries}
        layers = torch_state.linear_layers(self.policy_layers())
        return Snapshot(self.game, architecture, torch_state.copied_weights(layers))

    def state(self) -> Tensors:
        state = torch_state.training_state(self.model.policy, self.model.policy.optimizer)
        if (replay := self._replay) is not None:
            arrays = {name: getattr(replay, name)[: replay.size()] for name in _REPLAY_ARRAYS}
            state |= with_prefix("replay", arrays | {"next_row": replay.pos})
        return state

    def restore(self, state: Tensors) -> None:
        torch_state.restore_training(self.model.policy, self.model.policy.optimizer, state)
        if (replay := self._replay) is not None:
            saved = under_prefix("replay", state)
            for name in _REPLAY_ARRAYS:
                getattr(replay, name)[: len(saved[name])] = saved[name]
            replay.pos, replay.full = int(saved["next_row"]), len(saved["actions"]) == replay.buffer_size

    def start_from(self, policy: Snapshot, state: Tensors) -> None:
        # A saved policy has no value network, so that comes from the earlier learner's state.
        torch_state.load_what_fits(self.model.policy, under_prefix("network", state))
        torch_state.load_what_fits(torch_state.linear_layers(self.policy_layers()), policy.tensors)
        if isinstance(self.model, DQN):
            self.model.q_net_target.load_state_dict(self.model.q_net.state_dict())

    @property
    def _replay(self) -> ReplayBuffer | None:
        return getattr(self.model, "replay_buffer", None)


class _GamesAsVecEnv(VecEnv):
    """`Games` with as much of the VecEnv interface as SB3's algorithms use.

    The infos are empty: SB3 needs them only to bootstrap truncated episodes, and a game is never truncated.
    """

    def __init__(self, games: Games) -> None:
        self._games = games
        self._infos: list[dict[str, Any]] = [{}] * games.size
        super().__init__(games.size, ObservationFormat(games.game).space(), spaces.Discrete(games.game.cells))

    def reset(self) -> Array:
        return self._games.observations()

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        rewards, ended = self._games.step(self._actions)
        return self._games.observations(), rewards, ended, self._infos

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        """Return all the masks as one array. MaskablePPO reshapes them anyway, and one row per game is far slower."""
        assert method_name == "action_masks"
        return [self._games.masks()]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [None] * self.num_envs

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> NoReturn:
        raise AttributeError(attr_name)

    def env_is_wrapped(self, wrapper_class: type[Any], indices: VecEnvIndices = None) -> list[bool]:
        return [False] * self.num_envs

    def close(self) -> None:
        """There is nothing to close, because the games belong to the trainer."""
