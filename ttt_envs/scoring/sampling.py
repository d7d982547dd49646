"""Real games, one move at a time, for policies that have no exact score."""

import math
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from math import nan

import numpy as np

from ttt_envs.game.console import tracked
from ttt_envs.game.game import Game, seat_value
from ttt_envs.game.history import History
from ttt_envs.game.printing import Displayed
from ttt_envs.game.seats import SEATS
from ttt_envs.policies.global_state import seeded_globals
from ttt_envs.policies.protocol import GamePolicy

Mover = Callable[[History, np.random.Generator], int]

GAMES = 1000
FEWEST_GAMES = 30  # a report shows no shares from fewer games than this, because they would be mostly luck
_Z = 1.959964  # 95% of a normal distribution lies within this many deviations of its mean


@dataclass(frozen=True)
class Estimate(Displayed):
    """A policy's figures from its own seat, over a sample of games, as `estimate` gives them. It never certifies.

    >>> import ttt_envs
    >>> result = ttt_envs.estimate("perfect", "normal", opponent="paper", games=100, seed=0)
    >>> result.expected_return, [round(end, 3) for end in result.interval]
    (0.0, [-0.037, 0.037])

    :param games: how many games were played against the opponent. If `assess` had time for none, the figures are NaN
    :param win: the share of them that the policy won
    :param draw: the share that it drew
    :param loss: the share that it lost
    :param forfeit: the part of `loss` that comes from playing a taken cell
    :param expected_return: `win` minus `loss`
    :param interval: the 95% confidence interval of `expected_return`. It is Tango's score interval, which keeps a width
        even when every game is drawn
    :param refutation: a game that the policy played and that ended worse than best play would, or None if none was seen
    :param mean_length: the mean number of moves in a game, by both players. A forfeiting move counts
    :param seat: the policy's seat, "first" or "second"
    :param opponent: the opponent's name
    """

    games: int
    win: float
    draw: float
    loss: float
    forfeit: float
    expected_return: float
    interval: tuple[float, float]
    refutation: list[int] | None
    mean_length: float
    # These two labels are left out of comparisons, because an estimate that an earlier release pickled lacks them.
    seat: str | None = field(default=None, compare=False)
    opponent: str | None = field(default=None, compare=False)


def has_too_few_games(result: object) -> bool:
    return isinstance(result, Estimate) and result.games < FEWEST_GAMES


def sample_match(
    policy: GamePolicy,
    side: int,
    opponent: GamePolicy,
    noise: float,
    games: int,
    seed: int | None,
    seconds: float = math.inf,
) -> Estimate:
    """The figures of so many real games, of which none begins after `seconds`. The refutation is the shortest seen."""
    rng, rival, deadline = (
        np.random.default_rng(seed),
        partial(opponent.move, noise=noise),
        time.perf_counter() + seconds,
    )
    first, second = (policy.move, rival) if side == 0 else (rival, policy.move)
    played = []
    with seeded_globals(None if seed is None else int(rng.integers(1 << 32))):
        for _ in tracked(range(games), f"{policy.name} against {opponent.name}", games, seconds > 0):
            if time.perf_counter() >= deadline:
                break
            played.append(one_game(policy.game, first, second, rng))
    if not (games := len(played)):
        return Estimate(0, nan, nan, nan, nan, nan, (-1.0, 1.0), None, nan, SEATS[side], opponent.name)
    value = seat_value(policy.game, side)
    refutations = [list(history.attempts) for history in played if history.reward(side) < value]
    results = Counter(history.reward(side) for history in played)
    wins, losses = results[1], results[-1]
    return Estimate(
        games=games,
        win=wins / games,
        draw=results[0] / games,
        loss=losses / games,
        forfeit=sum(history.forfeited and history.reward(side) < 0 for history in played) / games,
        expected_return=(wins - losses) / games,
        interval=return_interval(wins, losses, games),
        refutation=min(refutations, key=len, default=None),
        mean_length=sum(len(history.attempts) for history in played) / games,
        seat=SEATS[side],
        opponent=opponent.name,
    )


def return_interval(wins: int, losses: int, games: int) -> tuple[float, float]:
    """Tango's score interval for a difference of two shares.

    The textbook interval has no width when every game is drawn, as is common here. This one allows for
    results that are too rare to have come up.
    """
    observed = (wins - losses) / games

    def is_plausible(mean: float) -> bool:
        # The likeliest chance of a loss, if the true return were `mean`, is a root of a quadratic.
        linear = (2 * games - wins + losses) * mean - wins - losses
        discriminant = linear**2 + 8 * games * losses * mean * (1 - mean)
        loss_chance = (math.sqrt(max(0.0, discriminant)) - linear) / (4 * games)
        variance = (2 * loss_chance + mean * (1 - mean)) / games
        return (observed - mean) ** 2 <= _Z**2 * variance

    def edge(inside: float, outside: float) -> float:
        for _ in range(40):
            middle = (inside + outside) / 2
            inside, outside = (middle, outside) if is_plausible(middle) else (inside, middle)
        return inside

    return edge(observed, -1.0), edge(observed, 1.0)


def one_game(game: Game, first: Mover, second: Mover, rng: np.random.Generator) -> History:
    history = History(game.position())
    while not history.over:
        mover = first if history.position.to_move == 1 else second
        history = history.after(mover(history, rng))
    return history
