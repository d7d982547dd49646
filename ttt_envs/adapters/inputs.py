"""Fitting a layout to the shape that a network takes."""

import math
import operator
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np

from ttt_envs.errors import InputError
from ttt_envs.game.game import Game
from ttt_envs.game.layouts import Layout, NumericLayout
from ttt_envs.game.rules import Array
from ttt_envs.game.turns import Turns

Shape = tuple[int, ...]


class LayoutMismatchError(InputError):
    """A model cannot take boards in this layout."""


@dataclass(frozen=True)
class Inputs:
    """Boards in `layout`, each of `shape`.

    With `spread`, a digit becomes three flags, and with `mask`, the mask goes "before" or "after" the board.
    These two forms are what Gymnasium's flattening makes of a MultiDiscrete and of a Dict.
    """

    layout: Layout
    shape: Shape
    spread: bool = False
    mask: str | None = None

    def __call__(self, turns: Turns) -> Array:
        boards = as_array(self.layout.boards(turns))
        if self.spread:
            boards = np.eye(3, dtype=np.int8)[boards]
        if self.mask:
            parts = [turns.masks, boards.reshape(len(turns), -1)]
            boards = np.concatenate(parts if self.mask == "before" else parts[::-1], axis=1)
        return boards.reshape(len(turns), *self.shape)


def usual_inputs(layout: Layout, game: Game) -> list[Inputs]:
    """The shapes in which networks commonly take a layout, the layout's own first."""
    if layout.remembers:
        raise InputError(
            "A network cannot take the layout moves, whose length varies. Score a function that calls the network."
        )
    if not isinstance(layout, NumericLayout):
        shape = as_array(layout.boards(first_turns(game))).shape[1:]
        return [Inputs(layout, each) for each in dict.fromkeys([shape, (math.prod(shape),)])]
    shapes = [layout.shape(game), (math.prod(layout.shape(game)),)]
    if layout.per_cell:
        shapes += [(game.rows, game.cols), (1, game.rows, game.cols)]
    inputs = [Inputs(layout, shape) for shape in dict.fromkeys(shapes)]
    if layout.kind == "digits":
        inputs += [Inputs(layout, shape, spread=True) for shape in ((3 * game.cells,), (game.rows, game.cols, 3))]
    return inputs


def inputs_of_shape(layout: Layout, game: Game, shape: Shape) -> Inputs | None:
    """The layout reshaped to `shape`, or None unless reshaping only merges axes or adds axes of length one."""
    for inputs in usual_inputs(layout, game):
        if math.prod(shape) == math.prod(inputs.shape) and _cuts(shape) <= _cuts(inputs.shape):
            return Inputs(layout, shape, inputs.spread)
    return None


def first_turns(game: Game) -> Turns:
    """A few early positions, on which to try a model."""
    keys = game.rules.play(np.zeros(2, dtype=np.int64), np.array([0, game.cells // 2]))
    return Turns.at(game, np.append(keys, 0), [(0,), (game.cells // 2,), ()])


def as_array(boards: Any) -> Array:
    numbers = np.asarray(boards if isinstance(boards, np.ndarray) else [_plain(board) for board in boards])
    if numbers.dtype.kind not in "biuf":
        raise LayoutMismatchError("A network takes numbers, and this layout gives none.")
    return numbers


def _plain(board: Any) -> Any:
    return board.detach().cpu().numpy() if hasattr(board, "detach") and not isinstance(board, Mapping) else board


def _cuts(shape: Shape) -> set[int]:
    """Where the axes divide the flat numbers. One shape only merges axes of another if it has no further cuts."""
    return set(accumulate(shape, operator.mul)) - {1}


def uncompiled(module: Any) -> Any:
    """The original module, if `torch.compile` has wrapped it in a module of another class."""
    return getattr(module, "_orig_mod", module)
