"""SB3's DQN, limited to legal moves in its exploration, in its greedy choice and in its targets."""

from typing import Any

import numpy as np
import torch
from stable_baselines3 import DQN
from stable_baselines3.common.type_aliases import PyTorchObs
from stable_baselines3.dqn.policies import DQNPolicy, QNetwork

from ttt_agents.learners.exploration import explore
from ttt_agents.learners.sb3_adapter import SB3Learner
from ttt_agents.learners.settings import DQNSettings
from ttt_envs.game.rules import Array

# The Q-value of a taken cell. It is not -inf, because the target of a finished game multiplies the next Q-value by
# zero, which would give NaN.
_TAKEN = -1e4


class MaskedQNetwork(QNetwork):
    """Gives taken cells a very low Q-value, which keeps them out of both the greedy move and the target's maximum."""

    def forward(self, obs: PyTorchObs) -> torch.Tensor:
        assert isinstance(obs, torch.Tensor)
        is_taken = (obs[..., 0] + obs[..., 1] != 0).flatten(1)
        return super().forward(obs).masked_fill(is_taken, _TAKEN)


class MaskedDQNPolicy(DQNPolicy):
    def make_q_net(self) -> QNetwork:
        return MaskedQNetwork(**self._update_features_extractor(self.net_args, features_extractor=None))


class DQNWithOwnMoves(DQN):
    """A DQN whose exploration is left to the function `choose`.

    SB3's own exploration would pick taken cells, and decides once for the whole batch whether to explore.
    """

    choose: Any  # a function that takes each game's greedy move and returns the moves to play

    def _sample_action(self, learning_starts: int, action_noise: Any = None, n_envs: int = 1) -> tuple[Array, Array]:
        assert isinstance(self._last_obs, np.ndarray)
        cells = self.choose(self.policy.predict(self._last_obs, deterministic=True)[0])
        return cells, cells


class DQNLearner(SB3Learner):
    outputs = "values"
    settings: DQNSettings
    model: DQNWithOwnMoves

    def make_model(self, policy_kwargs: dict[str, Any], **shared: Any) -> DQNWithOwnMoves:
        settings = self.settings
        model = DQNWithOwnMoves(
            MaskedDQNPolicy,
            buffer_size=settings.buffer_size,
            learning_starts=settings.learning_starts,
            train_freq=settings.train_freq,
            gradient_steps=settings.gradient_steps,
            n_steps=settings.n_steps,
            tau=settings.tau,
            target_update_interval=max(settings.target_update_steps, self.games.size),
            replay_buffer_kwargs={"handle_timeout_termination": False},
            policy_kwargs=policy_kwargs,
            **shared,
        )
        model.choose = lambda greedy: explore(greedy, self.games.masks(), self._epsilon())
        model.exploration_schedule = lambda _: self._epsilon()  # only so that SB3 logs the epsilon really used
        return model

    def policy_layers(self) -> list[torch.nn.Module]:
        return list(self.model.q_net.q_net)

    def _epsilon(self) -> float:
        steps = self.games.steps
        return 1.0 if steps < self.settings.learning_starts else self.settings.epsilon(steps)
