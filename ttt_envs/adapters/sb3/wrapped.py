"""An SB3 model that plays through the wrappers that it was trained behind."""

import pickle
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, Self

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.utils.env_checker import data_equivalence
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.vec_env import VecEnv, unwrap_vec_normalize

from ttt_envs.adapters.agent_policy import describe
from ttt_envs.adapters.answers import BadReplyError
from ttt_envs.adapters.model_inputs import LayoutMismatchError
from ttt_envs.adapters.options import Options, Script
from ttt_envs.adapters.sb3.evidence import missing_statistics
from ttt_envs.adapters.sb3.model import SB3Model, board_space, in_one_line
from ttt_envs.adapters.sb3.network import Network, has_stock_predict
from ttt_envs.adapters.sb3.predict import PredictingPolicy, traits_of
from ttt_envs.adapters.torch.module_policy import inference
from ttt_envs.errors import InputError
from ttt_envs.game.game import Game
from ttt_envs.game.layouts import Layout, NumericLayout
from ttt_envs.game.rules import Array
from ttt_envs.game.turns import Turns
from ttt_envs.policies.global_state import prints_to_stderr, seeded_globals

# How often each question is asked when only the wrappers could be random. The number is small because each question
# replays a whole game, and there are hundreds.
_REPEATS = 4

_HOW_TO_FREEZE = """Give the wrappers the statistics from training, and freeze those, as in this agent.py:
    def wrap(env):  # for VecNormalize
        env = VecNormalize.load("vecnormalize.pkl", DummyVecEnv([lambda: env]))
        env.training = False
        return env

    def wrap(env):  # for NormalizeObservation, where `trained` is the one from training
        env = gym.wrappers.NormalizeObservation(env)
        env.obs_rms, env.update_running_mean = trained.obs_rms, False
        return env"""

# The actions and next states that were already predicted, by everything that `predict` was given.
_Known = dict[bytes, tuple[Array, Any]]


@dataclass(frozen=True)
class _Stage:
    """The user's wrappers as SB3 would hold them, and the script of the environment inside them."""

    games: Any
    script: Script


class WrappedPolicy(PredictingPolicy):
    """Answers a question by replaying the game so far through the user's wrappers.

    The answer is the next action that reaches the environment inside the wrappers.
    """

    _layout: NumericLayout

    def __init__(self, model: SB3Model, game: Game, layout: Layout, options: Options) -> None:
        network = Network.of(model)
        self._is_stock = network.is_plain and has_stock_predict(model)
        repeats = _REPEATS if self._is_stock and options.deterministic else None
        traits = replace(traits_of(network, options), remembers=True, repeats=repeats)
        super().__init__(model, game, layout, options, traits)
        assert options.wrapper is not None
        if not isinstance(layout, NumericLayout):
            raise InputError(f"With a wrapper, the layout must be numeric, such as signed, and not {layout.name}.")
        self._wrapper = options.wrapper
        with prints_to_stderr():
            stage = self._new_stage()
            self._refuse_other_spaces(stage.games)
            normalises = unwrap_vec_normalize(stage.games) is not None
            if model.needs_statistics and not normalises:
                raise missing_statistics(model, self.name)
            self._normalize = None if normalises else model.normalize
            self._idle = [stage]  # threads that share an opponent each take a stage of their own
            self._refuse_drift(stage)

    def sampling(self) -> Self:
        return self.with_traits(samples=True, repeats=None)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_idle": []}

    def _reply(self, turns: Turns) -> Array:
        assert turns.move_lists is not None
        try:
            stage = self._idle.pop()
        except IndexError:
            stage = self._new_stage()
        # Games share their openings, so predictions are cached. The cache lasts for one batch only, because a live
        # model goes on learning.
        known: _Known | None = {} if self._is_stock and not self.samples else None
        with inference(self._model.network):
            cells = [self._replay(stage, moves, known) for moves in turns.move_lists]
        self._idle.append(stage)
        return self._answers(cells, turns)

    def _replay(self, stage: _Stage, moves: tuple[int, ...], known: _Known | None) -> int:
        stage.script.begin(moves)
        observation, state = stage.games.reset(), None
        for step, made in enumerate(range(len(moves) % 2, len(moves) + 1, 2)):
            seen = self._normalize(observation) if self._normalize else observation
            action, state = self._choose((seen, self._masks(stage, moves[:made]), state, step == 0), known)
            observation = stage.games.step(action)[0]
            if len(stage.script.received) != step + 1:
                raise BadReplyError(
                    f"took one step, of which its wrappers made {len(stage.script.received) - step} moves,",
                    "Each step must reach the environment that the wrapper is given, once. Leave out any wrapper that "
                    "holds back illegal moves or makes moves of its own.",
                )
        return stage.script.received[-1]

    def _masks(self, stage: _Stage, moves: tuple[int, ...]) -> Array:
        """The masks that SB3 would get from the wrapped environment.

        Masks of rows and columns can allow a taken cell, so with `mask=True` such a model gets a mask of cells.
        """
        if self._is_kept_legal and isinstance(self._actions, spaces.MultiDiscrete):
            return self.game.position(moves).mask()[None]
        return np.stack(stage.games.env_method("action_masks"))

    def _choose(self, question: tuple[Any, Array, Any, bool], known: _Known | None) -> tuple[Array, Any]:
        if known is None:
            return self._predict(*question)
        if (key := pickle.dumps(question)) not in known:
            known[key] = self._predict(*question)
        action, state = known[key]
        return action.copy(), state

    def _new_stage(self) -> _Stage:
        dtype = getattr(board_space(self._model.network.observation_space), "dtype", None)
        env, script = self._wrapper.scripted_env(self.game, self._layout, dtype)
        try:
            wrapped = self._wrapper.function(env)
        except Exception as error:
            raise LayoutMismatchError(
                f"The wrapper raised {describe(error)}, around the layout {self.layout}."
            ) from error
        if not isinstance(wrapped, gym.Env | VecEnv) or (isinstance(wrapped, VecEnv) and wrapped.num_envs != 1):
            raise InputError(
                f"The wrapper returned {wrapped!r:.60}.",
                "Return the environment that it is given, inside your Gymnasium wrappers or a VecEnv of that one game.",
            )
        return _Stage(BaseAlgorithm._wrap_env(wrapped, monitor_wrapper=False), script)

    def _refuse_other_spaces(self, games: Any) -> None:
        """Refuses wrappers whose spaces differ from the model's, as SB3 does when a model is given an environment."""
        for kind in ("observation_space", "action_space"):
            own, given = getattr(self._model.network, kind), getattr(games, kind)
            if not _are_alike(own, given):
                raise LayoutMismatchError(
                    f"{self.name} has the {kind} {in_one_line(own)}, but its wrapper gives {in_one_line(given)} "
                    f"around the layout {self.layout} of {self.game}."
                )

    def _refuse_drift(self, stage: _Stage) -> None:
        """Refuses wrappers that still update their statistics, since each answer would depend on earlier questions."""
        try:
            first, second = (self._seeded_opening(stage) for _ in range(2))
        except Exception as error:
            raise LayoutMismatchError(
                f"The wrapper raised {describe(error)}, around the layout {self.layout}."
            ) from error
        if not data_equivalence(first, second, exact=True):
            raise InputError(
                f"The wrappers of {self.name} showed one seeded game in two ways, so they still change during play.",
                _HOW_TO_FREEZE,
            )

    def _seeded_opening(self, stage: _Stage) -> Any:
        with seeded_globals(0):
            stage.script.begin((0,))
            stage.games.seed(0)
            return deepcopy(stage.games.reset())


def _are_alike(one: spaces.Space[Any], other: spaces.Space[Any]) -> bool:
    """Whether two spaces are equal apart from their dtypes, which SB3 turns into floats anyway."""
    if isinstance(one, spaces.Dict) and isinstance(other, spaces.Dict):
        return one.keys() == other.keys() and all(_are_alike(one[key], other[key]) for key in one)
    if isinstance(one, spaces.Box) and isinstance(other, spaces.Box):
        return one.shape == other.shape and np.allclose([one.low, one.high], [other.low, other.high])
    sizes = [(space.shape, np.ravel(getattr(space, "nvec", getattr(space, "n", 0))).tolist()) for space in (one, other)]
    return sizes[0] == sizes[1]
