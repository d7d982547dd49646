"""Building a stock SB3 policy around its weights."""

import re
from itertools import pairwise
from typing import Any

import torch
from gymnasium import spaces
from sb3_contrib.ars.policies import ARSPolicy
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from sb3_contrib.qrdqn.policies import QRDQNPolicy
from stable_baselines3.common.policies import ActorCriticPolicy, BasePolicy
from stable_baselines3.common.preprocessing import is_image_space
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor, CombinedExtractor, FlattenExtractor
from stable_baselines3.dqn.policies import DQNPolicy

from ttt_agents.loading.sb3_zip.archive import MalformedError, UnsupportedError, expect
from ttt_agents.loading.sb3_zip.spaces import width
from ttt_agents.loading.sb3_zip.weights import Weights

SHARED_LAYERS = "mlp_extractor.shared_net"  # until SB3 1.8

_BRANCHES = {"pi": "mlp_extractor.policy_net", "vf": "mlp_extractor.value_net"}
_STOCK_POLICIES: dict[str, Any] = {
    "stable_baselines3.common.policies": ActorCriticPolicy,
    "stable_baselines3.a2c.policies": ActorCriticPolicy,
    "stable_baselines3.ppo.policies": ActorCriticPolicy,
    "stable_baselines3.dqn.policies": DQNPolicy,
    "sb3_contrib.ars.policies": ARSPolicy,
    "sb3_contrib.common.maskable.policies": MaskableActorCriticPolicy,
    "sb3_contrib.ppo_mask.policies": MaskableActorCriticPolicy,
    "sb3_contrib.common.recurrent.policies": RecurrentActorCriticPolicy,
    "sb3_contrib.ppo_recurrent.policies": RecurrentActorCriticPolicy,
    "sb3_contrib.qrdqn.policies": QRDQNPolicy,
}
_STOCK_EXTRACTORS = (str(FlattenExtractor), str(CombinedExtractor))
_ACTIVATIONS = {
    str(getattr(torch.nn, name)): getattr(torch.nn, name)
    for name in {*torch.nn.modules.activation.__all__, "Identity"} - {"MultiheadAttention", "Threshold"}
}
_READ_FROM_WEIGHTS = {
    "enable_critic_lstm",
    "lstm_hidden_size",
    "n_lstm_layers",
    "n_quantiles",
    "net_arch",
    "shared_lstm",
    "with_bias",
}
_WITHOUT_EFFECT_ON_PLAY = {
    "full_std",
    "log_std_init",
    "optimizer_class",
    "optimizer_kwargs",
    "ortho_init",
    "share_features_extractor",
    "squash_output",
    "use_expln",
}


class NeedsTrustError(Exception):
    """Only the file's own code can build its network. The message names the custom part."""


class _PlainWidth(BaseFeaturesExtractor):
    """Gives the number of features as an int. For a MultiDiscrete, SB3 gives a numpy integer, which nn.LSTM refuses."""

    @property
    def features_dim(self) -> int:
        return int(self._features_dim)


class _Flatten(_PlainWidth, FlattenExtractor):
    pass


class _Combined(_PlainWidth, CombinedExtractor):
    pass


def stock_recipe(data: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """The policy's class, and those of its arguments that the weights do not show."""
    module = expect(expect(data.get("policy_class"), dict, "policy class").get("__module__"), str, "policy class")
    if module not in _STOCK_POLICIES:
        raise NeedsTrustError(f"has a policy class from {module!r:.60}")
    given = expect(data.get("policy_kwargs"), dict, "policy_kwargs")
    options = {name: value for name, value in given.items() if value and not name.startswith(":")}
    arguments: dict[str, Any] = {}
    if not given.get("normalize_images", True):
        arguments["normalize_images"] = False
    if activation := options.pop("activation_fn", None):
        if expect(activation, str, "activation") not in _ACTIVATIONS:
            raise NeedsTrustError(f"has the custom activation {activation!r:.60}")
        arguments["activation_fn"] = _ACTIVATIONS[activation]
    if options.get("features_extractor_class", _STOCK_EXTRACTORS[0]) in _STOCK_EXTRACTORS:
        # A stock extractor's arguments concern only convolutions, which would show in the weights.
        options.pop("features_extractor_class", None)
        options.pop("features_extractor_kwargs", None)
    if isinstance(lstm := options.get("lstm_kwargs"), dict) and set(lstm) <= {"bias", "dropout"}:
        del options["lstm_kwargs"]
    if custom := sorted(set(options) - _READ_FROM_WEIGHTS - _WITHOUT_EFFECT_ON_PLAY - {"normalize_images"}):
        raise NeedsTrustError(f"has a custom {custom[0]:.40}")
    return _STOCK_POLICIES[module], arguments


def build_stock(
    policy: Any, arguments: dict[str, Any], weights: Weights, observed: spaces.Space[Any], actions: spaces.Space[Any]
) -> BasePolicy:
    """A network of the class `policy` that holds `weights`. The sizes of its layers are read from the weights."""
    weights = without_shared_layers(without_compile_prefix(weights))
    plan = _Plan(weights, arguments.get("activation_fn") is torch.nn.PReLU)
    inputs, outputs = width(observed), width(actions)
    extractor: Any = CombinedExtractor if isinstance(observed, spaces.Dict) else FlattenExtractor
    if not issubclass(policy, ActorCriticPolicy | MaskableActorCriticPolicy):
        if not isinstance(actions, spaces.Discrete):
            raise MalformedError("its policy cannot have such actions")
        arguments = arguments | _plan_values(plan, policy, inputs, outputs)
    else:
        if policy is RecurrentActorCriticPolicy:
            arguments = arguments | _plan_memory(plan, inputs)
            inputs = arguments["lstm_hidden_size"]
            extractor = _Combined if extractor is CombinedExtractor else _Flatten
        layers = branch_widths(weights)
        plan.linear("action_net", plan.stack(_BRANCHES["pi"], [inputs, *layers["pi"]]), outputs)
        plan.linear("value_net", plan.stack(_BRANCHES["vf"], [inputs, *layers["vf"]]), 1)
        arguments = arguments | {"net_arch": layers, "ortho_init": False}
    plan.check()
    if policy is ARSPolicy:
        if extractor is CombinedExtractor or "normalize_images" in arguments:
            raise MalformedError("its policy cannot have such observations")
    else:
        _refuse_images(observed)
        arguments |= {"lr_schedule": lambda _: 0.0, "features_extractor_class": extractor}
    network: BasePolicy = policy(observed, actions, **arguments)
    network.load_state_dict(weights)
    return network


def branch_widths(weights: Weights) -> dict[str, list[int]]:
    return {branch: _widths(weights, prefix) for branch, prefix in _BRANCHES.items()}


def without_compile_prefix(weights: Weights) -> Weights:
    return {name.removeprefix("_orig_mod."): tensor for name, tensor in weights.items()}


def without_shared_layers(weights: Weights) -> Weights:
    """Converts weights from before SB3 1.8, where the actor and the critic could share their first layers.

    Each of the two gets its own copy of the shared layers, so the network computes the same function.
    """
    shift = 2 * len(_widths(weights, SHARED_LAYERS))  # an activation follows each layer
    renamed: Weights = {}
    for name, tensor in weights.items():
        parts = re.fullmatch(r"(mlp_extractor\.\w+)\.([0-9]{1,6})\.(\w+)", name)
        if parts and parts[1] == SHARED_LAYERS:
            renamed |= {f"{prefix}.{parts[2]}.{parts[3]}": tensor for prefix in _BRANCHES.values()}
        elif parts:
            renamed[f"{parts[1]}.{int(parts[2]) + shift}.{parts[3]}"] = tensor
        else:
            renamed[name] = tensor
    return renamed


def _widths(weights: Weights, prefix: str) -> list[int]:
    """The number of outputs of each linear layer under `prefix`. Activations take the odd indices between them."""
    widths: list[int] = []
    while (tensor := weights.get(f"{prefix}.{2 * len(widths)}.weight")) is not None and tensor.ndim == 2:
        widths.append(len(tensor))
    return widths


class _Plan:
    """The names and shapes of the tensors that a network would have.

    The network is built only if the file holds exactly these tensors, so it cannot take more memory than the file.
    """

    def __init__(self, weights: Weights, learnt_slopes: bool) -> None:
        self.weights = weights
        self.shapes: dict[str, tuple[int, ...]] = {}
        self._learnt_slopes = learnt_slopes

    def linear(self, name: str, inputs: int, outputs: int, bias: bool = True) -> None:
        self.shapes[f"{name}.weight"] = (outputs, inputs)
        if bias:
            self.shapes[f"{name}.bias"] = (outputs,)

    def stack(self, prefix: str, sizes: list[int], bias: bool = True) -> int:
        for index, (inputs, outputs) in enumerate(pairwise(sizes)):
            self.linear(f"{prefix}.{2 * index}", inputs, outputs, bias)
            if self._learnt_slopes:
                self.shapes[f"{prefix}.{2 * index + 1}.weight"] = (1,)
        return sizes[-1]

    def check(self) -> None:
        if extra := sorted(set(self.weights) - set(self.shapes)):
            raise UnsupportedError(
                f"has layers that a stock MLP policy lacks, such as {extra[0]!r:.70}. "
                "Build the model in a file, and give file.py:model"
            )
        for name, shape in self.shapes.items():
            if name not in self.weights or self.weights[name].shape != shape:
                raise MalformedError(f"it lacks a {name} of shape {shape}")


def _plan_values(plan: _Plan, policy: Any, inputs: int, outputs: int) -> dict[str, Any]:
    """Plans the one stack of layers of ARS, DQN or QR-DQN, and returns the policy's arguments for that stack."""
    prefixes = {
        ARSPolicy: ["action_net"],
        DQNPolicy: ["q_net.q_net", "q_net_target.q_net"],
        QRDQNPolicy: ["quantile_net.quantile_net", "quantile_net_target.quantile_net"],
    }[policy]
    *hidden, last = _widths(plan.weights, prefixes[0]) or [outputs]
    quantiles = max(last // outputs, 1) if policy is QRDQNPolicy else 1
    bias = policy is not ARSPolicy or "action_net.0.bias" in plan.weights
    for prefix in prefixes:
        features = plan.stack(prefix, [inputs, *hidden], bias)
        plan.linear(f"{prefix}.{2 * len(hidden)}", features, outputs * quantiles, bias)
    if policy is ARSPolicy:
        return {"net_arch": hidden, "with_bias": bias}
    if policy is QRDQNPolicy:
        return {"net_arch": hidden, "n_quantiles": quantiles}
    return {"net_arch": hidden}


def _plan_memory(plan: _Plan, inputs: int) -> dict[str, Any]:
    """Plans the LSTMs of a recurrent policy, and returns the policy's arguments for them."""
    first = plan.weights.get("lstm_actor.weight_hh_l0")
    if first is None or first.ndim != 2:
        raise MalformedError("it lacks its LSTM")
    size = first.shape[1]
    layers = sum(name.startswith("lstm_actor.weight_hh_l") for name in plan.weights)
    bias = "lstm_actor.bias_hh_l0" in plan.weights
    critic_lstm = "lstm_critic.weight_hh_l0" in plan.weights
    critic_linear = not critic_lstm and "critic.weight" in plan.weights
    for lstm in ["lstm_actor", "lstm_critic"] if critic_lstm else ["lstm_actor"]:
        for layer in range(layers):
            plan.shapes[f"{lstm}.weight_ih_l{layer}"] = (4 * size, size if layer else inputs)
            plan.shapes[f"{lstm}.weight_hh_l{layer}"] = (4 * size, size)
            if bias:
                plan.shapes |= {f"{lstm}.bias_{side}_l{layer}": (4 * size,) for side in ("ih", "hh")}
    if critic_linear:
        plan.linear("critic", inputs, size)
    return {
        "lstm_hidden_size": size,
        "n_lstm_layers": layers,
        "enable_critic_lstm": critic_lstm,
        "shared_lstm": not (critic_lstm or critic_linear),
        "lstm_kwargs": {"bias": bias},
    }


def _refuse_images(observed: spaces.Space[Any]) -> None:
    """For an image in a Dict, SB3 would build a convolutional network, whose size `_Plan` has not checked."""
    if isinstance(observed, spaces.Dict) and any(map(is_image_space, observed.spaces.values())):
        raise MalformedError("it lacks the layers for its images")
