"""Turning whatever a user has into a policy."""

import inspect
import sys
from collections.abc import Callable, Mapping
from functools import partial
from os import PathLike
from typing import Any

import numpy as np

from ttt_envs.errors import InputError, one_of
from ttt_envs.game.game import Game, as_game
from ttt_envs.game.rules import Array
from ttt_envs.policies.checked import CheckedPolicy, MaskedPolicy
from ttt_envs.policies.named import NAMES, default_opponent, make_policy
from ttt_envs.policies.protocol import GamePolicy, sample


def as_policy(
    thing: Any, game: Game | str = "normal", deterministic: bool = True, mask: bool | None = None, batched: bool = True
) -> GamePolicy:
    """A policy for `game` from a name, a callable, an SB3 model or a torch module that returns logits.

    Models play their likeliest move unless `deterministic` is False. With `mask=None`, MaskablePPO and
    torch modules are masked, and the rest forfeit on an illegal move. With `batched=False`, `thing` is
    a function of one observation and its mask.
    """
    game = as_game(game)
    if isinstance(thing, PathLike) or (isinstance(thing, str) and set(thing) & set("/\\.:")):
        raise InputError(f"{str(thing)!r} is not a policy's name. Read a path with ttt_agents.load first.")
    if isinstance(thing, str):
        return make_policy(thing, game)
    if _is_a(thing, "stable_baselines3.common.base_class", "BaseAlgorithm") or _is_a(
        thing, "stable_baselines3.common.policies", "BasePolicy"
    ):
        from ttt_envs.policies.models import adapt_sb3

        return adapt_sb3(thing, game, deterministic, mask)
    if _is_a(thing, "torch.nn", "Module"):
        from ttt_envs.policies.models import adapt_module

        return adapt_module(thing, game, deterministic, mask)
    policy = thing if isinstance(thing, GamePolicy) else _adapt_function(thing, game, batched)
    if policy.game != game:
        raise InputError(f"Policy {policy.name} plays {policy.game}, not {game}. Ask for its own game.")
    if not deterministic and not policy.samples:
        policy = policy.sampling()
    return MaskedPolicy(policy) if mask and not policy.masked else policy


def as_opponent(thing: Any, game: Game) -> GamePolicy:
    if isinstance(thing, str) and thing.replace("-", "").isalnum():
        one_of("opponent", thing, NAMES)
    return as_policy(default_opponent(game) if thing is None else thing, game)


def act(policy: Any, observation: Mapping[str, Array], rng: np.random.Generator | int | None = None) -> int:
    """The cell that `policy` plays for one AEC observation. `rng` is a numpy generator or a seed."""
    if not isinstance(observation, Mapping) or not {"observation", "action_mask"} <= set(observation):
        raise InputError("act takes an AEC observation: a dict of 'observation' and 'action_mask'.")
    if isinstance(policy, str):
        raise InputError(f"act cannot tell the variant from a name. Pass make_policy({policy!r}, variant).")
    board, mask = np.asarray(observation["observation"]), np.asarray(observation["action_mask"])
    if board.ndim != 3:
        raise InputError(f"act takes a board of shape (rows, cols, 2), not {board.shape}.")
    if not mask.any():
        raise InputError("This observation has no legal move: the game is over, or it is not this turn.")
    if not isinstance(policy, GamePolicy):
        # Adapting a model or a function needs only the board's shape, not the variant.
        rows, cols = board.shape[:2]
        policy = as_policy(policy, Game("normal", rows, cols, min(3, max(rows, cols))))
    return int(sample(policy(board[None], mask[None]), np.random.default_rng(rng))[0])


def _is_a(thing: object, module: str, name: str) -> bool:
    """`isinstance` that imports nothing: if the library is not loaded, this is none of its objects."""
    return module in sys.modules and isinstance(thing, getattr(sys.modules[module], name))


def _adapt_function(function: Any, game: Game, batched: bool) -> GamePolicy:
    if not callable(function) or isinstance(function, type):
        raise InputError(f"{function!r:.60} is not a policy. Give a name, a function, an SB3 model or a torch module.")
    name = getattr(function, "__name__", type(function).__name__)
    if not batched:
        function = partial(_one_by_one, function, _takes_mask(function))
    return CheckedPolicy(game, name, function, hint_at_batches=batched)


def _takes_mask(function: Callable[..., Any]) -> bool:
    try:
        inspect.signature(function).bind(None, None)
    except TypeError:
        return False
    except ValueError:  # some compiled functions have no signature
        pass
    return True


def _one_by_one(function: Callable[..., Any], takes_mask: bool, observations: Array, masks: Array) -> Any:
    answers = [
        function(observation, mask) if takes_mask else function(observation)
        for observation, mask in zip(observations, masks, strict=True)
    ]
    answers = [answer.tolist() if hasattr(answer, "tolist") else answer for answer in answers]
    if len({np.ndim(answer) for answer in answers}) > 1:  # cells in some positions, probabilities in others
        one_hot = dict(enumerate(np.eye(masks.shape[1])))
        answers = [answer if np.ndim(answer) else one_hot.get(answer, answer) for answer in answers]
    return answers
