"""The players of an SB3 model. This file imports SB3, so it is loaded only when a user gives a model.

A model is asked in one of three ways. Reading its scores in batches is by far the quickest, and gives the moves of
SB3's own `predict`. A model with a `predict` of the user's is asked through that, one board at a time. A model with
`wrapper=` is asked through its wrappers, in `wrappers.py`.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from gymnasium import spaces

from ttt_envs.adapters.agent import Agent, NewPlayer, Player
from ttt_envs.adapters.calls import describe_call
from ttt_envs.adapters.evaluation_mode import inference
from ttt_envs.adapters.inputs import LayoutMismatchError
from ttt_envs.adapters.options import Options
from ttt_envs.adapters.sb3.encoders import Encoder, doubt_from_bounds, encoders, last_boards
from ttt_envs.adapters.sb3.model import SB3Model, in_one_line, missing_statistics
from ttt_envs.adapters.sb3.network import Network, Predictor, has_stock_predict, sb3_masks
from ttt_envs.adapters.sb3.training_env import unwrapped_encoder
from ttt_envs.adapters.sb3.wrappers import WrappedGames
from ttt_envs.adapters.scores import ScoredMoves
from ttt_envs.errors import InputError
from ttt_envs.game.game import Game
from ttt_envs.game.layouts import Layout, NumericLayout
from ttt_envs.game.rules import Array, ply
from ttt_envs.game.turns import Turns
from ttt_envs.policies.protocol import Traits

_MASKS_ONLY_LINES = "SB3 masks only a row or a column that is full, so the agent can still choose a taken cell."


def sb3_agent(model: SB3Model, game: Game, options: Options, layout: Layout) -> Agent:
    """The model as an agent that sees boards in `layout`. Raises LayoutMismatchError if it cannot have learned so."""
    name, network, is_stock = options.name or model.name, Network.of(model), has_stock_predict(model)
    gets_masks = network.is_maskable and options.mask is not False
    masked = bool(options.mask) or (gets_masks and isinstance(model.network.action_space, spaces.Discrete))
    notes = [_MASKS_ONLY_LINES] if gets_masks and not masked else []
    if model.game not in (None, game):
        notes.append(f"The model learned the game {model.game}, and plays {game} because that was named.")
    traits = Traits(
        layout=layout.name,
        notes=tuple(notes),
        masked=masked,
        kept_legal=bool(options.mask),
        samples=not options.deterministic,
        remembers=network.is_recurrent,
    )
    predictor, doubt = Predictor(model, network, gets_masks), ""
    new_player: NewPlayer
    if options.wrapper:
        is_predictable = is_stock and network.is_plain
        new_player = WrappedGames(predictor, name, game, layout, options.wrapper, is_predictable).new_player
        traits = replace(traits, remembers=True, batched=False, starts_over=is_predictable, agent=model.predictor)
    else:
        _refuse_other_actions(model.network.action_space, game, name)
        encode, doubt = _encoder_and_doubt(model, name, game, layout, is_named=layout == options.named_layout)
        observe = partial(_observe, encode, model.normalize)
        if is_stock:
            exploration = model.exploration_rate if network.learns_values else None
            new_player = ScoredMoves(_Scores(network, observe, gets_masks), exploration).new_player
            traits = replace(traits, plain_network=network.is_plain, agent=model.network)
        else:
            new_player = partial(_predicting_player, predictor, observe)
            traits = replace(traits, batched=False, per_game=network.is_recurrent, agent=model.predictor)
    return Agent(game, name, traits, new_player, show_call=partial(describe_call, model.name, layout)).doubting(doubt)


def _observe(encode: Encoder, normalize: Callable[[Any], Any] | None, turns: Turns) -> Any:
    return normalize(encode(turns)) if normalize else encode(turns)


@dataclass(frozen=True)
class _Scores:
    """The network's score for each cell of each turn."""

    network: Network
    observe: Encoder
    gets_masks: bool

    def __call__(self, turns: Turns) -> Array:
        with inference(self.network.module):
            if self.network.is_recurrent:
                scores = self._after_earlier_turns(turns)
            else:
                scores = self.network.scores(self.observe(turns))[0]
        game, actions = turns.game, self.network.module.action_space
        if not self.gets_masks or isinstance(actions, spaces.Discrete):
            return scores  # ScoredMoves masks single cells
        rows, cols = np.split(sb3_masks(turns.masks, actions, game), [game.rows], axis=1)
        return np.where((rows[:, :, None] & cols[:, None, :]).reshape(scores.shape), scores, -np.inf)

    def _after_earlier_turns(self, turns: Turns) -> Array:
        """A recurrent network's logits. Games of one length go through it together, from a blank memory."""
        logits = np.empty((len(turns), turns.game.cells), dtype=np.float32)
        for length in np.unique(ply(turns.keys)).tolist():
            rows, state = np.flatnonzero(ply(turns.keys) == length), None
            for earlier in turns[rows].so_far():
                logits[rows], state = self.network.scores(self.observe(earlier), state)
        return logits


def _predicting_player(predictor: Predictor, observe: Encoder, side: int, traits: Traits) -> Player:
    state = None

    def action(turn: Turns) -> Array:
        nonlocal state
        chosen, next_state = predictor.action(observe(turn), turn.masks, state, turn.game, traits)
        state = next_state if predictor.network.is_recurrent else None
        return chosen

    def actions(turns: Turns) -> list[Array]:
        with inference(predictor.network.module):
            return [action(turns[row : row + 1]) for row in range(len(turns))]

    return actions


def _encoder_and_doubt(model: SB3Model, name: str, game: Game, layout: Layout, is_named: bool) -> tuple[Encoder, str]:
    """How to show the model a board in `layout`, and any reason to think that it learned from other boards."""
    candidates = encoders(model, game, layout)
    if candidates and model.needs_statistics:
        if isinstance(layout, NumericLayout):
            raise missing_statistics(model, name)
        # The user's layout function may apply the statistics. If the model then plays perfectly, it evidently does.
        return candidates[0], f"{missing_statistics(model, name)} Let the layout give boards that are not normalised."
    if encode := unwrapped_encoder(model, name, candidates):
        return encode, ""
    if not candidates:
        space = in_one_line(model.network.observation_space)
        raise LayoutMismatchError(f"{name} observes {space}, which the layout {layout.name} does not fit.")
    if not isinstance(layout, NumericLayout):
        return candidates[0], ""
    for encode in candidates:
        if (boards := last_boards(model, game, encode)) is not None:
            is_confirmed = is_named or boards.any()  # an empty board looks the same in most layouts
            return encode, "" if is_confirmed else doubt_from_bounds(model, name, layout, encode)
    cause = f"The last observations of {name} are not boards in the layout {layout.name}."
    if not is_named:
        raise LayoutMismatchError(cause)
    advice = "Pass its wrappers as wrapper= (--wrapper), or give layout= a function from a Position to its input."
    return candidates[0], f"{cause} {advice}"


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
