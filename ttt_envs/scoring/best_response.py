"""An opponent made to exploit one policy."""

import numpy as np

from ttt_envs.errors import InputError
from ttt_envs.game.graph import is_large
from ttt_envs.game.rules import Array, mover
from ttt_envs.game.solver import solve
from ttt_envs.game.turns import MoveLists
from ttt_envs.policies.named import KeyedPolicy
from ttt_envs.policies.protocol import GamePolicy, uniform
from ttt_envs.scoring.exact.passes import best_response_values
from ttt_envs.scoring.judge import judge_exactly

TEMPERATURE = 0.2
_NO_MOVE = -1e9
_ROUNDING = 1e-12


class BestResponsePolicy(KeyedPolicy):
    """The exact best response to `target` as it is now, softened: a softmax over the moves' returns.

    On a large board, `target` is asked only about the positions that it can reach from the empty board. In any other
    position, as after an exploring start, `target` is assumed to play perfectly.
    """

    def __init__(self, target: GamePolicy, target_sides: tuple[int, ...], temperature: float) -> None:
        super().__init__(target.game, "adversary")
        self._temperature = temperature
        self._studies = {}
        self.positions_studied = 0
        for side in target_sides:
            table = judge_exactly(target, side, complete=not is_large(self.game.rules)).exact_table
            if table.policy.traits.remembers:
                raise InputError(
                    f"The agent {target.name!r} has a memory, and best_response needs an agent whose move depends on "
                    "the position alone."
                )
            self._studies[side] = table.graph, best_response_values(table.graph, table, side)
            self.positions_studied += len(table.graph.turns(side))

    def answer(self, keys: Array, move_lists: MoveLists = None) -> Array:
        rules = self.game.rules
        cells, rows = np.nonzero(rules.masks(keys).T)
        returns = np.full((rules.cells, len(keys)), _NO_MOVE)
        returns[cells, rows] = -self._targets_values(rules.play(keys[rows], cells))
        shortfalls = (returns - returns.max(axis=0)).T
        return uniform(np.exp(shortfalls / self._temperature) if self._temperature else shortfalls > -_ROUNDING)

    def _targets_values(self, keys: Array) -> Array:
        values = np.full(len(keys), np.nan)
        for side, (graph, studied) in self._studies.items():
            turns = np.flatnonzero(mover(keys) == side)
            nodes = np.minimum(graph.nodes_of(keys[turns]), len(graph.keys) - 1)
            found = graph.keys[nodes] == keys[turns]
            values[turns[found]] = studied[nodes[found]]
        unstudied = np.isnan(values)
        values[unstudied] = solve(self.game.rules).values_of(keys[unstudied])
        return values
