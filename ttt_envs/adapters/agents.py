"""Turning whatever a user has into a policy."""

import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from os import PathLike
from typing import Any

import numpy as np

from ttt_envs.adapters.agent_policy import MaskedPolicy
from ttt_envs.adapters.functions import FunctionPolicy
from ttt_envs.adapters.model_inputs import LayoutMismatchError
from ttt_envs.adapters.model_policy import ModelPolicy
from ttt_envs.errors import InputError, one_of
from ttt_envs.game.game import Game
from ttt_envs.game.layouts import LIST_OF_LAYOUTS, NUMERIC_LAYOUTS, PLANES, Layout, NumericLayout
from ttt_envs.game.rules import Array
from ttt_envs.policies.named import NAMES, default_opponent, make_policy
from ttt_envs.policies.protocol import GamePolicy, sample


def adapt(
    thing: Any,
    game: Game,
    deterministic: bool = True,
    mask: bool | None = None,
    batched: bool | None = None,
    layout: Layout | None = None,
) -> GamePolicy:
    """`ttt_envs.as_policy`, but for choosing a layout, which takes scoring."""
    if isinstance(thing, PathLike) or (isinstance(thing, str) and set(thing) & set("/\\.:")):
        raise InputError(f"{str(thing)!r} is not a policy's name. Read a path with ttt_agents.load first.")
    if isinstance(thing, str):
        return make_policy(thing, game)
    if is_model(thing):
        return _adapt_model(thing, game, deterministic, mask, layout)
    policy = thing if isinstance(thing, GamePolicy) else FunctionPolicy(game, thing, layout, batched)
    if policy.game != game:
        raise InputError(f"Policy {policy.name} plays {policy.game}, not {game}. Ask for its own game.")
    if not deterministic and not policy.samples:
        policy = policy.sampling()
    return MaskedPolicy(policy) if mask and not policy.masked else policy


def opponent_or_default(thing: Any, game: Game) -> Any:
    if isinstance(thing, str) and thing.replace("-", "").isalnum():
        one_of("opponent", thing, NAMES)
    return default_opponent(game) if thing is None else thing


def as_opponent(thing: Any, game: Game) -> GamePolicy:
    return adapt(opponent_or_default(thing, game), game)


def act(policy: Any, observation: Mapping[str, Array], rng: np.random.Generator | int | None = None) -> int:
    """The cell that a policy plays in your own PettingZoo loop.

    :param policy: what `make_policy`, `as_policy` or `ttt_agents.load` gave, a model, or a function of a batch
    :param observation: an AEC observation in the default layout: a dict of `observation` and `action_mask`
    :param rng: a numpy generator or a seed, for a policy that gives probabilities
    """
    if not isinstance(observation, Mapping) or not {"observation", "action_mask"} <= set(observation):
        raise InputError("act takes an AEC observation: a dict of 'observation' and 'action_mask'.")
    if isinstance(policy, str):
        raise InputError(f"act cannot tell the variant from a name. Pass make_policy({policy!r}, variant).")
    board, mask = np.asarray(observation["observation"]), np.asarray(observation["action_mask"])
    if board.ndim != 3:
        raise InputError(f"act takes a board of shape (rows, cols, 2), not {board.shape}.")
    if not mask.any():
        raise InputError("This observation has no legal move: the game is over, or it is not this turn.")
    if not isinstance(policy, GamePolicy):
        # Adapting a model or a function needs only the board's shape, not the variant.
        rows, cols = board.shape[:2]
        policy = adapt(policy, Game("normal", rows, cols, min(3, max(rows, cols))))
    return int(sample(policy(board[None], mask[None]), np.random.default_rng(rng))[0])


def is_model(thing: object) -> bool:
    return _is_sb3(thing) or _is_a(thing, "torch.nn", "Module")


def in_each_layout(
    model: Any, game: Game, deterministic: bool, mask: bool | None, layouts: Iterable[NumericLayout] | None = None
) -> list[ModelPolicy]:
    """The model in each numeric layout that it can take."""
    readings = {}
    for layout in distinct_layouts(game) if layouts is None else layouts:
        with suppress(LayoutMismatchError):
            readings[layout] = _adapter(model)(model, game, layout, deterministic, mask)
    if _is_sb3(model):
        from ttt_envs.adapters.sb3_models import within_bounds

        # Authors often declare loose or wrong bounds, so these decide only if some layout keeps to them.
        readings = {each: readings[each] for each in readings if within_bounds(model, game, each)} or readings
    return list(readings.values())


def _adapt_model(model: Any, game: Game, deterministic: bool, mask: bool | None, layout: Layout | None) -> ModelPolicy:
    if layout is None and _is_sb3(model):
        from ttt_envs.adapters.sb3_models import declared_layout

        layout = declared_layout(model, game)
    try:
        policy = _adapter(model)(model, game, layout or PLANES, deterministic, mask)
    except LayoutMismatchError as mismatch:
        fitting = [str(each.layout) for each in in_each_layout(model, game, deterministic, mask)]
        advice = (
            f"These fit: {', '.join(fitting)}. Name one with layout= (--layout), or pass layout='auto'."
            if fitting
            else "No named layout fits. Give layout= (--layout) a function from a Position to the model's input."
        )
        raise LayoutMismatchError(mismatch.cause, f"{advice}\n{LIST_OF_LAYOUTS}") from None
    if layout is None:
        policy.other_layouts = partial(in_each_layout, model, game, deterministic, mask, distinct_layouts(game)[1:])
    return policy


def distinct_layouts(game: Game) -> list[NumericLayout]:
    """A model is given its layout in its own shape, so -grid adds nothing; nor does -fixed with shared marks."""
    shared = game.rules.variant.shared_marks
    return [layout for layout in NUMERIC_LAYOUTS.values() if not layout.grid and not (layout.fixed and shared)]


def _adapter(model: Any) -> Callable[[Any, Game, Layout, bool, bool | None], ModelPolicy]:
    if _is_sb3(model):
        from ttt_envs.adapters.sb3_models import adapt_sb3

        return adapt_sb3
    from ttt_envs.adapters.torch_modules import adapt_module

    return adapt_module


def _is_sb3(thing: object) -> bool:
    thing = getattr(thing, "_orig_mod", thing)  # what torch.compile wraps
    return _is_a(thing, "stable_baselines3.common.base_class", "BaseAlgorithm") or _is_a(
        thing, "stable_baselines3.common.policies", "BasePolicy"
    )


def _is_a(thing: object, module: str, name: str) -> bool:
    """`isinstance` that imports nothing: if the library is not loaded, this is none of its objects."""
    return module in sys.modules and isinstance(thing, getattr(sys.modules[module], name))
