"""A quick look at how well a policy plays, from a few positions."""

from functools import cache

import numpy as np

from ttt_envs.adapters.time_limit import OutOfTime, time_limit
from ttt_envs.errors import PolicyError
from ttt_envs.game.game import Game
from ttt_envs.game.rules import EMPTY_BOARD, Array, mover
from ttt_envs.game.seats import SEATS
from ttt_envs.game.solver import solve
from ttt_envs.game.turns import Turns
from ttt_envs.policies.protocol import GamePolicy, row_sums
from ttt_envs.scoring.black_box.copies import copy_if_possible

_PROBES = 64
_EMPTY_CELLS_LATE = 5  # so few that even a plain minimax answers at once
PATIENCE = 3.0  # the seconds that an agent may take over one of these positions


@cache
def sample_positions(game: Game, late: bool = False) -> tuple[Turns, Array]:
    """Positions from random games in which a mistake is possible, and for each a flag for every optimal move.

    With `late`, the positions have only a few empty cells.
    """
    rules, rng = game.rules, np.random.default_rng(0)
    orders = rng.random(((64 if late else 8) * _PROBES, game.cells)).argsort(axis=1)
    lengths = rng.integers(max(0, game.cells - _EMPTY_CELLS_LATE) if late else 0, game.cells - 1, size=len(orders))
    keys = np.full(len(orders), EMPTY_BOARD, dtype=np.int64)
    for made in range(game.cells):
        playing = (made < lengths) & ~rules.finished(keys)
        keys[playing] = rules.play(keys[playing], orders[playing, made])
    rows = np.flatnonzero(~rules.finished(keys))
    best_moves = solve(rules).best_moves_of(keys[rows])
    telling = np.flatnonzero(best_moves != rules.free(keys[rows]))[:_PROBES]
    move_lists = [tuple(orders[row, : lengths[row]].tolist()) for row in rows[telling]]
    return Turns.at(game, keys[rows[telling]], move_lists), rules.unpack(best_moves[telling])


def rate_in_endings(policy: GamePolicy) -> float:
    """The policy's share of optimal moves in some late positions. Raises PolicyError if the agent hangs."""
    turns, keeps_value = sample_positions(policy.game, late=True)
    if not len(turns):
        turns, keeps_value = sample_positions(policy.game)
    chances = [np.zeros((0, policy.game.cells))]
    # Copies are asked, so that the user's agent is unchanged when it is judged. Each seat has its own copy, because an
    # agent may remember which mark it plays.
    players = [copy_if_possible(policy, policy.traits.agent) for _ in SEATS]
    for row in range(len(turns)):
        turn = turns[row : row + 1]
        try:
            with time_limit(PATIENCE):  # a search for an empty cell never ends on a board of the wrong kind
                chances.append(players[mover(turn.keys[0])].probabilities(turn.keys, turn.move_lists))
        except OutOfTime as error:
            raise PolicyError(f"The agent {policy.name!r} gave no answer in {PATIENCE:g} s.") from error
    return float(row_sums(np.concatenate(chances) * keeps_value).sum() / max(1, len(turns)))
