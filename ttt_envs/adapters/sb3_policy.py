"""Stable-Baselines3 models as policies. Imported only when one is handed over."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.preprocessing import preprocess_obs

from ttt_envs.adapters.model_inputs import (
    Inputs,
    LayoutMismatchError,
    as_array,
    first_turns,
    inputs_of_shape,
)
from ttt_envs.adapters.model_policy import ModelPolicy
from ttt_envs.adapters.options import Options
from ttt_envs.adapters.sb3_model import SB3Model, board_space
from ttt_envs.adapters.torch_modules import inference, is_plain_network
from ttt_envs.errors import InputError
from ttt_envs.game.game import Game
from ttt_envs.game.layouts import LAYOUT_OF_SPACE, NUMERIC_LAYOUTS, PLANES, Layout, NumericLayout
from ttt_envs.game.rules import EMPTY_BOARD, Array, ply
from ttt_envs.game.turns import Turns

Encoder = Callable[[Turns], Any]

_HOMES = ("stable_baselines3.", "sb3_contrib.", "torch.nn.modules.rnn")


def sb3_policy(model: SB3Model, game: Game, layout: Layout, options: Options) -> ModelPolicy:
    network, name = model.network, model.name
    if network.action_space not in (spaces.Discrete(game.cells), spaces.MultiDiscrete([game.rows, game.cols])):
        raise InputError(
            f"{name} has the actions {network.action_space}, but {game} has {game.cells} cells.",
            "Give the board size that it was trained on.",
        )
    encode = _encoder(network.observation_space, game, layout, model)
    if encode is None:
        space = " ".join(str(network.observation_space).split())
        raise LayoutMismatchError(f"{name} observes {space}, which the layout {layout.name} does not fit.")
    learns_values = not hasattr(network, "get_distribution")
    maskable = any("Maskable" in ancestor.__name__ for ancestor in type(network).__mro__)
    scores = _Scores(network, encode, model.normalize, is_plain_network(network, _HOMES))
    policy = ModelPolicy(
        game,
        options.name or name,
        scores,
        deterministic=options.deterministic,
        masked=maskable if options.mask is None else options.mask,
        exploration=model.exploration_rate if learns_values else None,
        layout=layout,
    )
    policy.plain_network, policy.remembers = scores.plain_network, hasattr(network, "lstm_actor")
    if not policy.remembers and layout == PLANES:
        policy.input_size, policy.scores_when_fed = (
            math.prod(board_space(network.observation_space).shape),
            scores.when_fed,
        )
    return policy


def layout_of_training(model: SB3Model, game: Game) -> Layout | None:
    """The layout of the environment of ours that the model learned in, if a wrapper has at most reshaped it."""
    own_space = model.network.observation_space
    for space in (own_space, *model.training_spaces):
        layout = NUMERIC_LAYOUTS.get(getattr(board_space(space), LAYOUT_OF_SPACE, ""))
        if layout is not None and _encoder(own_space, game, layout, model):
            return layout
    return None


def within_bounds(model: SB3Model, game: Game, layout: NumericLayout) -> bool:
    """Whether the numbers of `layout` are ones that the model's space allows."""
    space = board_space(model.network.observation_space)
    inputs = inputs_of_shape(layout, game, space.shape)
    low, high = (0, 1) if inputs and inputs.spread else layout.bounds
    if isinstance(space, spaces.Box):
        return bool(space.low.min() <= low and high <= space.high.max())
    return low == 0 and high < (space.nvec.min() if isinstance(space, spaces.MultiDiscrete) else 2)


@dataclass(frozen=True)
class _Scores:
    network: Any
    encode: Encoder
    normalise: Callable[[Any], Any] | None
    plain_network: bool

    def __call__(self, turns: Turns) -> Array:
        network = self.network
        with inference(network):
            if hasattr(network, "lstm_actor"):
                scores = self._after_whole_games(turns)
            elif hasattr(network, "q_net"):
                scores = network.q_net(self._tensors(turns))
            elif hasattr(network, "quantile_net"):
                scores = network.quantile_net(self._tensors(turns)).mean(dim=1)
            elif not hasattr(network, "get_distribution"):  # ARS
                scores = network.action_net(network.extract_features(self._tensors(turns), network.features_extractor))
            elif self.plain_network and isinstance(network.action_space, spaces.Discrete):
                # Before they are normalised, which would add rounding and make close calls of a young network's moves.
                features = network.pi_features_extractor(
                    preprocess_obs(self._tensors(turns), network.observation_space, network.normalize_images)
                )
                scores = network.action_net(network.mlp_extractor.forward_actor(features))
            else:
                scores = _logits(network.get_distribution(self._tensors(turns)))
        return np.asarray(scores.cpu().numpy())

    def when_fed(self, turns: Turns, flat_boards: Array) -> Array:
        space = self.network.observation_space
        boards = flat_boards.reshape(-1, *board_space(space).shape)
        if isinstance(space, spaces.Dict):
            parts = {key: turns.masks if "mask" in key else boards for key in space.spaces}
            return replace(self, encode=lambda _: parts)(turns)
        return replace(self, encode=lambda _: boards)(turns)

    def _tensors(self, turns: Turns) -> Any:
        observations = self.encode(turns)
        return self.network.obs_to_tensor(self.normalise(observations) if self.normalise else observations)[0]

    def _after_whole_games(self, turns: Turns) -> torch.Tensor:
        """Shows a recurrent network each of its turns so far, from a blank memory."""
        assert turns.move_lists is not None
        game, network, lstm = turns.game, self.network, self.network.lstm_actor
        logits = torch.empty(len(turns), game.cells, device=network.device)
        for length in np.unique(ply(turns.keys)).tolist():
            rows = np.flatnonzero(ply(turns.keys) == length)
            moves = np.array([turns.move_lists[row] for row in rows.tolist()], dtype=np.int64)
            blank = torch.zeros(lstm.num_layers, len(rows), lstm.hidden_size, device=network.device)
            memory, no_restarts = (blank, blank), torch.zeros(len(rows), device=network.device)
            keys = np.full(len(rows), EMPTY_BOARD, dtype=np.int64)
            for made in range(length + 1):
                if made:
                    keys = game.rules.play(keys, moves[:, made - 1])
                if made % 2 == length % 2:
                    choice, memory = network.get_distribution(self._tensors(Turns.at(game, keys)), memory, no_restarts)
            logits[rows] = _logits(choice)
        return logits


def _logits(choice: Any) -> Any:
    parts = choice.distributions if hasattr(choice, "distributions") else choice.distribution
    if not isinstance(parts, list):
        return parts.logits
    rows, cols = parts  # it chooses the two apart
    return (rows.logits[:, :, None] + cols.logits[:, None, :]).flatten(1)


def _encoder(space: spaces.Space[Any], game: Game, layout: Layout, model: SB3Model | None) -> Encoder | None:
    """Boards in the form that a model was trained on: plain, in a dict with the mask, or that dict flattened."""
    if isinstance(space, spaces.Dict):
        if not layout.remembers and isinstance(layout.boards(first_turns(game))[0], Mapping):
            return partial(_stacked, layout, space)
        board_keys = [key for key in space.spaces if "mask" not in key]
        board = _encoder(space[board_keys[0]], game, layout, None) if len(board_keys) == 1 else None
        return board and partial(_with_masks, space, board_keys[0], board)
    shape = space.shape or ()
    # SB3 would crash on a number that a discrete space lacks.
    low, high = layout.bounds if isinstance(layout, NumericLayout) else (0, 0)
    if isinstance(space, spaces.MultiDiscrete) and (low < 0 or high >= space.nvec.min()):
        return None
    if inputs := inputs_of_shape(layout, game, shape):
        return inputs
    # Nine cells and a mask are as many numbers as our planes, so only a layout that is known can be read that way.
    if model is None or not isinstance(layout, NumericLayout):
        return None
    is_known = layout == PLANES or any(hasattr(board_space(each), LAYOUT_OF_SPACE) for each in model.training_spaces)
    if is_known and shape == (math.prod(layout.shape(game)) + game.cells,):
        return Inputs(layout, shape, mask=_place_of_mask(model, game))
    return None


def _with_masks(space: spaces.Dict, board_key: str, board: Encoder, turns: Turns) -> dict[str, Array]:
    return {key: board(turns) if key == board_key else turns.masks for key in space.spaces}


def _stacked(layout: Layout, space: spaces.Dict, turns: Turns) -> dict[str, Array]:
    boards = layout.boards(turns)
    return {key: as_array([board[key] for board in boards]) for key in space.spaces}


def _place_of_mask(model: SB3Model, game: Game) -> str:
    """Gymnasium sorts a Dict's keys only if it was made from a plain mapping, so the mask may be at either end."""
    for space in model.training_spaces:
        if isinstance(space, spaces.Dict):
            return "before" if "mask" in next(iter(space.spaces)) else "after"
    if model.last_observations is not None:
        boards, masks = np.split(np.asarray(model.last_observations), [2 * game.cells], axis=1)
        if np.array_equal(boards.reshape(-1, game.cells, 2).sum(axis=2), 1 - masks):
            return "after"
    return "before"
