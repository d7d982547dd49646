"""SB3's DQN, masked in exploration, in its choice of move and in its targets."""

from typing import Any

import torch

from ttt_agents.learners.exploration import explore
from ttt_agents.learners.sb3_adapter import DQNWithOwnMoves, MaskedDQNPolicy, SB3Learner
from ttt_agents.learners.settings import DQNSettings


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
        model.exploration_schedule = lambda _: self._epsilon()  # for SB3's log
        return model

    def policy_layers(self) -> list[torch.nn.Module]:
        return list(self.model.q_net.q_net)

    def _epsilon(self) -> float:
        steps = self.games.steps
        return 1.0 if steps < self.settings.learning_starts else self.settings.epsilon(steps)
