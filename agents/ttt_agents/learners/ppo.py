"""sb3-contrib's MaskablePPO, unchanged."""

from typing import Any

from pydantic import Field
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecEnv

from ttt_agents.learners.base import BatchSize, Layers, NetworkLearner, NetworkSettings
from ttt_agents.settings.fields import Chance, Rate, Whole
from ttt_agents.storage.tensors import Tensors
from ttt_envs.game.game import Game


class PPOSettings(NetworkSettings):
    hidden: Layers = Field([64, 64])
    learning_rate: Rate = 1e-2
    batch_size: BatchSize = 1024
    rollout_steps: Whole = Field(8, ge=2, le=4096)
    epochs: Whole = Field(3, ge=1, le=1000)
    entropy: float = Field(0.05, ge=0, le=100)
    clip_range: float = Field(0.2, gt=0, le=100)
    gae_lambda: Chance = 0.95

    def check_against(self, games: int) -> None:
        if games * self.rollout_steps % self.batch_size == 1:
            raise ValueError("ppo.batch_size leaves a minibatch of one step, which cannot be normalised")
        if games * self.rollout_steps > 1 << 24:
            raise ValueError(f"games times ppo.rollout_steps is limited to {1 << 24:,}")


class PPOLearner(NetworkLearner):
    Settings = PPOSettings
    model: MaskablePPO

    def __init__(self, settings: PPOSettings, game: Game, env: VecEnv, seed: int) -> None:
        self.settings = settings
        self.model = MaskablePPO(
            "MlpPolicy",
            env,
            n_steps=settings.rollout_steps,
            n_epochs=settings.epochs,
            ent_coef=settings.entropy,
            clip_range=settings.clip_range,
            gae_lambda=settings.gae_lambda,
            seed=seed,
            **settings.sb3_arguments(),
        )
        self.schedule_learning_rate()

    def export(self) -> tuple[dict[str, Any], Tensors]:
        network = self.model.policy
        return self.export_layers([*network.mlp_extractor.policy_net, network.action_net], "logits")
