"""AlphaZero's tree search, for many games at once as arrays. The search uses only the rules and a network.

Each game has a tree of its own, and each simulation adds at most one node to every tree. A simulation walks down by the
PUCT rule, asks the network about the position that it arrives at, and carries that value back up. The search uses no
randomness. All values are for the player to move.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ttt_envs.game.rules import Array, Rules, mover, ply
from ttt_envs.game.symmetry import symmetries

Network = Callable[[Array], tuple[Array, Array]]  # from keys to a logit for each cell, and a value

MOST_SIMULATIONS = 10_000
EXPLORATION = 3.0  # the constant in the PUCT rule
DISCOUNT = 0.9  # for each move, so that a quick win is preferred, which leaves fewer positions to get right
# How much each simulation adds to the weight of the search's values against the network's logits, when playing.
# With 16 simulations, the agent then plays about as it does in training.
_SAY_PER_SIMULATION = 0.2
_NO_CHILD = -1
_TAKEN = -1e4  # the logit and the value of a taken cell, so low that the cell is never chosen


@dataclass(frozen=True)
class SearchResult:
    """Arrays with an entry for each game and cell. An untried move has the network's value of the position."""

    logits: Array
    move_values: Array
    tried: Array
    legal: Array

    def improved_policy(self, inertia: float, sharpness: float, logit_range: float | None = None) -> Array:
        """The network's own preferences, times `inertia`, shifted towards the moves that proved better.

        With `logit_range`, no logit starts more than that far below the largest, so the search can promote any move.
        """
        logits = self.logits
        if logit_range is not None:
            favourite = np.where(self.legal, logits, _TAKEN).max(axis=1, keepdims=True)
            logits = np.maximum(logits, favourite - logit_range)
        return softmax(np.where(self.legal, inertia * logits + sharpness * self.move_values, _TAKEN))

    def ranking(self, simulations: int) -> Array:
        """For play: the network's preferences among the tried moves, which a longer search overrules more easily."""
        return np.where(self.tried, self.logits + _SAY_PER_SIMULATION * simulations * self.move_values, -np.inf)


def network_inputs(rules: Rules, keys: Array) -> Array:
    """The two planes, flat, and then the number of moves made, one-hot, because a network counts marks poorly."""
    planes = rules.observations(keys, mover(keys)).reshape(len(keys), -1)
    return np.concatenate([planes, ply(keys)[:, None] == rules.every_cell], axis=1, dtype=np.float32)


def as_network(rules: Rules, layers: Callable[[Array], Array], use_symmetries: bool) -> Network:
    """`layers` lead from `network_inputs` to a logit for each cell, and last to the value before its tanh."""

    def network(keys: Array) -> tuple[Array, Array]:
        sources = np.broadcast_to(rules.every_cell, (len(keys), rules.cells))
        if use_symmetries:
            keys, sources = symmetries(rules).canonical_keys(keys)
        outputs = layers(network_inputs(rules, keys))
        logits = np.empty_like(outputs[:, :-1])
        np.put_along_axis(logits, sources, outputs[:, :-1], axis=1)
        return logits, np.tanh(outputs[:, -1])

    return network


def search(rules: Rules, keys: Array, network: Network, simulations: int, temperature: float = 1.0) -> SearchResult:
    """A `temperature` above 1 flattens the priors, so that more of the network's unlikely moves are tried."""
    trees = _Trees(rules, network, len(keys), simulations, temperature)
    logits = trees.add(trees.roots, keys)
    for simulation in range(1, simulations + 1):
        path, nodes, cells = trees.descend()
        new_nodes = simulation * len(keys) + nodes % len(keys)
        trees.children[nodes, cells] = new_nodes
        if len(nodes):
            trees.add(new_nodes, rules.play(trees.keys[nodes], cells))
        trees.back_up(path)
    roots = trees.roots
    return SearchResult(logits, trees.move_values[roots], trees.visits[roots] > 0, rules.masks(keys) != 0)


def softmax(logits: Array) -> Array:
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


class _Trees:
    """The node that simulation `s` adds to game `g` is number `s * games + g`."""

    def __init__(self, rules: Rules, network: Network, games: int, simulations: int, temperature: float) -> None:
        self._rules, self._network, self._temperature = rules, network, temperature
        self.roots = np.arange(games)
        nodes = games * (simulations + 1)
        self.keys = np.zeros(nodes, dtype=np.int64)
        self.values = np.zeros(nodes, dtype=np.float32)
        # For each node and cell:
        shape = nodes, rules.cells
        self.children = np.full(shape, _NO_CHILD, dtype=np.int32)
        self.priors, self.move_values, self.visits = (np.zeros(shape, dtype=np.float32) for _ in range(3))
        self.ends_game = np.zeros(shape, dtype=bool)

    def add(self, nodes: Array, keys: Array) -> Array:
        """Fills in `nodes` with the positions `keys`, and returns the network's logits for those positions."""
        rules = self._rules
        logits, values = self._network(keys)
        legal = rules.masks(keys) != 0
        # The rules say which moves end the game, and with what reward, so such moves need no simulation.
        makes_line = legal & (rules.unpack(rules.completing[rules.marks(keys, mover(keys))]) != 0)
        ends_game = makes_line | (legal & (ply(keys) == rules.cells - 1)[:, None])
        guesses = np.where(ends_game, makes_line * np.float32(rules.variant.line_reward), values[:, None])
        self.keys[nodes], self.ends_game[nodes] = keys, ends_game
        self.move_values[nodes] = move_values = np.where(legal, guesses, _TAKEN)
        self.values[nodes] = move_values.max(axis=1)
        self.priors[nodes] = softmax(np.where(legal, logits / self._temperature, _TAKEN))
        return logits

    def descend(self) -> tuple[list[tuple[Array, Array]], Array, Array]:
        """Walks down every tree by the PUCT rule.

        Returns the nodes and moves at each depth, and then the nodes and moves that lead to a position not yet added.
        """
        path, leaves, nodes = [], [], self.roots
        while len(nodes):
            visits = self.visits[nodes]
            curiosity = self.priors[nodes] * np.sqrt(1 + visits.sum(axis=1, keepdims=True)) / (1 + visits)
            cells = (self.move_values[nodes] + EXPLORATION * curiosity).argmax(axis=1)
            path.append((nodes, cells))
            children = self.children[nodes, cells]
            is_leaf = (children == _NO_CHILD) & ~self.ends_game[nodes, cells]
            leaves.append((nodes[is_leaf], cells[is_leaf]))
            nodes = children[children != _NO_CHILD]
        return path, np.concatenate([each for each, _ in leaves]), np.concatenate([each for _, each in leaves])

    def back_up(self, path: list[tuple[Array, Array]]) -> None:
        """A move's value is minus the opponent's discounted value after it. A node's is that of its best tried move."""
        for nodes, cells in reversed(path):
            children = self.children[nodes, cells]
            goes_on = children != _NO_CHILD
            self.move_values[nodes[goes_on], cells[goes_on]] = -DISCOUNT * self.values[children[goes_on]]
            self.visits[nodes, cells] += 1
            self.values[nodes] = np.where(self.visits[nodes] > 0, self.move_values[nodes], -1).max(axis=1)
