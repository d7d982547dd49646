"""Finding an agent's layout where the user names none: from the model's record, or else by how well it plays in each.

A layout that was not named or recorded is only assumed. An agent that is refuted in such a layout may merely be
misread, so it carries a doubt, which turns the refutation into an error that asks for the layout.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from statistics import fmean

import numpy as np

from ttt_envs.adapters.agent import Agent
from ttt_envs.adapters.inputs import LayoutMismatchError
from ttt_envs.adapters.options import AUTO, Options
from ttt_envs.adapters.sb3.model import HOW_TO_WRAP, SB3Model
from ttt_envs.adapters.time_limit import OutOfTime, time_limit
from ttt_envs.errors import InputError, NotExactError, PolicyError
from ttt_envs.game.game import Game
from ttt_envs.game.layouts import LIST_OF_LAYOUTS, NUMERIC_LAYOUTS, PLANES, Layout
from ttt_envs.game.rules import EMPTY_BOARD, Array, mover
from ttt_envs.game.solver import solve
from ttt_envs.game.turns import Turns
from ttt_envs.policies.named import make_policy
from ttt_envs.policies.protocol import GamePolicy, as_probabilities
from ttt_envs.scoring.exact.matches import Opponent, match
from ttt_envs.scoring.exact.tables import PolicyTable
from ttt_envs.scoring.sampling import sample_match

Read = Callable[[Layout], Agent]  # one model in any layout. It raises LayoutMismatchError for one that does not fit

PATIENCE = 3.0  # the seconds that a function may take over one late position
_EMPTY_CELLS_LATE = 5  # a "late" position has this many empty cells, so even a plain minimax answers at once
_SAMPLE_SIZE = 64
_TRIAL_GAMES = 50
_OTHERS_SHOWN = 3  # the layouts whose figures a note gives beside the best one's
# The default layout, and those that hold the same numbers in another order, so that a mix-up raises no error.
_ORDERS_OF_PLANES = [NUMERIC_LAYOUTS[name] for name in ("planes", "planes-fixed", "channels", "channels-fixed")]
_NAME_IT = "Name the layout that it was made for, with layout= (--layout)."


def model_in_its_layout(read: Read, game: Game, options: Options, sb3_model: SB3Model | None = None) -> Agent:
    """The model in the layout that the user named, or else that it recorded, or else in planes, or else its best."""
    recorded = sb3_model.layout if sb3_model else None
    is_in_our_env = sb3_model is not None and sb3_model.is_in_our_env
    expected = [options.named_layout] if options.named_layout else [NUMERIC_LAYOUTS[recorded or "planes"], PLANES]
    list_readings = partial(_readings, read, game, with_grids=options.wrapper is not None)
    if options.layout == AUTO and (readings := list_readings()):
        return best_reading(readings)
    mismatches = []
    for layout in dict.fromkeys(expected):
        try:
            agent = read(layout)
        except LayoutMismatchError as mismatch:
            mismatches.append(mismatch)
            continue
        # A wrapper may have reordered the planes without changing the space, which only a live environment would show.
        is_assumed = layout == PLANES and not options.named_layout and not is_in_our_env
        return agent.doubting(partial(_doubt_about_planes, list_readings)) if is_assumed else agent
    # Our environment's layout is known, so a mismatch must come from the user's wrappers.
    if is_in_our_env and not options.named_layout and not options.wrapper:
        raise LayoutMismatchError(mismatches[0].cause, HOW_TO_WRAP)
    if (readings := list_readings()) and options.shows_notes and options.layout is None:
        return best_reading(readings)
    raise LayoutMismatchError(mismatches[0].cause, _advice(readings, options, is_sb3=sb3_model is not None))


def _readings(read: Read, game: Game, with_grids: bool) -> list[Agent]:
    """The model in each numeric layout that fits its input, leaving out layouts that would give it the same input.

    A board is reshaped to fit the model, so only a wrapper can tell a -grid layout from its flat form. Where both
    players use one mark, a -fixed layout equals its plain form.
    """
    readings = []
    for layout in NUMERIC_LAYOUTS.values():
        if (with_grids or not layout.grid) and not (layout.fixed and game.rules.variant.shared_marks):
            with suppress(LayoutMismatchError):
                readings.append(read(layout))
    return readings


def _advice(readings: list[Agent], options: Options, is_sb3: bool) -> str:
    on_wrappers = [HOW_TO_WRAP] if is_sb3 and not options.wrapper else []
    if readings:
        names = ", ".join(str(each.layout) for each in readings)
        on_layouts = f"These layouts fit: {names}. Name one with layout= (--layout), or pass layout='auto'."
        return "\n".join([on_layouts, LIST_OF_LAYOUTS, *on_wrappers])
    if options.wrapper:
        return "No other layout fits either. Give all the wrappers that the model was trained behind, and no others."
    on_layouts = "No named layout fits. Give layout= (--layout) a function from a Position to the model's input."
    return "\n".join([on_layouts, *on_wrappers])


def best_reading(readings: Sequence[Agent]) -> Agent:
    """Given one agent in several layouts, returns the reading that errs least, with a note on how each did."""
    is_model = readings[0].samples is not None
    # A model plays all its games against random play. A function may be slow, so it gets only a few late positions.
    measure = _mean_loss if is_model else _errors_in_endings
    words = "its share of games lost to random play" if is_model else "its share of mistakes near the end of a game"
    errors, failures = {}, []
    for reading in readings:
        try:
            errors[reading] = round(measure(reading), 9)
        except PolicyError as failure:
            failures.append(failure)
    if not errors:
        counts = Counter(repr(failure.__cause__) for failure in failures)
        typical = max(failures, key=lambda failure: counts[repr(failure.__cause__)])
        raise InputError(f"Every layout was tried, and none works. {typical.cause}", LIST_OF_LAYOUTS)
    best, *others = sorted(errors, key=errors.__getitem__)
    rest = ", ".join(f"{other.layout} {errors[other]:.0%}" for other in others[:_OTHERS_SHOWN])
    figures = f"{words} is {errors[best]:.0%} ({rest or 'no other layout fits'})"
    note = f"The agent was given boards in the layout {best.layout}, in which it plays best: {figures}."
    chosen = best.with_traits(notes=(*best.notes, note))
    # A misread agent still prefers good cells, such as the centre. Only an agent that really sees the marks loses less
    # than a fifth as much as random play.
    if any(_loss(best, side) < _loss(make_policy("random", best.game), side) / 5 for side in (0, 1) if is_model):
        return chosen
    if not is_model and errors[best] < 0.2:
        return chosen
    return chosen.doubting(
        f"{best.name} plays poorly in every layout, so {best.layout} is only a guess: {figures}. {_NAME_IT}"
    )


def _doubt_about_planes(list_readings: Callable[[], list[Agent]], agent: Agent, sides: Sequence[int]) -> str:
    """A doubt if a model that was assumed to read planes loses far less often in another layout."""
    if not agent.traits.remembers and not _errs_less_in_another_order(agent, sides):
        return ""
    rivals = [reading for reading in list_readings() if reading.layout != agent.layout]
    for side in sides if rivals else ():
        own_loss = _loss(agent, side)
        rival_loss, layout = min((_loss(rival, side), str(rival.layout)) for rival in rivals)
        if rival_loss < own_loss / 3 and rival_loss < own_loss - 0.02:
            return (
                f"{agent.name} was assumed to read planes, but plays far better in {layout}: it loses {rival_loss:.1%} "
                f"of its games to random play in {layout}, and {own_loss:.1%} in planes. Name the layout that it was "
                f"made for, as in --layout {layout} (layout={layout!r} in Python)."
            )
    return ""


def _errs_less_in_another_order(agent: Agent, sides: Sequence[int]) -> bool:
    """Whether the model makes clearly fewer mistakes in some sample positions when its planes are reordered.

    This takes one batch of questions. It spares most models the games in every layout, which take five times as long as
    scoring the model.
    """
    turns, keeps_value = _sample_positions(agent.game, 4 * _SAMPLE_SIZE)
    is_sides = np.isin(mover(turns.keys), sides)
    turns, keeps_value = turns[np.flatnonzero(is_sides)], keeps_value[is_sides]
    if not len(turns):
        return False
    boards = [layout.boards(turns).reshape(turns.observations.shape) for layout in _ORDERS_OF_PLANES]
    try:
        answers = agent.copy()(np.concatenate(boards), np.tile(turns.masks, (len(boards), 1)))
    except InputError:  # a user's network may fail on boards in another order
        return False
    chances = as_probabilities(answers, agent.game.cells).reshape(len(boards), *keeps_value.shape)
    errors_in_planes, *errors_in_others = 1 - (chances * keeps_value).sum(axis=2).mean(axis=1)
    errors_by_chance = 1 - (keeps_value.sum(axis=1) / turns.masks.sum(axis=1)).mean()
    return bool(min(errors_in_others) < 0.85 * min(errors_in_planes, errors_by_chance))


def _mean_loss(agent: Agent) -> float:
    return fmean(_loss(agent, side) for side in (0, 1))


def _loss(policy: GamePolicy, side: int) -> float:
    """The share of its games that a model loses to random play."""
    policy, random_play = policy.copy(), make_policy("random", policy.game)
    try:
        return match(PolicyTable.reachable(policy, side), Opponent(random_play, 1 - side)).loss
    except NotExactError:
        return sample_match(policy, side, random_play, 0.0, _TRIAL_GAMES, seed=0).loss


def _errors_in_endings(agent: Agent) -> float:
    """The agent's share of mistakes in some late positions. Raises PolicyError if the agent hangs."""
    turns, keeps_value = _sample_positions(agent.game, _SAMPLE_SIZE, late=True)
    if not len(turns):
        turns, keeps_value = _sample_positions(agent.game, _SAMPLE_SIZE)
    copies = agent.copy(), agent.copy()  # one for each side, because an agent may remember which mark it plays
    right_moves = 0.0
    for row in range(len(turns)):
        turn = turns[row : row + 1]
        try:
            with time_limit(PATIENCE):  # a search for an empty cell never ends on a board of the wrong kind
                chances = copies[mover(turn.keys[0])].probabilities(turn.keys, turn.move_lists)[0]
        except OutOfTime as error:
            raise PolicyError(f"The agent {agent.name!r} gave no answer in {PATIENCE:g} s.") from error
        right_moves += chances @ keeps_value[row]
    return 1 - right_moves / max(1, len(turns))


@cache
def _sample_positions(game: Game, count: int, late: bool = False) -> tuple[Turns, Array]:
    """Positions from random games in which a mistake is possible, and for each a flag for every optimal move.

    With `late`, the positions have only a few empty cells.
    """
    rules, rng = game.rules, np.random.default_rng(0)
    orders = rng.random(((64 if late else 8) * count, game.cells)).argsort(axis=1)
    lengths = rng.integers(max(0, game.cells - _EMPTY_CELLS_LATE) if late else 0, game.cells - 1, size=len(orders))
    keys = np.full(len(orders), EMPTY_BOARD, dtype=np.int64)
    for made in range(game.cells):
        playing = (made < lengths) & ~rules.finished(keys)
        keys[playing] = rules.play(keys[playing], orders[playing, made])
    rows = np.flatnonzero(~rules.finished(keys))
    best_moves = solve(rules).best_moves_of(keys[rows])
    telling = np.flatnonzero(best_moves != rules.free(keys[rows]))[:count]
    move_lists = [tuple(orders[row, : lengths[row]].tolist()) for row in rows[telling]]
    return Turns.at(game, keys[rows[telling]], move_lists), rules.unpack(best_moves[telling])
