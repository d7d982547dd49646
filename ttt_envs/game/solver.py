"""The value of every position under best play."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from ttt_envs.game.graph import Block, Graph, full_graph
from ttt_envs.game.rules import Array, Rules


@dataclass(frozen=True)
class Solution:
    graph: Graph
    values: Array  # by node, for the mover
    best_moves: Array  # by node, the legal moves that keep the value, as bits

    def values_of(self, keys: Array) -> Array:
        return self.values[self.graph.nodes_of(keys)]

    def best_moves_of(self, keys: Array) -> Array:
        """The legal moves that keep each position's value, as bits."""
        return self.best_moves[self.graph.nodes_of(keys)]


@cache
def solve(rules: Rules) -> Solution:
    graph = full_graph(rules)
    best_moves = np.zeros(len(graph.keys), dtype=np.uint16)

    def take_best(block: Block, move_values: Array) -> Array:
        best: Array = move_values.max(axis=1)
        best_moves[block.nodes] = rules.bits(move_values == best[:, None]) & rules.free(block.keys)
        return best

    return Solution(graph, graph.backward(take_best, np.int8), best_moves)
