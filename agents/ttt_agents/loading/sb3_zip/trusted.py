"""Building a custom SB3 policy by running the code in its zip."""

import io
import pickle
from pathlib import Path
from typing import Any

import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from stable_baselines3.common.policies import ActorCriticPolicy, BasePolicy

from ttt_agents.loading.sb3_zip.data import pickle_in
from ttt_agents.loading.sb3_zip.networks import (
    SHARED_LAYERS,
    branch_widths,
    without_compile_prefix,
    without_shared_layers,
)
from ttt_agents.loading.user_code import importing_from
from ttt_envs.adapters.agent_policy import describe
from ttt_envs.errors import InputError

_STOCK_LAYERS = [
    policy._build_mlp_extractor for policy in (ActorCriticPolicy, MaskableActorCriticPolicy, RecurrentActorCriticPolicy)
]


def build_trusted(
    path: Path, data: dict[str, Any], packed_weights: bytes, observed: spaces.Space[Any], actions: spaces.Space[Any]
) -> BasePolicy:
    """The network of a zip with a custom class. Any exception from the zip's code becomes an InputError."""
    try:
        with importing_from(path.resolve().parent):
            return _build(data, packed_weights, observed, actions)
    except Exception as error:
        is_missing = isinstance(error, ModuleNotFoundError)
        advice = "Put that module beside it or in the current folder, or install it." if is_missing else ""
        raise InputError(f"Loading {path} raised {describe(error)}.", advice) from error


def _build(
    data: dict[str, Any], packed_weights: bytes, observed: spaces.Space[Any], actions: spaces.Space[Any]
) -> BasePolicy:
    """Unpickles only the policy's class, its arguments and its weights.

    In an old zip, the pickled spaces need the old Gym, and the pickled schedules need the Python that wrote them.
    """
    pickles = {name: pickle_in(data.get(name)) for name in ("policy_class", "policy_kwargs")}
    policy, options = (pickle.loads(content) if content else data[name] for name, content in pickles.items())
    weights = without_compile_prefix(torch.load(io.BytesIO(packed_weights), map_location="cpu", weights_only=False))
    stock_layers = getattr(policy, "_build_mlp_extractor", None) in _STOCK_LAYERS
    if stock_layers and any(name.startswith(SHARED_LAYERS) for name in weights):
        weights = without_shared_layers(weights)
        options["net_arch"] = branch_widths(weights)
    is_ars = "n_delta" in data  # ARS has no optimiser, so its policy takes no learning-rate schedule
    schedule = [] if is_ars else [lambda _: 0.0]
    network: BasePolicy = policy(observed, actions, *schedule, **options)
    for name in network.state_dict():
        if name.startswith(("pi_features_extractor.", "vf_features_extractor.")) and name not in weights:
            weights[name] = weights[name.partition("_")[2]]  # before SB3 1.7 there was one extractor
    network.load_state_dict(weights)
    return network
