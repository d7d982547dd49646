"""`as_policy`, which chooses the adapter for whatever kind of agent a user has."""

import warnings
from collections.abc import Mapping
from functools import partial
from os import PathLike
from typing import Any

from ttt_envs.adapters.functions.function_policy import FunctionPolicy
from ttt_envs.adapters.functions.per_game import PerGamePolicy
from ttt_envs.adapters.layout_choice import best_reading, doubt_about_layout
from ttt_envs.adapters.model_inputs import LayoutMismatchError
from ttt_envs.adapters.models import (
    Model,
    as_model,
    declared_layout,
    distinct_layouts,
    in_each_layout,
    in_layout,
    sb3_model_in,
)
from ttt_envs.adapters.options import AUTO, Options
from ttt_envs.adapters.pairs import Pair, agents_by_side
from ttt_envs.adapters.sb3.evidence import HOW_TO_WRAP, NotItsBoardsError
from ttt_envs.adapters.sb3.model import SB3Model
from ttt_envs.errors import InputError
from ttt_envs.game.game import Game
from ttt_envs.game.layouts import LAYOUTS, LIST_OF_LAYOUTS, PLANES
from ttt_envs.policies.named import make_policy, opponent_or_default
from ttt_envs.policies.protocol import GamePolicy

_DEFAULTS = Options()


def as_policy(thing: Any, game: Game, options: Options = _DEFAULTS) -> GamePolicy:
    """`thing` is a built-in policy's name, a policy, a function, a model, or a dict with one for each seat."""
    if isinstance(thing, PathLike) or (isinstance(thing, str) and set(thing) & set("/\\.:")):
        raise InputError(f"{str(thing)!r} is not a policy's name.", "Read a file with ttt_agents.load first.")
    if options.wrapper and not isinstance(thing, Mapping) and (options.per_game or sb3_model_in(thing) is None):
        raise InputError(
            "wrapper= (--wrapper) is for a Stable-Baselines3 model, without per_game.",
            "Any other agent can prepare its own input in a function, and remember earlier boards with per_game=True.",
        )
    if isinstance(thing, str):
        return make_policy(thing, game)
    if isinstance(thing, GamePolicy):
        return _with_options(thing, game, options)
    if isinstance(thing, Mapping) and not callable(thing):
        return Pair(*(as_policy(each, game, options) for each in agents_by_side(thing)))
    model = None if options.per_game else as_model(thing)
    policy = _from_function(thing, game, options) if model is None else _from_model(model, game, options)
    if options.layout == AUTO and not options.shows_notes:
        warnings.warn(policy.notes[-1], stacklevel=3)
    return policy


def environments_opponent(thing: Any, game: Game) -> GamePolicy:
    """The policy for an environment's `opponent=` argument.

    An environment takes no options for its opponent, so an error here tells the user to pass them to `as_policy`.
    """
    thing = opponent_or_default(thing, game)
    if isinstance(thing, str | PathLike | GamePolicy):
        return as_policy(thing, game)
    named_game = repr(game.variant) if game.is_classic else f"ttt_envs.{game!r}"
    where = (
        "An environment's own layout= is the learner's, so the opponent's options go in "
        f"opponent=ttt_envs.as_policy({getattr(thing, '__name__', 'agent')}, {named_game}, layout=...)."
    )
    try:
        return as_policy(thing, game, Options(where_options_go=where))
    except InputError as error:
        raise InputError(error.cause, f"{where} {error.advice}".strip()) from error.__cause__


def warn_of_assumptions(policy: GamePolicy) -> GamePolicy:
    """Issues the policy's notes and doubt as warnings, for a caller that has no report in which to show them."""
    for note in policy.notes:
        warnings.warn(f"{policy.name}: {note}", stacklevel=2)
    if doubt := policy.doubt((0, 1)):
        warnings.warn(doubt, stacklevel=2)
    return policy


def warn_of_assumed_game(thing: Any, game: Game) -> None:
    """Warns if the user named no game, and the default `game` is not the game that their SB3 model learns."""
    model = sb3_model_in(thing)
    if model is not None and model.game not in (None, game):
        cause = f"No game was named, so {game} is assumed, but {model.name} learns {model.game}."
        warnings.warn(f"{cause} Pass the model's game as game=.", stacklevel=4)


def _with_options(policy: GamePolicy, game: Game, options: Options) -> GamePolicy:
    """An existing policy keeps the options that it was made with. `options` can only add sampling and a mask."""
    if policy.game != game:
        raise InputError(
            f"The agent {policy.name!r} plays {policy.game}, not {game}.",
            "Name the same game wherever the agent is made, loaded or used. Where none is named, it is the normal one.",
        )
    if not options.deterministic:
        policy = policy.sampling()
    return policy.masking() if options.mask else policy


def _from_function(function: Any, game: Game, options: Options) -> GamePolicy:
    adapter = PerGamePolicy if options.per_game else FunctionPolicy
    if options.layout == AUTO:
        return best_reading([adapter(game, function, layout, options) for layout in LAYOUTS.values()])
    return adapter(game, function, options.named_layout, options)


def _from_model(model: Model, game: Game, options: Options) -> GamePolicy:
    layout = options.named_layout or declared_layout(model, game, options)
    if options.layout == AUTO and (readings := in_each_layout(model, game, options)):
        return best_reading(readings)
    try:
        policy = in_layout(model, game, layout or PLANES, options)
    except LayoutMismatchError as mismatch:
        readings = in_each_layout(model, game, options)
        if readings and options.shows_notes and options.layout is None:
            return best_reading(readings)
        advice = _advice_on_layouts([str(each.layout) for each in readings], model, mismatch, options)
        raise LayoutMismatchError(mismatch.cause, advice) from None
    if layout is None:
        other_layouts = partial(in_each_layout, model, game, options, distinct_layouts(game)[1:])
        policy.doubt_about_layout = partial(doubt_about_layout, other_layouts)
    return policy


def _advice_on_layouts(fitting: list[str], model: Model, mismatch: LayoutMismatchError, options: Options) -> str:
    if fitting:
        advice = f"These layouts fit: {', '.join(fitting)}. Name one with layout= (--layout), or pass layout='auto'."
        if isinstance(model, SB3Model) and not options.wrapper:
            advice += " If the model was trained behind wrappers, pass those as wrapper= (--wrapper)."
    elif options.wrapper:
        return "No other layout fits either. Give all the wrappers that the model was trained behind, and no others."
    else:
        advice = "No named layout fits. Give layout= (--layout) a function from a Position to the model's input."
        if isinstance(mismatch, NotItsBoardsError):
            return f"{HOW_TO_WRAP}\nIf that layout is right after all, name it with layout= (--layout)."
        if isinstance(model, SB3Model):
            return f"{advice}\n{HOW_TO_WRAP}"
    return f"{advice}\n{LIST_OF_LAYOUTS}"
