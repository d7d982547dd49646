"""Reading a saved Stable-Baselines3 model without running code from it.

SB3's own `load` unpickles. For a stock MLP policy, the spaces, the options and the weights are enough to build
the network again, and all of them can be read as plain data.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.policies import BasePolicy

from ttt_agents.loading.sb3_zip.archive import Archive, LimitError, MalformedError, UnsupportedError
from ttt_agents.loading.sb3_zip.data import inert_value, read_data, stored_observations
from ttt_agents.loading.sb3_zip.inert_pickle import as_array
from ttt_agents.loading.sb3_zip.networks import NeedsTrustError, build_stock, stock_recipe
from ttt_agents.loading.sb3_zip.spaces import action_space, observation_space
from ttt_agents.loading.sb3_zip.trusted import build_trusted
from ttt_agents.loading.sb3_zip.vec_normalize import likely_statistics
from ttt_agents.loading.sb3_zip.weights import read_weights
from ttt_agents.storage.files import read_bytes
from ttt_envs.adapters.sb3.model import Observations, SB3Model
from ttt_envs.errors import InputError

_LOAD_IT_YOURSELF = "If you trust its author, load the model in a Python file, and give file.py:model."


def read_sb3_zip(path: Path, trust: bool) -> SB3Model:
    """The model that `model.save` wrote to `path`. Only with `trust` may a custom policy's code be run."""
    try:
        settings_json, packed_weights = _unpack(path)
        data = read_data(settings_json)
        observed, actions = observation_space(data.get("observation_space")), action_space(data.get("action_space"))
        exploration_rate = _exploration_rate(data)
        with torch.random.fork_rng(devices=[]):  # building a network draws from the caller's generator
            network = _network(path, data, packed_weights, observed, actions, trust)
    except MalformedError as error:
        raise InputError(f"{path} cannot be read as an SB3 model ({error!s:.100}).", _LOAD_IT_YOURSELF) from error
    except UnsupportedError as error:
        raise InputError(f"{path} {error}.") from None
    raw, seen = (stored_observations(data.get(name)) for name in ("_last_original_obs", "_last_obs"))
    network.set_training_mode(False)
    model = SB3Model(
        name=type(network).__name__,
        network=network,
        exploration_rate=partial(float, exploration_rate),
        seen=_batch(seen),
        raw=_batch(raw),
        off_policy="buffer_size" in data,
    )
    return replace(model, likely_statistics=likely_statistics(path)) if model.needs_statistics else model


def _unpack(path: Path) -> tuple[bytes, bytes]:
    """The zip's settings and its weights.

    Only this step may call the file damaged. A zip has checksums, so members that unpack are as they were saved.
    """
    try:
        archive = Archive(read_bytes(path))
        return archive.read("data"), archive.read("policy.pth")
    except LimitError:
        raise
    except MalformedError as error:
        raise InputError(f"{path} is cut off, damaged or not a saved SB3 model ({error!s:.100}).") from error


def _network(
    path: Path,
    data: dict[str, Any],
    packed: bytes,
    observed: spaces.Space[Any],
    actions: spaces.Space[Any],
    trust: bool,
) -> BasePolicy:
    try:
        policy, arguments = stock_recipe(data)
    except NeedsTrustError as reason:
        if not trust:
            raise InputError(
                f"{path} {reason}, which can be loaded only by running code from the file.\n"
                "If you trust its author, add --trust (trust=True in Python)."
            ) from None
        return build_trusted(path, data, packed, observed, actions)
    return build_stock(policy, arguments, read_weights(packed), observed, actions)


def _exploration_rate(data: dict[str, Any]) -> float:
    rate = as_array(inert_value(data.get("exploration_rate", 0.0)), "exploration rate")
    if rate.shape or not np.isfinite(rate):
        raise MalformedError("it has no readable exploration rate")
    return float(rate)


def _batch(observations: Observations | None) -> Observations | None:
    """`observations` if they form a batch, with the same number of rows in every part, and otherwise None."""
    parts = observations.values() if isinstance(observations, dict) else [observations]
    counts = {len(part) if part is not None and part.ndim and part.size else 0 for part in parts}
    return observations if len(counts) == 1 and 0 not in counts else None
