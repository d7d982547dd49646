"""Finding out which layout a model was trained on, by how well it plays in each."""

import warnings
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from statistics import fmean
from typing import Any

import numpy as np

from ttt_envs.adapters.agents import adapt, distinct_layouts, in_each_layout, is_model, opponent_or_default
from ttt_envs.adapters.model_inputs import LayoutMismatchError, usual_inputs
from ttt_envs.adapters.model_policy import ModelPolicy
from ttt_envs.errors import InputError, NotExactError, PolicyError
from ttt_envs.game.game import Game, as_game
from ttt_envs.game.layouts import LAYOUTS, LIST_OF_LAYOUTS, LayoutChoice, as_layout
from ttt_envs.game.rules import Array
from ttt_envs.game.turns import Turns
from ttt_envs.policies.global_state import prints_to_stderr
from ttt_envs.policies.named import make_policy
from ttt_envs.policies.protocol import GamePolicy, row_sums
from ttt_envs.scoring.matches import Opponent, match
from ttt_envs.scoring.passes import Outcome
from ttt_envs.scoring.sample_positions import probes, rate_in_endings
from ttt_envs.scoring.sampling import Estimate, sample_match
from ttt_envs.scoring.tables import PolicyTable

AUTO = "auto"
_TRIAL_GAMES = 50


def as_policy(
    thing: Any,
    game: Game | str = "normal",
    deterministic: bool = True,
    mask: bool | None = None,
    batched: bool | None = None,
    layout: LayoutChoice = None,
) -> GamePolicy:
    """A policy for one game, from whatever you have.

    :param thing: a built-in policy's name, a function, an SB3 model or a torch module
    :param game: a `Game`, or a variant's name
    :param deterministic: whether a model plays its likeliest move, or else samples
    :param mask: whether illegal moves are taken away; by default only from MaskablePPO and torch modules
    :param batched: whether a function takes many boards at once; by default only if it is given no layout
    :param layout: how it sees a board: a name such as "signed" or "xo", a function of a `Position`, or "auto"
        for the one in which it plays best, which a warning then names
    """
    if layout != AUTO:
        return adapt(thing, as_game(game), deterministic, mask, batched, None if layout is None else as_layout(layout))
    policy, news = _in_best_layout(thing, as_game(game), deterministic, mask, batched)
    if news:
        warnings.warn(news, stacklevel=2)
    return policy


def seated(
    thing: Any,
    game: Game,
    deterministic: bool = True,
    mask: bool | None = None,
    batched: bool | None = None,
    layout: LayoutChoice = None,
) -> GamePolicy:
    """`as_policy` for the command: a model that cannot take our layout gets its best, which its notes name."""
    if layout != AUTO:
        try:
            return as_policy(thing, game, deterministic, mask, batched, layout)
        except LayoutMismatchError:
            if layout is not None:
                raise
    return _in_best_layout(thing, game, deterministic, mask, batched)[0]


def as_players(
    policy: Any, opponent: Any, game: Game, layout: LayoutChoice, batched: bool | None
) -> tuple[GamePolicy, GamePolicy]:
    """The options apply to both, unless they are policies already."""
    own, other = (
        as_policy(each, game, batched=batched, layout=layout) for each in (policy, opponent_or_default(opponent, game))
    )
    return own, other


def _in_best_layout(
    thing: Any, game: Game, deterministic: bool, mask: bool | None, batched: bool | None
) -> tuple[GamePolicy, str]:
    """The policy, and how each layout did. That is empty for one that has no layout to choose."""
    if isinstance(thing, str | GamePolicy) or not (callable(thing) or is_model(thing)):
        return adapt(thing, game, deterministic, mask), ""
    if is_model(thing):
        readings: Sequence[GamePolicy] = in_each_layout(thing, game, deterministic, mask)
        readings = readings or [adapt(thing, game, deterministic, mask)]  # which says why none fits
    else:
        readings = [adapt(thing, game, deterministic, mask, batched, layout) for layout in LAYOUTS.values()]
    # A function may be slow, so it gets a few endings, where a model plays all its games.
    measure, words, style, poor = (
        (_mean_return, "its return against random play is", "+.3f", 0.2)  # random play gets 0
        if is_model(thing)
        else (rate_in_endings, "its share of right moves in some endings is", ".0%", 0.6)
    )
    merits, failures = {}, []
    for reading in readings:
        try:
            merits[reading] = measure(reading)
        except PolicyError as failure:
            failures.append(failure.cause)
    if not merits:
        raise InputError(f"It works in no layout. {Counter(failures).most_common(1)[0][0]}\n{LIST_OF_LAYOUTS}")
    best, *others = sorted(merits, key=lambda reading: -round(merits[reading], 9))
    rest = ", ".join(f"{other.layout} {merits[other]:{style}}" for other in others[:7])
    caution = " It plays poorly in all, so this is only a guess." * (merits[best] < poor and bool(others))
    news = (
        f"It was read in the layout {best.layout}, in which it plays best: {words} {merits[best]:{style}} "
        f"({rest or 'no other fits'}).{caution} --layout (layout= in Python) names one."
    )
    best.notes += (news,)
    return best, news


def doubt_about_layout(policy: GamePolicy, sides: Sequence[int] = (0, 1)) -> str:
    """A warning if nobody named a model's layout, and it plays clearly better in another than in ours."""
    if not isinstance(policy, ModelPolicy) or policy.other_layouts is None or not sides:
        return ""
    rivals = policy.other_layouts() if _may_be_misread(policy) else []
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


def warn_if_misread(*policies: GamePolicy) -> None:
    for doubt in filter(None, map(doubt_about_layout, policies)):
        warnings.warn(doubt, stacklevel=3)


def _mean_return(policy: GamePolicy) -> float:
    return fmean(_against_random(policy, side).expected_return for side in (0, 1))


def _against_random(policy: GamePolicy, side: int) -> Outcome | Estimate:
    random_play = make_policy("random", policy.game)
    if isinstance(policy, ModelPolicy):
        with suppress(NotExactError):
            return match(PolicyTable.reachable(policy, side), Opponent.of(random_play, 1 - side))
    return sample_match(policy, side, random_play, 0.0, _TRIAL_GAMES, seed=0)


def _may_be_misread(policy: ModelPolicy) -> bool:
    """Most models are in the right layout, or are poor in all. One small batch tells that cheaply."""
    if policy.scores_when_fed is None:
        return True
    turns, keeps_value = probes(policy.game)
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
    turns = probes(game)[0]
    forms = [form for layout in distinct_layouts(game)[1:] for form in usual_inputs(layout, game)]
    boards = [form(turns) for form in forms if form.shape == (size,)]
    return turns[np.tile(np.arange(len(turns)), len(boards))], np.reshape(boards, (-1, size))
