"""Finding out which layout a model was trained on, by how well it plays in each."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from statistics import fmean

import numpy as np

from ttt_envs.adapters.model_inputs import usual_inputs
from ttt_envs.adapters.model_policy import LearnedPolicy, ModelPolicy
from ttt_envs.adapters.models import distinct_layouts
from ttt_envs.adapters.sample_positions import rate_in_endings, sample_positions
from ttt_envs.errors import InputError, NotExactError, PolicyError
from ttt_envs.game.game import Game
from ttt_envs.game.layouts import LIST_OF_LAYOUTS
from ttt_envs.game.rules import Array
from ttt_envs.game.turns import Turns
from ttt_envs.policies.global_state import prints_to_stderr
from ttt_envs.policies.named import make_policy
from ttt_envs.policies.protocol import GamePolicy, row_sums
from ttt_envs.scoring.matches import Opponent, match
from ttt_envs.scoring.passes import Outcome
from ttt_envs.scoring.sampling import Estimate, sample_match
from ttt_envs.scoring.tables import PolicyTable

_TRIAL_GAMES = 50


def best_reading(readings: Sequence[GamePolicy]) -> GamePolicy:
    """Of one agent in several layouts, the one that plays best. Its last note says how each did."""
    # A function may be slow, so it gets a few endings, where a model plays all its games.
    measure, words, style, poor = (
        (_mean_return, "its return against random play is", "+.3f", 0.2)  # random play gets 0
        if isinstance(readings[0], LearnedPolicy)
        else (rate_in_endings, "its share of right moves in some endings is", ".0%", 0.6)
    )
    merits, failures = {}, []
    for reading in readings:
        try:
            merits[reading] = measure(reading)
        except PolicyError as failure:
            failures.append(failure.cause)
    if not merits:
        raise InputError(f"It works in no layout. {Counter(failures).most_common(1)[0][0]}", LIST_OF_LAYOUTS)
    best, *others = sorted(merits, key=lambda reading: -round(merits[reading], 9))
    rest = ", ".join(f"{other.layout} {merits[other]:{style}}" for other in others[:7])
    caution = " It plays poorly in all, so this is only a guess." if others and merits[best] < poor else ""
    news = (
        f"It was read in the layout {best.layout}, in which it plays best: {words} {merits[best]:{style}} "
        f"({rest or 'no other fits'}).{caution} --layout (layout= in Python) names one."
    )
    best.notes += (news,)
    return best


def doubt_about_layout(
    other_layouts: Callable[[], list[LearnedPolicy]], policy: LearnedPolicy, sides: Sequence[int]
) -> str:
    """A warning if a model plays clearly better in another layout than in ours."""
    rivals = other_layouts() if _may_be_misread(policy) else []
    findings = []
    for side in sides if rivals else ():
        ours = _against_random(policy, side)
        for rival in rivals:
            theirs = _against_random(rival, side)
            if theirs.loss < ours.loss / 3 and theirs.expected_return > ours.expected_return + 0.03:
                findings.append((theirs.loss - ours.loss, -theirs.expected_return, rival.layout, theirs, ours))
    if not findings:
        return ""
    *_, layout, theirs, ours = min(findings, key=lambda finding: finding[:2])
    return (
        f"{policy.name} was read in our layout, planes, but plays far better in {layout}: it loses {theirs.loss:.1%} "
        f"of its games to random play there, and {ours.loss:.1%} here. If it was trained on that, pass "
        f"--layout {layout} (layout={layout!r} in Python)."
    )


def _mean_return(policy: GamePolicy) -> float:
    return fmean(_against_random(policy, side).expected_return for side in (0, 1))


def _against_random(policy: GamePolicy, side: int) -> Outcome | Estimate:
    random_play = make_policy("random", policy.game)
    if isinstance(policy, LearnedPolicy):
        with suppress(NotExactError):
            return match(PolicyTable.reachable(policy, side), Opponent.of(random_play, 1 - side))
    return sample_match(policy, side, random_play, 0.0, _TRIAL_GAMES, seed=0)


def _may_be_misread(policy: LearnedPolicy) -> bool:
    """Most models are in the right layout, or are poor in all. One small batch tells that cheaply."""
    if not isinstance(policy, ModelPolicy) or policy.scores_when_fed is None:
        return True
    turns, keeps_value = sample_positions(policy.game)
    fed, flat_boards = _probes_in_each_layout(policy.game, policy.input_size)
    if not len(fed):
        return False

    def error_rates(scores: Array) -> Array:
        cells = np.where(turns.masks, scores.reshape(-1, *turns.masks.shape), -np.inf).argmax(axis=2)
        return np.asarray(1 - keeps_value[np.arange(len(turns)), cells].mean(axis=1))

    with prints_to_stderr():
        try:
            least = error_rates(policy.scores_when_fed(fed, flat_boards)).min()
        except Exception:  # a user's network may refuse what it was not written for
            return False
    by_chance = 1 - (row_sums(keeps_value) / row_sums(turns.masks)).mean()
    return bool(least < 0.7 * by_chance and least < 0.8 * error_rates(policy.probabilities(turns.keys))[0])


@cache
def _probes_in_each_layout(game: Game, size: int) -> tuple[Turns, Array]:
    """The probes as flat boards of `size` numbers, in one layout after another, leaving out ours."""
    turns = sample_positions(game)[0]
    forms = [form for layout in distinct_layouts(game)[1:] for form in usual_inputs(layout, game)]
    boards = [form(turns) for form in forms if form.shape == (size,)]
    return turns[np.tile(np.arange(len(turns)), len(boards))], np.reshape(boards, (-1, size))
