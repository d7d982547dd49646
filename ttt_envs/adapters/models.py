"""Recognising an SB3 model or a torch module, and adapting it in the layouts that it can take.

The imports are inside the functions, so that torch is loaded only when a user hands over a network.
"""

import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, TypeAlias

from ttt_envs.adapters.model_inputs import LayoutMismatchError
from ttt_envs.adapters.model_policy import LearnedPolicy
from ttt_envs.adapters.options import Options
from ttt_envs.adapters.sb3.model import SB3Model
from ttt_envs.game.game import Game
from ttt_envs.game.layouts import NUMERIC_LAYOUTS, Layout, NumericLayout

if TYPE_CHECKING:
    from torch import nn

Model: TypeAlias = "SB3Model | nn.Module"


def as_model(thing: object) -> "Model | None":
    """`thing` as an SB3 model or a torch module, or None if it is neither."""
    if isinstance(thing, SB3Model):
        return thing
    is_algorithm = _is_a(thing, "stable_baselines3.common.base_class", "BaseAlgorithm")
    if not is_algorithm and not _is_a(thing, "torch.nn", "Module"):
        return None
    from ttt_envs.adapters.torch.module_policy import uncompiled

    module: nn.Module = uncompiled(thing)
    if is_algorithm:
        return SB3Model.of_algorithm(module)
    if _is_a(module, "stable_baselines3.common.policies", "BasePolicy"):
        return SB3Model(type(module).__name__, module)
    return module


def sb3_model_in(thing: object) -> SB3Model | None:
    model = as_model(thing)
    return model if isinstance(model, SB3Model) else None


def in_layout(model: Model, game: Game, layout: Layout, options: Options) -> LearnedPolicy:
    if isinstance(model, SB3Model) and options.wrapper:
        from ttt_envs.adapters.sb3.wrapped import WrappedPolicy

        return WrappedPolicy(model, game, layout, options)
    if isinstance(model, SB3Model):
        from ttt_envs.adapters.sb3.policy import sb3_policy

        return sb3_policy(model, game, layout, options)
    from ttt_envs.adapters.torch.module_policy import module_policy

    return module_policy(model, game, layout, options)


def in_each_layout(
    model: Model, game: Game, options: Options, layouts: Iterable[NumericLayout] | None = None
) -> list[LearnedPolicy]:
    """The model in each numeric layout that it can take."""
    readings = {}
    if layouts is None:  # a wrapper may treat a grid and a flat board differently
        layouts = NUMERIC_LAYOUTS.values() if options.wrapper else distinct_layouts(game)
    for layout in layouts:
        with suppress(LayoutMismatchError):
            readings[layout] = in_layout(model, game, layout, options)
    if isinstance(model, SB3Model) and not options.wrapper:
        from ttt_envs.adapters.sb3.policy import within_bounds

        # Observation spaces often declare loose or wrong bounds, so the bounds rule layouts out only if at least one
        # layout lies within them.
        readings = {each: readings[each] for each in readings if within_bounds(model, game, each)} or readings
    return list(readings.values())


def declared_layout(model: Model, game: Game, options: Options) -> Layout | None:
    """The layout of the ttt_envs environment in which the model was trained, or None if that is unknown."""
    if not isinstance(model, SB3Model):
        return None
    from ttt_envs.adapters.sb3.policy import layout_of_training

    return layout_of_training(model, game, is_wrapped=options.wrapper is not None)


def distinct_layouts(game: Game) -> list[NumericLayout]:
    """The numeric layouts that a model can tell apart.

    A board is reshaped to fit the model, so a -grid layout equals its flat form. Where both players use one mark, a
    -fixed layout equals its plain form too.
    """
    shared = game.rules.variant.shared_marks
    return [layout for layout in NUMERIC_LAYOUTS.values() if not layout.grid and not (layout.fixed and shared)]


def _is_a(thing: object, module: str, name: str) -> bool:
    """`isinstance` that imports nothing: if a library is not loaded, `thing` cannot be one of its objects."""
    return module in sys.modules and isinstance(thing, getattr(sys.modules[module], name))
