"""Where a policy goes wrong, and how close it comes to the paper."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from ttt_envs.game.forfeits import FORFEIT_REWARD
from ttt_envs.game.game import Game, seat_value
from ttt_envs.game.graph import chunks
from ttt_envs.game.position import position_at
from ttt_envs.game.rules import Array, cells_in
from ttt_envs.game.solver import solve
from ttt_envs.policies.named import make_policy
from ttt_envs.policies.paper import STRATEGIES, module_name
from ttt_envs.policies.protocol import row_sums
from ttt_envs.scoring.exact.matches import Opponent, match
from ttt_envs.scoring.exact.passes import tidy
from ttt_envs.scoring.exact.tables import PolicyTable

NOISES = tuple(step / 10 for step in range(11))


@dataclass(frozen=True)
class Mistake:
    board: str
    chance: float  # the chance that a game comes here and the policy then errs
    error_rate: float  # the chance that the policy errs, given that a game has come here
    plays: list[int]
    right_moves: list[int]
    value: int  # the position's value for the policy, before the mistake


@dataclass(frozen=True)
class Agreement:
    module: str
    positions: int  # the number of positions in which this module of the paper's strategy decides
    agreement: float
    by_chance: float  # the agreement of random play
    reached_positions: int  # how many of those positions are ones to which some opponent can bring the policy
    reached_agreement: float | None
    # The agreement of `perfect`, which chooses evenly among the best moves. Merely being right earns this much.
    by_perfect: float
    reached_by_perfect: float | None


@dataclass(frozen=True)
class NoisePoint:
    noise: float
    expected_return: float
    best_return: float
    random_return: float
    mean_length: float


def losing_move(game: Game, side: int, moves: Sequence[int]) -> int:
    """The index in a refutation of the first move that gives up the seat's value.

    The player may go wrong again later, but only if the opponent hands the value back, which best play would not.

    :param game: the game that was played
    :param side: the refuted player, 0 or 1
    :param moves: both players' cells, of which the last may be a taken one
    """
    value = seat_value(game, side)
    for index in range(side, len(moves), 2):
        move_values = game.move_values(game.position(moves[:index]))
        if move_values.get(moves[index], FORFEIT_REWARD) < value:
            return index
    raise ValueError(f"The game {moves} is no refutation: side {side} never gives up its seat's value.")


def mistakes(table: PolicyTable, opponent: Opponent, most: int) -> tuple[int, list[Mistake]]:
    """In how many positions the policy throws value away, and the `most` likeliest against `opponent`."""
    game, solution = table.policy.game, solve(table.graph.rules)
    batches = chunks(np.arange(len(table.nodes)))
    error_rates = np.concatenate([row_sums(wrong_chances(table, turns)) for turns in batches])
    chances = table.graph.forward(table.against(opponent.on(table.graph)))[table.nodes] * error_rates
    faulty = np.flatnonzero(error_rates)
    listed = faulty[np.argsort(-chances[faulty], kind="stable")[:most]]
    keys = table.keys(listed)
    columns = listed, keys, wrong_chances(table, listed), solution.best_moves_of(keys), solution.values_of(keys)
    return len(faulty), [
        Mistake(
            board=position_at(game, key).board,
            chance=tidy(chances[turn]),
            error_rate=tidy(error_rates[turn]),
            plays=np.argsort(-wrong, kind="stable")[: np.count_nonzero(wrong)].tolist(),
            right_moves=list(cells_in(int(right))),
            value=int(value),
        )
        for turn, key, wrong, right, value in zip(*columns, strict=True)
    ]


def wrong_chances(table: PolicyTable, turns: Array) -> Array:
    """At each turn, the policy's chance of each move that throws value away."""
    rules, keys = table.graph.rules, table.keys(turns)
    worse = 1 - rules.unpack(solve(rules).best_moves_of(keys))
    has_value_to_lose = solve(rules).values_of(keys)[:, None] >= 0
    return np.asarray(table.at(turns) * worse * has_value_to_lose)


def agreement(table: PolicyTable) -> list[Agreement]:
    """How often the policy plays a cell that the paper's strategy offers, by the module that decides."""
    game, turns = table.policy.game, np.arange(len(table.nodes))
    keys = table.keys(turns)
    offered = make_policy("paper", game).answer(keys) > 0
    agrees = row_sums(table.at(turns) * offered)
    by_chance = row_sums(make_policy("random", game).answer(keys) * offered)
    by_perfect = row_sums(make_policy("perfect", game).answer(keys) * offered)
    reached = np.isin(turns, table.reached)
    deciders = np.array([_deciding_module(game, key) for key in keys.tolist()])
    rows = []
    for name in map(module_name, STRATEGIES["paper"][game.variant].modules):
        decides = deciders == name
        if decides.any():
            met = decides & reached
            rows.append(
                Agreement(
                    module=name,
                    positions=int(decides.sum()),
                    agreement=tidy(agrees[decides].mean()),
                    by_chance=tidy(by_chance[decides].mean()),
                    by_perfect=tidy(by_perfect[decides].mean()),
                    reached_positions=int(met.sum()),
                    reached_agreement=tidy(agrees[met].mean()) if met.any() else None,
                    reached_by_perfect=tidy(by_perfect[met].mean()) if met.any() else None,
                )
            )
    return rows


def noise_curve(table: PolicyTable, opponent: Opponent) -> list[NoisePoint]:
    """The return as more and more of the opponent's moves are random."""
    random_play = PolicyTable.everywhere(make_policy("random", table.policy.game), table.side)
    points = []
    for noise in NOISES:
        noisy = replace(opponent, noise=noise)
        own, baseline = match(table, noisy), match(random_play, noisy)
        returns = own.expected_return, noisy.best_return_against(), baseline.expected_return
        points.append(NoisePoint(noise, *returns, own.mean_length))
    return points


def longest_defence(opponent: Opponent) -> int:
    """The longest game, in moves by both players, that anyone can get against `opponent`."""
    graph = opponent.graph
    chances = opponent.on(graph)
    reach = graph.forward(lambda block: chances(block) if block.side == opponent.side else graph.legal(block))
    return int(graph.ending_lengths[reach[graph.endings] > 0].max())


@cache
def _deciding_module(game: Game, key: int) -> str:
    return STRATEGIES["paper"][game.variant].decide(position_at(game, key))[0]
