"""The figures that one pass over a graph gives, for players who weight its moves."""

from dataclasses import dataclass

import numpy as np

from ttt_envs.game.graph import Block, Graph, Weights
from ttt_envs.game.rules import Array


@dataclass(frozen=True)
class Outcome:
    """Sums over all games from one side's seat: probabilities, or counts if the weights were 0 and 1."""

    win: float
    draw: float
    loss: float
    forfeit: float
    mean_length: float

    @property
    def expected_return(self) -> float:
        return tidy(self.win - self.loss)


def outcome(graph: Graph, weights: Weights, side: int) -> Outcome:
    reach = graph.forward(weights)[graph.endings]
    loss, draw, win = np.bincount(graph.ending_rewards(side) + 1, reach, minlength=3)
    forfeit = reach[-graph.rules.cells :][side::2].sum()
    return Outcome(*map(tidy, (win, draw, loss, forfeit, (reach * graph.ending_lengths).sum())))


def best_response_values(graph: Graph, weights: Weights, side: int, reach: Array | None = None) -> Array:
    """Every node's value for its mover, when `side` plays by `weights` and the other side exploits it."""

    def decide(block: Block, move_values: Array) -> Array:
        if block.side == side:
            return np.asarray(np.einsum("ij,ij->i", weights(block), move_values))
        return np.asarray(move_values.max(axis=1))

    return graph.backward(decide, reach)


def worst_case(graph: Graph, weights: Weights, side: int, reach: Array | None = None) -> float:
    """The side's return against its most harmful opponent. `reach` saves time by flagging the reachable nodes."""
    return tidy(best_response_values(graph, weights, side, reach)[0] * (-1 if side else 1))


def shortest_game_below(graph: Graph, weights: Weights, side: int, bar: int, reach: Array) -> list[int] | None:
    """A shortest game of nonzero weight in which `side` gets less than `bar`. `reach` flags reachable nodes."""
    bad = np.flatnonzero((reach[graph.endings] > 0) & (graph.ending_rewards(side) < bar))
    if not len(bad):
        return None
    return graph.game_to(graph.endings[bad[graph.ending_lengths[bad].argmin()]], reach, weights)


def tidy(number: float) -> float:
    """Drop rounding error next to a whole number, so that a certain draw is exactly 1."""
    whole = round(number)
    return float(whole if abs(number - whole) < 1e-13 else number)
