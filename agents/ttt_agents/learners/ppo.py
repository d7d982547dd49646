"""sb3-contrib's MaskablePPO, unchanged."""

from typing import Any

import torch
from sb3_contrib import MaskablePPO

from ttt_agents.learners.sb3_adapter import SB3Learner
from ttt_agents.learners.settings import PPOSettings


class PPOLearner(SB3Learner):
    outputs = "logits"
    settings: PPOSettings
    model: MaskablePPO

    def make_model(self, policy_kwargs: dict[str, Any], **shared: Any) -> MaskablePPO:
        settings = self.settings
        value_hidden = settings.hidden if settings.value_hidden is None else settings.value_hidden
        return MaskablePPO(
            "MlpPolicy",
            n_steps=settings.rollout_steps,
            n_epochs=settings.epochs,
            ent_coef=settings.entropy,
            clip_range=settings.clip_range,
            gae_lambda=settings.gae_lambda,
            vf_coef=settings.vf_coef,
            clip_range_vf=settings.clip_range_vf,
            normalize_advantage=settings.normalize_advantage,
            target_kl=settings.target_kl,
            policy_kwargs=policy_kwargs | {"net_arch": {"pi": settings.hidden, "vf": value_hidden}},
            **shared,
        )

    def policy_layers(self) -> list[torch.nn.Module]:
        return [*self.model.policy.mlp_extractor.policy_net, self.model.policy.action_net]
