"""A network's search for its own errors. It uses the rules and that network, and nothing else.

Self-play seldom meets a network's last errors, because both sides share its blind spots. So the hunt plays the bare
network against every reply, and blames the positions that led to less than the network itself expected.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ttt_agents.policies.search import Network
from ttt_envs.game.rules import EMPTY_BOARD, Array, Rules, mover
from ttt_envs.game.symmetry import symmetries

_DECISIVE = 0.15  # a value of the empty board beyond this is taken for a win or a loss
_ALARMING = 0.25  # a value of the opponent's position above this is taken for an error
_PLIES_BLAMED = 5


@dataclass(frozen=True)
class _Ply:
    keys: Array
    parents: Array  # each position's row in the ply before
    blame: Array  # how many plies are to blame, counting back from this position


def hunt(
    rules: Rules, network: Network, width: int, use_symmetries: bool, rng: np.random.Generator
) -> tuple[Array, int]:
    """The keys of the blamed positions in one seat, and how many positions it visited: at most `width` in a ply."""

    def merged(keys: Array) -> tuple[Array, Array]:
        """Each position once, and a row at which it stood."""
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
            # By its own account the last move gave the game away, so what follows would show nothing new.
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

    for earlier, later in reversed(list(pairwise(plies))):
        np.maximum.at(earlier.blame, later.parents, later.blame - 1)
    return np.concatenate([ply.keys[ply.blame > 0] for ply in plies]), sum(len(ply.keys) for ply in plies)


def _seat_and_result(network: Network, rng: np.random.Generator) -> tuple[int, int]:
    """A side that the network does not believe to be lost, and the result that it expects there."""
    value = network(np.array([EMPTY_BOARD]))[1][0]
    if abs(value) > _DECISIVE:
        return (0 if value > 0 else 1), 1
    return int(rng.integers(2)), 0
