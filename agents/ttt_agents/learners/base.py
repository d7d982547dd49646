"""What training needs from a learner."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Annotated, Any, ClassVar, Literal

import torch
from pydantic import Field
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.vec_env import VecEnv

from ttt_agents.policies.snapshot import ACTIVATIONS
from ttt_agents.settings.fields import Chance, Rate, Section, Whole
from ttt_agents.storage.tensors import Tensors, under_prefix, with_prefix
from ttt_envs.game.game import Game


class Learner(ABC):
    Settings: ClassVar[type[Section]]  # the config section that is named after the learner
    model: BaseAlgorithm

    @abstractmethod
    def __init__(self, settings: Any, game: Game, env: VecEnv, seed: int) -> None: ...

    @abstractmethod
    def export(self) -> tuple[dict[str, Any], Tensors]:
        """A copy of the policy as it is now: the architecture and tensors of a `Snapshot`."""

    @abstractmethod
    def state(self) -> Tensors:
        """All that it needs to go on exactly where it is, apart from the step count."""

    @abstractmethod
    def restore(self, state: Tensors) -> None: ...


Layers = Annotated[list[Annotated[Whole, Field(ge=1, le=4096)]], Field(max_length=16)]
BatchSize = Annotated[Whole, Field(ge=2, le=1 << 20)]


class NetworkSettings(Section):
    hidden: Layers
    activation: Literal["relu", "tanh"] = "relu"
    learning_rate: Rate
    half_life: Whole | None = Field(None, ge=1)  # of the learning rate, in steps and not as a share of the budget
    batch_size: BatchSize
    gamma: Chance = 1.0

    def sb3_arguments(self) -> dict[str, Any]:
        return {
            "learning_rate": self.learning_rate,
            "batch_size": self.batch_size,
            "gamma": self.gamma,
            "device": "cpu",
            "policy_kwargs": {
                "net_arch": self.hidden,
                "activation_fn": ACTIVATIONS[self.activation],
                "optimizer_kwargs": {"eps": 1e-5, "fused": True},
            },
        }


class NetworkLearner(Learner):
    """A learner whose state is an SB3 policy network and its optimiser."""

    settings: NetworkSettings

    def schedule_learning_rate(self) -> None:
        rate, half_life = self.settings.learning_rate, self.settings.half_life or math.inf
        self.model.lr_schedule = lambda _: rate * 0.5 ** (self.model.num_timesteps / half_life)

    def export_layers(self, layers: Iterable[torch.nn.Module], outputs: str) -> tuple[dict[str, Any], Tensors]:
        linear = torch.nn.Sequential(*(layer for layer in layers if isinstance(layer, torch.nn.Linear)))
        shape = {"hidden": self.settings.hidden, "activation": self.settings.activation}
        tensors = {name: tensor.numpy().copy() for name, tensor in linear.state_dict().items()}
        return {"kind": "mlp", "outputs": outputs, **shape}, tensors

    def state(self) -> Tensors:
        state = with_prefix("network", self.model.policy.state_dict())
        for parameter, moments in self.model.policy.optimizer.state_dict()["state"].items():
            state |= with_prefix(f"optimiser/{parameter}", moments)
        return state

    def restore(self, state: Tensors) -> None:
        network = self.model.policy
        network.load_state_dict(_as_torch(under_prefix("network", state)))
        optimiser = network.optimizer.state_dict()
        for parameter in optimiser["param_groups"][0]["params"]:
            if moments := under_prefix(f"optimiser/{parameter}", state):
                optimiser["state"][parameter] = _as_torch(moments)
        network.optimizer.load_state_dict(optimiser)


def _as_torch(tensors: Tensors) -> dict[str, torch.Tensor]:
    return {name: torch.from_numpy(tensor) for name, tensor in tensors.items()}
