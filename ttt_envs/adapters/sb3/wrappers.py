"""The player of an SB3 model that plays through the wrappers that it was trained behind.

Such a model must see each position as its wrappers would show it. So the moves that lead to the position are replayed
in a real environment, and the answer is the next action that reaches that environment through the wrappers.
"""

import pickle
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any
from unittest.mock import patch

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.utils.env_checker import data_equivalence
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.vec_env import VecEnv, unwrap_vec_normalize

from ttt_envs.adapters.agent import Player
from ttt_envs.adapters.answers import BadReplyError
from ttt_envs.adapters.evaluation_mode import inference
from ttt_envs.adapters.inputs import LayoutMismatchError
from ttt_envs.adapters.sb3.model import board_space, in_one_line, missing_statistics
from ttt_envs.adapters.sb3.network import Predictor
from ttt_envs.errors import InputError, describe
from ttt_envs.game.game import Game
from ttt_envs.game.layouts import Layout, NumericLayout
from ttt_envs.game.position import as_cell
from ttt_envs.game.rules import Array
from ttt_envs.game.turns import Turns
from ttt_envs.policies.global_state import seeded_globals
from ttt_envs.policies.protocol import Traits

_HOW_TO_FREEZE = """Give the wrappers the statistics from training, and freeze those, as in this agent.py:
    def wrap(env):  # for VecNormalize
        env = VecNormalize.load("vecnormalize.pkl", DummyVecEnv([lambda: env]))
        env.training = False
        return env

    def wrap(env):  # for NormalizeObservation, where `trained` is the one from training
        env = gym.wrappers.NormalizeObservation(env)
        env.obs_rms, env.update_running_mean = trained.obs_rms, False
        return env"""


class _Replay(gym.Wrapper[Array, Any, Array, Any]):
    """Replays `moves` for both players after each reset. The actions given to `step` are recorded, but not played."""

    def __init__(self, env: gym.Env[Array, Any]) -> None:
        super().__init__(env)
        self.moves: tuple[int, ...] = ()
        self.received: list[int] = []

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        self.received, self._shown = [], self.env.reset(seed=seed)
        self._moves_to_come = list(self.moves)
        return self._play(len(self.moves) % 2)

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        self.received.append(as_cell(action, self.game.cells))
        board, info = self._play(2)
        return board, 0.0, False, False, info

    def _play(self, count: int) -> tuple[Array, dict[str, Any]]:
        """The observation and the info after up to `count` more moves. Once the moves run out, the board stays."""
        for cell in self._moves_to_come[:count]:
            board, *_, info = self.env.step(cell)
            self._shown = board, info
        del self._moves_to_come[:count]
        return self._shown[0].copy(), dict(self._shown[1])

    def __getattr__(self, name: str) -> Any:
        """Users' wrappers may call the environment's own methods, such as `action_masks`."""
        return getattr(super().__getattribute__("env"), name)


@dataclass(frozen=True)
class _Stage:
    """The user's wrappers as SB3 would hold them, and the replay inside them."""

    games: Any
    replay: _Replay


class WrappedGames:
    """A model with the user's `wrapper` function. `is_predictable` says that only its input decides its action."""

    def __init__(
        self,
        predictor: Predictor,
        name: str,
        game: Game,
        layout: Layout,
        wrapper: Callable[[Any], Any],
        is_predictable: bool,
    ) -> None:
        if not isinstance(layout, NumericLayout):
            raise InputError(f"With a wrapper, the layout must be numeric, such as signed, and not {layout.name}.")
        self._predictor, self._name, self._game, self._layout = predictor, name, game, layout
        self._wrapper, self._is_predictable = wrapper, is_predictable
        stage, model = self._new_stage(), predictor.model
        self._refuse_other_spaces(stage.games)
        normalises = unwrap_vec_normalize(stage.games) is not None
        if model.needs_statistics and not normalises:
            raise missing_statistics(model, name)
        self._refuse_drift(stage)
        self._normalize = None if normalises else model.normalize
        self._stage: _Stage | None = stage

    def __getstate__(self) -> dict[str, Any]:
        """A copy calls the user's function for wrappers of its own, because wrappers often cannot be pickled."""
        return vars(self) | {"_stage": None}

    def new_player(self, side: int, traits: Traits) -> Player:
        # Games share their openings, so the player keeps its predictions, by everything that `predict` was given.
        predictions: dict[bytes, tuple[Array, Any]] = {}

        def predict(observation: Any, masks: Array, state: Any) -> tuple[Array, Any]:
            key = pickle.dumps((observation, masks, state))
            if key not in predictions or traits.samples or not self._is_predictable:
                predictions[key] = self._predictor.action(observation, masks, state, self._game, traits)
            return predictions[key]

        def cells(turns: Turns) -> list[int]:
            assert turns.move_lists is not None
            with inference(self._predictor.network.module):  # its lock also keeps other threads from using `_stage`
                stage = self._stage = self._stage or self._new_stage()
                return [self._cell_after(moves, stage, predict, traits) for moves in turns.move_lists]

        return cells

    def _cell_after(
        self, moves: tuple[int, ...], stage: _Stage, predict: Callable[..., tuple[Array, Any]], traits: Traits
    ) -> int:
        stage.replay.moves = moves
        observation, state = stage.games.reset(), None
        for step, made in enumerate(range(len(moves) % 2, len(moves) + 1, 2)):
            if traits.kept_legal and isinstance(stage.games.action_space, spaces.MultiDiscrete):
                masks = self._game.position(moves[:made]).mask()[None]  # masks of rows and columns allow taken cells
            else:
                masks = np.stack(stage.games.env_method("action_masks"))
            action, state = predict(self._normalize(observation) if self._normalize else observation, masks, state)
            observation = stage.games.step(action.copy())[0]
            if (moves_made := len(stage.replay.received) - step) != 1:
                raise BadReplyError(
                    f"took one step, of which its wrappers made {moves_made} moves,",
                    "Each step must reach the environment that the wrapper is given, once. Leave out any wrapper that "
                    "holds back illegal moves or makes moves of its own.",
                )
        return stage.replay.received[-1]

    def _new_stage(self) -> _Stage:
        replay = _Replay(self._new_env())
        try:
            # A Monitor opens its log for writing as it is made, which would wipe the log of the user's training.
            with patch("stable_baselines3.common.monitor.ResultsWriter", lambda *_, **__: None):
                wrapped = self._wrapper(replay)
        except Exception as error:
            raise self._failure(error) from error
        if not isinstance(wrapped, gym.Env | VecEnv) or (isinstance(wrapped, VecEnv) and wrapped.num_envs != 1):
            raise InputError(
                f"The wrapper returned {wrapped!r:.60}.",
                "Return the environment that it is given, inside your Gymnasium wrappers or a VecEnv of that one game.",
            )
        return _Stage(BaseAlgorithm._wrap_env(wrapped, monitor_wrapper=False), replay)

    def _new_env(self) -> gym.Env[Array, Any]:
        """An environment for both seats, whose boards have the type that the model observes if that is on offer."""
        settings: dict[str, Any] = {"game": self._game, "seat": "both", "layout": self._layout.name}
        dtype = getattr(board_space(self._predictor.network.module.observation_space), "dtype", None)
        try:
            return gym.make("ttt_envs/Normal-v0", dtype=dtype, **settings).unwrapped
        except InputError:  # the wrappers must have converted the boards to that type
            return gym.make("ttt_envs/Normal-v0", **settings).unwrapped

    def _failure(self, error: Exception) -> LayoutMismatchError:
        return LayoutMismatchError(f"The wrapper raised {describe(error)}, around the layout {self._layout.name}.")

    def _refuse_other_spaces(self, games: Any) -> None:
        """Refuses wrappers whose spaces differ from the model's, as SB3 does when a model is given an environment."""
        for kind in ("observation_space", "action_space"):
            own, given = getattr(self._predictor.network.module, kind), getattr(games, kind)
            if not _are_alike(own, given):
                raise LayoutMismatchError(
                    f"{self._name} has the {kind} {in_one_line(own)}, but its wrapper gives {in_one_line(given)} "
                    f"around the layout {self._layout.name} of {self._game}."
                )

    def _refuse_drift(self, stage: _Stage) -> None:
        """Refuses wrappers that still update their statistics, since each answer would depend on earlier questions."""
        stage.replay.moves, openings = (0,), []
        try:
            for _ in range(2):
                with seeded_globals(0):
                    stage.games.seed(0)
                    openings.append(deepcopy(stage.games.reset()))
        except Exception as error:
            raise self._failure(error) from error
        if not data_equivalence(openings[0], openings[1], exact=True):
            raise InputError(
                f"The wrappers of {self._name} showed one seeded game in two ways, so they still change during play.",
                _HOW_TO_FREEZE,
            )


def _are_alike(one: spaces.Space[Any], other: spaces.Space[Any]) -> bool:
    """Whether two spaces are equal apart from their dtypes, which SB3 turns into floats anyway."""
    if isinstance(one, spaces.Dict) and isinstance(other, spaces.Dict):
        return one.keys() == other.keys() and all(_are_alike(one[key], other[key]) for key in one)
    if isinstance(one, spaces.Box) and isinstance(other, spaces.Box):
        return one.shape == other.shape and np.allclose([one.low, one.high], [other.low, other.high])
    sizes = [(space.shape, np.ravel(getattr(space, "nvec", getattr(space, "n", 0))).tolist()) for space in (one, other)]
    return sizes[0] == sizes[1]
