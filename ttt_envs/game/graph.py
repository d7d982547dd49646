"""Positions joined by moves, and the two passes that all exact results come from."""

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
    """Some unfinished positions with the same number of marks."""

    ply: int
    nodes: Array
    ids: Array
    keys: Array
    turns: Array  # each position's place in `Graph.turns(side)`
    children: Array  # (positions, cells): the node that each move leads to

    @property
    def side(self) -> int:
        return self.ply & 1


# For each position of a block, a weight per cell: a move's probability, or 1 to count games.
Weights = Callable[[Block], Array]
# From some positions of one ply, and their moves so far if the graph knows them, to flags for the cells to play.
MoveFilter = Callable[[Array, Sequence[tuple[int, ...]] | None], Array]


class Graph:
    """The positions that play from `root` can reach, in sorted order.

    `moves` flags the cells that may be played; by default all. A node is an index into `ids` and `keys`.
    After those come one node per ply, where an illegal move at that ply ends the game. Here a node's id is
    its position's key, so games that reach one position merge.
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
        """The moves that lead to each of these nodes. None, because many games share a position."""
        return None

    def ids_along(self, moves: Sequence[int]) -> Array:
        """The id of the node before each move of a game from the root."""
        ids = [self.ids[:1]]
        for cell in moves[:-1]:
            ids.append(self._after(ids[-1], np.array([cell])))
        return np.concatenate(ids)[: len(moves)]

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
        played = self.endings[: -self.rules.cells]
        return np.concatenate([ply(self.keys[played]), self.rules.every_cell + 1])

    def ending_rewards(self, side: int) -> Array:
        results = self.results[self.endings]
        return np.where(self.ending_lengths % 2 == side, results, -results)

    def backward(self, decide: Callable[[Block, Array], Array], reach: Array | None = None) -> Array:
        """Every node's value for its mover. `decide` turns the values of a block's moves into its own.

        With `reach`, only the values of the nodes that it reaches are sure to be right.
        """
        values: Array = self.results.astype(np.float64)
        for block in tracked(self._blocks(-1, reach), "Working back", self._block_count, self.large):
            # Gathered cell by cell in memory, which makes a reduction over each position's moves fast.
            values[block.nodes] = decide(block, -values.take(block.children.T).T)
        return values

    def forward(self, weights: Weights) -> Array:
        """For every node, the sum over the games that reach it of the product of their moves' weights."""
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
        return block.children < len(self.keys)

    def _layers(self, moves: MoveFilter | None, root: int) -> list[Array]:
        """The sorted ids of each ply. The last list is empty."""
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
        """All blocks, first to last or last to first. A large graph leaves out what has no `reach`."""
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
        """A legal move that `moves` left out gets an arbitrary node; its weight is zero anyway."""
        start, end = self._layer_starts[depth + 1 : depth + 3]
        children = np.full((self.rules.cells, len(keys)), len(self.keys) + depth)
        cells, rows = np.nonzero(self.rules.masks(keys).T)
        found = self.ids[start:end].searchsorted(self._after(ids[rows], cells))
        children[cells, rows] = start + np.minimum(found, end - start - 1)
        return children.T


class _FullGraph(Graph):
    """The same as `Graph(rules)`, but read off the ranking, with no need to find each position from its parents."""

    def _layers(self, moves: MoveFilter | None, root: int) -> list[Array]:
        return [*all_layers(self.rules), np.zeros(0, dtype=np.int64)]


@cache
def full_graph(rules: Rules) -> Graph:
    return _FullGraph(rules)


@cache
def is_large(rules: Rules) -> bool:
    """Whether the full graph would be `large`. It stops counting there, and so spares building that."""
    return any(count > _LARGE for count in accumulate(map(len, all_layers(rules))))


def all_layers(rules: Rules) -> Iterator[Array]:
    """The sorted keys of all positions, ply by ply. A ply is worked out only when it is asked for."""
    places = ranking(rules)
    for made, sets in enumerate(places.sets):
        boards = (places.keys(made, some).ravel() for some in chunks(sets, CHUNK // len(places.patterns[made]) + 1))
        layer = np.concatenate([keys[rules.can_arise(keys)] for keys in boards])
        if not len(layer):
            return
        layer.sort()
        yield layer


def chunks(array: Array, size: int | None = None) -> list[Array]:
    size = size or CHUNK
    return [array[start : start + size] for start in range(0, len(array), size)]


def _sorted_set(keys: Array) -> Array:
    """Several times faster than `np.unique`, and sorts in place."""
    keys.sort()
    is_new = np.ones(len(keys), dtype=bool)
    np.not_equal(keys[1:], keys[:-1], out=is_new[1:])
    return keys[is_new]
