"""How an environment shows its boards: their layout, their type and their space."""

from dataclasses import astuple, dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from ttt_envs.errors import InputError, one_of
from ttt_envs.game.game import Game
from ttt_envs.game.layouts import GAME_OF_SPACE, LAYOUT_OF_SPACE, NUMERIC_LAYOUTS, PLANES, NumericLayout, as_layout
from ttt_envs.game.rules import Array

_TYPES = ("int8", "int16", "int32", "int64", "uint8", "float16", "float32", "float64")


@dataclass(frozen=True)
class ObservationFormat:
    game: Game
    layout: NumericLayout = PLANES
    dtype: str = "int8"

    @cached_property
    def is_plain(self) -> bool:
        """Whether this is the format in which the rules give boards, so that nothing needs converting."""
        return self.layout == PLANES and self.dtype == "int8"

    @classmethod
    def of(cls, game: Game, layout: str | None, dtype: Any) -> Self:
        """The format for a user's `layout` and `dtype` arguments, which are checked here."""
        chosen = as_layout(layout or "planes")
        if not isinstance(chosen, NumericLayout):
            raise InputError(
                f"An environment takes a numeric layout, not {chosen.name}. Choose from: {', '.join(NUMERIC_LAYOUTS)}."
            )
        try:
            name = np.dtype(dtype or "int8").name
        except TypeError:
            name = str(dtype)
        if one_of("dtype", name, _TYPES) == "uint8" and chosen.bounds[0] < 0:
            raise InputError(f"The layout {chosen.name} holds -1, which uint8 cannot. Use dtype='int8'.")
        return cls(game, chosen, name)

    def space(self) -> spaces.Box:
        space = spaces.Box(*self.layout.bounds, self.layout.shape(self.game), np.dtype(self.dtype).type)
        self._record_on(space)
        return space

    def action_space(self) -> "spaces.Discrete[np.int64]":
        """The cells. This space holds the record too, because it passes unchanged through wrappers of observations."""
        space = spaces.Discrete(self.game.cells)
        self._record_on(space)
        return space

    def _record_on(self, space: spaces.Space[Any]) -> None:
        setattr(space, LAYOUT_OF_SPACE, self.layout.name)
        setattr(space, GAME_OF_SPACE, astuple(self.game))

    def encode(self, observations: Array, sides: Array) -> Array:
        return self.layout.encode(self.game, observations, sides).astype(self.dtype, copy=False)
