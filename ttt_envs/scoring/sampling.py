"""Real games, one move at a time, for policies that have no exact score."""

import math
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from ttt_envs.game.console import tracked
from ttt_envs.game.game import Game, seat_value
from ttt_envs.game.history import History
from ttt_envs.game.position import Position
from ttt_envs.game.printing import Displayed
from ttt_envs.game.seats import SEATS
from ttt_envs.policies.global_state import seeded_globals
from ttt_envs.policies.protocol import GamePolicy

Mover = Callable[[History, np.random.Generator], int]

GAMES = 1000
FEWEST_GAMES = 30  # a report shows no shares from fewer games than this, because they would be mostly luck
HUNTS_PER_GAME = 4
_Z = 1.959964  # 95% of a normal distribution lies within this many deviations of its mean


@dataclass(frozen=True)
class Estimate(Displayed):
    """A policy's figures from its own seat, over a sample of games, as `estimate` gives them. It never certifies.

    >>> import ttt_envs
    >>> result = ttt_envs.estimate("perfect", "normal", opponent="paper", games=100, seed=0)
    >>> result.expected_return, [round(end, 3) for end in result.interval]
    (0.0, [-0.037, 0.037])

    :param games: how many games were played against the opponent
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
    policy: GamePolicy, side: int, opponent: GamePolicy, noise: float, games: int, seed: int | None
) -> Estimate:
    """The figures of so many real games. The refutation is the shortest among these games, as no hunter plays."""
    rival = partial(opponent.move, noise=noise)
    played = list(_games(policy, side, rival, games, seed, f"{policy.name} against {opponent.name}"))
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
        refutation=min(_refutations(policy, side, played), key=len, default=None),
        mean_length=sum(len(history.attempts) for history in played) / games,
        seat=SEATS[side],
        opponent=opponent.name,
    )


def hunt(policy: GamePolicy, side: int, games: int, seed: int | None) -> list[int] | None:
    """Plays up to so many games against a `_Hunter`, and returns the first that ends below the seat's value."""
    if seat_value(policy.game, side) < 0:
        return None
    hunter = _Hunter(-seat_value(policy.game, side))
    played = _games(policy, side, hunter, games, seed, f"Hunting for a game that beats {policy.name}")
    try:
        return next(_refutations(policy, side, played), None)
    finally:
        played.close()  # closing the games early puts the global random generators back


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


class _Hunter:
    """Leads a policy to the positions that it has met least, and plays its best once the policy has slipped."""

    def __init__(self, value: int) -> None:
        self._value = value
        self._visits: Counter[Position] = Counter()

    def __call__(self, history: History, rng: np.random.Generator) -> int:
        position = history.position
        values = position.game.move_values(position)
        punishing = [cell for cell in values if values[cell] > self._value]
        if punishing:
            return min(punishing, key=lambda cell: position.play(cell).result is None)
        # Avoid ending the game, because the policy can slip only while the game goes on.
        cells = [cell for cell in values if position.play(cell).result is None] or list(values)
        cell: int = min(rng.permutation(cells).tolist(), key=lambda cell: self._visits[position.play(cell)])
        self._visits[position.play(cell)] += 1
        return cell


def one_game(game: Game, first: Mover, second: Mover, rng: np.random.Generator) -> History:
    history = History(game.position())
    while not history.over:
        mover = first if history.position.to_move == 1 else second
        history = history.after(mover(history, rng))
    return history


def _games(
    policy: GamePolicy, side: int, rival: Mover, games: int, seed: int | None, description: str
) -> Generator[History, None, None]:
    rng = np.random.default_rng(seed)
    first, second = (policy.move, rival) if side == 0 else (rival, policy.move)
    with seeded_globals(None if seed is None else int(rng.integers(1 << 32))):
        for _ in tracked(range(games), description, games, True):
            yield one_game(policy.game, first, second, rng)


def _refutations(policy: GamePolicy, side: int, played: Iterable[History]) -> Iterator[list[int]]:
    value = seat_value(policy.game, side)
    return (list(history.attempts) for history in played if history.reward(side) < value)
