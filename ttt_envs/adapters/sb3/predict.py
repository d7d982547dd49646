"""Asking an SB3 model as a user would: through the model's own `predict`, about one board at a time."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from ttt_envs.adapters.agent_policy import without_illegal_moves
from ttt_envs.adapters.answers import read_each
from ttt_envs.adapters.model_policy import LearnedPolicy
from ttt_envs.adapters.options import Options
from ttt_envs.adapters.sb3.model import SB3Model
from ttt_envs.adapters.sb3.network import Network, places_of, sb3_masks
from ttt_envs.adapters.torch.module_policy import inference
from ttt_envs.game.game import Game
from ttt_envs.game.layouts import Layout
from ttt_envs.game.rules import Array
from ttt_envs.game.turns import Turns
from ttt_envs.policies.protocol import Traits


def traits_of(network: Network, options: Options) -> Traits:
    """The traits that an SB3 model has however it is asked: by its scores, by `predict`, or through wrappers."""
    gets_masks = network.is_maskable and options.mask is not False
    masks_each_cell = gets_masks and isinstance(network.module.action_space, spaces.Discrete)
    return Traits(
        masked=bool(options.mask) or masks_each_cell, samples=not options.deterministic, remembers=network.is_recurrent
    )


class PredictingPolicy(LearnedPolicy):
    """Calls a model's `predict`. Subclasses make the observations, and turn each action into a cell."""

    _layout: Layout

    def __init__(
        self, model: SB3Model, game: Game, layout: Layout, options: Options, traits: Traits, caution: str = ""
    ) -> None:
        super().__init__(game, options.name or model.name, replace(traits, batched=False), layout, caution)
        self._model, self._network, self._actions = model, Network.of(model), model.network.action_space
        self._gets_masks = self._network.is_maskable and options.mask is not False
        self._is_kept_legal = bool(options.mask)

    def masking(self) -> Self:
        masked = super().masking()
        masked._is_kept_legal, masked._gets_masks = True, self._network.is_maskable
        return masked

    def _reply_singly(self, turns: Turns) -> Array:
        return self._reply(turns)

    def _answers(self, moves: list[Any], turns: Turns) -> Array:
        answers = read_each(moves, self.game)
        return without_illegal_moves(answers, turns.masks) if self._is_kept_legal else answers

    def _predict(self, observation: Any, masks: Array, state: Any, is_first: bool) -> tuple[Array, Any]:
        """An action and the next state, for a batch of one. `masks` cover the cells or the model's actions."""
        model, space = self._model, self._actions
        extras: dict[str, Any] = {}
        if self._gets_masks:
            extras["action_masks"] = sb3_masks(masks, space, self.game) if masks.size == self.game.cells else masks
        if self._network.is_recurrent or state is not None:
            extras |= {"state": state, "episode_start": np.array([is_first])}
        action, next_state = model.player.predict(observation, deterministic=not self.samples, **extras)
        # A DQN's epsilon-greedy step is in the algorithm's `predict`. A zip is read without its algorithm, so the step
        # is taken here.
        if self.samples and model.algorithm is None and np.random.random() < model.exploration_rate():
            action = np.random.randint(space.n, size=1)
        if self._is_kept_legal and not isinstance(space, spaces.Box):
            action = self._legal(action, observation, masks, state)
        return action, next_state

    def _legal(self, action: Array, observation: Any, masks: Array, state: Any) -> Array:
        """`action` if the masks allow it, and otherwise the allowed action with the best score."""
        space = self._actions
        sizes = space.nvec.tolist() if isinstance(space, spaces.MultiDiscrete) else [int(space.n)]
        if masks.size != np.prod(sizes) or masks[0, places_of(action, space)[0]]:
            return action
        best = np.where(masks, self._network.scores(observation, state)[0], -np.inf).argmax()
        return np.reshape(np.unravel_index(best, sizes), (1, *space.shape))


class OwnPredictPolicy(PredictingPolicy):
    """For a model whose `predict` may differ from its best score. `observe` makes the network's observations."""

    def __init__(
        self,
        model: SB3Model,
        game: Game,
        layout: Layout,
        options: Options,
        traits: Traits,
        observe: Callable[[Turns], Any],
        caution: str,
    ) -> None:
        super().__init__(model, game, layout, options, replace(traits, agent=model.player), caution)
        self._observe = observe

    def _reply(self, turns: Turns) -> Array:
        with inference(self._model.network):
            return self._answers([self._action(turns[row : row + 1]) for row in range(len(turns))], turns)

    def _action(self, turn: Turns) -> Array:
        state = None
        for count, each in enumerate(turns_so_far(turn) if self.traits.remembers else [turn]):
            action, state = self._predict(self._observe(each), each.masks, state, count == 0)
        return action


def turns_so_far(turns: Turns) -> list[Turns]:
    """All the mover's turns in some games, from the first up to `turns`. The games must be of equal length."""
    assert turns.move_lists is not None
    game, moves = turns.game, np.array(turns.move_lists, dtype=np.int64)
    keys = [np.zeros(len(turns), dtype=np.int64)]
    for cells in moves.T:
        keys.append(game.rules.play(keys[-1], cells))
    return [Turns.at(game, each) for each in keys[moves.shape[1] % 2 :: 2]]
