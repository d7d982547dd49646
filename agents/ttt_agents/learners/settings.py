"""The config sections of the built-in learners. docs/settings.md explains each setting.

The sections are kept apart from the learners so that a config can be read without importing torch, which is slow.
"""

import re
from itertools import pairwise
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field

from ttt_agents.policies.search import MOST_SIMULATIONS
from ttt_agents.settings.fields import Chance, Rate, Section, Whole

Layers = Annotated[list[Annotated[Whole, Field(ge=1, le=4096)]], Field(max_length=16)]
BatchSize = Annotated[Whole, Field(ge=2, le=1 << 20)]
# Spellings such as nn.ReLU and torch.nn.Tanh are accepted too, because SB3's users are used to them.
Activation = Annotated[Literal["relu", "tanh"], BeforeValidator(lambda name: re.sub(r".*\.|'>", "", str(name)).lower())]
Positive = Annotated[float, Field(gt=0, le=1e6)]

_FLOAT_BYTES = 4
_MOST_ROLLOUT_STEPS = 1 << 24


class LearnerSettings(Section):
    ALIASES: ClassVar[dict[str, str]] = {}  # maps Stable-Baselines3's name for a setting to the name used here

    def check_against(self, games: int) -> None:
        """Raise ValueError if these settings cannot work when `games` games are played side by side."""

    def least_bytes(self, games: int, cells: int) -> int:
        """A lower bound on the memory that training takes."""
        return 0

    def architecture(self) -> dict[str, Any]:
        """What a saved policy must have in common with this learner for a run to start from it."""
        return {"kind": "table"}


class ExplorationSettings(LearnerSettings):
    ALIASES: ClassVar = {"exploration_final_eps": "final_epsilon", "exploration_initial_eps": "initial_epsilon"}

    # The schedule is in steps, where SB3 uses a share of the budget, so that resuming with a larger budget does not
    # change the schedule.
    exploration_steps: Whole = Field(50_000, ge=1)
    final_epsilon: Chance = 0.2
    initial_epsilon: Chance = 1.0

    def epsilon(self, steps: int) -> float:
        progress = min(1.0, steps / self.exploration_steps)
        return self.initial_epsilon + (self.final_epsilon - self.initial_epsilon) * progress


class NetworkSettings(LearnerSettings):
    ALIASES: ClassVar = {
        f"{within}{theirs}": ours
        for within in ("", "policy_kwargs.")
        for theirs, ours in (("net_arch", "hidden"), ("activation_fn", "activation"))
    }

    hidden: Layers
    activation: Activation = "relu"
    learning_rate: Rate
    half_life: Whole | None = Field(None, ge=1)  # the steps in which the learning rate halves, whatever the budget
    batch_size: BatchSize

    def network_bytes(self, boards: int, cells: int) -> int:
        """A lower bound on the memory for training the network on `boards` boards at once.

        Each weight needs four floats: itself, its gradient and Adam's two moments. Each board needs the output of every
        hidden unit, and the gradient of the widest layer.
        """
        weights = sum(before * after for before, after in pairwise([2 * cells, *self.hidden, cells]))
        return _FLOAT_BYTES * (4 * weights + boards * (sum(self.hidden) + max(self.hidden, default=0)))

    def learning_rate_at(self, steps: int) -> float:
        return float(self.learning_rate * 0.5 ** (steps / self.half_life if self.half_life else 0))

    def architecture(self) -> dict[str, Any]:
        return {"kind": "mlp", "hidden": self.hidden, "activation": self.activation}


class PPOSettings(NetworkSettings):
    ALIASES: ClassVar = {
        **NetworkSettings.ALIASES,
        **{f"{within}net_arch.pi": "hidden" for within in ("", "policy_kwargs.")},
        **{f"{within}net_arch.vf": "value_hidden" for within in ("", "policy_kwargs.")},
        "ent_coef": "entropy",
        "n_steps": "rollout_steps",
        "n_epochs": "epochs",
    }

    hidden: Layers = Field([64, 64])
    learning_rate: Rate = 1e-2
    batch_size: BatchSize = 1024
    gamma: Chance = 1.0
    rollout_steps: Whole = Field(8, ge=2, le=4096)
    epochs: Whole = Field(3, ge=1, le=1000)
    entropy: float = Field(0.05, ge=0, le=100)
    clip_range: float = Field(0.2, gt=0, le=100)
    gae_lambda: Chance = 0.95
    value_hidden: Layers | None = None
    vf_coef: float = Field(0.5, ge=0, le=1e6)
    clip_range_vf: Positive | None = None
    normalize_advantage: bool = True
    target_kl: Positive | None = None
    max_grad_norm: Positive = 0.5

    def least_bytes(self, games: int, cells: int) -> int:
        rollout = games * self.rollout_steps
        return self.network_bytes(min(self.batch_size, rollout), cells) + rollout * cells * (2 + _FLOAT_BYTES)

    def check_against(self, games: int) -> None:
        if games * self.rollout_steps % self.batch_size == 1:
            raise ValueError("ppo.batch_size leaves a minibatch of one step, which cannot be normalised")
        if games * self.rollout_steps > _MOST_ROLLOUT_STEPS:
            raise ValueError(f"games times ppo.rollout_steps is limited to {_MOST_ROLLOUT_STEPS:,}")


class DQNSettings(NetworkSettings, ExplorationSettings):
    ALIASES: ClassVar = {
        **NetworkSettings.ALIASES,
        **ExplorationSettings.ALIASES,
        "target_update_interval": "target_update_steps",
    }

    hidden: Layers = Field([128, 128])
    learning_rate: Rate = 3e-3
    batch_size: BatchSize = 256
    gamma: Chance = 1.0
    buffer_size: Whole = Field(50_000, ge=1, le=1 << 24)
    gradient_steps: Whole = Field(16, ge=1, le=10_000)
    target_update_steps: Whole = Field(2048, ge=1)
    learning_starts: Whole = Field(0, ge=0)
    train_freq: Whole = Field(1, ge=1, le=10_000)
    n_steps: Whole = Field(1, ge=1, le=16)
    tau: Rate = 1.0
    max_grad_norm: Positive = 10.0

    def least_bytes(self, games: int, cells: int) -> int:
        return self.network_bytes(self.batch_size, cells) + self.buffer_size * 4 * cells


class TabularSettings(ExplorationSettings):
    learning_rate: Rate = 0.5
    gamma: Chance = 1.0


class AlphaZeroSettings(NetworkSettings):
    hidden: Layers = Field([128, 128])
    learning_rate: Rate = 5e-3
    batch_size: BatchSize = 512
    buffer_size: Whole = Field(50_000, ge=1, le=1 << 24)
    gradient_steps: Whole = Field(8, ge=1, le=10_000)
    simulations: Whole = Field(16, ge=1, le=MOST_SIMULATIONS)
    inertia: Chance = 0.9
    sharpness: float = Field(3.0, gt=0, le=1000)
    logit_range: Positive | None = None
    averaging: Rate | None = None
    hunt_every: Whole | None = Field(None, ge=1)  # hunt after this many moves in each game
    hunt_width: Whole = Field(8192, ge=1, le=1 << 18)
    safe_straying: bool = False

    def least_bytes(self, games: int, cells: int) -> int:
        floats = 4 * games * (self.simulations + 1) * cells + self.buffer_size * cells  # search trees and replay buffer
        return self.network_bytes(self.batch_size, cells) + _FLOAT_BYTES * floats

    def architecture(self) -> dict[str, Any]:
        return super().architecture() | {"kind": "policy-value"}
