"""The hunt: a search for a network's errors that uses only the rules and the network itself, never the solver.

Self-play seldom meets a network's last errors, because the same network plays both sides and overlooks the same moves
on each. So the hunt plays the network's greedy move, without tree search, against every possible reply. Where the
result is worse than the network expected, the positions leading there are "blamed", and AlphaZero trains on them.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ttt_agents.policies.search import Network
from ttt_envs.game.rules import EMPTY_BOARD, Array, Rules, mover
from ttt_envs.game.symmetry import symmetries

_DECISIVE = 0.15  # if the empty board's value is further than this from 0, the network expects one side to win
_ALARMING = 0.25  # if the network values the opponent's position above this, its last move counts as an error
_PLIES_BLAMED = 5  # the mistake may lie before the point where it shows, so this many plies are blamed


@dataclass(frozen=True)
class _Ply:
    """The positions that the hunt visits after the same number of moves."""

    keys: Array
    parents: Array  # each position's row in the ply before
    blame: Array  # how many plies are to blame, counting back from this position


def hunt(
    rules: Rules, network: Network, width: int, use_symmetries: bool, rng: np.random.Generator
) -> tuple[Array, int]:
    """Hunt in one seat, following at most `width` positions in each ply, which are chosen at random.

    Returns the keys of the blamed positions, and the count of positions visited.
    """

    def merged(keys: Array) -> tuple[Array, Array]:
        """The distinct positions among `keys`, and for each an index in `keys` at which it occurs."""
        return np.unique(symmetries(rules).least_keys(keys)[0] if use_symmetries else keys, return_index=True)

    side, expected = _seat_and_result(network, rng)
    plies: list[_Ply] = []
    keys, parents = np.array([EMPTY_BOARD]), np.array([0])
    while len(keys):
        plies.append(ply := _Ply(keys, parents, np.zeros(len(keys), dtype=np.int8)))
        logits, values = network(keys)
        legal = rules.masks(keys) != 0
        if mover(keys[0]) == side:
            parents, cells = np.arange(len(keys)), np.where(legal, logits, -np.inf).argmax(axis=1)
        else:
            # Where the network itself thinks that the opponent is now ahead, its last move is blamed at once. Playing
            # on from there would show nothing new.
            gave_it_away = values > _ALARMING
            ply.blame[gave_it_away] = _PLIES_BLAMED
            parents, cells = np.nonzero(legal & ~gave_it_away[:, None])

        children = rules.play(keys[parents], cells)
        finished = rules.finished(children)
        results = np.where(mover(children) == side, 1, -1) * rules.results(children)
        ply.blame[parents[finished & (results < expected)]] = _PLIES_BLAMED

        keys, rows = merged(children[~finished])
        kept = rng.permutation(len(keys))[:width]
        keys, parents = keys[kept], parents[~finished][rows[kept]]

    # Pass the blame back from each position to its parent, one less at each ply.
    for earlier, later in reversed(list(pairwise(plies))):
        np.maximum.at(earlier.blame, later.parents, later.blame - 1)
    return np.concatenate([ply.keys[ply.blame > 0] for ply in plies]), sum(len(ply.keys) for ply in plies)


def _seat_and_result(network: Network, rng: np.random.Generator) -> tuple[int, int]:
    """A side that the network does not believe to be lost, and the result expected for that side: 1 or 0."""
    value = network(np.array([EMPTY_BOARD]))[1][0]
    if abs(value) > _DECISIVE:
        return (0 if value > 0 else 1), 1
    return int(rng.integers(2)), 0
