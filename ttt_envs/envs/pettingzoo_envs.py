"""Making the PettingZoo environments."""

from typing import Any

from ttt_envs.envs.aec import TicTacToeAECEnv
from ttt_envs.envs.observations import ObservationFormat
from ttt_envs.envs.parallel import TicTacToeParallelEnv
from ttt_envs.envs.scripted import ScriptedSeatEnv
from ttt_envs.errors import InputError
from ttt_envs.game.game import Game, as_game


def env(
    game: Game | str = "normal",
    render_mode: str | None = None,
    *,
    illegal: str = "forfeit",
    rows: int | None = None,
    cols: int | None = None,
    line: int | None = None,
    opponent: Any = None,
    seat: str | None = None,
    noise: float = 0.0,
    layout: str = "planes",
    dtype: Any = "int8",
) -> TicTacToeAECEnv:
    """Make PettingZoo's turn-based (AEC) environment, whose agents are `player_1` and `player_2`.

    >>> import ttt_envs
    >>> env = ttt_envs.env("misere")
    >>> env.reset(seed=0)
    >>> env.step(4)
    >>> env.agent_selection
    'player_2'

    :param game: a `Game`, or a variant's name
    :param render_mode: "human", "rgb_array", "ansi" or None
    :param illegal: "forfeit" makes a taken cell lose the game, and "raise" makes it an error
    :param rows: rows of the board, in place of the game's
    :param cols: columns of the board, in place of the game's
    :param line: how many marks make a line, in place of the game's
    :param opponent: a name or a policy that plays one seat, so that the learner is the only agent
    :param seat: with an opponent, the learner's seat: "first", "second" (the default), or "random" for either. With
        "random" the agent's name follows its seat, so Tianshou, TorchRL and SuperSuit need a fixed seat
    :param noise: the chance that an opponent's move is random
    :param layout: how a board is shown: "planes", "channels", "signed", "digits" or "one-hot", perhaps with "-fixed"
        or "-grid"
    :param dtype: the boards' type, such as "float32"
    :return: a `TicTacToeAECEnv`

    `TicTacToeEnv` says more about the arguments that it shares.
    """
    form = ObservationFormat.of(as_game(game, rows, cols, line), layout, dtype)
    if opponent is not None:
        return ScriptedSeatEnv(form, render_mode, illegal, opponent, seat or "second", noise)
    if seat not in (None, "both") or noise:
        raise InputError("seat and noise need an opponent, such as opponent='paper'. Without one you play both seats.")
    return TicTacToeAECEnv(form, render_mode, illegal)


def parallel_env(
    game: Game | str = "normal",
    render_mode: str | None = None,
    *,
    illegal: str = "forfeit",
    rows: int | None = None,
    cols: int | None = None,
    line: int | None = None,
    opponent: Any = None,
    seat: str | None = None,
    noise: float = 0.0,
    layout: str = "planes",
    dtype: Any = "int8",
) -> TicTacToeParallelEnv:
    """Make the parallel form of `env`, in which a step takes a dict of actions.

    >>> import ttt_envs
    >>> env = ttt_envs.parallel_env("misere", opponent="paper", seat="second")
    >>> observations, infos = env.reset(seed=0)
    >>> env.agents
    ['player_2']

    :param game: a `Game`, or a variant's name
    :param render_mode: "human", "rgb_array", "ansi" or None
    :param illegal: "forfeit" makes a taken cell lose the game, and "raise" makes it an error
    :param rows: rows of the board, in place of the game's
    :param cols: columns of the board, in place of the game's
    :param line: how many marks make a line, in place of the game's
    :param opponent: a name or a policy that plays one seat, so that the learner is the only agent
    :param seat: with an opponent, the learner's seat: "first", "second" (the default), or "random" for either. With
        "random" the agent's name follows its seat, so Tianshou, TorchRL and SuperSuit need a fixed seat
    :param noise: the chance that an opponent's move is random
    :param layout: how a board is shown: "planes", "channels", "signed", "digits" or "one-hot", perhaps with "-fixed"
        or "-grid"
    :param dtype: the boards' type, such as "float32"
    :return: a `TicTacToeParallelEnv`

    Give TorchRL this form when there is an opponent, and `env` when there is none. Otherwise its `check_env_specs`
    fails, because it draws an action from a mask of zeros.

    Do not reset the environment before SuperSuit copies it, or all the copies play the same games. SuperSuit's wrappers
    lack the method `action_masks`, so to SB3 the mask is only a further input of `MultiInputPolicy`, and the agent must
    learn not to forfeit.
    """
    scripted_seat: dict[str, Any] = {"opponent": opponent, "seat": seat, "noise": noise}
    game = as_game(game, rows, cols, line)
    return TicTacToeParallelEnv(env(game, render_mode, illegal=illegal, layout=layout, dtype=dtype, **scripted_seat))
