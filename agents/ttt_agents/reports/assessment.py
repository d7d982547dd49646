"""Everything that `ttt evaluate` works out, as data."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from ttt_agents.reports.words import overall_verdict
from ttt_agents.runs.folder import score_row
from ttt_envs.game.game import Game
from ttt_envs.game.seats import side_of
from ttt_envs.policies.named import make_policy
from ttt_envs.policies.protocol import GamePolicy
from ttt_envs.scoring import explain
from ttt_envs.scoring.answers import Answers
from ttt_envs.scoring.matches import Opponent, Outcome, outcome
from ttt_envs.scoring.score import Examination, Score

_MOST_MISTAKES = 10_000


@dataclass(frozen=True)
class Request:
    opponents: Sequence[GamePolicy]  # the first is the one that leads the report
    noise: float
    seats: Sequence[str]
    with_noise_curve: bool
    mistakes_against: GamePolicy | None


class SeatAssessment:
    def __init__(self, policy: GamePolicy, seat: str, request: Request) -> None:
        game, side = policy.game, side_of(seat)
        self.answers = answers = Answers.everywhere(policy, side)
        examination = Examination(answers)
        opponents = [Opponent(opponent, 1 - side, request.noise) for opponent in request.opponents]
        self.scores: dict[str, Score] = {each.policy.name: examination.score(each) for each in opponents}
        self.lead_opponent, self.lead = next(iter(self.scores.items()))
        self.agreement = explain.agreement(answers) if game.is_classic else []
        self.noise_curve = explain.noise_curve(answers, opponents[0]) if request.with_noise_curve else []
        self.longest_defence = explain.longest_defence(opponents[0]) if examination.value < 0 else None
        self.mistake_count = 0
        self.mistakes: list[explain.Mistake] = []
        if request.mistakes_against is not None:
            against = Opponent(request.mistakes_against, 1 - side, request.noise)
            self.mistake_count, self.mistakes = explain.mistakes(answers, against, _MOST_MISTAKES)


class Assessment:
    def __init__(self, policy: GamePolicy, request: Request) -> None:
        self.policy, self.request = policy, request
        self.seats = {seat: SeatAssessment(policy, seat, request) for seat in request.seats}
        self.verdict = overall_verdict(policy.name, policy.game, {seat: each.lead for seat, each in self.seats.items()})

    def answers(self, seat: str) -> Answers:
        return self.seats[seat].answers if seat in self.seats else Answers.everywhere(self.policy, side_of(seat))


def usual_opponents(game: Game) -> list[GamePolicy]:
    return [
        make_policy(name, game)
        for name in (("paper", "random", "perfect") if game.is_classic else ("perfect", "random"))
    ]


def cross_table(assessments: Sequence[Assessment]) -> list[list[Outcome]]:
    """For the first player: each row's policy moving first against each column's."""
    seconds = [each.answers("second") for each in assessments]
    firsts = (each.answers("first") for each in assessments)
    return [[outcome(first.graph, first.against(second), 0) for second in seconds] for first in firsts]


def as_json(assessments: Sequence[Assessment], crossed: list[list[Outcome]]) -> dict[str, Any]:
    """docs/formats.md describes it."""
    lists = ("policies", "scores", "agreement", "noise_curves", "survival", "mistakes", "cross_table")
    record: dict[str, Any] = {name: [] for name in lists}
    for each in assessments:
        policy, name = each.policy, each.policy.name
        record["policies"].append(
            {"policy": name, "masked": policy.masked, "samples": policy.samples, "verdict": each.verdict}
        )
        for seat, result in each.seats.items():
            who = {"policy": name, "seat": seat}
            against = who | {"opponent": result.lead_opponent}
            record["scores"] += [
                score_row(score, name, policy.game, opponent, seat, each.request.noise)
                for opponent, score in result.scores.items()
            ]
            record["agreement"] += [who | asdict(row) for row in result.agreement]
            record["noise_curves"] += [against | asdict(point) for point in result.noise_curve]
            record["mistakes"] += [who | asdict(mistake) for mistake in result.mistakes]
            if result.longest_defence is not None:
                record["survival"].append(
                    against | {"mean_length": result.lead.mean_length, "longest": result.longest_defence}
                )
    for first, row in zip(assessments, crossed, strict=False):
        for second, match in zip(assessments, row, strict=True):
            figures = {name: getattr(match, name) for name in ("win", "draw", "loss", "expected_return")}
            record["cross_table"].append({"first": first.policy.name, "second": second.policy.name} | figures)
    return record
