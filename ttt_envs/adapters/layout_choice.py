"""Finding out which layout a model was trained on, by how well it plays in each."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from statistics import fmean

import numpy as np

from ttt_envs.adapters.model_policy import LearnedPolicy
from ttt_envs.adapters.sample_positions import rate_in_endings, sample_positions
from ttt_envs.errors import InputError, NotExactError, PolicyError
from ttt_envs.game.layouts import LIST_OF_LAYOUTS, NUMERIC_LAYOUTS
from ttt_envs.policies.named import make_policy
from ttt_envs.policies.protocol import GamePolicy, as_probabilities
from ttt_envs.scoring.exact.matches import Opponent, match
from ttt_envs.scoring.exact.passes import Outcome
from ttt_envs.scoring.exact.tables import PolicyTable
from ttt_envs.scoring.sampling import Estimate, sample_match

_TRIAL_GAMES = 50
_OTHERS_SHOWN = 3  # the layouts whose figures a note gives beside the best one's
_ABOUT_AS_WELL = 0.05  # a smaller lead, in return or in the share of right moves, does not tell two layouts apart
# The default layout, planes, and the layouts that hold the same numbers in another order. A model that accepts one of
# these layouts accepts them all, so a mix-up raises no error.
_ORDERS_OF_PLANES = [NUMERIC_LAYOUTS[name] for name in ("planes", "planes-fixed", "channels", "channels-fixed")]


def best_reading(readings: Sequence[GamePolicy]) -> GamePolicy:
    """Given one agent in several layouts, returns the reading that plays best, with a note on how each scored."""
    # A model plays all its games against random play. A function may be slow, so it is asked only about a few late
    # positions.
    measure: Callable[[GamePolicy], float]
    if isinstance(readings[0], LearnedPolicy):
        measure, words, style = _mean_return, "its return against random play is", "+.3f"
        poor = 0.2  # a random player's mean return is 0
    else:
        measure, words, style = rate_in_endings, "its share of right moves near the end of a game is", ".0%"
        poor = 0.6
    merits, failures = {}, []
    for reading in readings:
        try:
            merits[reading] = measure(reading)
        except PolicyError as failure:
            failures.append(failure)
    if not merits:
        counts = Counter(repr(failure.__cause__) for failure in failures)
        typical = max(failures, key=lambda failure: counts[repr(failure.__cause__)])
        raise InputError(f"Every layout was tried, and none works. {typical.cause}", LIST_OF_LAYOUTS)
    best, *others = sorted(merits, key=lambda reading: -round(merits[reading], 9))
    rest = ", ".join(f"{other.layout} {merits[other]:{style}}" for other in others[:_OTHERS_SHOWN])
    close = [str(other.layout) for other in others if merits[best] - merits[other] < _ABOUT_AS_WELL]
    if others and merits[best] < poor:
        caution = " The agent plays poorly in every layout, so this is only a guess."
    elif close:
        caution = f" The agent plays about as well in {' and '.join(close)}, so check which one it was made for."
    else:
        caution = ""
    news = (
        f"The agent was given boards in the layout {best.layout}, in which it plays best: {words} "
        f"{merits[best]:{style}} ({rest or 'no other layout fits'}).{caution} "
        "To choose the layout yourself, pass layout= (--layout)."
    )
    return best.with_traits(notes=(*best.notes, news))


def doubt_about_layout(
    other_layouts: Callable[[], list[LearnedPolicy]], policy: LearnedPolicy, sides: Sequence[int]
) -> str:
    """A warning if a model plays clearly better in another layout than in the default, planes."""
    if not policy.traits.remembers and not _errs_less_in_another_order(policy):
        return ""
    rivals = other_layouts()
    if not rivals:
        return ""
    findings = []
    for side in sides:
        ours = _against_random(policy, side)
        for rival in rivals:
            theirs = _against_random(rival, side)
            if theirs.loss < ours.loss / 3 and theirs.expected_return > ours.expected_return + 0.03:
                findings.append((theirs.loss - ours.loss, -theirs.expected_return, rival.layout, theirs, ours))
    if not findings:
        return ""
    *_, layout, theirs, ours = min(findings, key=lambda finding: finding[:2])
    return (
        f"The agent {policy.name!r} was given the default layout, planes, but plays far better in {layout}: it loses "
        f"{theirs.loss:.1%} of its games to random play in {layout}, and {ours.loss:.1%} in planes. If it was "
        f"trained on {layout}, pass --layout {layout} (layout={layout!r} in Python)."
    )


def _errs_less_in_another_order(policy: LearnedPolicy) -> bool:
    """Whether the model makes clearly fewer mistakes in some sample positions when its planes are reordered.

    This takes one batch of questions. It spares most models the games in every layout, which take five times as long as
    scoring the model.
    """
    turns, keeps_value = sample_positions(policy.game)
    if not len(turns):
        return False
    boards = [layout.boards(turns).reshape(turns.observations.shape) for layout in _ORDERS_OF_PLANES]
    try:
        answers = policy(np.concatenate(boards), np.tile(turns.masks, (len(boards), 1)))
    except InputError:  # a user's network may fail on boards in another order
        return False
    chances = as_probabilities(answers, policy.game.cells).reshape(len(boards), *keeps_value.shape)
    errors_in_ours, *errors_in_others = 1 - (chances * keeps_value).sum(axis=2).mean(axis=1)
    errors_by_chance = 1 - (keeps_value.sum(axis=1) / turns.masks.sum(axis=1)).mean()
    return bool(min(errors_in_others) < min(0.8 * errors_in_ours, 0.7 * errors_by_chance))


def _mean_return(policy: GamePolicy) -> float:
    return fmean(_against_random(policy, side).expected_return for side in (0, 1))


def _against_random(policy: GamePolicy, side: int) -> Outcome | Estimate:
    random_play = make_policy("random", policy.game)
    if isinstance(policy, LearnedPolicy):
        with suppress(NotExactError):
            return match(PolicyTable.reachable(policy, side), Opponent(random_play, 1 - side))
    return sample_match(policy, side, random_play, 0.0, _TRIAL_GAMES, seed=0)
