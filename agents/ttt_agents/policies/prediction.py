"""Stable-Baselines3's `predict`, for one of our own policies."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ttt_envs.errors import InputError
from ttt_envs.game.board_input import read_observation
from ttt_envs.game.rules import Array
from ttt_envs.policies.protocol import GamePolicy, sample


def predict(policy: GamePolicy, observation: Any, action_masks: Any) -> Array:
    """A cell for one observation, or for each of a batch."""
    rules = policy.game.rules
    planes = np.asarray(observation["observation"] if isinstance(observation, Mapping) else observation)
    if planes.ndim > 4 or planes.shape[-3:] != rules.observation_shape:
        raise InputError(
            f"A saved policy for {policy.game} takes planes of shape {rules.observation_shape}, or a batch of them, "
            f"not {planes.shape}. Make the environment with that board and no layout."
        )
    boards = planes.reshape(-1, *rules.observation_shape)
    keys = np.array([read_observation(rules, board) for board in boards], dtype=np.int64)
    # A Gymnasium vector environment shows a finished game for one step, and ignores the action there.
    waiting = np.flatnonzero(~rules.finished(keys))
    cells = np.zeros(len(keys), dtype=np.int64)
    if len(waiting):
        cells[waiting] = _moves(policy, keys[waiting])
    if action_masks is not None:
        masks = np.asarray(action_masks)
        if masks.size != len(keys) * rules.cells or not masks.reshape(-1, rules.cells)[waiting, cells[waiting]].all():
            raise InputError("action_masks must allow every empty cell of each board. Leave it out: it is not needed.")
    return cells.reshape(planes.shape[:-3])


def _moves(policy: GamePolicy, keys: Array) -> Array:
    chances = policy.probabilities(keys)
    if not policy.samples:
        return np.asarray(chances.argmax(axis=1))
    # From numpy's global generator, which SB3's set_random_seed seeds.
    return sample(chances, np.random.default_rng(np.random.randint(1 << 30)))
