"""Many games, stepped together as arrays, as one Stable-Baselines3 VecEnv."""

import time
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Never

import numpy as np
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from ttt_envs.envs.arguments import FixedArguments
from ttt_envs.envs.batch import Batch
from ttt_envs.envs.common import METADATA, refuse_mistyped
from ttt_envs.envs.observations import ObservationFormat
from ttt_envs.errors import InputError
from ttt_envs.game.game import Game, as_game
from ttt_envs.game.rules import Array

_ATTRIBUTES = ("action_masks", "action_space", "game", "metadata", "observation_space", "render_mode", "set_opponent")


def both_seats_error() -> InputError:
    """The refusal of an environment in which an SB3 model would make the moves of both players."""
    return InputError(
        "With seat='both', Stable-Baselines3 would teach the two seats to cooperate, because it counts the next "
        "mover's reward as the last mover's too.",
        "For self-play, make the environment with seat='random' and noise=0.3. Then, before learn, call\n"
        '    model.get_env().env_method("set_opponent", ttt_envs.as_policy(model, deterministic=False))',
    )


class TicTacToeVecEnv(FixedArguments, VecEnv):
    """Many games as one Stable-Baselines3 VecEnv. Made by `make_vec_env`.

    It gives MaskablePPO its masks. Its infos report each finished game's return and length, so it needs no VecMonitor.

    >>> import ttt_agents
    >>> games = ttt_agents.make_vec_env("normal", n_envs=2, opponent="paper")
    >>> observations = games.reset()
    >>> observations, rewards, dones, infos = games.step([4, 0])  # the opponent has taken cell 4
    >>> dones.tolist(), infos[0]["episode"]["r"]
    ([True, False], -1.0)
    """

    def __init__(self, batch: Batch, form: ObservationFormat, seed: int | None = None) -> None:
        self.batch, self.game, self.render_mode = batch, batch.game, batch.viewer.mode
        self._boards = batch.read.boards(form)
        if seed is not None:
            self.rng = np.random.default_rng(seed)
        self._lengths = np.zeros(batch.size, dtype=np.int64)
        self._first_states = np.zeros(batch.size, dtype=np.int64)
        self._opened = time.time()
        super().__init__(batch.size, form.space(), form.action_space())
        self.metadata = dict(METADATA)

    @cached_property
    def rng(self) -> np.random.Generator:
        """The generator of an unseeded environment, made at first use so that fresh copies play different games."""
        return np.random.default_rng()

    @property
    def reset_infos(self) -> list[dict[str, Any]]:
        """The info of each game's latest reset. These are built on demand, because training never reads them."""
        return self._infos(self._first_states)

    @reset_infos.setter
    def reset_infos(self, blanks: list[dict[str, Any]]) -> None:
        """Ignore the value. This setter exists only because VecEnv's constructor assigns `reset_infos`."""

    def reset(self) -> Array:
        if self._seeds[0] is not None:
            self.rng = np.random.default_rng(self._seeds[0])
        same_start = all(options == self._options[0] for options in self._options)
        self.batch.reset(self.rng, options=self._options[0] if same_start else None)
        if not same_start:
            for game, options in enumerate(self._options):
                self.batch.reset(self.rng, np.arange(self.num_envs) == game, options)
        self._reset_seeds()
        self._reset_options()
        self._lengths[:] = 0
        self._first_states = self.batch.states.copy()
        self.batch.show_if_human(self.metadata)
        return self.observations()

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        batch, read = self.batch, self.batch.read
        batch.step(self._actions, self.rng)
        batch.show_if_human(self.metadata)
        self._lengths += 1
        rewards, dones, infos = read.rewards(batch.states), read.finished(batch.states), self._infos(batch.states)
        if dones.any():
            self._describe_endings(infos, rewards, np.flatnonzero(dones))
            self._lengths[dones] = 0
            batch.reset(self.rng, dones)
            self._first_states[dones] = batch.states[dones]
        return self.observations(), rewards.astype(np.float32), dones, infos

    def observations(self) -> Array:
        return self._boards(self.batch.states)

    def action_masks(self) -> Array:
        return self.batch.read.masks(self.batch.states)

    def position_keys(self) -> Array:
        """The key of each game's present position. This is for the package's own use."""
        return self.batch.read.keys(self.batch.states)

    def set_opponent(self, policy: Any) -> None:
        """Replace the opponent from each game's next reset.

        :param policy: a name or a policy
        """
        self.batch.set_opponent(policy)

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        if method_name == "action_masks":
            return list(self.action_masks() if indices is None else self.action_masks()[self._games(indices)])
        games = self._games(indices)
        if method_name == "set_opponent":
            (policy,) = (*args, *kwargs.values())
            self.batch.set_opponent(policy, games)
            return [None] * len(games)
        if method_name == "render":
            frames = self.batch.render(self.metadata)
            return [frames[game] for game in games]
        raise AttributeError(f"No method {method_name!r}. There are action_masks, render and set_opponent.")

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        if attr_name not in _ATTRIBUTES:
            raise AttributeError(f"No attribute {attr_name!r}. There are {', '.join(_ATTRIBUTES)}.")
        return [getattr(self, attr_name)] * len(self._games(indices))

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise AttributeError(f"{attr_name!r} cannot be set on a batch. To change opponent, call set_opponent.")

    def env_is_wrapped(self, wrapper_class: type[Any], indices: VecEnvIndices = None) -> list[bool]:
        """Claim to have a Monitor, whose episode infos this class supplies itself.

        SB3's `evaluate_policy` then takes the returns from those infos, which VecNormalize does not rescale.
        """
        return [wrapper_class is Monitor] * len(self._games(indices))

    def get_images(self) -> Sequence[Array | None]:
        return self.batch.render(self.metadata)

    def close(self) -> None:
        self.batch.viewer.close()

    def _games(self, indices: VecEnvIndices) -> list[int]:
        return list(self._get_indices(indices))

    def _infos(self, states: Array) -> list[dict[str, Any]]:
        read = self.batch.read
        columns = [reading(states).tolist() for reading in (read.winners, read.observers, read.learner_forfeited)]
        return [
            {"action_mask": mask, "winner": winner, "to_move": to_move, "forfeited": forfeited}
            for mask, winner, to_move, forfeited in zip(read.masks(states), *columns, strict=True)
        ]

    def _describe_endings(self, infos: list[dict[str, Any]], rewards: Array, games: Array) -> None:
        boards, elapsed = self._boards(self.batch.states[games]), time.time() - self._opened
        columns = games.tolist(), boards, rewards[games].tolist(), self._lengths[games].tolist()
        for game, board, reward, length in zip(*columns, strict=True):
            infos[game]["terminal_observation"] = board
            infos[game]["episode"] = {"r": reward, "l": length, "t": elapsed}


def make_vec_env(
    game: Game | str = "normal",
    n_envs: int = 1024,
    *,
    seed: int | None = None,
    render_mode: str | None = None,
    opponent: Any = None,
    seat: str = "second",
    noise: float = 0.0,
    exploring_starts: float = 0.0,
    illegal: str = "forfeit",
    rows: int | None = None,
    cols: int | None = None,
    line: int | None = None,
    layout: str = "planes",
    dtype: Any = "int8",
    **mistyped: Never,
) -> TicTacToeVecEnv:
    """Make many games against one opponent, as one Stable-Baselines3 VecEnv.

    >>> import ttt_agents
    >>> games = ttt_agents.make_vec_env("misere", n_envs=8, seed=0)
    >>> games.reset().shape
    (8, 3, 3, 2)

    :param game: a `ttt_envs.Game`, or a variant's name
    :param n_envs: how many games
    :param seed: makes the games repeatable
    :param render_mode: "human", "rgb_array", "ansi" or None
    :param opponent: a name or a policy; by default "paper" on 3x3 and "perfect" elsewhere
    :param seat: the learner's seat: "first", "second", or "random" for either. docs/sb3.md#self-play shows how a model
        plays itself
    :param noise: the chance that an opponent's move is random
    :param exploring_starts: the chance that a game begins in a random position
    :param illegal: "forfeit" makes a taken cell lose the game, and "raise" makes it an error
    :param rows: rows of the board, in place of the game's
    :param cols: columns of the board, in place of the game's
    :param line: how many marks make a line, in place of the game's
    :param layout: how a board is shown: "planes", "channels", "signed", "digits" or "one-hot", perhaps with "-fixed"
        or "-grid"
    :param dtype: the boards' type, such as "float32"
    :return: a `TicTacToeVecEnv`

    `ttt_envs.TicTacToeEnv` says more about the arguments that it shares.
    """
    refuse_mistyped(make_vec_env, mistyped)
    if seat == "both":
        raise both_seats_error()
    game = as_game(game, rows, cols, line)
    batch = Batch(
        game,
        n_envs,
        opponent=opponent,
        seat=seat,
        noise=noise,
        exploring_starts=exploring_starts,
        illegal=illegal,
        render_mode=render_mode,
    )
    return TicTacToeVecEnv(batch, ObservationFormat.of(game, layout, dtype), seed)
