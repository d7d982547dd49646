"""Everything that `ttt evaluate` can show about a policy.

A user's policy may go on learning, so it is asked all its questions when the assessment is made. The figures follow
from those answers, and each figure is worked out only when it is first read.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Self

from ttt_envs.errors import NotExactError, chance, seed_or_none, whole_number
from ttt_envs.game.game import Game
from ttt_envs.game.graph import is_large
from ttt_envs.game.printing import Displayed
from ttt_envs.game.seats import SEATS, sides_of
from ttt_envs.policies.named import make_policy
from ttt_envs.policies.protocol import GamePolicy
from ttt_envs.scoring.clock import Clock, OutOfTimeError
from ttt_envs.scoring.doubts import habits_of, refuse_if_misread
from ttt_envs.scoring.exact import explain
from ttt_envs.scoring.exact.matches import Opponent, match
from ttt_envs.scoring.exact.passes import Outcome
from ttt_envs.scoring.judge import judge, judge_opponent
from ttt_envs.scoring.real_games import estimate_between
from ttt_envs.scoring.sampling import GAMES, Estimate
from ttt_envs.scoring.score import Score
from ttt_envs.scoring.seat import SeatResult
from ttt_envs.scoring.verdicts import all_certified, overall_verdict

_MOST_MISTAKES = 10_000


@dataclass(frozen=True)
class Request:
    """What a user wants assessed, and in how much detail. All the policies of one command share a request."""

    opponents: Sequence[GamePolicy]  # a short report has only one
    noise: float
    games: int | None  # against each opponent, if an estimate is needed; None to go by the clock
    seed: int | None
    sides: Sequence[int]
    mistakes_against: GamePolicy | None
    full: bool  # whether the assessment prints every table, and not one screen
    with_noise_curve: bool
    # Whether the policy is asked about every position. A short report needs only the reachable ones, which is quicker.
    complete: bool

    @classmethod
    def of(
        cls,
        game: Game,
        opponent: GamePolicy | None,
        seat: str,
        noise: float,
        *,
        games: int | None,
        seed: int | None,
        mistakes: bool,
        full: bool,
        complete: bool,
    ) -> Self:
        usual = ("paper", "random", "perfect") if game.is_classic else ("perfect", "random")
        opponents = [opponent] if opponent else [make_policy(name, game) for name in usual]
        return cls(
            opponents=opponents if complete or full else opponents[:1],
            noise=chance("noise", noise),
            games=None if games is None else whole_number("games", games, 1),
            seed=seed_or_none(seed),
            sides=sides_of(seat)[::-1],
            # Random play can lead anywhere, so it is the fairest guide to which mistakes matter.
            mistakes_against=(opponent or make_policy("random", game)) if mistakes else None,
            full=full,
            with_noise_curve=not is_large(game.rules),
            complete=complete or full or mistakes,
        )

    def meet(self, pairs: Sequence[tuple[SeatResult, SeatResult]], clock: Clock) -> list[Opponent | Estimate]:
        """For each seat and its rival, the rival as an exact opponent or, failing that, an estimate from real games."""
        met: dict[int, Opponent | Estimate] = {}
        for index, (own, rival) in enumerate(pairs):
            with suppress(NotExactError):
                met |= {index: rival.as_opponent(self.noise)} if own.exact else {}
        for index, (own, rival) in enumerate(pairs):
            while index not in met:  # after Ctrl-C, the second try plays no game
                has_own_limit = self.games and not clock.was_interrupted
                seconds = math.inf if has_own_limit else clock.share_for_games(len(pairs) - len(met))
                with clock.until_interrupted():
                    met[index] = estimate_between(own, rival, self.noise, self.games or GAMES, self.seed, seconds)
        return [met[index] for index in range(len(pairs))]


class SeatAssessment:
    """One policy in one seat, against the opponents.

    :param verdict: the seat's result
    :param opponents: each opponent by name. Where the figures against one cannot be exact, an estimate takes its place
    """

    def __init__(self, verdict: SeatResult, opponents: dict[str, Opponent | Estimate], request: Request) -> None:
        self.verdict, self.opponents, self._request = verdict, opponents, request
        self.policy, self.side, self.losing_call = verdict.policy, verdict.side, verdict.losing_call
        self.lead_opponent = request.opponents[0].name

    @cached_property
    def results(self) -> dict[str, Score | Estimate]:
        """The score or the estimate against each opponent, by name."""
        return {
            name: replace(each, refutation=self.verdict.refutation)
            if isinstance(each, Estimate)
            else self.complete.score(each)
            for name, each in self.opponents.items()
        }

    @property
    def lead(self) -> Score | Estimate:
        return self.results[self.lead_opponent]

    @cached_property
    def complete(self) -> SeatResult:
        """The seat's result over all its positions, reachable or not."""
        if _is_asked_everywhere(self.policy, self._request):
            return self.verdict
        return judge(self.policy, [self.side], Clock(), complete=True)[0]

    @property
    def _has_every_figure(self) -> bool:
        return self.verdict.exact and not isinstance(self.complete.gap, OutOfTimeError)

    def outcome(self, opponent: Opponent) -> Outcome:
        return match(self.verdict.exact_table, opponent)

    @cached_property
    def agreement(self) -> list[explain.Agreement]:
        has_agreement = self.policy.game.is_classic and self._has_every_figure
        return explain.agreement(self.complete.exact_table) if has_agreement else []

    @cached_property
    def noise_curve(self) -> list[explain.NoisePoint]:
        lead = self._lead_in_every_position
        return explain.noise_curve(self.verdict.exact_table, lead) if lead and self._request.with_noise_curve else []

    @cached_property
    def longest_defence(self) -> int | None:
        lead = self.opponents[self.lead_opponent]
        return explain.longest_defence(lead) if isinstance(lead, Opponent) and self.verdict.value < 0 else None

    @property
    def mistakes(self) -> list[explain.Mistake]:
        return self._counted_mistakes[1]

    @property
    def mistake_count(self) -> int | None:
        """The number of positions with a mistake. It is None unless mistakes were asked for and the score is exact."""
        return self._counted_mistakes[0]

    @cached_property
    def mistakes_against(self) -> Opponent:
        lead = self._lead_in_every_position
        if lead and self._request.opponents[0] is self._request.mistakes_against:
            return lead
        return Opponent(make_policy("random", self.policy.game), 1 - self.side)

    @property
    def _lead_in_every_position(self) -> Opponent | None:
        """The lead opponent, if its move is known in every position, as further noise needs."""
        lead = self.opponents[self.lead_opponent]
        return lead if isinstance(lead, Opponent) and (lead.table is None or lead.table.is_everywhere) else None

    @cached_property
    def _counted_mistakes(self) -> tuple[int | None, list[explain.Mistake]]:
        if self._request.mistakes_against is None or not self._has_every_figure:
            return None, []
        return explain.mistakes(self.complete.exact_table, self.mistakes_against, _MOST_MISTAKES)


def _is_asked_everywhere(policy: GamePolicy, request: Request) -> bool:
    """A policy that cannot change can be asked later, if at all, since that takes long on a large board."""
    return request.complete and not policy.traits.immutable


class Assessment(Displayed):
    """All that ``ttt evaluate`` shows about a policy. Get one from `assess`, and print it.

    >>> import ttt_envs
    >>> assessment = ttt_envs.assess("perfect", "normal")
    >>> assessment.certified, assessment.seats["second"].results["paper"].draw
    (True, 1.0)

    :ivar verdict: the verdict in words
    :ivar notes: sentences that a reader should know beside the verdict, such as what was assumed
    :ivar warnings: sentences that give reasons to think that the agent was misread
    :ivar seats: for "first" and "second", an object with the attributes below

    - ``results`` holds a `Score` or an `Estimate` under each opponent's name.
    - ``noise_curve`` gives the return as the opponent's share of random moves goes from 0 to 1. It can rank agents that
      all draw, or all lose, against the pure strategy. It is empty for an estimate, for an agent with a memory, and in
      a game of over 500,000 positions, where only ``ttt evaluate --plot`` computes it.
    - ``agreement`` says how often the policy plays as each of the paper's rules would. Only a figure well above that of
      "perfect", on many positions, shows that the agent has rediscovered a rule.
    - ``mistakes`` lists the positions in which the policy errs, if you asked for them.

    The rows of the last three have the same fields as in ``ttt evaluate --json``; see docs/formats.md.
    """

    def __init__(self, policy: GamePolicy, request: Request, clock: Clock | None = None) -> None:
        self.policy, self.request, clock = policy, request, clock or Clock()
        complete = any(_is_asked_everywhere(policy.in_seat(side), request) for side in request.sides)
        results = judge(policy, request.sides, clock, complete=complete, seed=request.seed or 0)
        pairs = [(own, judge_opponent(rival, 1 - own.side, clock)) for own in results for rival in request.opponents]
        met = iter(request.meet(pairs, clock))
        self.seats = {
            SEATS[own.side]: SeatAssessment(own, {rival.name: next(met) for rival in request.opponents}, request)
            for own in results
        }
        refuse_if_misread(policy, results, request.opponents)
        self.verdict = overall_verdict(policy.name, policy.game, {SEATS[each.side]: each for each in results})
        self.warnings = habits_of(results)
        notes = [*policy.notes, *(note for each in results for note in each.notes), *_notes_on_gaps(results, pairs)]
        self.notes = list(dict.fromkeys(notes))
        self.was_interrupted = clock.was_interrupted

    @property
    def certified(self) -> bool:
        """Whether the policy is proved unbeatable in each assessed seat that is not lost with best play."""
        return all_certified(each.verdict for each in self.seats.values())

    def __repr__(self) -> str:
        return f"<assessment: {self.verdict}>"


def _notes_on_gaps(results: list[SeatResult], pairs: list[tuple[SeatResult, SeatResult]]) -> list[str]:
    """Why any figures are estimates or are missing, and how far a seat without a proof was followed."""
    notes = []
    if inexact := [each for each in results if each.gap and not each.exact]:
        figures = "Its figures" if len(inexact) == len(results) else f"Its figures as {SEATS[inexact[0].side]} player"
        # The cause is usually the same in both seats, so it is given once.
        notes.append(f"{inexact[0].gap and inexact[0].gap.cause} {figures} are estimates from real games.")
        notes += [f"Moving {SEATS[each.side]}: {each.evidence}" for each in inexact if each.evidence]
    for each in results:
        if isinstance(each.gap, OutOfTimeError):
            notes.append(f"{each.gap.cause} The figures that need them all are left out.")
        elif each.gap and each.exact:
            notes.append(
                f"As {SEATS[each.side]} player, the agent fails in positions that its own play never reaches. That "
                f"spoils no verdict, but its share of optimal moves covers only the other positions. {each.gap.cause}"
            )
    for own, rival in pairs:
        if own.exact and rival.gap and not rival.exact:
            notes.append(f"{rival.gap.cause} The figures as {SEATS[own.side]} player are estimates from real games.")
    return notes


def cross_table(assessments: Sequence[Assessment]) -> list[list[Outcome | Estimate]]:
    """The first player's results when each row's policy moves first against each column's policy."""
    clock = Clock()
    clock.was_interrupted = any(each.was_interrupted for each in assessments)

    def result_of(assessment: Assessment, side: int) -> SeatResult:
        seat = assessment.seats.get(SEATS[side])
        return seat.verdict if seat else judge(assessment.policy, [side], clock, hunts=False)[0]

    firsts, seconds = ([result_of(each, side) for each in assessments] for side in (0, 1))
    pairs = list(product(firsts, seconds))
    met = replace(assessments[0].request, noise=0.0).meet(pairs, clock)
    results = [
        each if isinstance(each, Estimate) else match(first.exact_table, each)
        for (first, _), each in zip(pairs, met, strict=True)
    ]
    return [results[start : start + len(seconds)] for start in range(0, len(results), len(seconds))]
