"""`as_policy`, through which every agent enters. It tells the agent's kind, and settles its game and its layout.

Torch and SB3 are imported inside the functions, so that they load only when a user hands over a network.
"""

import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Any

from ttt_envs.adapters.agent import Agent
from ttt_envs.adapters.functions import function_agent
from ttt_envs.adapters.inputs import uncompiled
from ttt_envs.adapters.layout_choice import best_reading, model_in_its_layout
from ttt_envs.adapters.options import AUTO, Options
from ttt_envs.adapters.pairs import Pair, agents_by_side
from ttt_envs.adapters.sb3.model import SB3Model
from ttt_envs.errors import InputError
from ttt_envs.game.game import Game, as_game
from ttt_envs.game.layouts import LAYOUTS
from ttt_envs.policies.named import make_policy, opponent_or_default
from ttt_envs.policies.protocol import GamePolicy

_DEFAULTS = Options()


def as_policy(thing: Any, game: Game, options: Options = _DEFAULTS) -> GamePolicy:
    """`thing` is a built-in policy's name, a policy, a function, a model, or a dict with one for each seat."""
    if isinstance(thing, PathLike) or (isinstance(thing, str) and set(thing) & set("/\\.:")):
        raise InputError(f"{str(thing)!r} is not a policy's name.", "Read a file with ttt_agents.load first.")
    if _is_pair(thing):
        return Pair(*as_policies(agents_by_side(thing), game, options))
    if options.wrapper and (options.per_game or sb3_model_in(thing) is None):
        raise InputError(
            "wrapper= (--wrapper) is for a Stable-Baselines3 model, without per_game.",
            "Any other agent can prepare its own input in a function, and remember earlier boards with per_game=True.",
        )
    if isinstance(thing, str):
        return make_policy(thing, game)
    if isinstance(thing, GamePolicy):
        return _with_options(thing, game, options)
    agent = _new_agent(thing, game, options)
    if options.layout == AUTO and not options.shows_notes:
        warn_of_notes(agent)
    return agent


def _new_agent(thing: Any, game: Game, options: Options) -> Agent:
    if recorded_layout(thing) and (options.is_shared or options.layout == AUTO):
        options = replace(options, layout=None)
    if is_model(thing) and not options.per_game:
        if model := sb3_model_in(thing):
            from ttt_envs.adapters.sb3.players import sb3_agent

            return model_in_its_layout(partial(sb3_agent, model, game, options), game, options, model)
        from ttt_envs.adapters.modules import module_agent

        return model_in_its_layout(partial(module_agent, thing, game, options), game, options)
    if options.layout == AUTO:
        return best_reading([function_agent(thing, game, options, layout) for layout in LAYOUTS.values()])
    return function_agent(thing, game, options, options.named_layout)


def _with_options(policy: GamePolicy, game: Game, options: Options) -> GamePolicy:
    """An existing policy keeps the options that it was made with. `options` can only add sampling and a mask."""
    if policy.game != game:
        raise InputError(
            f"The agent {policy.name!r} plays {policy.game}, not {game}.",
            "Name the same game wherever the agent is made, loaded or used. Where none is named, it is the normal one.",
        )
    conflicts = {
        "layout": options.named_layout is not None and options.named_layout.name != policy.layout,
        "batched": options.batched not in (None, policy.traits.batched),
        "per_game": options.per_game and not policy.traits.per_game,
        "mask": options.mask is False and policy.masked and not policy.traits.immutable,
    }
    if not options.is_shared and (conflict := next(filter(conflicts.get, conflicts), None)):
        raise InputError(
            f"{policy.name} is a policy already, so {conflict}= cannot change it.",
            f"Leave {conflict}= out here. For an agent of your own, give it to the call that makes the policy.",
        )
    if not options.deterministic:
        policy = policy.sampling()
    return policy.masking() if options.mask else policy


def as_policies(things: Iterable[Any], game: Game, options: Options) -> list[GamePolicy]:
    """Policies for the agents of one call, whose options apply to each agent that needs them."""
    things = list(things)
    options = options.shared_by([recorded_layout(agent) for agent in _single_agents(things) if _reads_a_layout(agent)])
    # A built-in or saved policy has no use for the options, so for it they count as meant for another agent.
    return [
        as_policy(each, game, options if _reads_a_layout(each) else replace(options, is_shared=True)) for each in things
    ]


def environments_opponent(thing: Any, game: Game) -> GamePolicy:
    """The policy for an environment's `opponent=`, which asks the user's live object, as self-play needs."""
    thing = opponent_or_default(thing, game)
    try:
        return as_policy(thing, game)
    except InputError as error:
        if isinstance(thing, str | PathLike | GamePolicy):
            raise
        named_game = repr(game.variant) if game.is_classic else f"ttt_envs.{game!r}"
        where_options_go = (
            "An environment's own layout= is the learner's, so the opponent's options go in "
            f"opponent=ttt_envs.as_policy({getattr(thing, '__name__', 'agent')}, {named_game}, layout=...)."
        )
        raise InputError(error.cause, f"{where_options_go} {error.advice}".strip()) from error.__cause__


def warn_of_notes(policy: GamePolicy) -> None:
    """Issues the policy's notes as warnings, for a caller that has no report in which to show them."""
    for note in policy.notes:
        warnings.warn(f"{policy.name}: {note}", stacklevel=2)


def warn_of_assumptions(policy: GamePolicy) -> GamePolicy:
    """Issues the policy's notes and its doubt as warnings, for a caller that only plays it and gives no verdict."""
    warn_of_notes(policy)
    if doubt := policy.doubt((0, 1)):
        warnings.warn(doubt, stacklevel=2)
    return policy


# What an agent says of itself


def game_for(things: Iterable[Any], named: Game | str | None) -> Game:
    """The game that the user named, or else the one that these agents recorded, or else the normal game."""
    if named is not None:
        return as_game(named)
    games = list(dict.fromkeys(filter(None, map(recorded_game, _single_agents(things)))))
    if len(games) > 1:
        raise InputError(
            f"These agents were made for different games: {' and '.join(map(str, games))}.",
            "Name the one to play, with game= (--variant).",
        )
    return games[0] if games else Game()


def recorded_game(thing: Any) -> Game | None:
    source = thing if isinstance(thing, GamePolicy) else sb3_model_in(thing)
    return source.game if source else None


def recorded_layout(thing: Any) -> str | None:
    source = thing if isinstance(thing, GamePolicy) else sb3_model_in(thing)
    return source.layout if source else None


def is_model(thing: Any) -> bool:
    return _is_a(thing, "torch.nn", "Module") or sb3_model_in(thing) is not None


def sb3_model_in(thing: Any) -> SB3Model | None:
    """`thing` as an SB3 model, if it is an algorithm, an algorithm's policy, or a model that was read from a zip."""
    if isinstance(thing, SB3Model):
        return thing
    if _is_a(thing, "stable_baselines3.common.base_class", "BaseAlgorithm"):
        return SB3Model.of_algorithm(thing)
    network = uncompiled(thing) if _is_a(thing, "torch.nn", "Module") else None
    is_policy = _is_a(network, "stable_baselines3.common.policies", "BasePolicy")
    return SB3Model(type(network).__name__, network) if is_policy else None


def _reads_a_layout(thing: Any) -> bool:
    """False for built-in and saved policies, which read this package's own positions."""
    return thing.layout is not None if isinstance(thing, GamePolicy) else not isinstance(thing, str)


def _single_agents(things: Iterable[Any]) -> Iterator[Any]:
    for thing in things:
        yield from agents_by_side(thing) if _is_pair(thing) else [thing]


def _is_pair(thing: Any) -> bool:
    return isinstance(thing, Mapping) and not callable(thing)


def _is_a(thing: object, module: str, name: str) -> bool:
    """`isinstance` that imports nothing: if a library is not loaded, `thing` cannot be one of its objects."""
    return module in sys.modules and isinstance(thing, getattr(sys.modules[module], name))
