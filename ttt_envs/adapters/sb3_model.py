"""What we know of a Stable-Baselines3 model, whether it is live or was read from a zip."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from ttt_envs.game.rules import Array


@dataclass(frozen=True)
class SB3Model:
    name: str
    network: Any  # what SB3 calls the model's policy
    # A function, because a live DQN's rate falls as it learns.
    exploration_rate: Callable[[], float] = float
    normalize: Callable[[Any], Any] | None = None  # a VecNormalize's, which comes before the network
    last_observations: Array | None = None  # a batch from its training, before any normalising
    # The observation spaces of its environment and of each that this wraps, from the outside in.
    training_spaces: tuple[spaces.Space[Any], ...] = ()

    @classmethod
    def of_algorithm(cls, algorithm: Any) -> Self:
        from ttt_envs.adapters.torch_modules import uncompiled

        vec_normalize = algorithm.get_vec_normalize_env()
        if vec_normalize and vec_normalize.norm_obs and _holds_whole_numbers(vec_normalize.observation_space):
            warnings.warn(
                "This model learns behind VecNormalize from boards of whole numbers. SB3 stores the normalised boards "
                "in that type too, which rounds them and hurts learning. Make the environment with dtype='float32'.",
                stacklevel=1,
            )
        raw = algorithm._last_original_obs
        return cls(
            name=type(algorithm).__name__,
            network=uncompiled(algorithm.policy),
            exploration_rate=partial(getattr, algorithm, "exploration_rate", 0.0),
            normalize=vec_normalize and vec_normalize.normalize_obs,
            last_observations=algorithm._last_obs if raw is None else raw,
            training_spaces=tuple(env.observation_space for env in _wrapped_envs(algorithm.env)),
        )


def board_space(space: spaces.Space[Any]) -> Any:
    """The part of an observation space that is not the mask."""
    if isinstance(space, spaces.Dict):
        return next((space[key] for key in space.spaces if "mask" not in key), None)
    return space


def _holds_whole_numbers(space: spaces.Space[Any]) -> bool:
    return bool(np.issubdtype(board_space(space).dtype, np.integer))


def _wrapped_envs(vec_env: Any) -> Iterator[Any]:
    """The first of a VecEnv's environments, and each that it wraps. None from other processes."""
    games = getattr(vec_env, "unwrapped", None)
    env = next(iter(getattr(games, "envs", [games])))
    while env is not None and hasattr(env, "observation_space"):
        yield env
        env = getattr(env, "env", None)
