"""Reading a model that Stable-Baselines3 saved.

SB3's own `load` unpickles the zip, which can run anything. Here the zip is read as plain data, `allow_list.py` checks
what it asks for, and the policy's own constructor builds the network. Only `_custom_network` runs code from the file.
"""

import base64
import io
import json
import math
import pickle
import re
import threading
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from gymnasium import spaces
from sb3_contrib.ars.policies import ARSLinearPolicy, ARSPolicy
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from stable_baselines3.common.policies import ActorCriticPolicy, BasePolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor, CombinedExtractor, FlattenExtractor
from torch.nn.modules.module import register_module_parameter_registration_hook

from ttt_agents.loading import allow_list
from ttt_agents.loading.allow_list import NeedsTrustError
from ttt_agents.loading.foreign_files import HOW_TO_LOAD
from ttt_agents.loading.plain_pickle import as_array, as_dict, read_pickle
from ttt_agents.loading.user_code import importing_from
from ttt_agents.loading.vec_normalize import likely_statistics
from ttt_agents.storage.files import read_bytes
from ttt_envs.adapters.sb3.model import Observations, SB3Model
from ttt_envs.errors import InputError, describe
from ttt_envs.policies.global_state import seeded_globals

_Weights = dict[str, torch.Tensor]
_Spaces = tuple[spaces.Space[Any], spaces.Space[Any]]  # the observation space and the action space

_ALWAYS_UNPACKED = 8 << 20  # bytes that any zip may unpack to, however small it is
_NEVER_UNPACKED = 1 << 30  # bytes that no zip may exceed, however large it is
_MAX_RATIO = 20  # the largest ratio of unpacked to packed size; real weights hardly compress
_MAX_OBSERVATION_BYTES = 1 << 25

_ACTOR_CRITICS = (ActorCriticPolicy, MaskableActorCriticPolicy, RecurrentActorCriticPolicy)
_BRANCHES = {"pi": "mlp_extractor.policy_net.", "vf": "mlp_extractor.value_net."}
_SHARED_LAYERS = "mlp_extractor.shared_net."  # until SB3 1.8


def read_sb3_zip(path: Path, trust: bool) -> SB3Model:
    """The model that `model.save` wrote to `path`. Only with `trust` may a custom policy's code be run."""
    content = read_bytes(path)
    try:
        limit = min(max(_ALWAYS_UNPACKED, _MAX_RATIO * len(content)), _NEVER_UNPACKED)
        members = _unpack(content, limit, ["data", "policy.pth"])
    except Exception as error:
        cause = f"{path} is cut off, damaged or not a saved SB3 model ({_reason(error)})."
        raise InputError(cause, HOW_TO_LOAD) from error
    try:
        model = _read_model(path, json.loads(members["data"]), members["policy.pth"], trust)
    except InputError:
        raise
    except Exception as error:  # a file can be wrong in any way, and each library has its own exceptions
        raise InputError(f"{path} cannot be read as an SB3 model ({_reason(error)}).", HOW_TO_LOAD) from error
    return replace(model, likely_statistics=likely_statistics(path)) if model.needs_statistics else model


def _reason(error: Exception) -> str:
    """An exception's message as one short line. It may quote the file, so control characters are left out."""
    return re.sub(r"[^!-~]+", " ", f"{error!s:.200}").strip() or type(error).__name__


def _unpack(content: bytes, limit: int, names: list[str] | None = None) -> dict[str, bytes]:
    """The named members of a zip, or all its members. Together they may unpack to `limit` bytes."""
    unpacked = {}
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = [archive.getinfo(name) for name in names or archive.namelist()]
        # The packed size counts too, since many members can point at the same packed bytes.
        if sum(max(member.file_size, member.compress_size) for member in members) > limit:
            raise ValueError("it unpacks to far more than a model of its size")
        for member in members:
            # With any other compression, zipfile cannot limit how much it unpacks at once.
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError("SB3 never uses its compression, so unpack it and zip it again plainly")
            with archive.open(member.filename) as file:
                unpacked[member.filename] = file.read(member.file_size)  # without a size, zipfile unpacks everything
    return unpacked


def _value(entry: Any, unpickle: Callable[[bytes], Any] = read_pickle) -> Any:
    """The value of an entry in the zip's `data`. SB3 pickles each attribute of a model that JSON cannot express."""
    is_pickled = isinstance(entry, dict) and ":serialized:" in entry
    return unpickle(base64.b64decode(entry[":serialized:"])) if is_pickled else entry


def _read_model(path: Path, data: dict[str, Any], packed_weights: bytes, trust: bool) -> SB3Model:
    # Even with trust the spaces are read as plain data, since those of an old zip would need the old Gym.
    observed = allow_list.observation_space(_value(data["observation_space"]))
    actions = allow_list.action_space(_value(data["action_space"]))
    exploration_rate = float(_value(data.get("exploration_rate", 0.0)))
    if not math.isfinite(exploration_rate):
        raise ValueError("its exploration rate is no number")
    with seeded_globals(0):  # building a network draws random numbers, which must not come from the caller's generators
        try:
            network = _stock_network(data, packed_weights, (observed, actions))
        except NeedsTrustError as custom:
            if not trust:
                raise InputError(
                    f"{path} has {custom}, which can be loaded only by running code from the file.",
                    "If you trust its author, add --trust (trust=True in Python).",
                ) from None
            network = _custom_network(path, data, packed_weights, (observed, actions))
    network.set_training_mode(False)
    return SB3Model(
        name=type(network).__name__,
        network=network,
        exploration_rate=partial(float, exploration_rate),
        seen=_last_observations(data.get("_last_obs")),
        raw=_last_observations(data.get("_last_original_obs")),
        off_policy="buffer_size" in data,
    )


def _stock_network(data: dict[str, Any], packed_weights: bytes, both_spaces: _Spaces) -> BasePolicy:
    """The network of a zip that asks only for what is on the allow-list."""
    policy = allow_list.policy_class(_value(data["policy_class"]))
    options = allow_list.policy_options(_value(data["policy_kwargs"]))
    weights = _without_shared_layers(_without_compile_prefix(_plain_weights(packed_weights)))
    if issubclass(policy, _ACTOR_CRITICS):
        options |= {"net_arch": _branch_widths(weights), "ortho_init": False}
    elif policy is not ARSLinearPolicy:
        options["net_arch"] = _widths(weights, ("q_net.", "quantile_net.", "action_net."))[:-1]
    if issubclass(policy, RecurrentActorCriticPolicy):
        options["features_extractor_class"] = _Combined if isinstance(both_spaces[0], spaces.Dict) else _Flatten
    with _no_larger_than(weights):
        network = _construct(policy, both_spaces, options, is_ars=issubclass(policy, ARSPolicy))
    _load_weights(network, weights)
    return network


def _custom_network(path: Path, data: dict[str, Any], packed_weights: bytes, both_spaces: _Spaces) -> BasePolicy:
    """The network of any zip, built by running its code. Its schedules stay pickled, as they need their own Python."""
    try:
        with importing_from(path.resolve().parent):
            policy, options = (_value(data[name], pickle.loads) for name in ("policy_class", "policy_kwargs"))
            weights = torch.load(io.BytesIO(packed_weights), map_location="cpu", weights_only=False)
            weights = _without_compile_prefix(weights)
            stock_builders = [stock._build_mlp_extractor for stock in _ACTOR_CRITICS]
            if getattr(policy, "_build_mlp_extractor", None) in stock_builders and _widths(weights, _SHARED_LAYERS):
                weights = _without_shared_layers(weights)
                options["net_arch"] = _branch_widths(weights)
            network = _construct(policy, both_spaces, options, is_ars="n_delta" in data)
            _load_weights(network, weights)
            return network
    except Exception as error:
        is_missing = isinstance(error, ModuleNotFoundError)
        advice = "Put that module beside it or in the current folder, or install it." if is_missing else ""
        raise InputError(f"Loading {path} raised {describe(error)}.", advice) from error


def _construct(policy: Any, both_spaces: _Spaces, options: dict[str, Any], is_ars: bool) -> BasePolicy:
    schedule = [] if is_ars else [lambda _: 0.0]  # ARS has no optimiser, so its policy takes no learning rate
    network: BasePolicy = policy(*both_spaces, *schedule, **options)
    return network


def _load_weights(network: BasePolicy, weights: _Weights) -> None:
    for name in network.state_dict():
        if name.startswith(("pi_features_extractor.", "vf_features_extractor.")) and name not in weights:
            weights[name] = weights[name.partition("_")[2]]  # before SB3 1.7 there was one extractor
    network.load_state_dict(weights)


def _plain_weights(content: bytes) -> _Weights:
    """The tensors that `torch.save` wrote. `torch.load` would allocate as much memory as the file claims to need."""
    if not content.startswith(b"PK"):
        raise NeedsTrustError("weights in the format from before torch 1.6")
    # torch never compresses its zip, and it puts all members in one folder.
    members = {name.partition("/")[2]: member for name, member in _unpack(content, len(content)).items()}
    if members.get("byteorder", b"little") != b"little":
        raise NeedsTrustError("weights from a big-endian machine")
    storages = {name.removeprefix("data/"): bytearray(member) for name, member in members.items()}
    weights = allow_list.tensors(read_pickle(members["data.pkl"]), storages)
    sizes = [tensor.numel() * tensor.element_size() for tensor in weights.values()]
    if sum(sizes) > len(content) or 0 in sizes:  # an empty tensor could claim a layer of any width
        raise ValueError("its tensors claim more numbers than it holds")
    return weights


@contextmanager
def _no_larger_than(weights: _Weights) -> Iterator[None]:
    """Stops this thread from building a network with more parameters than `weights` can fill.

    A layer registers each parameter before it writes to it, and so before the parameter takes any real memory.
    """
    tensors_left, numbers_left = len(weights), sum(tensor.numel() for tensor in weights.values())
    thread = threading.get_ident()

    def count(_layer: torch.nn.Module, _name: str, parameter: torch.Tensor) -> None:
        nonlocal tensors_left, numbers_left
        if threading.get_ident() == thread:
            tensors_left, numbers_left = tensors_left - 1, numbers_left - parameter.numel()
            if tensors_left < 0 or numbers_left < 0:
                raise ValueError("its settings describe a larger network than its weights")

    with register_module_parameter_registration_hook(count):
        yield


def _widths(weights: _Weights, prefixes: str | tuple[str, ...]) -> list[int]:
    """The number of outputs of each linear layer whose name has one of the prefixes."""
    return [len(tensor) for name, tensor in weights.items() if name.startswith(prefixes) and tensor.ndim == 2]


def _branch_widths(weights: _Weights) -> dict[str, list[int]]:
    return {branch: _widths(weights, prefix) for branch, prefix in _BRANCHES.items()}


def _without_compile_prefix(weights: _Weights) -> _Weights:
    return {name.removeprefix("_orig_mod."): tensor for name, tensor in weights.items()}


def _without_shared_layers(weights: _Weights) -> _Weights:
    """Converts weights from before SB3 1.8, where the actor and the critic could share their first layers.

    Each of the two gets its own copy of the shared layers, so the network computes the same function.
    """
    shift = 2 * len(_widths(weights, _SHARED_LAYERS))  # an activation follows each layer
    renamed: _Weights = {}
    for name, tensor in weights.items():
        if name.startswith(_SHARED_LAYERS):
            renamed |= {name.replace(_SHARED_LAYERS, prefix): tensor for prefix in _BRANCHES.values()}
        elif parts := re.fullmatch(r"(mlp_extractor\.\w+)\.([0-9]+)\.(\w+)", name):
            renamed[f"{parts[1]}.{int(parts[2]) + shift}.{parts[3]}"] = tensor
        else:
            renamed[name] = tensor
    return renamed


def _last_observations(entry: Any) -> Observations | None:
    """A saved batch of observations, or None if there is no readable one: the network can play without it."""
    try:
        saved = _value(entry)
        is_array = not isinstance(saved, dict) and saved.name.startswith("numpy")
        parts = {"": as_array(saved)} if is_array else {key: as_array(part) for key, part in as_dict(saved).items()}
        is_batch = len({len(part) for part in parts.values()}) == 1 and all(part.size for part in parts.values())
    except Exception:
        return None
    if not is_batch or sum(part.nbytes for part in parts.values()) > _MAX_OBSERVATION_BYTES:
        return None
    return parts[""] if is_array else parts


class _PlainWidth(BaseFeaturesExtractor):
    """Gives the number of features as an int. For a MultiDiscrete, SB3 gives a numpy integer, which nn.LSTM refuses."""

    @property
    def features_dim(self) -> int:
        return int(self._features_dim)


class _Flatten(_PlainWidth, FlattenExtractor):
    pass


class _Combined(_PlainWidth, CombinedExtractor):
    pass
