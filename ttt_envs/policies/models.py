"""Torch modules and Stable-Baselines3 models as policies. Imported only when one is handed over."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from gymnasium import spaces

from ttt_envs.errors import InputError
from ttt_envs.game.game import Game
from ttt_envs.game.rules import Array
from ttt_envs.policies.checked import CheckedPolicy
from ttt_envs.policies.protocol import uniform, with_noise

Scores = Callable[[Array, Array], Array]  # (observations, masks) -> a logit or value per cell


class ModelPolicy(CheckedPolicy):
    """Plays from a score per cell. `exploration` gives the epsilon of a model whose scores are values."""

    def __init__(
        self,
        game: Game,
        name: str,
        scores: Scores,
        *,
        deterministic: bool,
        masked: bool,
        exploration: Callable[[], float] | None = None,
    ) -> None:
        super().__init__(game, name, self._choose)
        self.masked, self.samples = masked, not deterministic
        self._scores, self._exploration = scores, exploration

    def sampling(self) -> "ModelPolicy":
        sampler = ModelPolicy(
            self.game, self.name, self._scores, deterministic=False, masked=self.masked, exploration=self._exploration
        )
        sampler.fixed = self.fixed
        return sampler

    def _choose(self, observations: Array, masks: Array) -> Array:
        scores = self._scores(observations, masks)
        if scores.shape != masks.shape:
            raise ValueError(f"it must output one logit per cell, {masks.shape}, not {scores.shape}")
        if self.masked:
            # The floor keeps a legal cell ahead of the taken ones even if the model gave it -inf.
            scores = np.where(masks, np.maximum(scores, np.finfo(scores.dtype).min), -np.inf)
        best: Array = scores.argmax(axis=1)
        top = np.take_along_axis(scores, best[:, None], axis=1)
        if np.isnan(top).any():  # argmax stops at the first NaN, so this finds every one
            return np.where(np.isnan(top[:, 0]), np.nan, best)
        if not self.samples:
            return best
        if self._exploration is None:
            return uniform(np.exp(scores.astype(np.float64) - top))
        allowed = masks if self.masked else np.ones_like(masks)
        return with_noise(np.eye(self.game.cells)[best], allowed, self._exploration())


def adapt_module(module: torch.nn.Module, game: Game, deterministic: bool, mask: bool | None) -> ModelPolicy:
    scores = _ModuleScores(module)
    return ModelPolicy(game, type(module).__name__, scores, deterministic=deterministic, masked=mask is not False)


def adapt_sb3(model: Any, game: Game, deterministic: bool, mask: bool | None) -> ModelPolicy:
    """`model` is an algorithm or its policy network."""
    network, name = getattr(model, "policy", model), type(model).__name__
    if hasattr(network, "lstm_actor"):
        raise InputError(f"{name} has a memory, but an exact score needs a policy of the position alone.")
    if network.action_space != spaces.Discrete(game.cells):
        raise InputError(
            f"{name} has the actions {network.action_space}, but {game} has {game.cells} cells. "
            "Give the board size that it was trained on."
        )
    _encode(network.observation_space, game, *_empty_batch(game))
    learns_values = not hasattr(network, "get_distribution")
    maskable = any("Maskable" in ancestor.__name__ for ancestor in type(network).__mro__)
    return ModelPolicy(
        game,
        name,
        partial(_sb3_scores, network, game),
        deterministic=deterministic,
        masked=maskable if mask is None else mask,
        exploration=partial(getattr, model, "exploration_rate", 0.0) if learns_values else None,
    )


class _ModuleScores:
    """Calls a module with shaped boards, or with flat ones if those are what it takes."""

    def __init__(self, module: torch.nn.Module) -> None:
        self._module = module
        self._flat: bool | None = None

    def __call__(self, observations: Array, masks: Array) -> Array:
        weights = next(self._module.parameters(), None)
        boards = torch.from_numpy(observations).to(None if weights is None else weights.device, torch.float32)
        with _inference(self._module):
            if self._flat is None:
                self._flat = self._takes_flat(boards[:2], masks.shape[1])
            logits = self._module(boards.flatten(1) if self._flat else boards)
        if not isinstance(logits, torch.Tensor):
            raise TypeError(f"it must output one tensor of logits, not a {type(logits).__name__}")
        return logits.float().cpu().numpy()

    def _takes_flat(self, boards: torch.Tensor, cells: int) -> bool:
        try:
            logits = self._module(boards)
        except (RuntimeError, ValueError, IndexError, AssertionError) as shaped_error:
            try:
                self._module(boards.flatten(1))
            except (RuntimeError, ValueError, IndexError, AssertionError) as flat_error:
                raise ValueError(
                    f"it takes neither {tuple(boards.shape[1:])} boards ({shaped_error}) nor flat ones ({flat_error})"
                ) from flat_error
            return True
        return isinstance(logits, torch.Tensor) and logits.ndim > 2 and logits.shape[-1] == cells


def _sb3_scores(network: Any, game: Game, observations: Array, masks: Array) -> Array:
    inputs, _ = network.obs_to_tensor(_encode(network.observation_space, game, observations, masks))
    with _inference(network):
        if hasattr(network, "q_net"):
            scores = network.q_net(inputs)
        elif hasattr(network, "quantile_net"):
            scores = network.quantile_net(inputs).mean(dim=1)
        else:
            scores = network.get_distribution(inputs).distribution.logits
    return np.asarray(scores.cpu().numpy())


def _encode(space: spaces.Space[Any], game: Game, observations: Array, masks: Array) -> Any:
    """Observations in the form that a model was trained on: plain, flattened, or with the mask."""
    count, board_size = len(observations), 2 * game.cells
    if isinstance(space, spaces.Dict) and set(space.keys()) <= {"observation", "action_mask"}:
        parts: Mapping[str, Any] = space.spaces
        encoded = {"observation": _encode(parts.get("observation", spaces.Discrete(1)), game, observations, masks)}
        return encoded | ({"action_mask": masks} if "action_mask" in parts else {})
    if space.shape in (game.rules.observation_shape, (board_size,)):
        return observations.reshape(count, *space.shape)
    if space.shape == (game.cells + board_size,):  # a flattened dict, whose keys Gymnasium sorts
        return np.concatenate([masks, observations.reshape(count, board_size)], axis=1)
    raise InputError(
        f"The model observes {space}, but {game} gives {game.rules.observation_shape} boards: plain, flattened "
        "or in a dict with action_mask. Wrap it in a function that encodes the board as it expects."
    )


def _empty_batch(game: Game) -> tuple[Array, Array]:
    start = game.position()
    return start.observation()[None], start.mask()[None]


@contextmanager
def _inference(module: torch.nn.Module) -> Iterator[None]:
    """No dropout and no gradients, leaving the module as it was: it may be in the middle of training."""
    training = [part for part in module.modules() if part.training]
    for part in training:
        part.training = False
    try:
        with torch.no_grad():
            yield
    finally:
        for part in training:
            part.training = True
