"""Asking an SB3 network: for its logits or action values, or through the model's own `predict`."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.preprocessing import preprocess_obs

from ttt_envs.adapters.modules import is_plain_network
from ttt_envs.adapters.sb3.model import SB3Model
from ttt_envs.game.game import Game
from ttt_envs.game.rules import Array
from ttt_envs.policies.protocol import Traits

_SB3 = ("stable_baselines3.", "sb3_contrib.")


@dataclass(frozen=True)
class Network:
    """An SB3 policy network. Call `scores` only inside `inference(module)`.

    A `state` is a recurrent network's memory, in the form that SB3's `predict` takes and returns.
    """

    module: Any
    is_plain: bool  # as `Traits.plain_network`

    @classmethod
    def of(cls, model: SB3Model) -> Self:
        module = model.network
        is_patched = any(callable(getattr(type(module), name, None)) for name in vars(module))
        return cls(module, not is_patched and is_plain_network(module, (*_SB3, "torch.nn.modules.rnn")))

    @property
    def learns_values(self) -> bool:
        return not hasattr(self.module, "get_distribution")

    @property
    def is_maskable(self) -> bool:
        return any("Maskable" in ancestor.__name__ for ancestor in type(self.module).__mro__)

    @property
    def is_recurrent(self) -> bool:
        return hasattr(self.module, "lstm_actor")

    def scores(self, observations: Any, state: Any = None) -> tuple[Array, Any]:
        """A logit or a value for each action, or for each pair of a row and a column; and the next state."""
        module, tensors = self.module, self.module.obs_to_tensor(observations)[0]
        if self.is_recurrent:
            scores, state = self._remembering(tensors, state)
        elif hasattr(module, "q_net"):
            scores = module.q_net(tensors)
        elif hasattr(module, "quantile_net"):
            scores = module.quantile_net(tensors).mean(dim=1)
        elif self.learns_values:  # ARS
            scores = module.action_net(module.extract_features(tensors, module.features_extractor))
        elif self.is_plain and isinstance(module.action_space, spaces.Discrete):
            # Take the logits before the distribution normalises them. Normalising adds rounding, which would turn the
            # nearly equal logits of a barely trained network into near ties.
            inputs = preprocess_obs(tensors, module.observation_space, module.normalize_images)
            scores = module.action_net(module.mlp_extractor.forward_actor(module.pi_features_extractor(inputs)))
        else:
            scores = _logits(module.get_distribution(tensors))
        return np.asarray(scores.cpu().numpy()), state

    def _remembering(self, tensors: Any, state: Any) -> tuple[Any, Any]:
        module, lstm = self.module, self.module.lstm_actor
        count = len(next(iter(tensors.values())) if isinstance(tensors, dict) else tensors)
        blank = np.zeros((lstm.num_layers, count, lstm.hidden_size), dtype=np.float32)
        memory = tuple(torch.as_tensor(part, device=module.device) for part in state or (blank, blank))
        choice, memory = module.get_distribution(tensors, memory, torch.zeros(count, device=module.device))
        return _logits(choice), tuple(part.cpu().numpy() for part in memory)


@dataclass(frozen=True)
class Predictor:
    """Calls a model's own `predict` as its user would. `gets_masks` says whether that call takes `action_masks`."""

    model: SB3Model
    network: Network
    gets_masks: bool

    def action(self, observation: Any, masks: Array, state: Any, game: Game, traits: Traits) -> tuple[Array, Any]:
        """An action and the next state, for a batch of one. `masks` cover the cells or the model's actions."""
        model, actions = self.model, self.network.module.action_space
        extras: dict[str, Any] = {}
        if self.gets_masks:
            extras["action_masks"] = sb3_masks(masks, actions, game) if masks.size == game.cells else masks
        if self.network.is_recurrent or state is not None:
            extras |= {"state": state, "episode_start": np.array([state is None])}
        action, next_state = model.predictor.predict(observation, deterministic=not traits.samples, **extras)
        # A DQN's epsilon-greedy step is in the algorithm's `predict`. A zip is read without its algorithm, so the step
        # is taken here.
        if traits.samples and model.algorithm is None and np.random.random() < model.exploration_rate():
            action = np.random.randint(actions.n, size=1)
        if traits.kept_legal and not isinstance(actions, spaces.Box):
            action = self._legal(action, observation, masks, state)
        return action, next_state

    def _legal(self, action: Array, observation: Any, masks: Array, state: Any) -> Array:
        """`action` if the masks allow it, and otherwise the allowed action with the best score."""
        actions = self.network.module.action_space
        sizes = actions.nvec.tolist() if isinstance(actions, spaces.MultiDiscrete) else [int(actions.n)]
        if masks.size != np.prod(sizes) or masks.reshape(sizes)[tuple(np.ravel(action))]:
            return action
        best = np.where(masks, self.network.scores(observation, state)[0], -np.inf).argmax()
        return np.reshape(np.unravel_index(best, sizes), (1, *actions.shape))


def has_stock_predict(model: SB3Model) -> bool:
    """Whether only SB3's own code stands between the network's scores and its move."""
    network = model.network
    parts = [model.algorithm, getattr(network, "action_dist", None), *network.modules()]
    names = ("predict", "_predict", "get_distribution", "get_actions", "mode", "apply_masking")
    methods = [getattr(part, name) for part in parts for name in names if callable(getattr(part, name, None))]
    if not any(hasattr(network, name) for name in ("get_distribution", "q_net", "quantile_net")):
        methods.append(network.forward)  # ARS chooses its action in `forward`
    # A function's globals tell where it was written, even if `functools.wraps` has changed its `__module__`.
    return all(getattr(method, "__globals__", {}).get("__name__", "").startswith(_SB3) for method in methods)


def sb3_masks(cell_masks: Array, actions: spaces.Space[Any], game: Game) -> Array:
    """Masks in the form that MaskablePPO takes.

    With MultiDiscrete actions it chooses the row and the column independently, so only a full row or a full column can
    be masked.
    """
    if isinstance(actions, spaces.Discrete):
        return cell_masks
    free = cell_masks.reshape(-1, game.rows, game.cols)
    return np.hstack([free.any(axis=2), free.any(axis=1)])


def _logits(choice: Any) -> Any:
    parts = choice.distributions if hasattr(choice, "distributions") else choice.distribution
    if not isinstance(parts, list):
        return parts.logits
    rows, cols = parts  # the row and the column are chosen independently
    return (rows.logits[:, :, None] + cols.logits[:, None, :]).flatten(1)
