"""The exact score of a policy, over all possible games."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ttt_envs.errors import chance
from ttt_envs.game.game import Game, as_game, seat_value
from ttt_envs.game.graph import chunks
from ttt_envs.game.seats import side_of
from ttt_envs.game.solver import solve
from ttt_envs.policies.adapters import as_opponent, as_policy
from ttt_envs.scoring.answers import Answers
from ttt_envs.scoring.matches import Opponent, outcome, refutation, tidy, worst_case


@dataclass(frozen=True)
class Score:
    """A policy's figures from its own seat. docs/scoring.md defines each."""

    win: float
    draw: float
    loss: float
    expected_return: float
    mean_length: float
    forfeit: float
    regret: float
    worst_case: float
    exploitability: float
    refutation: list[int] | None
    certified: bool | None
    optimal_move_rate: float


class Examination:
    """One policy in one seat. What holds against every opponent is worked out once, when first needed."""

    def __init__(self, answers: Answers) -> None:
        self.answers = answers
        self.value = seat_value(answers.policy.game, answers.side)

    @cached_property
    def worst_case(self) -> float:
        return worst_case(self.answers.graph, self.answers, self.answers.side)

    @property
    def exploitability(self) -> float:
        return tidy(self.value - self.worst_case)

    @cached_property
    def refutation(self) -> list[int] | None:
        return refutation(self.answers)

    @property
    def certified(self) -> bool | None:
        return None if self.value < 0 else self.refutation is None

    @cached_property
    def optimal_move_rate(self) -> float:
        """Needs answers for every position."""
        graph, rules = self.answers.graph, self.answers.graph.rules
        nodes, best_moves = graph.turns(self.answers.side), solve(rules).best_moves
        can_go_wrong = np.flatnonzero(best_moves[nodes] != rules.free(graph.keys[nodes]))
        kept = sum(
            (self.answers.at(turns, graph.keys[nodes[turns]]) * rules.unpack(best_moves[nodes[turns]])).sum()
            for turns in chunks(can_go_wrong)
        )
        return tidy(kept / len(can_go_wrong)) if len(can_go_wrong) else 1.0

    def score(self, opponent: Opponent) -> Score:
        """Needs answers for every position."""
        match = outcome(self.answers.graph, self.answers.against(opponent), self.answers.side)
        return Score(
            win=match.win,
            draw=match.draw,
            loss=match.loss,
            expected_return=match.expected_return,
            mean_length=match.moves,
            forfeit=match.forfeit,
            regret=tidy(opponent.best_return_against() - match.expected_return),
            worst_case=self.worst_case,
            exploitability=self.exploitability,
            refutation=self.refutation,
            certified=self.certified,
            optimal_move_rate=self.optimal_move_rate,
        )


def evaluate(
    policy: Any, game: Game | str = "normal", opponent: Any = None, seat: str = "second", noise: float = 0.0
) -> Score:
    """Score `policy` in `seat` against `opponent`, a share `noise` of whose moves are random."""
    game, side, noise = as_game(game), side_of(seat), chance("noise", noise)
    policy, opponent = as_policy(policy, game), as_opponent(opponent, game)
    return Examination(Answers.everywhere(policy, side)).score(Opponent(opponent, 1 - side, noise))


def refute(policy: Any, game: Game | str = "normal", seat: str = "second") -> list[int] | None:
    """A shortest game that `policy` might play and that ends below its seat's value, or None."""
    return refutation(Answers.reachable(as_policy(policy, game), side_of(seat)))
