"""The exact score of a policy, over all possible games."""

from dataclasses import asdict, dataclass, field
from functools import cache, cached_property
from typing import Any

import numpy as np

from ttt_envs.game.forfeits import FORFEIT_REWARD, forfeits
from ttt_envs.game.game import Game
from ttt_envs.game.graph import Graph, chunks, full_graph, is_large
from ttt_envs.game.printing import Displayed
from ttt_envs.game.rules import Array, Rules
from ttt_envs.game.seats import SEATS
from ttt_envs.game.solver import solve
from ttt_envs.scoring.exact.matches import Opponent, match
from ttt_envs.scoring.exact.passes import tidy, worst_case
from ttt_envs.scoring.exact.tables import PolicyTable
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
        legal move does lose value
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
    optimal_move_rate: float
    # These fields are left out of comparisons, because a score that an earlier release pickled lacks them.
    seat: str | None = field(default=None, compare=False)
    opponent: str | None = field(default=None, compare=False)
    losing_positions: int | None = field(default=None, compare=False)


class Evaluation:
    """One policy in one seat. What holds against every opponent is worked out once, when first needed."""

    def __init__(self, table: PolicyTable) -> None:
        self.table = table

    @cached_property
    def worst_case(self) -> float:
        return worst_case(self.table.graph, self.table, self.table.side, self.table.games_through)

    @property
    def exploitability(self) -> float:
        return tidy(self.table.value - self.worst_case)

    @cached_property
    def optimal_move_rate(self) -> float:
        """The chance of a value-keeping move, averaged over the table's turns at which some move loses value."""
        table, rules = self.table, self.table.graph.rules
        turns, best_moves = (_shared_choices if self._is_on_full_graph else _choices)(table.graph, table.side)
        batches = zip(chunks(turns), chunks(best_moves), strict=True)
        kept = sum(np.einsum("ij,ij->", table.at(some), rules.unpack(best)) for some, best in batches)
        return tidy(kept / len(turns)) if len(turns) else 1.0

    @cached_property
    def losing_turns(self) -> Array:
        """The reachable turns at which the policy still has the seat's value, and may play a move that gives it up."""
        table, rules = self.table, self.table.graph.rules
        if not is_large(rules) and self._is_on_full_graph:
            chances = table.at(table.reached)
            losing_moves = _shared_losing_moves(table.graph, table.side, table.value).take(table.reached, axis=0)
            return np.asarray(table.reached[np.einsum("ij,ij->i", chances, losing_moves) > 0])
        found = [
            turns[_losing_moves(rules, table.keys(turns), table.at(turns), table.value).any(axis=1)]
            for turns in chunks(table.reached)
        ]
        return np.concatenate(found)

    @property
    def _is_on_full_graph(self) -> bool:
        return not self.table.policy.traits.remembers and self.table.graph is full_graph(self.table.graph.rules)

    @property
    def losing_positions(self) -> int | None:
        if self.table.value < 0:
            return None
        return 0 if self.table.refutation is None else len(self.losing_turns)

    def score(self, opponent: Opponent) -> Score:
        games = match(self.table, opponent)
        return Score(
            win=games.win,
            draw=games.draw,
            loss=games.loss,
            expected_return=games.expected_return,
            mean_length=games.mean_length,
            forfeit=games.forfeit,
            regret=tidy(opponent.best_return_against() - games.expected_return),
            worst_case=self.worst_case,
            exploitability=self.exploitability,
            refutation=self.table.refutation,
            certified=self.table.verdict.certified,
            optimal_move_rate=self.optimal_move_rate,
            seat=SEATS[self.table.side],
            opponent=opponent.policy.name,
            losing_positions=self.losing_positions,
        )


def _choices(graph: Graph, side: int) -> tuple[Array, Array]:
    """The side's turns at which some legal move loses value, and the moves that keep it there, as bits."""
    nodes = graph.turns(side)
    best_moves, has_choice = np.empty(len(nodes), dtype=np.uint16), np.empty(len(nodes), dtype=bool)
    # In chunks, because finding the places of millions of keys at once takes hundreds of megabytes.
    for rows in chunks(np.arange(len(nodes))):
        keys = graph.keys[nodes[rows]]
        best_moves[rows] = solve(graph.rules).best_moves_of(keys)
        has_choice[rows] = best_moves[rows] != graph.rules.free(keys)
    return np.flatnonzero(has_choice), best_moves[has_choice]


_shared_choices = cache(_choices)


def _losing_moves(rules: Rules, keys: Array, played: Array, value: int) -> Array:
    """For each position and cell, whether that move is `played` there and gives up a `value` that was in hand."""
    in_hand = np.flatnonzero(solve(rules).values_of(keys) >= value)
    rows, cells = np.nonzero(played[in_hand])
    rows = in_hand[rows]
    legal = ~forfeits(rules, keys[rows], cells)
    values = np.full(len(rows), FORFEIT_REWARD)
    values[legal] = -solve(rules).values_of(rules.play(keys[rows[legal]], cells[legal]))
    losing = np.zeros(played.shape, dtype=bool)
    losing[rows, cells] = values < value
    return losing


@cache
def _shared_losing_moves(graph: Graph, side: int, value: int) -> Array:
    """`_losing_moves` for every move at all the side's turns. It is cached, so that a score needs only a look-up."""
    keys = graph.keys[graph.turns(side)]
    return _losing_moves(graph.rules, keys, np.ones((len(keys), graph.rules.cells)), value)


def score_row(score: Score | Estimate, policy: str, game: Game, noise: float = 0.0) -> dict[str, Any]:
    """A score or an estimate as a row of JSON, with the policy and the game that it belongs to."""
    labels = {"policy": policy, **asdict(game), "opponent": score.opponent, "noise": noise, "seat": score.seat}
    return labels | asdict(score)
