"""A policy's answers in one seat, gathered once so that every figure rests on the same ones."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ttt_envs.errors import InputError
from ttt_envs.game.graph import Block, Graph, Weights, chunks, full_graph
from ttt_envs.game.position import position_at
from ttt_envs.game.progress import tracked
from ttt_envs.game.rules import Array, mover
from ttt_envs.policies.named import RulePolicy
from ttt_envs.policies.protocol import GamePolicy, as_probabilities

_ASKED_TWICE = 256
_ROUNDING = 1e-4  # a network's probabilities differ this little between batch sizes


@dataclass(frozen=True)
class Answers:
    policy: GamePolicy
    side: int
    graph: Graph
    table: Array | None  # in the order of `graph.turns(side)`; None if asking again is cheap and safe

    @classmethod
    def everywhere(cls, policy: GamePolicy, side: int) -> Self:
        """Ask about every position of the seat."""
        graph = full_graph(policy.game.rules)
        if isinstance(policy, RulePolicy):
            return cls(policy, side, graph, None)
        batches = chunks(graph.keys[graph.turns(side)])
        asked = tracked(batches, f"Asking {policy.name}", len(batches), graph.large)
        return cls._confirmed(policy, side, graph, [policy.answer(keys) for keys in asked])

    @classmethod
    def reachable(cls, policy: GamePolicy, side: int) -> Self:
        """Ask only about the positions to which some opponent can bring it."""
        replies: list[Array] = []

        def moves(keys: Array) -> Array:
            if mover(keys[0]) != side:
                return np.array(True)
            replies.append(policy.answer(keys))
            return as_probabilities(replies[-1], policy.game.cells) > 0

        return cls._confirmed(policy, side, Graph(policy.game.rules, moves), replies)

    def at(self, turns: Array, keys: Array) -> Array:
        """The probabilities at some of the seat's turns."""
        if self.table is None:
            return self.policy.answer(keys)
        return as_probabilities(self.table.take(turns, axis=0), self.policy.game.cells)

    def __call__(self, block: Block) -> Array:
        return self.at(block.turns, block.keys)

    def against(self, opponent: Weights) -> Weights:
        return lambda block: self(block) if block.side == self.side else opponent(block)

    def against_anyone(self) -> Weights:
        """1 for each move that might be played, so that a forward pass counts games."""
        return lambda block: self(block) > 0 if block.side == self.side else self.graph.legal(block)

    @classmethod
    def _confirmed(cls, policy: GamePolicy, side: int, graph: Graph, replies: list[Array]) -> Self:
        """Ask again about a sample, in another order, so that no proof is luck."""
        cells = policy.game.cells
        if any(reply.ndim == 2 for reply in replies):
            replies = [as_probabilities(reply, cells) for reply in replies]
        table = np.concatenate(replies)
        if not policy.fixed:
            turns = np.linspace(len(table) - 1, 0, min(len(table), _ASKED_TWICE)).astype(np.intp)
            keys = graph.keys[graph.turns(side)[turns]]
            differs = abs(policy.probabilities(keys) - as_probabilities(table[turns], cells)) > _ROUNDING
            if differs.any():
                board = position_at(policy.game, keys[differs.any(axis=1)][-1]).board
                raise InputError(
                    f"Policy {policy.name} answered position {board} in two ways. A policy must depend on "
                    "the position alone; one that randomises must return its probabilities."
                )
        return cls(policy, side, graph, table)
