"""What we know of a Stable-Baselines3 model, whether it is live or was read from a zip."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from ttt_envs.adapters.inputs import uncompiled
from ttt_envs.errors import InputError
from ttt_envs.game.game import Game
from ttt_envs.game.layouts import GAME_OF_SPACE, LAYOUT_OF_SPACE, NUMERIC_LAYOUTS
from ttt_envs.game.rules import Array

Observations = Array | dict[str, Array]

HOW_TO_WRAP = """If the model was trained behind wrappers, put them in a function, as in this agent.py:
    def wrap(env):
        return ...  # as in training, such as VecFrameStack(DummyVecEnv([lambda: env]), 2)
Then pass wrapper=wrap (--wrapper agent.py:wrap), and as layout= (--layout) that of the environment inside them."""

# An environment's own numbers are simple fractions, such as 0.25, 1/255 or 1/3, so each is a whole number when
# multiplied by one of these. An observation that holds any other number has probably been normalised.
_DENOMINATORS = (100, 255, 7 * 8 * 9)


def _no_exploration() -> float:
    return 0.0


@dataclass(frozen=True)
class SB3Model:
    name: str
    network: Any  # what SB3 calls the model's policy
    # A function, because a live DQN's rate falls as it learns.
    exploration_rate: Callable[[], float] = _no_exploration
    normalize: Callable[[Any], Any] | None = None  # a VecNormalize's `normalize_obs`, applied before the network
    algorithm: Any = None  # the live algorithm, such as a PPO object; None for a model that was read from a zip
    # SB3's `_last_obs`, a batch from training as the network saw it, and `_last_original_obs`, a batch from before any
    # VecNormalize. The two may come from different steps.
    seen: Observations | None = None
    raw: Observations | None = None
    off_policy: bool = False
    likely_statistics: Path | None = None  # a saved VecNormalize that lies beside the model's zip

    @classmethod
    def of_algorithm(cls, algorithm: Any) -> Self:
        vec_normalize = algorithm.get_vec_normalize_env()
        if vec_normalize and vec_normalize.norm_obs and _holds_whole_numbers(vec_normalize.observation_space):
            warnings.warn(
                "This model learns behind VecNormalize from boards of whole numbers. SB3 stores the normalised boards "
                "in that type too, which rounds them and hurts learning. Make the environment with dtype='float32'.",
                stacklevel=1,
            )
        is_epsilon_greedy = hasattr(algorithm, "exploration_rate")
        return cls(
            name=type(algorithm).__name__,
            network=uncompiled(algorithm.policy),
            exploration_rate=partial(getattr, algorithm, "exploration_rate") if is_epsilon_greedy else _no_exploration,
            normalize=vec_normalize.normalize_obs if vec_normalize else None,
            algorithm=algorithm,
            seen=algorithm._last_obs,
            raw=algorithm._last_original_obs,
            off_policy=hasattr(algorithm, "buffer_size"),
        )

    @property
    def envs(self) -> list[Any]:
        """A live model's environment and all that it wraps, from the outside in. Of several games, the first."""
        return list(unwrapped_in_turn(getattr(self.algorithm, "env", None)))

    @property
    def is_in_our_env(self) -> bool:
        """Whether the model is live, and its innermost environment is one of this package's, in this process."""
        return any(hasattr(type(env), "position_keys") for env in self.envs[-1:])

    @property
    def game(self) -> Game | None:
        """The game that the model learned, if its environment is one of this package's, or has a `game`."""
        record = self._recorded(GAME_OF_SPACE)
        if isinstance(record, tuple) and len(record) == 4:
            return Game(*record)
        return next((env.game for env in self.envs if isinstance(vars(env).get("game"), Game)), None)

    @property
    def layout(self) -> str | None:
        """The layout of that environment. Wrappers may have changed the boards before the model saw them."""
        record = self._recorded(LAYOUT_OF_SPACE)
        return record if isinstance(record, str) and record in NUMERIC_LAYOUTS else None

    def _recorded(self, attribute: str) -> Any:
        """A live environment comes first, because a model keeps its own spaces when it moves to another game."""
        for owner in (*reversed(self.envs), self.network):
            for space in (board_space(owner.observation_space), owner.action_space):
                if hasattr(space, attribute):
                    return getattr(space, attribute)
        return None

    @property
    def predictor(self) -> Any:
        """The object whose `predict` the user would call: the algorithm if there is one, and otherwise the network."""
        return self.network if self.algorithm is None else self.algorithm

    @property
    def last_observations(self) -> Observations | None:
        """The observations that a layout must match: the raw ones if `normalize` is applied, and else the seen ones."""
        preferred, other = (self.raw, self.seen) if self.normalize else (self.seen, self.raw)
        return other if preferred is None else preferred

    @property
    def needs_statistics(self) -> bool:
        return self.normalize is None and _shows_normalising(self.raw, self.seen, self.off_policy)

    @property
    def may_take_statistics(self) -> bool:
        """Whether saved VecNormalize statistics could belong to this model.

        They cannot if the model already has statistics, or if its last observations were plainly not normalised.
        """
        if self.normalize or self.seen is None:
            return self.normalize is None
        parts = self.seen.values() if isinstance(self.seen, dict) else [self.seen]
        return self.needs_statistics or (self.raw is not None and not all(map(_is_round, parts)))


def missing_statistics(model: SB3Model, name: str) -> InputError:
    cause = f"{name} was trained behind VecNormalize, so it needs the statistics that VecNormalize.save wrote."
    if model.algorithm is None:
        likely = f"; that may be {model.likely_statistics}" if model.likely_statistics else ""
        return InputError(cause, f"Add --normalize FILE (normalize= of ttt_agents.load){likely}.")
    return InputError(
        cause,
        "For a model in a file such as agent.py, add --normalize FILE. In Python, load it with them:\n"
        '    games = VecNormalize.load("vecnormalize.pkl", DummyVecEnv([lambda: env]))  # env as in training\n'
        f'    model = {model.name}.load("model.zip", games)',
    )


def unwrapped_in_turn(env: Any) -> Iterator[Any]:
    """An environment, vector or not, and then each environment inside it. A SubprocVecEnv's are out of reach."""
    while hasattr(env, "observation_space") and not callable(env.observation_space):  # PettingZoo's is a method
        yield env
        attributes = vars(env)  # a wrapper would pass `getattr` on to the environment inside
        env = attributes.get("venv", attributes.get("env", next(iter(attributes.get("envs", [])), None)))


def in_one_line(space: spaces.Space[Any]) -> str:
    return f"{' '.join(str(space).split()):.200}"


def board_space(space: spaces.Space[Any]) -> Any:
    """The part of an observation space that is not the mask."""
    if isinstance(space, spaces.Dict):
        return next((space[key] for key in space.spaces if "mask" not in key), None)
    return space


def _shows_normalising(raw: Observations | None, seen: Observations | None, off_policy: bool) -> bool:
    """Whether a model's `_last_original_obs` and `_last_obs` show that the network saw normalised boards.

    A difference between the two proves nothing, because they may come from different steps. In `_last_original_obs`,
    DQN keeps the previous step even with no `VecNormalize`, and PPO keeps its first board even if only rewards are
    normalised.
    """
    if raw is None:
        return False
    # Loading with an environment clears `_last_obs`. PPO sets `_last_original_obs` only under VecNormalize.
    if seen is None:
        return not off_policy
    if isinstance(raw, dict) and isinstance(seen, dict):
        return any(_shows_normalising(part, seen[key], off_policy) for key, part in raw.items() if key in seen)
    if isinstance(raw, dict) or isinstance(seen, dict) or seen.dtype.kind != "f":
        return False
    if raw.dtype != seen.dtype:
        return True
    return not _is_round(seen) and (_is_round(raw) or not off_policy) and not np.array_equal(raw, seen)


def _is_round(values: Array) -> bool:
    multiples = np.nan_to_num(values.astype(np.float64)).clip(-1e6, 1e6)[..., None] * _DENOMINATORS
    return bool(np.isclose(multiples, multiples.round(), rtol=2e-7, atol=0).any(axis=-1).all())


def _holds_whole_numbers(space: spaces.Space[Any]) -> bool:
    return bool(np.issubdtype(board_space(space).dtype, np.integer))
