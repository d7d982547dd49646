"""Fitting a layout to an SB3 model's observation space, and checking it against what the model saw in training."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from gymnasium import spaces

from ttt_envs.adapters.inputs import Inputs, as_array, first_turns, inputs_of_shape
from ttt_envs.adapters.sb3.model import Observations, SB3Model, board_space, in_one_line
from ttt_envs.game.game import Game
from ttt_envs.game.layouts import PLANES, Layout, NumericLayout
from ttt_envs.game.rules import Array
from ttt_envs.game.turns import Turns

Encoder = Callable[[Turns], Any]  # from turns to a batch of observations, as the model's environment would give them

_MOST_OBSERVATIONS = 64
_MARKS = np.array([[0, 0], [1, 0], [0, 1]], dtype=np.int8)  # in planes: empty, the mover's mark, the opponent's mark


def encoders(model: SB3Model, game: Game, layout: Layout) -> list[Encoder]:
    """The ways to fit the layout to the model's space: as a board, a dict with the mask, or such a dict flattened."""
    space = model.network.observation_space
    if isinstance(space, spaces.Dict):
        if not layout.remembers and isinstance(layout.boards(first_turns(game))[0], Mapping):
            return [partial(_stacked, layout, space)]
        board_keys = [key for key in space.spaces if "mask" not in key]
        board = _board_encoder(space[board_keys[0]], game, layout) if len(board_keys) == 1 else None
        return [partial(_with_masks, space, board_keys[0], board)] if board else []
    if board := _board_encoder(space, game, layout):
        return [board]
    # Nine cells and a mask make 18 numbers, and so do two planes. So with no observation to tell which, only the
    # default layout is taken for a flattened dict.
    can_tell = layout == PLANES or model.last_observations is not None or model.is_in_our_env
    if can_tell and isinstance(layout, NumericLayout) and space.shape == (math.prod(layout.shape(game)) + game.cells,):
        return [Inputs(layout, space.shape, mask=end) for end in ("before", "after")]
    return []


def last_boards(model: SB3Model, game: Game, encode: Encoder) -> Array | None:
    """The model's last observations decoded into planes, or None if `encode` could not have produced them.

    The boards need not be legal positions, because the model may have been trained in another environment.
    """
    if model.last_observations is None:
        return np.zeros((0, game.cells, 2), dtype=np.int8)
    # Encode every board that has at most one mark. Each cell of an observation is then decoded as the mark whose
    # encoded board is nearest to the observation.
    lone_marks = np.eye(game.cells, dtype=np.int8)[:, None, :, None] * _MARKS[None, :, None, :]
    probes, observed = flat(encode(_as_turns(game, lone_marks))), flat(model.last_observations)[:_MOST_OBSERVATIONS]
    if probes.shape[1] != observed.shape[1]:
        return None
    distances = abs(observed[:, None] - probes).sum(axis=2).reshape(len(observed), game.cells, len(_MARKS))
    boards: Array = _MARKS[distances.argmin(axis=2)]
    return boards if np.allclose(flat(encode(_as_turns(game, boards))), observed, atol=1e-3) else None


def doubt_from_bounds(model: SB3Model, name: str, layout: NumericLayout, encode: Encoder) -> str:
    """A doubt if the bounds of the model's space differ from the layout's: the only evidence if it saved no mark."""
    space = board_space(model.network.observation_space)
    bounds = (0, 1) if isinstance(encode, Inputs) and encode.spread else layout.bounds
    if not isinstance(space, spaces.Box) or (space.low.min(), space.high.max()) == bounds:
        return ""
    return (
        f"{name} may be misread: it was given the layout {layout.name}, but it observes {in_one_line(space)}, and it "
        "saved no board from training by which to check. If the model was trained behind wrappers, pass them as "
        "wrapper= (--wrapper). If not, name its layout with layout= (--layout)."
    )


def flat(observations: Observations) -> Array:
    """A batch of observations as a row of numbers for each."""
    parts = [observations[key] for key in sorted(observations)] if isinstance(observations, dict) else [observations]
    return np.hstack([part.reshape(len(part), -1) for part in parts], dtype=np.float64)


def _board_encoder(space: spaces.Space[Any], game: Game, layout: Layout) -> Inputs | None:
    low, high = layout.bounds if isinstance(layout, NumericLayout) else (0, 0)
    if isinstance(space, spaces.MultiDiscrete) and (low < 0 or high >= space.nvec.min()):
        return None  # SB3 would crash on a number that the space lacks
    return inputs_of_shape(layout, game, space.shape or ())


def _with_masks(space: spaces.Dict, board_key: str, board: Encoder, turns: Turns) -> dict[str, Array]:
    return {key: board(turns) if key == board_key else turns.masks for key in space.spaces}


def _stacked(layout: Layout, space: spaces.Dict, turns: Turns) -> dict[str, Array]:
    boards = layout.boards(turns)
    return {key: as_array([board[key] for board in boards]) for key in space.spaces}


def _as_turns(game: Game, boards: Array) -> Turns:
    """The boards as turns of the first player, because no layout swaps the marks for that player."""
    planes = boards.reshape(-1, *game.rules.observation_shape)
    masks = (1 - planes.sum(axis=3, dtype=np.int8)).reshape(len(planes), game.cells)
    return Turns(game, np.zeros(len(planes), dtype=np.int64), planes, masks)
