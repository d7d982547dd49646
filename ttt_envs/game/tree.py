"""The tree of games, for a player whose move depends on the order of play."""

import numpy as np

from ttt_envs.errors import NotExactError
from ttt_envs.game.graph import Graph, MoveFilter
from ttt_envs.game.rules import EMPTY_BOARD, Array, Rules

MOST_CELLS = 12  # a deterministic player has at most 46,080 games on 12 cells, but over 10 million on 16
_MOST_NODES = 600_000  # the tree of all games on 3x3 has 549,946 nodes
_BITS_PER_MOVE = 4
_NO_MOVES = 1  # the root's id; this leading bit makes the ids of longer games larger


class GameTree(Graph):
    """A graph in which games never merge. A node's id lists its moves, four bits each."""

    def __init__(self, rules: Rules, moves: MoveFilter | None = None) -> None:
        if rules.cells > MOST_CELLS:
            raise too_many_games()
        self._nodes_found = 0
        super().__init__(rules, moves, _NO_MOVES)

    def move_lists(self, ids: Array) -> list[tuple[int, ...]]:
        return [tuple(int(digit, 16) for digit in f"{each:x}"[1:]) for each in ids.tolist()]

    def _keys_of(self, ids: Array) -> Array:
        keys = np.full(len(ids), EMPTY_BOARD, dtype=np.int64)
        for age in reversed(range(self.rules.cells)):
            earlier = ids >> (age * _BITS_PER_MOVE)
            played = earlier > _NO_MOVES
            keys[played] = self.rules.play(keys[played], earlier[played] % (1 << _BITS_PER_MOVE))
        return keys

    def _after(self, ids: Array, cells: Array) -> Array:
        return np.asarray((ids << _BITS_PER_MOVE) | cells)

    def _next_layer(self, layer: Array, moves: MoveFilter | None) -> Array:
        self._nodes_found += len(layer)
        if self._nodes_found > _MOST_NODES:
            raise too_many_games()
        return super()._next_layer(layer, moves)


def too_many_games() -> NotExactError:
    return NotExactError("An agent with a memory is scored by playing all its games, and this board has too many.")
