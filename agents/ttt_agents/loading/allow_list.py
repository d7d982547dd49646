"""All that an SB3 zip may ask for without `--trust`: its policy, that policy's options, its spaces and its tensors.

Each function takes what `read_pickle` gave. It looks names up in the tables below, and passes on only numbers, text
and the classes of those tables.
"""

import math
from typing import Any

import torch
from gymnasium import spaces
from sb3_contrib import ARS, QRDQN, MaskablePPO, RecurrentPPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.torch_layers import CombinedExtractor, FlattenExtractor

from ttt_agents.loading.plain_pickle import Saved, as_array, as_dict, as_dtype

_MAX_INPUTS = 1 << 16  # room for Discrete(3**9), one number for the whole board
_MAX_ACTIONS = 1024
_MAX_TENSORS = 2048
_FACT_PREFIX = "ttt_envs_"  # begins the names under which an environment records its layout and game on a space


def _by_name(*classes: Any) -> dict[str, Any]:
    return {f"{each.__module__}.{each.__name__}": each for each in classes}


# A2C and TRPO use the policies of PPO.
_ALGORITHMS: list[Any] = [PPO, DQN, ARS, QRDQN, MaskablePPO, RecurrentPPO]
_POLICIES = _by_name(*(policy for algorithm in _ALGORITHMS for policy in algorithm.policy_aliases.values()))
_ACTIVATIONS = _by_name(torch.nn.Identity, *(getattr(torch.nn, name) for name in torch.nn.modules.activation.__all__))
_CLASS_OPTIONS = {
    "activation_fn": _ACTIVATIONS,
    "features_extractor_class": _by_name(FlattenExtractor, CombinedExtractor),
}
_PLAIN_OPTIONS = {
    "enable_critic_lstm": bool,
    "lstm_hidden_size": int,
    "n_lstm_layers": int,
    "n_quantiles": int,
    "normalize_images": bool,
    "share_features_extractor": bool,
    "shared_lstm": bool,
    "with_bias": bool,
}
# These concern only training, continuous actions, the widths of layers, which the weights show, or convolutions,
# which `tensors` refuses.
_IGNORED_OPTIONS = {
    "features_extractor_kwargs",
    "full_std",
    "log_std_init",
    "net_arch",
    "optimizer_class",
    "optimizer_kwargs",
    "ortho_init",
    "squash_output",
    "use_expln",
}
_DTYPE_OF_STORAGE = {
    "torch.FloatStorage": torch.float32,
    "torch.DoubleStorage": torch.float64,
    "torch.HalfStorage": torch.float16,
    "torch.BFloat16Storage": torch.bfloat16,
    "torch.LongStorage": torch.int64,
}


class NeedsTrustError(Exception):
    """The file asks for something that is not on the list. The message names it, as in "a custom activation_fn"."""


def policy_class(saved: Any) -> Any:
    """The stock policy that `saved` names."""
    return _look_up(saved, _POLICIES, "policy class")


def policy_options(saved: Any) -> dict[str, Any]:
    """Those of the saved `policy_kwargs` that affect play, except `net_arch`."""
    options = {}
    for name, value in as_dict(saved).items():
        if name in _PLAIN_OPTIONS:
            options[name] = _PLAIN_OPTIONS[name](value)
        elif name in _CLASS_OPTIONS:
            options[name] = _look_up(value, _CLASS_OPTIONS[name], name)
        elif name == "lstm_kwargs" and value and set(as_dict(value)) <= {"bias", "dropout"}:
            options[name] = {"bias": bool(as_dict(value).get("bias", True))}  # dropout is off during play
        elif value and name not in _IGNORED_OPTIONS:
            raise NeedsTrustError(f"a custom {name!r:.40}")
    return options


def _look_up(saved: Any, allowed: dict[str, Any], what: str) -> Any:
    if not isinstance(saved, Saved) or saved.name not in allowed:
        raise NeedsTrustError(f"a custom {what}")
    return allowed[saved.name]


def tensors(saved: Any, storages: dict[str, bytearray]) -> dict[str, torch.Tensor]:
    """A saved state dict. Each tensor is a view of one of `storages`, the files of numbers in torch's zip, by key."""
    weights = {}
    for name, tensor in as_dict(saved, _MAX_TENSORS).items():
        match tensor:
            case Saved(
                "torch._utils._rebuild_tensor_v2", ((_, Saved(kind), str(key), *_), offset, shape, strides, _, _)
            ) if kind in _DTYPE_OF_STORAGE:
                if len(shape) > 2:
                    raise NeedsTrustError("convolutional layers")
                numbers = torch.frombuffer(storages[key], dtype=_DTYPE_OF_STORAGE[kind])
                weights[name] = numbers.as_strided(shape, strides, offset)  # refuses to reach past the numbers
            case _:
                raise NeedsTrustError("more than plain tensors in its weights")
    return weights


def observation_space(saved: Any) -> spaces.Space[Any]:
    """A saved observation space, with the facts that our environments recorded on it and on its parts."""
    state = _attributes(saved)
    if "spaces" in state:
        # Pairs keep their order, which is the order in which the network joins its inputs.
        parts = [(key, _simple_space(part)) for key, part in as_dict(state["spaces"]).items()]
        space = _with_facts(spaces.Dict(parts), state)
    else:
        space = _simple_space(saved)
    if not 0 < _width(space) <= _MAX_INPUTS:
        raise ValueError(f"it observes {_width(space):,} numbers, which is no board")
    return space


def action_space(saved: Any) -> spaces.Space[Any]:
    """A saved action space, which must choose a cell."""
    space = _simple_space(saved)
    is_row_and_column = isinstance(space, spaces.MultiDiscrete) and space.shape == (2,)
    if not (isinstance(space, spaces.Discrete) or is_row_and_column) or _width(space) > _MAX_ACTIONS:
        raise ValueError(f"its actions must be Discrete(cells) or MultiDiscrete([rows, cols]), not {space}")
    return space


def _simple_space(saved: Any) -> spaces.Space[Any]:
    """Builds a space other than a Dict. Its attributes tell its kind, as its class may be a subclass or old Gym's."""
    state = _attributes(saved)
    space: spaces.Space[Any]
    match state.get("_shape", state.get("shape")):
        case [*shape] if len(shape) <= 32 and all(type(size) is int and size > 0 for size in shape):
            # Each size is checked first, because huge numbers are slow to multiply.
            if any(size > _MAX_INPUTS for size in shape) or math.prod(shape) > _MAX_INPUTS:
                raise ValueError("it has a space so large that it is no board")
        case _:
            raise ValueError("its spaces must be Box, Discrete, MultiDiscrete, MultiBinary or a Dict of those")
    dtype = as_dtype(state["dtype"]).type
    if "low" in state:
        low, high = (as_array(state[bound]).reshape(shape).astype(dtype) for bound in ("low", "high"))
        space = spaces.Box(low, high, dtype=dtype)
    elif "nvec" in state:
        starts = as_array(state["start"]).reshape(shape) if "start" in state else None
        space = spaces.MultiDiscrete(as_array(state["nvec"]).reshape(shape), dtype, start=starts)
    elif shape:
        # Gymnasium counts MultiBinary(9) and MultiBinary([9]) as different spaces, so the saved form is kept.
        space = spaces.MultiBinary(shape[0] if isinstance(state["n"], int) else shape)
    else:
        space = spaces.Discrete(int(state["n"]), start=int(state.get("start", 0)), dtype=dtype)
    return _with_facts(space, state)


def _attributes(space: Any) -> dict[str, Any]:
    if not isinstance(space, Saved) or space.state is None:
        raise ValueError("one of its spaces is missing")
    return as_dict(space.state)


def _with_facts(space: spaces.Space[Any], state: dict[str, Any]) -> spaces.Space[Any]:
    """Copies our own attributes to `space`. Each is text, or a tuple of text and whole numbers."""
    for name, fact in state.items():
        if name.startswith(_FACT_PREFIX) and isinstance(fact, str):
            setattr(space, name, fact)
        elif name.startswith(_FACT_PREFIX) and isinstance(fact, tuple) and len(fact) <= 32:
            if not all(isinstance(value, str | int | None) for value in fact):
                raise ValueError(f"its {name!r:.40} is not plain")
            setattr(space, name, fact)
    return space


def _width(space: spaces.Space[Any]) -> int:
    """How many inputs or logits a network has for `space`. Unlike Gymnasium's `flatdim`, this cannot overflow."""
    if isinstance(space, spaces.Dict):
        return sum(map(_width, space.spaces.values()))
    if isinstance(space, spaces.MultiDiscrete):
        return sum(space.nvec.ravel().tolist())
    return int(space.n) if isinstance(space, spaces.Discrete) else math.prod(space.shape or ())
