"""Reading a saved Stable-Baselines3 model without running code from it.

SB3's own `load` unpickles. Beside each pickle it also writes a readable description, and for a stock MLP
policy that description and the weights are enough to build the network again.
"""

import io
import json
import math
import pickle
import re
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from sb3_contrib.qrdqn.policies import QRDQNPolicy
from stable_baselines3.common.policies import ActorCriticPolicy, BasePolicy
from stable_baselines3.common.save_util import load_from_zip_file
from stable_baselines3.common.torch_layers import CombinedExtractor, FlattenExtractor
from stable_baselines3.dqn.policies import DQNPolicy

from ttt_agents.runs.files import read_bytes
from ttt_envs.errors import InputError
from ttt_envs.policies.checked import describe

_STOCK_POLICIES: dict[str, Any] = {
    policy.__module__: policy for policy in (ActorCriticPolicy, MaskableActorCriticPolicy, DQNPolicy, QRDQNPolicy)
}
_STOCK_EXTRACTORS = (str(FlattenExtractor), str(CombinedExtractor))
# These affect only training, or are read from the weights.
_HARMLESS_OPTIONS = {
    "net_arch",
    "n_quantiles",
    "ortho_init",
    "optimizer_class",
    "optimizer_kwargs",
    "log_std_init",
    "normalize_images",
    "share_features_extractor",
}
_MAX_UNPACKED_BYTES = 1 << 30
_MAX_FEATURES = 1024


class _NeedsTrustError(Exception):
    pass


def read_sb3_zip(path: Path, trust: bool) -> BasePolicy:
    content = read_bytes(path)
    try:
        with torch.random.fork_rng(devices=[]):  # building a network draws from the caller's generator
            try:
                return _rebuild(content)
            except _NeedsTrustError as reason:
                if not trust:
                    raise InputError(
                        f"{path} {reason}, which can be loaded only by running code from the file.\n"
                        "If you trust its author, add --trust (trust=True in Python)."
                    ) from None
            return _unpickle(path, content)
    except InputError:
        raise
    except (
        zipfile.BadZipFile,
        zlib.error,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        RuntimeError,
        EOFError,
    ) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"{path} is cut off, damaged or not a saved SB3 model ({cause:.100}).") from error


def _rebuild(content: bytes) -> BasePolicy:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(archive.getinfo(name).file_size for name in ("data", "policy.pth")) > _MAX_UNPACKED_BYTES:
            raise ValueError("it unpacks to more than 1 GiB")
        data, packed_weights = json.loads(archive.read("data")), archive.read("policy.pth")
    module = data["policy_class"].get("__module__")
    if module not in _STOCK_POLICIES:
        raise _NeedsTrustError(f"has a policy class from {module!r:.60}")
    options = {name: value for name, value in data["policy_kwargs"].items() if value and not name.startswith(":")}
    arguments = {"activation_fn": _activation(options.pop("activation_fn"))} if "activation_fn" in options else {}
    if options.get("features_extractor_class") in _STOCK_EXTRACTORS:
        del options["features_extractor_class"]
    if custom := sorted(set(options) - _HARMLESS_OPTIONS):
        raise _NeedsTrustError(f"has a custom {custom[0]:.40}")
    try:
        weights = torch.load(io.BytesIO(packed_weights), map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise _NeedsTrustError("has more than tensors in its weights") from None
    if _STOCK_POLICIES[module] is DQNPolicy:
        layers: Any = _widths(weights, "q_net.q_net.")[:-1]
    elif _STOCK_POLICIES[module] is QRDQNPolicy:
        *layers, outputs = _widths(weights, "quantile_net.quantile_net.")
        arguments["n_quantiles"] = outputs // _action_space(data["action_space"]).n.item()
    else:
        layers = {
            "pi": _widths(weights, "mlp_extractor.policy_net."),
            "vf": _widths(weights, "mlp_extractor.value_net."),
        }
    observations = _observation_space(data["observation_space"])
    network: BasePolicy = _STOCK_POLICIES[module](
        observations,
        _action_space(data["action_space"]),
        lambda _: 0.0,
        net_arch=layers,
        features_extractor_class=CombinedExtractor if isinstance(observations, spaces.Dict) else FlattenExtractor,
        **arguments,
    )
    if set(weights) != set(network.state_dict()):
        raise _NeedsTrustError("has layers that a stock MLP policy lacks")
    return _finish(network, weights, data)


def _unpickle(path: Path, content: bytes) -> BasePolicy:
    try:
        data, parameters, _ = load_from_zip_file(io.BytesIO(content), device="cpu")
        assert data is not None
        spaces_and_schedule = data["observation_space"], data["action_space"], lambda _: 0.0
        return _finish(data["policy_class"](*spaces_and_schedule, **data["policy_kwargs"]), parameters["policy"], data)
    except Exception as error:
        raise InputError(f"Loading {path} raised {describe(error)}.") from error


def _finish(network: Any, weights: Any, data: dict[str, Any]) -> BasePolicy:
    network.load_state_dict(weights)
    network.exploration_rate = float(data.get("exploration_rate", 0.0))
    assert isinstance(network, BasePolicy)
    return network


def _widths(weights: dict[str, torch.Tensor], prefix: str) -> list[int]:
    return [len(tensor) for name, tensor in weights.items() if name.startswith(prefix) and tensor.ndim == 2]


def _activation(description: str) -> Any:
    known = re.fullmatch(r"<class 'torch\.nn\.modules\.activation\.(\w+)'>", description)
    if not known or known[1] not in torch.nn.modules.activation.__all__:
        raise _NeedsTrustError(f"has the custom activation {description:.60}")
    return getattr(torch.nn, known[1])


def _action_space(description: dict[str, Any]) -> spaces.Discrete[Any]:
    if ".Discrete'" not in description[":type:"] or not 0 < int(description["n"]) <= _MAX_FEATURES:
        raise ValueError("its actions are not a board's cells")
    return spaces.Discrete(int(description["n"]))


def _observation_space(description: dict[str, Any]) -> spaces.Space[Any]:
    if ".Dict'" not in description[":type:"]:
        if not re.search(r"\.(Box|MultiBinary)'", description[":type:"]) or description.get("high_repr") == "255":
            raise _NeedsTrustError("observes something other than a board of 0 and 1")
        return _box(description["_shape"])
    # Such as "{'action_mask': Box(0, 1, (9,), int8), 'observation': Box(0, 1, (3, 3, 2), int8)}".
    pattern = r"'(\w+)'[:,] (?:Box\(0(?:\.0)?, 1(?:\.0)?, |MultiBinary\()\(?([\d, ]+)"
    parts = re.findall(pattern, description["spaces"])
    if len(parts) != len(re.findall(r"'\w+'", description["spaces"])):
        raise _NeedsTrustError("observes something other than a board of 0 and 1")
    return spaces.Dict([(key, _box(re.findall(r"\d+", shape))) for key, shape in parts])


def _box(sizes: list[Any]) -> spaces.Box:
    shape = tuple(map(int, sizes))
    if math.prod(shape) > _MAX_FEATURES:
        raise ValueError(f"it observes {shape}, which is no board")
    return spaces.Box(0, 1, shape, np.int8)
