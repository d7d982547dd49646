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
    """A PettingZoo AEC environment whose agents are `player_1` and `player_2`.

    :param game: a `Game`, or a variant's name
    :param render_mode: "human", "rgb_array", "ansi" or None
    :param illegal: "forfeit" makes a taken cell lose the game, and "raise" makes it an error
    :param rows: rows of the board, in place of the game's
    :param cols: columns of the board, in place of the game's
    :param line: how many marks make a line, in place of the game's
    :param opponent: a name or a policy that plays one seat, so that the learner is the only agent
    :param seat: with an opponent, the learner's seat: "first", "second" (the default), or "random" for either
    :param noise: the chance that an opponent's move is random
    :param layout: how a board is shown: "planes", "channels", "signed", "digits" or "one-hot", perhaps with "-fixed"
        or "-grid"
    :param dtype: the boards' type, such as "float32"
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
    """The parallel form of `env`.

    :param game: a `Game`, or a variant's name
    :param render_mode: "human", "rgb_array", "ansi" or None
    :param illegal: "forfeit" makes a taken cell lose the game, and "raise" makes it an error
    :param rows: rows of the board, in place of the game's
    :param cols: columns of the board, in place of the game's
    :param line: how many marks make a line, in place of the game's
    :param opponent: a name or a policy that plays one seat, so that the learner is the only agent
    :param seat: with an opponent, the learner's seat: "first", "second" (the default), or "random" for either
    :param noise: the chance that an opponent's move is random
    :param layout: how a board is shown: "planes", "channels", "signed", "digits" or "one-hot", perhaps with "-fixed"
        or "-grid"
    :param dtype: the boards' type, such as "float32"
    """
    scripted_seat: dict[str, Any] = {"opponent": opponent, "seat": seat, "noise": noise}
    game = as_game(game, rows, cols, line)
    return TicTacToeParallelEnv(env(game, render_mode, illegal=illegal, layout=layout, dtype=dtype, **scripted_seat))
