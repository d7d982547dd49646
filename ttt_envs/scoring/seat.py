"""`SeatResult`, all that is known of a policy in one seat. Every public function and every check reads this."""

from collections.abc import Sequence
from functools import cache, cached_property

import numpy as np

from ttt_envs.errors import InputError, NotExactError
from ttt_envs.game.forfeits import FORFEIT_REWARD, forfeits
from ttt_envs.game.game import seat_value
from ttt_envs.game.graph import Graph, chunks, is_large
from ttt_envs.game.rules import Array, Rules
from ttt_envs.game.seats import SEATS
from ttt_envs.game.solver import solve
from ttt_envs.game.tree import GameTree
from ttt_envs.policies.global_state import seeded_globals
from ttt_envs.policies.named import RulePolicy
from ttt_envs.policies.protocol import GamePolicy
from ttt_envs.scoring.clock import OutOfTimeError
from ttt_envs.scoring.exact.matches import Opponent, match
from ttt_envs.scoring.exact.passes import tidy, worst_case
from ttt_envs.scoring.exact.tables import PolicyTable
from ttt_envs.scoring.score import Score
from ttt_envs.scoring.verdicts import Verdict


class SeatResult(Verdict):
    """A verdict with its exact figures, each of which is worked out when it is first read.

    :param table: the policy's answers, or None if it has no exact figures
    :param gap: why there is no table, or why the table lacks the positions that the policy's own play never reaches
    :param losing_call: what the agent was handed at its refutation's losing move, and what it answered
    :param notes: what a reader should know beside the verdict
    :ivar needs_new_copies: whether real games need a new copy of the agent for each
    """

    def __init__(
        self,
        policy: GamePolicy,
        side: int,
        refutation: list[int] | None,
        table: PolicyTable | None,
        gap: InputError | None = None,
        losing_call: str = "",
        notes: Sequence[str] = (),
    ) -> None:
        super().__init__(seat_value(policy.game, side), refutation, exact=table is not None)
        self.policy, self.side, self.table, self.gap = policy, side, table, gap
        self.losing_call, self.notes, self.needs_new_copies = losing_call, list(notes), False

    @property
    def exact_table(self) -> PolicyTable:
        """The table, for a caller that cannot do without. Raises the reason if there is none."""
        if self.table is None:
            assert self.gap is not None
            raise self.gap
        return self.table

    def as_opponent(self, noise: float = 0.0) -> Opponent:
        """The policy as an opponent for exact figures. Noise needs a complete result. Raises NotExactError."""
        if isinstance(self.policy, RulePolicy):
            return Opponent(self.policy, self.side, noise)
        table = self.exact_table
        if noise and self.gap is not None:
            raise NotExactError(self.gap.cause)
        if noise and table.policy.traits.remembers:  # the noise leads the policy into games that it would never play
            table = PolicyTable.throughout(table.policy, self.side, GameTree(self.policy.game.rules))
        return Opponent(table.policy, self.side, noise, table)

    def for_real_games(self, seed: int | None) -> GamePolicy:
        """A copy of the policy that plays as the user's would, game after game."""
        with seeded_globals(seed):
            return self.policy.afresh() if self.needs_new_copies else self.policy.copy()

    @cached_property
    def worst_case(self) -> float:
        return worst_case(self.exact_table.graph, self.exact_table, self.side, self.exact_table.games_through)

    @property
    def exploitability(self) -> float:
        return tidy(self.value - self.worst_case)

    @cached_property
    def optimal_move_rate(self) -> float | None:
        """The chance of a value-keeping move, averaged over the table's turns at which some move loses value."""
        if isinstance(self.gap, OutOfTimeError):
            return None
        table, rules = self.exact_table, self.exact_table.graph.rules
        turns, best_moves = (_shared_choices if table.is_everywhere else _choices)(table.graph, table.side)
        batches = zip(chunks(turns), chunks(best_moves), strict=True)
        kept = sum(np.einsum("ij,ij->", table.at(some), rules.unpack(best)) for some, best in batches)
        return tidy(kept / len(turns)) if len(turns) else 1.0

    @cached_property
    def losing_turns(self) -> Array:
        """The reachable turns at which the policy still has the seat's value, and may play a move that gives it up."""
        table, rules = self.exact_table, self.exact_table.graph.rules
        if not is_large(rules) and table.is_everywhere:
            chances = table.at(table.reached)
            losing_moves = _shared_losing_moves(table.graph, table.side, table.value).take(table.reached, axis=0)
            return np.asarray(table.reached[np.einsum("ij,ij->i", chances, losing_moves) > 0])
        found = [
            turns[_losing_moves(rules, table.keys(turns), table.at(turns), table.value).any(axis=1)]
            for turns in chunks(table.reached)
        ]
        return np.concatenate(found)

    @property
    def losing_positions(self) -> int | None:
        if self.value < 0:
            return None
        return 0 if self.refutation is None else len(self.losing_turns)

    def score(self, opponent: Opponent) -> Score:
        games = match(self.exact_table, opponent)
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
            refutation=self.refutation,
            certified=self.certified,
            optimal_move_rate=self.optimal_move_rate,
            seat=SEATS[self.side],
            opponent=opponent.policy.name,
            losing_positions=self.losing_positions,
        )


def _choices(graph: Graph, side: int) -> tuple[Array, Array]:
    """The side's turns at which some legal move loses value, and the moves that keep it there, as bits."""
    nodes = graph.turns(side)
    best_moves, has_choice = np.empty(len(nodes), dtype=np.uint16), np.empty(len(nodes), dtype=bool)
    # In chunks, because looking up millions of keys at once takes hundreds of megabytes.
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
