"""Everything that `ttt evaluate` can show about a policy.

A user's policy may go on learning, so it is asked all its questions when the assessment is made. The figures follow
from those answers, and each figure is worked out only when it is first read.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from ttt_envs.errors import NotExactError, chance, seed_or_none, whole_number
from ttt_envs.game.game import Game
from ttt_envs.game.graph import is_large
from ttt_envs.game.printing import Displayed
from ttt_envs.game.seats import SEATS, sides_of
from ttt_envs.policies.named import make_policy
from ttt_envs.policies.protocol import GamePolicy
from ttt_envs.scoring.black_box.state import as_handed_over
from ttt_envs.scoring.budget import Budget
from ttt_envs.scoring.doubts import habits_of, refuse_if_misread
from ttt_envs.scoring.exact import explain
from ttt_envs.scoring.exact.matches import Opponent, match
from ttt_envs.scoring.exact.passes import Outcome
from ttt_envs.scoring.exact.tables import PolicyTable
from ttt_envs.scoring.judge import RealGames, exact_opponent, judge
from ttt_envs.scoring.sampling import Estimate
from ttt_envs.scoring.score import Evaluation, Score
from ttt_envs.scoring.verdicts import all_certified, overall_verdict

_MOST_MISTAKES = 10_000


@dataclass(frozen=True)
class Request:
    """What a user wants assessed, and in how much detail. All the policies of one command share a request."""

    games: RealGames  # the opponents, of which a short report shows only the first
    budget: Budget  # the time allowed for real games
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
        policies: int = 1,
    ) -> Self:
        """`policies` is how many are assessed. Several also get a cross-table, which needs its own share of time."""
        budget = Budget(jobs=policies * len(sides_of(seat)) + (1 if policies > 1 else 0))
        usual = ("paper", "random", "perfect") if game.is_classic else ("perfect", "random")
        if opponent:
            opponent = as_handed_over(opponent, [1 - side for side in sides_of(seat)])
        opponents = [opponent] if opponent else [make_policy(name, game) for name in usual]
        return cls(
            games=RealGames(
                opponents if complete or full else opponents[:1],
                chance("noise", noise),
                None if games is None else whole_number("games", games, 1),
                seed_or_none(seed),
                budget,
            ),
            budget=budget,
            sides=sides_of(seat)[::-1],
            # Random play can lead anywhere, so it is the fairest guide to which mistakes matter.
            mistakes_against=(opponent or make_policy("random", game)) if mistakes else None,
            full=full,
            with_noise_curve=not is_large(game.rules),
            complete=complete or full or mistakes,
        )


class SeatAssessment:
    """One policy in one seat."""

    def __init__(self, policy: GamePolicy, side: int, request: Request) -> None:
        self.side, self._request = side, request
        games = request.games
        self._asked_everywhere = request.complete and not policy.traits.immutable
        self.judgement = judge(policy, side, everywhere=self._asked_everywhere, fallback=games)
        self.policy, self.verdict, self.notes = self.judgement.policy, self.judgement.verdict, [*self.judgement.notes]
        self.losing_call = ""  # what the agent was handed at its refutation's losing move, and what it answered
        if moves := self.verdict.refutation:
            index = explain.losing_move(policy.game, side, moves)
            self.losing_call = self.policy.call_at(moves[:index], moves[index])
        self.lead_opponent = games.opponents[0].name
        # Each opponent by name. Where the figures against an opponent cannot be exact, an estimate takes its place.
        self.opponents: dict[str, Opponent | Estimate] = dict(self.judgement.estimates)
        if self.verdict.exact:
            self.opponents = {opponent.name: self._meet(opponent) for opponent in games.opponents}
        request.budget.jobs_left -= 1

    @cached_property
    def results(self) -> dict[str, Score | Estimate]:
        """The score or the estimate against each opponent, by name."""
        return {
            name: each if isinstance(each, Estimate) else self.evaluation.score(each)
            for name, each in self.opponents.items()
        }

    @property
    def lead(self) -> Score | Estimate:
        return self.results[self.lead_opponent]

    @cached_property
    def evaluation(self) -> Evaluation:
        """The figures over all the seat's positions, reachable or not. They exist only if the verdict is exact."""
        if self._asked_everywhere:
            return self.judgement.exact
        return judge(self.policy, self.side, everywhere=True).exact

    def outcome(self, opponent: Opponent) -> Outcome:
        return match(self.judgement.exact.table, opponent)

    @cached_property
    def agreement(self) -> list[explain.Agreement]:
        return explain.agreement(self.evaluation.table) if self.verdict.exact and self.policy.game.is_classic else []

    @cached_property
    def noise_curve(self) -> list[explain.NoisePoint]:
        lead = self.opponents[self.lead_opponent]
        if isinstance(lead, Estimate) or lead.policy.traits.remembers or not self._request.with_noise_curve:
            return []
        return explain.noise_curve(self.judgement.exact.table, lead)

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
        lead = self.opponents[self.lead_opponent]
        if (
            isinstance(lead, Opponent)
            and lead.policy is self._request.mistakes_against
            and not lead.policy.traits.remembers
        ):
            return lead
        return Opponent(make_policy("random", self.policy.game), 1 - self.side)

    @cached_property
    def _counted_mistakes(self) -> tuple[int | None, list[explain.Mistake]]:
        if self._request.mistakes_against is None or not self.verdict.exact:
            return None, []
        return explain.mistakes(self.evaluation.table, self.mistakes_against, _MOST_MISTAKES)

    def _meet(self, opponent: GamePolicy) -> Opponent | Estimate:
        exact = exact_opponent(opponent, 1 - self.side, self._request.games.noise)
        if isinstance(exact, Opponent):
            return exact
        self.notes.append(f"{exact.cause} The figures as {SEATS[self.side]} player are estimates from real games.")
        return self._request.games.against(opponent, self.policy, self.side)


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

    def __init__(self, policy: GamePolicy, request: Request) -> None:
        policy = as_handed_over(policy, request.sides)
        self.policy, self.request = policy, request
        self.seats = {SEATS[side]: SeatAssessment(policy, side, request) for side in request.sides}
        seats_notes = (note for each in self.seats.values() for note in each.notes)
        self.notes = list(dict.fromkeys([*policy.notes, *self._notes_on_estimates(), *seats_notes]))
        verdicts = {seat: each.verdict for seat, each in self.seats.items()}
        self.verdict = overall_verdict(policy.name, policy.game, verdicts)
        judgements = {each.side: each.judgement for each in self.seats.values()}
        refuse_if_misread(policy, judgements, request.games.opponents)
        self.warnings = habits_of(policy, judgements)

    @property
    def certified(self) -> bool:
        """Whether the policy is proved unbeatable in each assessed seat that is not lost with best play."""
        return all_certified(each.verdict for each in self.seats.values())

    def as_opponent(self, side: int) -> Opponent | NotExactError:
        """The policy as an opponent in the cross-table. In a seat that was assessed, its answers are reused."""
        seat = self.seats.get(SEATS[side])
        if seat is None:
            return exact_opponent(self.policy, side)
        return seat.judgement.refusal or Opponent(seat.policy, side, table=seat.judgement.exact.table)

    def __repr__(self) -> str:
        return f"<assessment: {self.verdict}>"

    def _notes_on_estimates(self) -> list[str]:
        """Why the figures are estimates. The cause is usually the same in both seats, so it is given once."""
        refusals = {seat: each.judgement.refusal for seat, each in self.seats.items() if each.judgement.refusal}
        if not refusals:
            return []
        seat, refusal = next(iter(refusals.items()))
        figures = "Its figures" if len(refusals) == len(self.seats) else f"Its figures as {seat} player"
        return [f"{refusal.cause} {figures} are therefore estimates from real games."]


def cross_table(assessments: Sequence[Assessment]) -> list[list[Outcome | Estimate]]:
    """The first player's results when each row's policy moves first against each column's policy."""
    firsts, seconds = ([each.as_opponent(side) for each in assessments] for side in (0, 1))
    request = assessments[0].request
    exact_matches = math.prod(sum(isinstance(each, Opponent) for each in players) for players in (firsts, seconds))
    request.budget.jobs_left = len(assessments) ** 2 - exact_matches

    def result(row: int, column: int) -> Outcome | Estimate:
        first, second = firsts[row], seconds[column]
        if isinstance(first, Opponent) and isinstance(second, Opponent):
            return match(first.table or PolicyTable.reachable(first.policy, 0), second)
        estimate = replace(request.games, noise=0.0).against(assessments[column].policy, assessments[row].policy, 0)
        request.budget.jobs_left -= 1
        return estimate

    return [[result(row, column) for column in range(len(assessments))] for row in range(len(assessments))]
