"""Stable-Baselines3 models as policies. This file imports SB3, so it is loaded only when needed."""

import math
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from gymnasium import spaces

from ttt_envs.adapters.model_inputs import Inputs, LayoutMismatchError, as_array, first_turns, inputs_of_shape
from ttt_envs.adapters.model_policy import LearnedPolicy, ModelPolicy
from ttt_envs.adapters.options import Options
from ttt_envs.adapters.sample_positions import sample_positions
from ttt_envs.adapters.sb3.evidence import (
    Encoder,
    NotItsBoardsError,
    doubt_from_bounds,
    last_boards,
    missing_statistics,
)
from ttt_envs.adapters.sb3.model import SB3Model, board_space, in_one_line
from ttt_envs.adapters.sb3.network import Network, has_stock_predict, places_of, sb3_masks
from ttt_envs.adapters.sb3.predict import OwnPredictPolicy, traits_of, turns_so_far
from ttt_envs.adapters.torch.module_policy import inference
from ttt_envs.errors import InputError
from ttt_envs.game.game import Game
from ttt_envs.game.layouts import LAYOUT_OF_SPACE, NUMERIC_LAYOUTS, PLANES, Layout, NumericLayout
from ttt_envs.game.rules import Array, ply
from ttt_envs.game.turns import Turns
from ttt_envs.policies.global_state import prints_to_stderr

_ROUNDING = 1e-4  # two moves whose scores are this close are a tie


def sb3_policy(model: SB3Model, game: Game, layout: Layout, options: Options) -> LearnedPolicy:
    """The model as a policy that sees boards in `layout`.

    Reading the network's scores in batches is far quicker than calling `predict`, so the scores are used whenever they
    give the same moves as the model's own `predict`.
    """
    name, space = options.name or model.name, model.network.observation_space
    _refuse_other_actions(model.network.action_space, game, name)
    encode = _encoder(space, game, layout, model)
    if encode is None:
        raise LayoutMismatchError(f"{name} observes {in_one_line(space)}, which the layout {layout.name} does not fit.")
    caution = _weigh_evidence(model, game, layout, encode, options)
    network = Network.of(model)
    gets_masks = network.is_maskable and options.mask is not False
    scores = _Scores(network, encode, model.normalize, gets_masks)
    traits = traits_of(network, options)
    if gets_masks and not traits.masked:
        note = "SB3 masks only a row or a column that is full, so the agent can still choose a taken cell."
        traits = replace(traits, notes=(note,))
    if not has_stock_predict(model) or not scores.agree_with(model.player, game):
        return OwnPredictPolicy(model, game, layout, options, traits, scores.observe, caution)
    traits = replace(traits, plain_network=network.is_plain)
    exploration = model.exploration_rate if network.learns_values else None
    return ModelPolicy(game, name, scores, traits, exploration=exploration, layout=layout, caution=caution)


def layout_of_training(model: SB3Model, game: Game, is_wrapped: bool) -> Layout | None:
    """The layout of the ttt_envs environment in which the model was trained, or None.

    The layout is of use only if the user gave the wrappers (`is_wrapped`), or if the wrappers only reshaped boards.
    """
    own_space = model.network.observation_space
    for space in (own_space, *model.training_spaces):
        layout = NUMERIC_LAYOUTS.get(getattr(board_space(space), LAYOUT_OF_SPACE, ""))
        if layout is not None and (is_wrapped or _encoder(own_space, game, layout, model)):
            return layout
    return None


def within_bounds(model: SB3Model, game: Game, layout: NumericLayout) -> bool:
    """Whether the numbers of `layout` are ones that the model's space allows."""
    space = board_space(model.network.observation_space)
    low, high = _bounds(layout, game, space)
    if isinstance(space, spaces.Box):
        return bool(space.low.min() <= low and high <= space.high.max())
    return low == 0 and high < (space.nvec.min() if isinstance(space, spaces.MultiDiscrete) else 2)


def _bounds(layout: NumericLayout, game: Game, space: Any) -> tuple[int, int]:
    inputs = inputs_of_shape(layout, game, space.shape)
    return (0, 1) if inputs and inputs.spread else layout.bounds


def _refuse_other_actions(actions: Any, game: Game, name: str) -> None:
    if np.any(getattr(actions, "start", 0)):
        raise InputError(
            f"{name} has the actions {actions}, but SB3 ignores `start`: its predict counts from 0 all the same.",
            "Train the model on actions that start at 0, or pass its action wrapper as wrapper= (--wrapper).",
        )
    by_cell = isinstance(actions, spaces.Discrete) and actions.n == game.cells
    by_row_and_column = isinstance(actions, spaces.MultiDiscrete) and actions.nvec.tolist() == [game.rows, game.cols]
    if not by_cell and not by_row_and_column:
        raise InputError(
            f"{name} has the actions {in_one_line(actions)}, but {game} has {game.cells} cells.",
            "Give the board size that the model was trained on, or pass its action wrapper as wrapper= (--wrapper).",
        )


def _weigh_evidence(model: SB3Model, game: Game, layout: Layout, encode: Encoder, options: Options) -> str:
    """Checks `layout` against the model's last observations, and returns a warning if they cannot confirm it.

    A layout that the observations rule out is refused. If the user named that layout, it is used with a warning.
    """
    name, is_named = options.name or model.name, layout == options.named_layout
    if not isinstance(layout, NumericLayout):
        if model.needs_statistics:  # the user's own layout function may apply the statistics
            cause = missing_statistics(model, name).cause
            warnings.warn(f"{cause} Make sure that your layout function applies them.", stacklevel=1)
        return ""
    if model.needs_statistics:
        raise missing_statistics(model, name)
    boards = last_boards(model, game, encode)
    if boards is None:
        cause = f"The last observations of {name} are not boards in the layout {layout.name}."
        if not is_named:
            raise NotItsBoardsError(cause)
        advice = (
            "The model is scored in that layout, as you asked. "
            "If it was trained behind wrappers, pass wrapper= (--wrapper)."
        )
        warnings.warn(f"{cause} {advice}", stacklevel=1)
    if is_named or boards is None or boards.any():
        return ""
    bounds = _bounds(layout, game, board_space(model.network.observation_space))
    return doubt_from_bounds(model, name, bounds, layout.name)


@dataclass(frozen=True)
class _Scores:
    network: Network
    encode: Encoder
    normalize: Callable[[Any], Any] | None
    gets_masks: bool

    def __call__(self, turns: Turns) -> Array:
        with inference(self.network.module):
            scores = self._after_whole_games(turns) if self.network.is_recurrent else self._at_first_sight(turns)
        is_by_cell = isinstance(self.network.module.action_space, spaces.Discrete)
        return scores if is_by_cell else self._masked(scores, turns)  # ModelPolicy masks single cells

    def observe(self, turns: Turns) -> Any:
        observations = self.encode(turns)
        return self.normalize(observations) if self.normalize else observations

    def agree_with(self, player: Any, game: Game) -> bool:
        """Whether the model's own `predict` chooses a move with the best score in each of some sample positions."""
        turns, actions = sample_positions(game)[0] or first_turns(game), self.network.module.action_space
        masks = {"action_masks": sb3_masks(turns.masks, actions, game)} if self.gets_masks else {}
        with prints_to_stderr(), inference(self.network.module):
            try:
                scores = self._masked(self._at_first_sight(turns), turns)
                chosen = places_of(player.predict(self.observe(turns), deterministic=True, **masks)[0], actions)
            # The error is reported later, in play, with its position. A plain network fails in the same way by either
            # route, so its scores can still be used.
            except Exception:
                return self.network.is_plain
        return not (scores[np.arange(len(turns)), chosen] < scores.max(axis=1) - _ROUNDING).any()

    def _masked(self, scores: Array, turns: Turns) -> Array:
        if not self.gets_masks:
            return scores
        game, actions = turns.game, self.network.module.action_space
        allowed = sb3_masks(turns.masks, actions, game)
        if isinstance(actions, spaces.MultiDiscrete):
            allowed = (allowed[:, : game.rows, None] & allowed[:, None, game.rows :]).reshape(scores.shape)
        return np.where(allowed, scores, -np.inf)

    def _at_first_sight(self, turns: Turns) -> Array:
        return self.network.scores(self.observe(turns))[0]

    def _after_whole_games(self, turns: Turns) -> Array:
        """Shows a recurrent network each of its turns so far, from a blank memory."""
        logits = np.empty((len(turns), turns.game.cells), dtype=np.float32)
        for length in np.unique(ply(turns.keys)).tolist():
            rows, state = np.flatnonzero(ply(turns.keys) == length), None
            for earlier in turns_so_far(turns[rows]):
                logits[rows], state = self.network.scores(self.observe(earlier), state)
        return logits


def _encoder(space: spaces.Space[Any], game: Game, layout: Layout, model: SB3Model | None) -> Encoder | None:
    """A function that encodes boards to fit `space`, or None if the layout does not fit.

    The space may hold a plain board, a dict of the board and the mask, or such a dict flattened.
    """
    if isinstance(space, spaces.Dict):
        if not layout.remembers and isinstance(layout.boards(first_turns(game))[0], Mapping):
            return partial(_stacked, layout, space)
        board_keys = [key for key in space.spaces if "mask" not in key]
        board = _encoder(space[board_keys[0]], game, layout, None) if len(board_keys) == 1 else None
        return None if board is None else partial(_with_masks, space, board_keys[0], board)
    shape = space.shape or ()
    # SB3 would crash on a number that a discrete space lacks.
    low, high = layout.bounds if isinstance(layout, NumericLayout) else (0, 0)
    if isinstance(space, spaces.MultiDiscrete) and (low < 0 or high >= space.nvec.min()):
        return None
    if inputs := inputs_of_shape(layout, game, shape):
        return inputs
    # Nine cells and a mask make 18 numbers, and so do two planes. Because a shape is ambiguous, the input is taken for
    # a flattened dict only if the layout is the default or the training environment declared one.
    if model is None or not isinstance(layout, NumericLayout):
        return None
    is_known = layout == PLANES or any(hasattr(board_space(each), LAYOUT_OF_SPACE) for each in model.training_spaces)
    if is_known and shape == (math.prod(layout.shape(game)) + game.cells,):
        return _flattened_dict(model, game, layout, shape)
    return None


def _with_masks(space: spaces.Dict, board_key: str, board: Encoder, turns: Turns) -> dict[str, Array]:
    return {key: board(turns) if key == board_key else turns.masks for key in space.spaces}


def _stacked(layout: Layout, space: spaces.Dict, turns: Turns) -> dict[str, Array]:
    boards = layout.boards(turns)
    return {key: as_array([board[key] for board in boards]) for key in space.spaces}


def _flattened_dict(model: SB3Model, game: Game, layout: NumericLayout, shape: tuple[int, ...]) -> Inputs | None:
    """Gymnasium sorts a Dict's keys only if it was made from a plain mapping, so the mask may be at either end."""
    before, after = (Inputs(layout, shape, mask=place) for place in ("before", "after"))
    for space in model.training_spaces:
        if isinstance(space, spaces.Dict):
            return before if "mask" in next(iter(space.spaces)) else after
    if model.last_observations is None:  # two stacked boards are as many numbers as a board and a mask
        return before if layout == PLANES else None
    return next((each for each in (before, after) if last_boards(model, game, each) is not None), before)
