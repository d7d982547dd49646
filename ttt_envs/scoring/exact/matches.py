"""What happens between two policies, exactly."""

from dataclasses import dataclass
from functools import lru_cache

from ttt_envs.game.game import seat_value
from ttt_envs.game.graph import Block, Graph, Weights, full_graph
from ttt_envs.game.rules import Array
from ttt_envs.policies.named import RulePolicy
from ttt_envs.policies.protocol import GamePolicy, with_noise
from ttt_envs.scoring.exact.passes import Outcome, outcome, tidy, worst_case
from ttt_envs.scoring.exact.tables import PolicyTable


@dataclass(frozen=True)
class Opponent:
    """A policy on one side, a share `noise` of whose moves are random."""

    policy: GamePolicy
    side: int
    noise: float = 0.0
    # With no table, the policy is asked about the games as they arise, so it must be known to be consistent.
    table: PolicyTable | None = None

    @property
    def graph(self) -> Graph:
        """A graph that holds this opponent's games against anyone."""
        return full_graph(self.policy.game.rules) if self.table is None else self.table.graph

    def on(self, graph: Graph) -> Weights:
        """The opponent's chances for the moves of a graph, with its noise."""
        chances = self._ask if self.table is None else self.table.on(graph)
        if not self.noise:
            return chances
        return lambda block: with_noise(chances(block), graph.rules.masks(block.keys), self.noise)

    def best_return_against(self) -> float:
        """The most that any policy gets against this opponent."""
        if isinstance(self.policy, RulePolicy):
            return _remembered_best_return(self.policy, self.side, self.noise)
        return _best_return(self)

    def _ask(self, block: Block) -> Array:
        return self.policy.probabilities(block.keys)


def games_between(table: PolicyTable, opponent: Opponent) -> tuple[Graph, Weights]:
    """A graph that holds all the games between the two policies, and the chance of each move in it."""
    only_opponent_remembers = opponent.policy.traits.remembers and not table.policy.traits.remembers
    graph = opponent.graph if only_opponent_remembers else table.graph
    own, other = table.on(graph), opponent.on(graph)

    def weights(block: Block) -> Array:
        return own(block) if block.side == table.side else other(block)

    return graph, weights


def match(table: PolicyTable, opponent: Opponent) -> Outcome:
    return outcome(*games_between(table, opponent), table.side)


def _best_return(opponent: Opponent) -> float:
    graph = opponent.graph
    return tidy(-worst_case(graph, opponent.on(graph), opponent.side))


@lru_cache(256)
def _remembered_best_return(policy: RulePolicy, side: int, noise: float) -> float:
    if policy.name == "perfect" and not noise and not policy.noise:
        # The best return against perfect play is the seat's value by definition, which spares a pass over the graph.
        return float(seat_value(policy.game, 1 - side))
    return _best_return(Opponent(policy, side, noise))
