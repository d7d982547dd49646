"""The exact score of a policy, over all possible games."""

from dataclasses import asdict, dataclass, field
from typing import Any

from ttt_envs.game.game import Game
from ttt_envs.game.printing import Displayed
from ttt_envs.scoring.sampling import Estimate


@dataclass(frozen=True)
class Score(Displayed):
    """A policy's exact figures in one seat, as `evaluate` gives them. Printing rounds them, but the fields are exact.

    A return is +1 for a win, 0 for a draw and -1 for a loss. A seat's *value* is its return when both sides play best.

    >>> import ttt_envs
    >>> score = ttt_envs.evaluate("perfect", "normal", opponent="paper", seat="second")
    >>> score.draw, score.certified, score.refutation
    (1.0, True, None)

    :param win: the chance of a win against this opponent
    :param draw: the chance of a draw
    :param loss: the chance of a loss
    :param expected_return: `win` minus `loss`
    :param mean_length: the mean number of moves in a game, by both players. A forfeiting move counts
    :param forfeit: the part of `loss` that comes from playing a taken cell
    :param regret: the best return that any policy gets against this opponent, minus `expected_return`
    :param worst_case: the return against the most harmful opponent
    :param exploitability: the seat's value minus `worst_case`. OpenSpiel's figure is the mean of this over both seats
    :param refutation: the cells of a shortest game that the policy might play and that ends below the seat's value, or
        None. For a policy that returns probabilities, any such game counts, however unlikely
    :param certified: whether there is no refutation. It is None in a seat that is lost with best play
    :param optimal_move_rate: the chance of a move that loses no value, averaged over the seat's positions in which some
        legal move does lose value. It is None if `assess` had no time to ask a slow agent about them all
    :param seat: the policy's seat, "first" or "second"
    :param opponent: the opponent's name
    :param losing_positions: how many positions the policy can reach in which its move gives up the seat's value. It
        falls in small steps to 0 at a certificate, so it suits a learning curve. It is None in a seat that is lost
        with best play, and in a score that was stored without it

    For an agent with a memory, `optimal_move_rate` and `losing_positions` count the sequences of moves that the agent
    can meet, and not positions. They cannot be compared with the figures of an agent without a memory.
    """

    win: float
    draw: float
    loss: float
    expected_return: float
    mean_length: float
    forfeit: float
    regret: float
    worst_case: float
    exploitability: float
    refutation: list[int] | None
    certified: bool | None
    optimal_move_rate: float | None
    # These fields are left out of comparisons, because a score that an earlier release pickled lacks them.
    seat: str | None = field(default=None, compare=False)
    opponent: str | None = field(default=None, compare=False)
    losing_positions: int | None = field(default=None, compare=False)


def score_row(score: Score | Estimate, policy: str, game: Game, noise: float = 0.0) -> dict[str, Any]:
    """A score or an estimate as a row of JSON, with the policy and the game that it belongs to."""
    labels = {"policy": policy, **asdict(game), "opponent": score.opponent, "noise": noise, "seat": score.seat}
    return labels | asdict(score)
