"""A policy's answers in one seat, gathered once so that every figure rests on the same ones."""

from functools import cached_property
from typing import Self

import numpy as np

from ttt_envs.game.console import tracked
from ttt_envs.game.game import seat_value
from ttt_envs.game.graph import Block, FullGraph, Graph, Weights, chunks, full_graph
from ttt_envs.game.rules import Array, mover
from ttt_envs.game.tree import GameTree
from ttt_envs.game.turns import MoveLists
from ttt_envs.policies.named import RulePolicy
from ttt_envs.policies.protocol import GamePolicy, as_probabilities, joined
from ttt_envs.scoring.exact.passes import shortest_game_below


class PolicyTable:
    """`answers` are in the order of `graph.turns(side)`. A built-in policy needs none, as it can be asked again."""

    def __init__(self, policy: GamePolicy, side: int, graph: Graph, answers: Array | None) -> None:
        self.policy, self.side, self.graph, self._answers = policy, side, graph, answers

    @classmethod
    def everywhere(cls, policy: GamePolicy, side: int) -> Self:
        """Ask about every position of the seat or, if the policy has a memory, about every game that it can play."""
        if policy.traits.remembers:
            return cls.reachable(policy, side)
        return cls.throughout(policy, side, full_graph(policy.game.rules))

    @classmethod
    def throughout(cls, policy: GamePolicy, side: int, graph: Graph) -> Self:
        """Ask about all the seat's turns in a graph."""
        if isinstance(policy, RulePolicy):
            return cls(policy, side, graph, None)
        batches = chunks(graph.turns(side))
        asked = tracked(batches, f"Asking {policy.name}", len(batches), graph.large)
        answers = [policy.answer(graph.keys[nodes], graph.move_lists(graph.ids[nodes])) for nodes in asked]
        return cls(policy, side, graph, joined(answers, policy.game.cells))

    @classmethod
    def reachable(cls, policy: GamePolicy, side: int) -> Self:
        """Ask only about the positions to which some opponent can bring the policy."""
        answers: list[Array] = []

        def moves(keys: Array, move_lists: MoveLists) -> Array:
            if mover(keys[0]) != side:
                return np.array(True)
            answers.append(policy.answer(keys, move_lists))
            return as_probabilities(answers[-1], policy.game.cells) > 0

        graph = (GameTree if policy.traits.remembers else Graph)(policy.game.rules, moves)
        return cls(policy, side, graph, joined(answers, policy.game.cells))

    @cached_property
    def nodes(self) -> Array:
        """The node of each of the seat's turns."""
        return self.graph.turns(self.side)

    @property
    def is_everywhere(self) -> bool:
        """Whether the table holds every position of the seat."""
        return isinstance(self.graph, FullGraph)

    def keys(self, turns: Array) -> Array:
        return self.graph.keys[self.nodes[turns]]

    def move_lists(self, turns: Array) -> MoveLists:
        return self.graph.move_lists(self.graph.ids[self.nodes[turns]])

    def at(self, turns: Array) -> Array:
        """The probabilities at some of the seat's turns."""
        if self._answers is None:
            return self.policy.answer(self.keys(turns))
        return as_probabilities(self._answers.take(turns, axis=0), self.policy.game.cells)

    def __call__(self, block: Block) -> Array:
        return self.policy.answer(block.keys) if self._answers is None else self.at(block.turns)

    def on(self, graph: Graph) -> Weights:
        """The policy's chances for the moves of any graph.

        In a position that the table lacks they are arbitrary, which is harmless because the policy never gets there.
        """
        if graph is self.graph or self._answers is None:
            return self
        known = self.graph.ids[self.nodes]

        def look_up(block: Block) -> Array:
            turns = known.searchsorted(block.ids if self.policy.traits.remembers else block.keys)
            return self.at(np.minimum(turns, len(known) - 1))

        return look_up

    def against(self, opponent: Weights) -> Weights:
        return lambda block: self(block) if block.side == self.side else opponent(block)

    def against_anyone(self) -> Weights:
        """1 for each move that might be played, so that a forward pass counts games."""
        return lambda block: self(block) > 0 if block.side == self.side else self.graph.legal(block)

    @cached_property
    def games_through(self) -> Array:
        """For every node, how many of the games that the policy might play pass through it."""
        return self.graph.forward(self.against_anyone())

    @cached_property
    def reached(self) -> Array:
        """The turns to which some opponent can bring the policy."""
        return np.flatnonzero(self.games_through[self.nodes])

    @property
    def value(self) -> int:
        return seat_value(self.policy.game, self.side)

    @cached_property
    def refutation(self) -> list[int] | None:
        if self.value < 0:
            return None
        return shortest_game_below(self.graph, self.against_anyone(), self.side, self.value, self.games_through)
