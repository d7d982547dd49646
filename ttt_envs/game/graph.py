"""The graph of positions joined by moves, and the two passes over it that give every exact result.

`Graph.backward` works from the finished games back to the start, and gives each position's value. `Graph.forward` works
from the start onwards, and gives each position's "reach": the chance that a game passes through the position, or the
number of games that do.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import accumulate

import numpy as np

from ttt_envs.game.console import tracked
from ttt_envs.game.forfeits import FORFEIT_REWARD
from ttt_envs.game.ranking import ranking
from ttt_envs.game.rules import EMPTY_BOARD, Array, Rules, ply

CHUNK = 1 << 14  # positions worked on at once; small enough to stay in the processor's cache
_LARGE = 500_000  # past this many positions, moves are not kept in memory and passes show a progress bar


@dataclass(frozen=True)
class Block:
    """Some unfinished positions of one ply, which a pass handles together. Each array has a row for each position."""

    ply: int
    nodes: Array
    ids: Array
    keys: Array
    turns: Array  # each position's index in `Graph.turns(side)`
    children: Array  # (positions, cells): the node that each move leads to

    @property
    def side(self) -> int:
        return self.ply & 1


# A function that gives a weight to each move in each position of a block: the move's probability, or 1 to count games.
Weights = Callable[[Block], Array]
# A function that flags which cells may be played. It is given the keys of some positions of one ply, and the moves that
# led to each if the graph records them.
MoveFilter = Callable[[Array, Sequence[tuple[int, ...]] | None], Array]


class Graph:
    """The positions that play from `root` can reach, in sorted order.

    `moves` flags the cells that may be played; by default, all empty cells.

    A node is an index into `ids` and `keys`. In this class a node's id is its position's key, so all games that reach
    one position share a node; `GameTree` gives each game nodes of its own. `finished` and `results` go on past the
    positions with one more node for each ply, which stands for a forfeit at that ply.
    """

    def __init__(self, rules: Rules, moves: MoveFilter | None = None, root: int = EMPTY_BOARD) -> None:
        self.rules = rules
        layers = self._layers(moves, root)
        self.ids = np.concatenate(layers)
        self.keys = self._keys_of(self.ids)
        self._layer_starts = np.cumsum([0] * (ply(self.keys[0]) + 1) + [len(layer) for layer in layers])
        del layers
        self.large = len(self.keys) > _LARGE
        after_forfeits = np.full(rules.cells, -FORFEIT_REWARD, dtype=np.int8)
        self.finished = np.concatenate([*map(rules.finished, chunks(self.keys)), np.ones(rules.cells, dtype=bool)])
        # The reward of the side that did not move last.
        self.results = np.concatenate([*map(rules.results, chunks(self.keys)), after_forfeits])

    def nodes_of(self, keys: Array) -> Array:
        return self.keys.searchsorted(keys)

    def move_lists(self, ids: Array) -> Sequence[tuple[int, ...]] | None:
        """The moves that lead to each of these nodes. Only `GameTree` knows them: here many games share a node."""
        return None

    def turns(self, side: int) -> Array:
        """The unfinished nodes at which this side moves."""
        layers = self._unfinished[side::2]
        return np.concatenate(layers) if layers else np.zeros(0, dtype=np.int32)

    @cached_property
    def endings(self) -> Array:
        """The nodes at which a game is over, by a line, a full board or a forfeit."""
        return np.flatnonzero(self.finished)

    @cached_property
    def ending_lengths(self) -> Array:
        """For each node in `endings`, how many moves its game took, counting a move that forfeited."""
        played = self.endings[: -self.rules.cells]
        return np.concatenate([ply(self.keys[played]), self.rules.every_cell + 1])

    def ending_rewards(self, side: int) -> Array:
        """For each node in `endings`, the reward of this side."""
        results = self.results[self.endings]
        return np.where(self.ending_lengths % 2 == side, results, -results)

    def backward(self, decide: Callable[[Block, Array], Array], reach: Array | None = None) -> Array:
        """Every node's value for the player to move there.

        `decide` is given a block and the value of each move in it, and returns the value of each position: the maximum
        for best play, or a weighted mean for a policy. If `reach` is given, nodes whose reach is zero may be skipped,
        and their values then mean nothing.
        """
        values: Array = self.results.astype(np.float64)
        for block in tracked(self._blocks(-1, reach), "Working back", self._block_count, self.large):
            # A move is worth minus the value of the position after it, where the other player moves. The two transposes
            # store the values cell by cell, which makes a maximum or a sum over each position's moves fast.
            values[block.nodes] = decide(block, -values.take(block.children.T).T)
        return values

    def forward(self, weights: Weights) -> Array:
        """Every node's reach: multiply the weights of the moves of each game that leads to the node, and add up."""
        reach = np.zeros(len(self.results))
        reach[0] = 1
        for block in tracked(self._blocks(+1, reach), "Playing forward", self._block_count, self.large):
            flow = weights(block).T * reach.take(block.nodes)
            np.add.at(reach, block.children.T.ravel(), flow.ravel())
        return reach

    def game_to(self, node: int, reach: Array, weights: Weights) -> list[int]:
        """The moves of one game that leads to `node`, given the `reach` that `weights` produced."""
        moves: list[int] = []
        for block in self._blocks(-1, reach):
            arrivals = block.children == node
            if arrivals.any():
                arrivals &= (weights(block) > 0) & (reach[block.nodes] > 0)[:, None]
                if arrivals.any():
                    row, cell = np.argwhere(arrivals)[0]
                    moves.insert(0, int(cell))
                    node = block.nodes[row]
        return moves

    def legal(self, block: Block) -> Array:
        """For each position of the block, flags for the moves that do not forfeit."""
        return block.children < len(self.keys)

    def _layers(self, moves: MoveFilter | None, root: int) -> list[Array]:
        """For each ply, an array of its nodes' sorted ids. The last array is empty."""
        layers = [np.array([root], dtype=np.int64)]
        while len(layers[-1]):
            layers.append(self._next_layer(layers[-1], moves))
        return layers

    def _keys_of(self, ids: Array) -> Array:
        return ids

    def _after(self, ids: Array, cells: Array) -> Array:
        return np.asarray(self.rules.play(ids, cells))

    def _next_layer(self, layer: Array, moves: MoveFilter | None) -> Array:
        found = [layer[:0]]
        for ids in chunks(layer[~self.rules.finished(self._keys_of(layer))]):
            keys = self._keys_of(ids)
            allowed = self.rules.masks(keys) != 0
            if moves is not None:
                allowed &= moves(keys, self.move_lists(ids))
            rows, cells = np.nonzero(allowed)
            found.append(_sorted_set(self._after(ids[rows], cells)))
        return _sorted_set(np.concatenate(found))

    @cached_property
    def _unfinished(self) -> list[Array]:
        spans = zip(self._layer_starts, self._layer_starts[1:], strict=False)
        return [(start + np.flatnonzero(~self.finished[start:end])).astype(np.int32) for start, end in spans]

    @cached_property
    def _block_count(self) -> int:
        return sum(-(-len(nodes) // CHUNK) for nodes in self._unfinished)

    def _blocks(self, direction: int, reach: Array | None = None) -> Iterator[Block]:
        """The blocks from the start onwards (+1) or from the end back (-1). A large graph skips nodes of zero reach."""
        return self._make_blocks(direction, reach) if self.large else iter(self._kept_blocks[::direction])

    @cached_property
    def _kept_blocks(self) -> list[Block]:
        return list(self._make_blocks(+1, None))

    def _make_blocks(self, direction: int, reach: Array | None) -> Iterator[Block]:
        for depth, layer in list(enumerate(self._unfinished))[::direction]:
            earlier_turns = sum(map(len, self._unfinished[depth & 1 : depth : 2]))
            for rows in chunks(np.arange(len(layer)) if reach is None else np.flatnonzero(reach.take(layer))):
                nodes = layer[rows].astype(np.intp)
                ids, keys = self.ids[nodes], self.keys[nodes]
                yield Block(depth, nodes, ids, keys, earlier_turns + rows, self._children(depth, ids, keys))

    def _children(self, depth: int, ids: Array, keys: Array) -> Array:
        """The node that each move leads to. A taken cell leads to the forfeit node of this ply.

        A legal move that the filter `moves` left out gets an arbitrary node. This does no harm, because such a move has
        a weight of zero.
        """
        start, end = self._layer_starts[depth + 1 : depth + 3]
        children = np.full((self.rules.cells, len(keys)), len(self.keys) + depth)
        cells, rows = np.nonzero(self.rules.masks(keys).T)
        found = self.ids[start:end].searchsorted(self._after(ids[rows], cells))
        children[cells, rows] = start + np.minimum(found, end - start - 1)
        return children.T


class FullGraph(Graph):
    """The same graph as `Graph(rules)`, built faster: `all_layers` lists the positions without playing any move."""

    def _layers(self, moves: MoveFilter | None, root: int) -> list[Array]:
        return [*all_layers(self.rules), np.zeros(0, dtype=np.int64)]


@cache
def full_graph(rules: Rules) -> Graph:
    return FullGraph(rules)


@cache
def is_large(rules: Rules) -> bool:
    """Whether the full graph would be `large`. Counting stops at the limit, so the graph need not be built."""
    return any(count > _LARGE for count in accumulate(map(len, all_layers(rules))))


def all_layers(rules: Rules) -> Iterator[Array]:
    """The sorted keys of all positions, ply by ply. A ply is worked out only when it is asked for."""
    numbering = ranking(rules)
    for made, sets in enumerate(numbering.sets):
        boards = (
            numbering.keys(made, some).ravel() for some in chunks(sets, CHUNK // len(numbering.patterns[made]) + 1)
        )
        layer = np.concatenate([keys[rules.can_arise(keys)] for keys in boards])
        if not len(layer):
            return
        layer.sort()
        yield layer


def chunks(array: Array, size: int | None = None) -> list[Array]:
    size = size or CHUNK
    return [array[start : start + size] for start in range(0, len(array), size)]


def _sorted_set(keys: Array) -> Array:
    """The distinct keys, in order. This is several times faster than `np.unique`, but it sorts `keys` in place."""
    keys.sort()
    is_new = np.ones(len(keys), dtype=bool)
    np.not_equal(keys[1:], keys[:-1], out=is_new[1:])
    return keys[is_new]
