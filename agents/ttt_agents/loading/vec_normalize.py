"""The statistics of a `VecNormalize`, live or saved."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv, VecNormalize, unwrap_vec_normalize

from ttt_agents.loading.plain_pickle import Saved, as_array, as_dict, read_pickle
from ttt_agents.storage.files import read_bytes
from ttt_envs.errors import InputError
from ttt_envs.game.rules import Array

_CLASS = "stable_baselines3.common.vec_env.vec_normalize.VecNormalize"
_MAX_BYTES = 1 << 26
_LOAD_IT_YOURSELF = "If you trust it, load it in Python, and pass it as normalize=."


@dataclass(frozen=True, eq=False)
class Scaling:
    """Scales observations as `VecNormalize.normalize_obs` does. A real VecNormalize would need an environment."""

    moments: dict[str | None, tuple[Array, Array]]  # mean and variance, by a Dict's key, or under None with no Dict
    epsilon: float
    clip: float

    def __call__(self, observations: Any) -> Any:
        if isinstance(observations, dict):
            return {key: self._scale(key, part) if key in self.moments else part for key, part in observations.items()}
        return self._scale(None, observations)

    def _scale(self, key: str | None, observations: Array) -> Array:
        mean, variance = self.moments[key]
        scaled: Array = (observations - mean) / np.sqrt(variance + self.epsilon)
        return np.clip(scaled, -self.clip, self.clip).astype(np.float32)


def read_normalizer(source: VecEnv | str | PathLike[str], space: spaces.Space[Any]) -> Scaling | None:
    """A function that scales observations as `source` does now, checked to fit the model's observation `space`.

    Later training does not change the function. The result is None if `source` normalises only rewards.
    """
    if isinstance(source, str | PathLike):
        name, state = str(source), _saved_state(Path(source))
    else:
        name, state = "The VecNormalize", _live_state(source)
    try:
        return _scaling(state, space) if state["norm_obs"] else None
    except Exception as error:  # a file can hold anything in place of an attribute
        raise InputError(f"{name} cannot be used: {error!s:.200}.", "Give the model's own statistics.") from error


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


def _saved_state(path: Path) -> Any:
    """The attributes of the `VecNormalize` that was pickled to `path`."""
    content = read_bytes(path, _MAX_BYTES + 1)
    if len(content) > _MAX_BYTES:
        raise InputError(f"{path} is too large to be read as plain data.", _LOAD_IT_YOURSELF)
    try:
        saved = read_pickle(content)
    except Exception as error:
        raise InputError(f"{path} is cut off, damaged or not from VecNormalize.save ({error!r:.100}).") from error
    match saved:
        case Saved(name, state={"norm_obs": _}) if name == _CLASS:
            return saved.state
        case Saved(name, state={"norm_obs": _}):
            raise InputError(f"{path} holds a {name!r:.80}, which may normalise in its own way.", _LOAD_IT_YOURSELF)
    raise InputError(f"{path} is a pickle, but not from VecNormalize.save. Give the file that this method wrote.")


def _live_state(source: object) -> dict[str, Any]:
    live = unwrap_vec_normalize(source) if isinstance(source, VecEnv) else None
    if live is None:
        raise InputError(f"normalize must be a VecNormalize or the path of a saved one, not {source!r:.60}.")
    if any(
        getattr(type(live), name) is not getattr(VecNormalize, name) for name in ("normalize_obs", "_normalize_obs")
    ):
        raise InputError(f"{type(live).__name__} normalises in its own way. Apply it in a function, and score that.")
    return vars(live)


def _scaling(state: dict[str, Any], space: spaces.Space[Any]) -> Scaling:
    epsilon, clip = float(state["epsilon"]), float(state["clip_obs"])
    statistics: dict[Any, Any] = {None: state["obs_rms"]}
    if isinstance(state["obs_rms"], dict):
        parts = as_dict(state["obs_rms"])
        keys = state.get("norm_obs_keys", parts)  # absent before SB3 1.4
        statistics = {key: part for key, part in parts.items() if key in keys}
    shapes = {key: part.shape for key, part in space.items()} if isinstance(space, spaces.Dict) else {None: space.shape}
    moments = {}
    for key, running in statistics.items():
        if isinstance(running, Saved):
            mean, variance = as_array(running.state["mean"]), as_array(running.state["var"])
        else:
            mean, variance = np.array(running.mean), np.array(running.var)
        if not mean.shape == variance.shape == shapes.get(key):
            part = "" if key is None else f" for {key!r:.40}"
            raise ValueError(f"it has statistics of shape {mean.shape}{part}, but the model observes {space}")
        if not (np.isfinite(mean).all() and (variance + epsilon > 0).all() and clip > 0):
            raise ValueError("its statistics are not means and variances")
        moments[key] = mean, variance
    if None in shapes and not moments:
        raise ValueError(f"it has no statistics, but the model observes {space}")
    return Scaling(moments, epsilon, clip)
