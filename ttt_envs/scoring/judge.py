"""From a policy and a seat to a verdict: `judge` considers all possible games, and `judge_by_play` plays real ones."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from ttt_envs.errors import NotExactError, PolicyError
from ttt_envs.game.game import seat_value
from ttt_envs.game.seats import SEATS
from ttt_envs.game.tree import GameTree
from ttt_envs.policies.named import RulePolicy
from ttt_envs.policies.protocol import GamePolicy
from ttt_envs.scoring.black_box.confirmation import Evidence, InconsistentError, Tabulate, confirmed
from ttt_envs.scoring.black_box.state import as_handed_over
from ttt_envs.scoring.budget import Budget
from ttt_envs.scoring.exact.matches import Opponent
from ttt_envs.scoring.exact.tables import PolicyTable
from ttt_envs.scoring.sampling import GAMES, HUNTS_PER_GAME, Estimate, hunt, sample_match
from ttt_envs.scoring.score import Evaluation
from ttt_envs.scoring.verdicts import Verdict


@dataclass(frozen=True)
class RealGames:
    """The games that stand in for an exact score."""

    opponents: Sequence[GamePolicy]
    noise: float = 0.0
    games: int | None = None  # against each opponent; None to go by the budget
    seed: int | None = None
    budget: Budget | None = None

    def play(self, policy: GamePolicy, side: int, with_hunt: bool = False) -> tuple[dict[str, Estimate], int]:
        """Plays each opponent. Returns the estimates by name, and how many games the hunter may play afterwards."""
        games = self.games or GAMES
        hunts = HUNTS_PER_GAME * games
        if self.budget is not None:
            games, hunts = self.budget.plan(policy, side, self.opponents, self.games, with_hunt)
        return {
            each.name: sample_match(policy, side, each, self.noise, games, self.seed) for each in self.opponents
        }, hunts

    def against(self, opponent: GamePolicy, policy: GamePolicy, side: int) -> Estimate:
        return replace(self, opponents=[opponent]).play(policy, side)[0][opponent.name]


@dataclass(frozen=True)
class Judgement:
    """A verdict with its figures: an `evaluation` if it is exact, and otherwise `estimates` by opponent."""

    policy: GamePolicy  # the form in which it was judged, which may be unbatched or on copies
    verdict: Verdict
    evaluation: Evaluation | None = None
    evidence: Evidence | None = None
    estimates: dict[str, Estimate] = field(default_factory=dict)
    refusal: NotExactError | None = None  # why the judgement is not exact
    notes: tuple[str, ...] = ()

    @property
    def exact(self) -> Evaluation:
        """The evaluation, which always exists if `judge` was given no fallback."""
        assert self.evaluation is not None
        return self.evaluation


def judge(
    policy: GamePolicy, side: int, *, everywhere: bool = False, repeat: bool = True, fallback: RealGames | None = None
) -> Judgement:
    """The verdict on a policy in one seat.

    :param everywhere: whether to ask about every position of the seat. A verdict needs only the reachable ones
    :param repeat: whether to repeat the questions many times. A policy already shown consistent needs one round
    :param fallback: the real games to play if there is no exact score. Before those, the policy is tried on one
        position at a time, and on reachable positions alone. With no fallback, the obstacle is raised as an error
    """
    policy, notes = as_handed_over(policy.in_seat(side), [side]), []
    outcome = _exactly(policy, side, everywhere, repeat)
    if fallback and _batch_is_to_blame(outcome, policy, side):
        policy = policy.with_traits(batched=False)
        outcome = _exactly(policy, side, everywhere, repeat)
        if isinstance(outcome, Judgement):
            notes.append("The agent's moves depend on the rest of a batch, so it was given one position at a time.")
    if fallback and everywhere and not isinstance(outcome, Judgement) and _may_be_out_of_reach(outcome):
        failure, outcome = outcome, _exactly(policy, side, False, repeat)
        if isinstance(outcome, Judgement):
            notes.append(
                f"As {SEATS[side]} player, the agent fails in positions that its own play never reaches. That spoils "
                f"no verdict, but its share of optimal moves covers only the other positions. {failure.cause}"
            )
    if fallback and isinstance(outcome, NotExactError):
        return replace(judge_by_play(policy, side, fallback), refusal=outcome)
    if not isinstance(outcome, Judgement):
        raise outcome
    return replace(outcome, notes=tuple(notes))


def judge_by_play(policy: GamePolicy, side: int, games: RealGames) -> Judgement:
    """Real games against the opponents and then, unless one of those games refutes the policy, against a hunter."""
    policy = as_handed_over(policy.in_seat(side), [side])
    estimates, hunts = games.play(policy, side, with_hunt=True)
    seen = [each.refutation for each in estimates.values() if each.refutation]
    verdict = Verdict(
        seat_value(policy.game, side),
        min(seen, key=len) if seen else hunt(policy, side, hunts, games.seed),
        exact=False,
    )
    if verdict.value >= 0 and verdict.refutation is None:
        played = hunts + sum(each.games for each in estimates.values())
        evidence = f"The agent played {played:,} games, {hunts:,} of them against an opponent that hunts for errors."
        verdict = replace(verdict, evidence=evidence)
    estimates = {name: replace(each, refutation=verdict.refutation) for name, each in estimates.items()}
    return Judgement(policy, verdict, estimates=estimates)


def confirmed_opponent(policy: GamePolicy, side: int, noise: float = 0.0) -> Opponent:
    """The policy as an opponent, frozen as it plays now. A policy whose answers vary raises NotExactError."""
    policy = as_handed_over(policy.in_seat(side), [side])
    if isinstance(policy, RulePolicy):
        return Opponent(policy, side, noise)
    tabulate: Tabulate = PolicyTable.everywhere
    if policy.traits.remembers and noise:  # the noise leads the policy into games that it would never play
        tabulate = partial(PolicyTable.throughout, graph=GameTree(policy.game.rules))
    return Opponent(policy, side, noise, confirmed(policy, side, tabulate, certifying=False)[0])


def exact_opponent(policy: GamePolicy, side: int, noise: float = 0.0) -> Opponent | NotExactError:
    """The policy as an opponent for exact figures, or else the reason why figures against it cannot be exact."""
    try:
        return confirmed_opponent(policy, side, noise)
    except NotExactError as refusal:
        return refusal


def _exactly(policy: GamePolicy, side: int, everywhere: bool, repeat: bool) -> Judgement | NotExactError | PolicyError:
    """One attempt at an exact verdict. An error is returned, not raised, so that `judge` can try another way."""
    tabulate = PolicyTable.everywhere if everywhere else PolicyTable.reachable
    try:
        table, evidence = confirmed(policy, side, tabulate, repeat=repeat)
    except (NotExactError, PolicyError) as failure:
        return failure
    return Judgement(policy, replace(table.verdict, evidence=str(evidence or "")), Evaluation(table), evidence)


def _batch_is_to_blame(outcome: object, policy: GamePolicy, side: int) -> bool:
    """Whether two answers differed because their batches did. Random moves would differ in equal batches too."""
    if not isinstance(outcome, InconsistentError) or outcome.one_at_a_time:
        return False
    one, other = (PolicyTable.reachable(policy, side) for _ in range(2))
    return np.array_equal(one.graph.ids, other.graph.ids)


def _may_be_out_of_reach(failure: NotExactError | PolicyError) -> bool:
    """A table of values often lacks the positions that its own play never leads to, and fails or guesses there."""
    return isinstance(failure, PolicyError) or (isinstance(failure, InconsistentError) and not failure.is_reachable)
