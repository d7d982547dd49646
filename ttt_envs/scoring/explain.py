"""Where a policy goes wrong, and how close it comes to the paper."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from ttt_envs.game.game import Game, seat_value
from ttt_envs.game.graph import chunks, full_graph
from ttt_envs.game.position import position_at
from ttt_envs.game.rules import Array
from ttt_envs.game.solver import solve
from ttt_envs.policies.named import make_policy
from ttt_envs.policies.paper import STRATEGIES, module_name
from ttt_envs.policies.protocol import row_sums
from ttt_envs.scoring.answers import Answers
from ttt_envs.scoring.matches import Opponent, outcome, tidy

NOISES = tuple(step / 10 for step in range(11))


@dataclass(frozen=True)
class Mistake:
    board: str
    chance: float  # that a game comes here and the policy then errs
    error_rate: float  # that it errs once it is here
    plays: list[int]
    right_moves: list[int]
    value: int  # before the mistake


@dataclass(frozen=True)
class Agreement:
    module: str
    positions: int  # in which this module decides
    agreement: float
    by_chance: float  # the agreement of random play
    reached_positions: int  # those of them to which some opponent can bring the policy
    reached_agreement: float | None


@dataclass(frozen=True)
class NoisePoint:
    noise: float
    expected_return: float
    best_return: float
    random_return: float
    mean_length: float


def losing_move(game: Game, side: int, moves: Sequence[int]) -> int:
    """The index in a refutation of the move after which the seat's value was gone for good."""
    value, position, last_hopeful = seat_value(game, side), game.position(), side
    for index, cell in enumerate(moves):
        if index & 1 == side and max(game.move_values(position).values()) >= value:
            last_hopeful = index
        if cell in position.legal_moves:
            position = position.play(cell)
    return last_hopeful


def mistakes(answers: Answers, opponent: Opponent, most: int) -> tuple[int, list[Mistake]]:
    """In how many positions the policy throws value away, and the `most` likeliest against `opponent`."""
    game, graph = answers.policy.game, answers.graph
    solution, nodes = solve(game.rules), graph.turns(answers.side)

    def wrong_chances(turns: Array) -> Array:
        worse = 1 - game.rules.unpack(solution.best_moves[nodes[turns]])
        can_lose_value = solution.values[nodes[turns], None] >= 0
        return np.asarray(answers.at(turns, graph.keys[nodes[turns]]) * worse * can_lose_value)

    error_rates = np.concatenate([row_sums(wrong_chances(turns)) for turns in chunks(np.arange(len(nodes)))])
    chances = graph.forward(answers.against(opponent))[nodes] * error_rates
    faulty = np.flatnonzero(error_rates)
    listed = faulty[np.argsort(-chances[faulty], kind="stable")[:most]]
    return len(faulty), [
        Mistake(
            board=position_at(game, graph.keys[nodes[turn]]).board,
            chance=tidy(chances[turn]),
            error_rate=tidy(error_rates[turn]),
            plays=np.argsort(-wrong, kind="stable")[: np.count_nonzero(wrong)].tolist(),
            right_moves=np.flatnonzero(game.rules.unpack(solution.best_moves[nodes[turn]])).tolist(),
            value=int(solution.values[nodes[turn]]),
        )
        for turn, wrong in zip(listed, wrong_chances(listed), strict=True)
    ]


def agreement(answers: Answers) -> list[Agreement]:
    """How often the policy plays a cell that the paper's strategy offers, by the module that decides."""
    game, graph = answers.policy.game, answers.graph
    nodes = graph.turns(answers.side)
    keys = graph.keys[nodes]
    offered = make_policy("paper", game).answer(keys) > 0
    agrees = row_sums(answers.at(np.arange(len(nodes)), keys) * offered)
    by_chance = row_sums(make_policy("random", game).answer(keys) * offered)
    reached = graph.forward(answers.against_anyone())[nodes] > 0
    rows = []
    for name in map(module_name, STRATEGIES["paper"][game.variant].modules):
        decides = _deciding_modules(game, answers.side) == name
        if decides.any():
            met = agrees[decides & reached]
            figures = tidy(agrees[decides].mean()), tidy(by_chance[decides].mean())
            rows.append(Agreement(name, int(decides.sum()), *figures, len(met), tidy(met.mean()) if len(met) else None))
    return rows


def noise_curve(answers: Answers, opponent: Opponent) -> list[NoisePoint]:
    """The return as more and more of the opponent's moves are random."""
    graph, side = answers.graph, answers.side
    random_play = Answers.everywhere(make_policy("random", answers.policy.game), side)
    points = []
    for noise in NOISES:
        noisy = opponent.with_noise(noise)
        match, baseline = (outcome(graph, player.against(noisy), side) for player in (answers, random_play))
        returns = match.expected_return, noisy.best_return_against(), baseline.expected_return
        points.append(NoisePoint(noise, *returns, match.moves))
    return points


def longest_defence(opponent: Opponent) -> int:
    """The longest game, in moves by both players, that anyone can get against `opponent`."""
    graph = full_graph(opponent.policy.game.rules)
    reach = graph.forward(lambda block: opponent(block) if block.side == opponent.side else graph.legal(block))
    return int(graph.ending_lengths[reach[graph.endings] > 0].max())


@cache
def _deciding_modules(game: Game, side: int) -> Array:
    graph, strategy = full_graph(game.rules), STRATEGIES["paper"][game.variant]
    return np.array([strategy.decide(position_at(game, key))[0] for key in graph.keys[graph.turns(side)]])
