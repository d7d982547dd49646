"""Everything that `ttt evaluate` works out about a policy."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import median_low

import numpy as np

from ttt_envs.errors import NotExactError, PolicyError, chance, whole_number
from ttt_envs.game.game import Game, seat_value
from ttt_envs.game.graph import full_graph
from ttt_envs.game.printing import Displayed
from ttt_envs.game.seats import SEATS, side_of, sides_of
from ttt_envs.policies.named import make_policy
from ttt_envs.policies.protocol import GamePolicy
from ttt_envs.scoring import explain
from ttt_envs.scoring.confirmation import InconsistentError, confirmed
from ttt_envs.scoring.matches import Opponent, match
from ttt_envs.scoring.passes import Outcome
from ttt_envs.scoring.sampling import GAMES, HUNTS_PER_GAME, Estimate, hunt, sample_match
from ttt_envs.scoring.score import Evaluation, Score
from ttt_envs.scoring.tables import PolicyTable
from ttt_envs.scoring.verdicts import Finding, overall_verdict

_MOST_MISTAKES = 10_000
_SECONDS_PER_MATCH, _FEWEST_GAMES = 5.0, 20


@dataclass(frozen=True)
class Request:
    opponents: Sequence[GamePolicy]  # the first is the one that leads the report
    noise: float
    seats: Sequence[str]
    with_noise_curve: bool
    mistakes_against: GamePolicy | None
    games: int | None  # for estimates; None to go by the policy's speed
    seed: int | None
    full: bool  # whether it prints every table, and not one screen

    @classmethod
    def of(
        cls,
        game: Game,
        opponent: GamePolicy | None,
        seat: str,
        noise: float,
        mistakes: bool,
        games: int | None,
        seed: int | None,
        full: bool,
    ) -> "Request":
        usual = ("paper", "random", "perfect") if game.is_classic else ("perfect", "random")
        return cls(
            opponents=[opponent] if opponent else [make_policy(name, game) for name in usual],
            noise=chance("noise", noise),
            seats=[SEATS[side] for side in reversed(sides_of(seat))],
            with_noise_curve=not full_graph(game.rules).large,
            # Random play can lead anywhere, so it is the fairest guide to which mistakes matter.
            mistakes_against=(opponent or make_policy("random", game)) if mistakes else None,
            games=None if games is None else whole_number("games", games, 1),
            seed=None if seed is None else whole_number("seed", seed, 0),
            full=full,
        )

    def sample(self, policy: GamePolicy, side: int, opponent: GamePolicy, noise: float) -> Estimate:
        return sample_match(policy, side, opponent, noise, self.games or _affordable(policy, side, opponent), self.seed)


@dataclass
class SeatAssessment:
    """`results` are by opponent. `evaluation` is None for a policy that has no exact score."""

    evaluation: Evaluation | None
    results: dict[str, Score | Estimate]
    finding: Finding
    agreement: list[explain.Agreement] = field(default_factory=list)
    noise_curve: list[explain.NoisePoint] = field(default_factory=list)
    longest_defence: int | None = None
    mistake_count: int | None = None
    mistakes: list[explain.Mistake] = field(default_factory=list)
    mistakes_against: str = ""

    @property
    def lead_opponent(self) -> str:
        return next(iter(self.results))

    @property
    def lead(self) -> Score | Estimate:
        return self.results[self.lead_opponent]


class Assessment(Displayed):
    """All that `ttt evaluate` shows about a policy. Print it, or get it from `assess`.

    `verdict` is one sentence, and `notes` say what a reader should know beside it. `seats` holds, by seat, the
    `results` against each opponent, the `noise_curve`, the `agreement` with the paper and the `mistakes`.
    """

    def __init__(self, policy: GamePolicy, request: Request) -> None:
        self.policy, self.request = policy, request
        self.notes = list(policy.notes)
        self._tables: dict[int, PolicyTable | None] = {}
        try:
            evaluations = self._evaluate_seats()
        except NotExactError as refusal:
            evaluations, self._tables = dict.fromkeys(request.seats), {0: None, 1: None}
            self.notes.append(f"{refusal.cause} So these figures are estimates from real games, and prove nothing.")
        self.seats = {seat: self._assess_seat(side_of(seat), each) for seat, each in evaluations.items()}
        findings = {seat: each.finding for seat, each in self.seats.items()}
        self.verdict = overall_verdict(policy.name, policy.game, findings)
        unproved = [side_of(seat) for seat, finding in findings.items() if not finding.proved]
        doubts = [policy.doubt(unproved), *(opponent.doubt((0, 1)) for opponent in request.opponents)]
        self.warnings = list(filter(None, doubts))

    @property
    def certified(self) -> bool:
        """Whether it is proved unbeatable in each assessed seat that is not lost with best play."""
        provable = [each.finding for each in self.seats.values() if each.finding.value >= 0]
        return bool(provable) and all(finding.proved for finding in provable)

    def table(self, side: int) -> PolicyTable | None:
        """Its answers on either side, or None if it has no exact score."""
        if side not in self._tables:
            try:
                self._evaluate(side, on_trial=False)
            except NotExactError:
                self._tables[side] = None
        return self._tables[side]

    def __repr__(self) -> str:
        return f"<assessment: {self.verdict}>"

    def _evaluate_seats(self) -> dict[str, Evaluation | None]:
        try:
            return {seat: self._evaluate(side_of(seat)) for seat in self.request.seats}
        except InconsistentError as refusal:
            if refusal.one_at_a_time or _rolls_dice_in_batches(self.policy):
                raise
        self.policy = self.policy.unbatched()
        evaluations = self._evaluate_seats()
        self.notes.append("Its moves depend on the rest of a batch, so it was asked about one position at a time.")
        return evaluations

    def _evaluate(self, side: int, on_trial: bool = True) -> Evaluation:
        try:
            table, basis = confirmed(self.policy, side, on_trial=on_trial)
        except PolicyError as failure:
            # A table of values often lacks the positions that its own play never leads to.
            table, basis = confirmed(self.policy, side, PolicyTable.reachable, on_trial=on_trial)
            self.notes.append(
                f"As {SEATS[side]} player it fails in positions that its own play never reaches, so its rate of "
                f"optimal moves covers only those that it can. {failure.cause}"
            )
        self._tables[side] = table
        return Evaluation(table, basis)

    def _assess_seat(self, side: int, evaluation: Evaluation | None) -> SeatAssessment:
        policy, request = self.policy, self.request
        rivals = [self._exact_opponent(opponent, 1 - side) if evaluation else None for opponent in request.opponents]
        results = {
            opponent.name: evaluation.score(rival)
            if evaluation and rival
            else request.sample(policy, side, opponent, request.noise)
            for opponent, rival in zip(request.opponents, rivals, strict=True)
        }
        if evaluation is None:
            return self._with_a_hunt(side, {name: each for name, each in results.items() if isinstance(each, Estimate)})
        table, lead = evaluation.table, rivals[0]
        finding = Finding(table.value, table.refutation, exact=True, basis=str(evaluation.basis or ""))
        seat = SeatAssessment(evaluation, results, finding, explain.agreement(table) if policy.game.is_classic else [])
        if lead and request.with_noise_curve and not lead.table.policy.remembers:
            seat.noise_curve = explain.noise_curve(table, lead)
        if lead and table.value < 0:
            seat.longest_defence = explain.longest_defence(lead)
        if request.mistakes_against is not None:
            usable = request.mistakes_against is request.opponents[0] and lead and not lead.table.policy.remembers
            guide = lead if usable and lead else Opponent.of(make_policy("random", policy.game), 1 - side)
            seat.mistake_count, seat.mistakes = explain.mistakes(table, guide, _MOST_MISTAKES)
            seat.mistakes_against = guide.table.policy.name
        return seat

    def _exact_opponent(self, opponent: GamePolicy, side: int) -> Opponent | None:
        try:
            return Opponent.of(opponent, side, self.request.noise)
        except NotExactError as refusal:
            self.notes.append(
                f"{refusal.cause} So the results in the {SEATS[1 - side]} seat are estimates from real games."
            )
            return None

    def _with_a_hunt(self, side: int, estimates: dict[str, Estimate]) -> SeatAssessment:
        played = sum(each.games for each in estimates.values())
        hunts = HUNTS_PER_GAME * min(each.games for each in estimates.values())
        seen = [each.refutation for each in estimates.values() if each.refutation]
        refutation = min(seen, key=len) if seen else hunt(self.policy, side, hunts, self.request.seed)
        basis = f"It played {played + hunts:,} games, {hunts:,} of them against an opponent that hunts for its errors."
        value = seat_value(self.policy.game, side)
        finding = Finding(value, refutation, exact=False, basis="" if refutation or value < 0 else basis)
        return SeatAssessment(
            None, {name: replace(each, refutation=refutation) for name, each in estimates.items()}, finding
        )


def finding_in_seat(policy: GamePolicy, side: int, seed: int | None) -> Finding:
    """The verdict alone, which asks only about the positions that the policy can reach."""
    try:
        table, basis = confirmed(policy, side, PolicyTable.reachable)
    except NotExactError:
        hunts = HUNTS_PER_GAME * _affordable(policy, side, make_policy("random", policy.game))
        return Finding(seat_value(policy.game, side), hunt(policy, side, hunts, seed), exact=False)
    return Finding(table.value, table.refutation, exact=True, basis=str(basis or ""))


def cross_table(assessments: Sequence[Assessment]) -> list[list[Outcome | Estimate]]:
    """For the first player: each row's policy moving first against each column's."""

    def result(first: Assessment, second: Assessment) -> Outcome | Estimate:
        own, other = first.table(0), second.table(1)
        if own is not None and other is not None:
            return match(own, Opponent(other))
        return first.request.sample(first.policy, 0, second.policy, 0.0)

    return [[result(first, second) for second in assessments] for first in assessments]


def _rolls_dice_in_batches(policy: GamePolicy) -> bool:
    """Whether the very same batches get other answers."""
    tables = [PolicyTable.reachable(policy, side) for side in (0, 1) for _ in range(2)]
    return not all(np.array_equal(one.graph.ids, other.graph.ids) for one, other in (tables[:2], tables[2:]))


def _affordable(policy: GamePolicy, side: int, opponent: GamePolicy) -> int:
    """How many games fit the time for one match. It is settled beforehand, so that it cannot bias their results."""
    seconds: list[float] = []
    while len(seconds) < 2 or (len(seconds) < 15 and sum(seconds) < 1):
        start = time.perf_counter()
        sample_match(policy, side, opponent, 0.0, 1, seed=len(seconds))
        seconds.append(time.perf_counter() - start)
    games = _SECONDS_PER_MATCH / median_low(seconds)  # the first games may be filling a cache
    return next((each for each in (GAMES, 500, 200, 100, 50) if each <= games), _FEWEST_GAMES)
