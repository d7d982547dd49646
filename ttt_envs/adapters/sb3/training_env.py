"""Whether a live model can be scored without its wrappers, which a copy of its own environment shows."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecEnvWrapper

from ttt_envs.adapters.inputs import LayoutMismatchError
from ttt_envs.adapters.sb3.encoders import Encoder, flat
from ttt_envs.adapters.sb3.model import SB3Model, unwrapped_in_turn
from ttt_envs.game.turns import Turns
from ttt_envs.policies.global_state import seeded_globals
from ttt_envs.scoring.copying.copies import Copies

# These wrappers only keep records or check calls, or, as VecNormalize, are applied elsewhere. A trial leaves them out,
# so that it writes to no log.
_BYSTANDERS = {
    *("Monitor", "RecordEpisodeStatistics", "RecordVideo", "OrderEnforcing", "PassiveEnvChecker", "TimeLimit"),
    *("VecMonitor", "VecVideoRecorder", "VecCheckNan", "VecNormalize"),
}
# Inside another process a wrapper cannot be tried, so there only these count as harmless too.
_KNOWN_HARMLESS = {"ActionMasker", "FlattenObservation", "ReshapeObservation", "DtypeObservation", "TransformReward"}


def unwrapped_encoder(model: SB3Model, name: str, candidates: Sequence[Encoder]) -> Encoder | None:
    """The encoder that gives what the model's wrappers do, or None if no wrapper of ours to try is in sight.

    Raises LayoutMismatchError if the wrappers change the actions, or give other observations than every encoder.
    """
    wrappers = _names_of_wrappers(model)
    if not wrappers:
        return None
    for encode in candidates if model.is_in_our_env else ():
        try:
            with seeded_globals(0):  # the wrappers or the opponent may draw numbers, which must not disturb training
                if all(_trials(_copy_without_bystanders(model.envs), encode)):
                    return encode
        except Exception:  # the wrappers could not be copied or tried, so nothing shows that they are harmless
            break
    raise LayoutMismatchError(
        f"{name} learns behind {' and '.join(wrappers)}, which may change its boards or its actions."
    )


def _names_of_wrappers(model: SB3Model) -> list[str]:
    """The wrappers that could stand between one of this package's environments and the model."""
    *outer, innermost = model.envs or [None]
    names = [type(env).__name__ for env in outer if not isinstance(env, DummyVecEnv)]
    if isinstance(innermost, SubprocVecEnv) and model.game and not innermost.closed:
        # Gymnasium prints an environment as <Outer<Inner<Game instance>>>.
        *inner, _ = innermost.env_method("__str__", indices=[0])[0].partition("TicTacToeEnv")[0].split("<")
        names += [each for each in inner if each and each not in _KNOWN_HARMLESS]
    elif not model.is_in_our_env:
        return []
    return [each for each in names if each not in _BYSTANDERS]


def _copy_without_bystanders(envs: list[Any]) -> Any:
    """A copy of a model's vector environment. `envs` are that environment and all that it wraps."""
    vector_wrappers = [env for env in envs if isinstance(env, VecEnvWrapper) and not _is_bystander(env)]
    games = envs[0].unwrapped
    if isinstance(games, DummyVecEnv) and not vector_wrappers:
        first_game = games.envs[0]
        games = DummyVecEnv([lambda: first_game])
    copies = Copies((games, vector_wrappers), None)
    if copies.failed:
        raise TypeError("the environment cannot be copied")
    games, vector_wrappers = copies.new().thing
    for wrapper in reversed(vector_wrappers):
        wrapper.venv, games = games, wrapper
    for index, env in enumerate(getattr(games.unwrapped, "envs", [])):
        kept = [each for each in unwrapped_in_turn(env) if not _is_bystander(each)]
        for outer, inner in pairwise(kept):
            outer.env = inner
        games.unwrapped.envs[index] = kept[0]
    return games


def _trials(games: Any, encode: Encoder) -> Iterator[bool]:
    """For a move on each cell in turn, whether the observations are those of `encode`, and the move marks that cell."""
    *_, env = unwrapped_in_turn(games)
    game, by_cell = env.game, isinstance(games.action_space, spaces.Discrete)

    def shows_its_position(observations: Any) -> bool:
        expected = flat(encode(Turns.at(game, env.position_keys()[:1])))[0]
        return bool(np.allclose(flat(observations)[0], expected, atol=1e-3))

    games.seed(0)
    for cell in list(range(game.cells)) * 2:
        yield shows_its_position(games.reset())
        if game.rules.masks(env.position_keys())[0, cell]:
            action = cell if by_cell else divmod(cell, game.cols)
            observations, _, is_over, _ = games.step(np.array([action] * games.num_envs))
            is_marked = not game.rules.masks(env.position_keys())[0, cell]
            yield bool(is_over[0]) or (is_marked and shows_its_position(observations))


def _is_bystander(env: Any) -> bool:
    return type(env).__name__ in _BYSTANDERS
