"""The statistics of a `VecNormalize`, live or saved."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv, VecNormalize, unwrap_vec_normalize

from ttt_agents.loading.sb3_zip.archive import LimitError, MalformedError, expect
from ttt_agents.loading.sb3_zip.data import named_parts
from ttt_agents.loading.sb3_zip.inert_pickle import Record, as_array, read_pickle
from ttt_agents.storage.files import read_bytes
from ttt_envs.errors import InputError
from ttt_envs.game.rules import Array

Normalize = VecEnv | str | PathLike[str]

_CLASS = "stable_baselines3.common.vec_env.vec_normalize.VecNormalize"
_MAX_BYTES = 1 << 26
_LOAD_IT_YOURSELF = "Load it in Python, and pass it as normalize=."


@dataclass(frozen=True, eq=False)
class Scaling:
    mean: Array
    variance: Array
    epsilon: float
    clip: float

    def __call__(self, observations: Array) -> Array:
        scaled: Array = (observations - self.mean) / np.sqrt(self.variance + self.epsilon)
        return np.clip(scaled, -self.clip, self.clip).astype(np.float32)


@dataclass(frozen=True, eq=False)
class DictScaling:
    parts: dict[str, Scaling]

    def __call__(self, observations: dict[str, Array]) -> dict[str, Array]:
        return {key: self.parts[key](part) if key in self.parts else part for key, part in observations.items()}


def read_normalizer(source: Normalize, space: spaces.Space[Any]) -> Scaling | DictScaling | None:
    """A function that scales observations as `source` does now, checked to fit the model's observation `space`.

    Later training does not change the function. The result is None if `source` normalises only rewards.
    """
    if isinstance(source, str | PathLike):
        name, state = str(source), _saved_state(Path(source))
    else:
        name, state = "The VecNormalize", _live_state(source)
    try:
        scaling = _scaling(state)
    except MalformedError as error:
        raise InputError(f"{name} cannot be used: {error}.") from error
    if scaling is not None:
        _check_fit(name, scaling, space)
    return scaling


def likely_statistics(model: Path) -> Path | None:
    """The saved `VecNormalize` beside a model's zip, or in a folder of the zip's name, where RL Zoo keeps it."""
    files = sorted([*model.parent.glob("*.pkl"), *(model.parent / model.stem).glob("*.pkl")])
    # CheckpointCallback writes run_100_steps.zip with run_vecnormalize_100_steps.pkl.
    # So the file whose name shares the most words with the model's name is tried first.
    words = set(model.stem.split("_"))
    for file in sorted(files, key=lambda file: -len(words & {*file.stem.split("_"), file.parent.name})):
        try:
            if file.is_file() and b"VecNormalize" in read_bytes(file, 200):
                return file
        except InputError:
            continue
    return None


def _saved_state(path: Path) -> dict[str, Any]:
    """The attributes of the `VecNormalize` that was pickled to `path`."""
    content = read_bytes(path, _MAX_BYTES + 1)
    if len(content) > _MAX_BYTES:
        raise InputError(f"{path} is too large to be read as plain data. {_LOAD_IT_YOURSELF}")
    try:
        saved = read_pickle(content)
    except LimitError as error:
        raise InputError(f"{path} is too large to be read as plain data ({error}). {_LOAD_IT_YOURSELF}") from error
    except MalformedError as error:
        raise InputError(f"{path} is cut off, damaged or not from VecNormalize.save ({error!s:.100}).") from error
    if not isinstance(saved, Record) or not isinstance(saved.state, dict) or "norm_obs" not in saved.state:
        raise InputError(f"{path} is a pickle, but not from VecNormalize.save. Give the file that this method wrote.")
    if saved.name != _CLASS:
        raise InputError(f"{path} holds a {saved.name!r:.80}, which may normalise in its own way. {_LOAD_IT_YOURSELF}")
    return saved.state


def _live_state(source: object) -> dict[str, Any]:
    live = unwrap_vec_normalize(source) if isinstance(source, VecEnv) else None
    if live is None:
        raise InputError(f"normalize must be a VecNormalize or the path of a saved one, not {source!r:.60}.")
    if any(
        getattr(type(live), name) is not getattr(VecNormalize, name) for name in ("normalize_obs", "_normalize_obs")
    ):
        raise InputError(f"{type(live).__name__} normalises in its own way. Apply it in a function, and score that.")
    return vars(live)


def _scaling(state: dict[str, Any]) -> Scaling | DictScaling | None:
    if not _number(state.get("norm_obs"), "norm_obs"):
        return None
    epsilon, clip = (_number(state.get(name), name) for name in ("epsilon", "clip_obs"))
    statistics = state.get("obs_rms")
    if not isinstance(statistics, dict):
        return _one_scaling(statistics, epsilon, clip)
    parts = named_parts(statistics, "statistics")
    keys = state.get("norm_obs_keys", list(parts))  # absent before SB3 1.4
    if not isinstance(keys, list | tuple | set) or not all(isinstance(key, str) and key in parts for key in keys):
        raise MalformedError("it has no readable norm_obs_keys")
    return DictScaling({key: _one_scaling(parts[key], epsilon, clip) for key in set(keys)})


def _one_scaling(statistics: Any, epsilon: float, clip: float) -> Scaling:
    state = statistics.state if isinstance(statistics, Record) else getattr(statistics, "__dict__", None)
    mean, variance = (_array(expect(state, dict, "statistics").get(name), name) for name in ("mean", "var"))
    if mean.shape != variance.shape or not (np.isfinite(mean).all() and (variance + epsilon > 0).all() and clip > 0):
        raise MalformedError("its statistics are not means and variances")
    return Scaling(mean, variance, epsilon, clip)


def _array(value: Any, what: str) -> Array:
    return np.array(value) if isinstance(value, np.ndarray | np.generic) else as_array(value, what)


def _number(value: Any, what: str) -> float:
    array = _array(value, what)
    if array.shape:
        raise MalformedError(f"it has no readable {what}")
    return float(array)


def _check_fit(name: str, scaling: Scaling | DictScaling, space: spaces.Space[Any]) -> None:
    have: Any
    need: Any = {key: part.shape for key, part in space.items()} if isinstance(space, spaces.Dict) else space.shape
    if isinstance(scaling, DictScaling):
        have = {key: part.mean.shape for key, part in sorted(scaling.parts.items())}
        fits = isinstance(need, dict) and have.items() <= need.items()
    else:
        have = scaling.mean.shape
        fits = have == need
    if not fits:
        raise InputError(
            f"{name} has statistics of shape {have!s:.100}, but the model observes {need!s:.100}. "
            "Give the ones that it was trained with."
        )
