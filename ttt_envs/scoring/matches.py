"""What happens between two policies, and what could happen to one."""

from copy import copy
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np

from ttt_envs.game.game import seat_value
from ttt_envs.game.graph import Block, Graph, Weights, full_graph
from ttt_envs.game.rules import Array
from ttt_envs.policies.named import RulePolicy
from ttt_envs.policies.protocol import GamePolicy, with_noise
from ttt_envs.scoring.answers import Answers


@dataclass(frozen=True)
class Outcome:
    """Sums over all games from one side's seat: probabilities, or counts if the weights were 0 and 1."""

    win: float
    draw: float
    loss: float
    forfeit: float
    moves: float

    @property
    def expected_return(self) -> float:
        return tidy(self.win - self.loss)


class Opponent:
    """A policy on one side, a share `noise` of whose moves are random. It weights a graph's moves."""

    def __init__(self, policy: GamePolicy, side: int, noise: float = 0.0) -> None:
        self.policy, self.side, self.noise = policy, side, noise
        self._answers = Answers.everywhere(policy, side)

    def __call__(self, block: Block) -> Array:
        chances = self._answers(block)
        return with_noise(chances, self.policy.game.rules.masks(block.keys), self.noise) if self.noise else chances

    def with_noise(self, noise: float) -> Self:
        """The same answers, without asking the policy again."""
        other = copy(self)
        other.noise = noise
        return other

    def best_return_against(self) -> float:
        """The most that any policy gets against this opponent."""
        if isinstance(self.policy, RulePolicy):
            return _remembered_best_return(self.policy, self.side, self.noise)
        return _best_return(self)


def outcome(graph: Graph, weights: Weights, side: int) -> Outcome:
    reach = graph.forward(weights)[graph.endings]
    loss, draw, win = np.bincount(graph.ending_rewards(side) + 1, reach, minlength=3)
    forfeit = reach[-graph.rules.cells :][side::2].sum()
    return Outcome(*map(tidy, (win, draw, loss, forfeit, (reach * graph.ending_lengths).sum())))


def best_response_values(graph: Graph, weights: Weights, side: int) -> Array:
    """Every node's value for its mover, when `side` plays by `weights` and the other side exploits it."""

    def decide(block: Block, move_values: Array) -> Array:
        if block.side == side:
            return np.asarray(np.einsum("ij,ij->i", weights(block), move_values))
        return np.asarray(move_values.max(axis=1))

    return graph.backward(decide)


def worst_case(graph: Graph, weights: Weights, side: int) -> float:
    return tidy(best_response_values(graph, weights, side)[0] * (-1 if side else 1))


def shortest_game_below(graph: Graph, weights: Weights, side: int, bar: int) -> list[int] | None:
    """A shortest game of nonzero weight in which `side` gets less than `bar`."""
    reach = graph.forward(weights)
    bad = np.flatnonzero((reach[graph.endings] > 0) & (graph.ending_rewards(side) < bar))
    if not len(bad):
        return None
    return graph.game_to(graph.endings[bad[graph.ending_lengths[bad].argmin()]], reach, weights)


def refutation(answers: Answers) -> list[int] | None:
    value = seat_value(answers.policy.game, answers.side)
    if value < 0:
        return None
    return shortest_game_below(answers.graph, answers.against_anyone(), answers.side, value)


def tidy(number: float) -> float:
    """Drop rounding error next to a whole number, so that a certain draw is exactly 1."""
    whole = round(number)
    return float(whole if abs(number - whole) < 1e-13 else number)


def _best_return(opponent: Opponent) -> float:
    return tidy(-worst_case(full_graph(opponent.policy.game.rules), opponent, opponent.side))


@lru_cache(256)
def _remembered_best_return(policy: RulePolicy, side: int, noise: float) -> float:
    return _best_return(Opponent(policy, side, noise))
