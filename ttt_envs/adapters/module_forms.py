"""What a torch module takes and returns: where its scores are, and whether a board is all that it needs."""

import inspect
from collections.abc import Mapping
from typing import Any

import torch
from torch import nn

from ttt_envs.adapters.parameters import parameters_of
from ttt_envs.errors import InputError
from ttt_envs.game.game import Game

# The parts of a module's output. Each key is the Python code that selects the part, such as "[0]" or "['logits']".
Parts = dict[str, Any]

_NAMES_OF_A_POLICY = ("logits", "policy_logits", "action_logits", "policy", "pi", "probs", "action_probs", "log_probs")

HOW_TO_CALL = """Call the module from a function, and score that as agent.py:move, with the layout that it reads:
    import torch

    @torch.no_grad()
    def move(board, mask):
        boards = torch.as_tensor(board).float().reshape(1, -1)
        legal = torch.as_tensor(mask).bool().reshape(1, -1)
        logits = network.eval()(boards, legal)  # change this to the call that your game makes
        return logits.masked_fill(~legal, -torch.inf).argmax().item()"""

_HOW_TO_REMEMBER = """Say how a game calls it: adapt these lines in a file such as agent.py, and score `policy`:
    import torch, ttt_envs

    def new_player():
        memory = None

        @torch.no_grad()
        def move(board, mask):
            nonlocal memory
            boards = torch.as_tensor(board).float().reshape(1, -1)
            logits, memory = network.eval()(boards, memory)
            return max(mask.nonzero()[0], key=lambda cell: logits[0, cell])

        return move

    policy = ttt_envs.as_policy(new_player, "normal", layout="planes", per_game=True)"""


def parts_of(output: Any) -> Parts:
    if isinstance(output, Mapping):
        parts = {f"[{name!r}]": part for name, part in output.items()}
    elif hasattr(output, "_asdict"):
        parts = {f".{name}": part for name, part in output._asdict().items()}
    elif isinstance(output, tuple | list):
        parts = {f"[{index}]": part for index, part in enumerate(output)}
    else:
        parts = {"": output}
    # A distribution, or an object with named fields, stands for its logits.
    return dict(
        (f"{key}.logits", part.logits) if hasattr(part, "logits") else (key, part) for key, part in parts.items()
    )


def keys_of_scores(parts: Parts, count: int, game: Game) -> tuple[str, ...]:
    """The keys of the parts that have a number for each cell. A part named like "logits" or "policy" is preferred."""
    keys = tuple(key for key, part in parts.items() if _is_per_cell(part, count, game))
    for name in _NAMES_OF_A_POLICY:
        if named := tuple(key for key in keys if key.lower().endswith((f".{name}", f"[{name!r}]"))):
            return named
    return keys


def refuse_if_a_board_is_not_enough(module: nn.Module) -> None:
    name = getattr(module, "original_name", type(module).__name__)  # TorchScript keeps the class's name there
    has_own_call = type(module).__call__ is not nn.Module.__call__
    if not has_own_call and getattr(module.forward, "__func__", None) is nn.Module.forward:
        raise InputError(f"{name} has no forward method, so it cannot be called.", HOW_TO_CALL)
    required = [each for each, default in _further_parameters(module).items() if default is inspect.Parameter.empty]
    if required:
        raise InputError(f"{name}'s forward needs {' and '.join(required)} besides the board.", HOW_TO_CALL)


def refuse_if_it_may_remember(module: nn.Module, parts: Parts) -> None:
    """Refuses a module whose optional parameter could take back one of its outputs, as a recurrent state does."""
    optional = [name for name, default in _further_parameters(module).items() if default is None]
    states = [name for name in optional if not any(word in name.lower() for word in ("mask", "legal", "valid"))]
    if states and sum(part is not None for part in parts.values()) > 1:
        raise InputError(
            f"{type(module).__name__} may have a memory: it returns several outputs, and its forward takes "
            f"{states[0]}.",
            _HOW_TO_REMEMBER,
        )


def _is_per_cell(part: Any, count: int, game: Game) -> bool:
    if not isinstance(part, torch.Tensor) or part.numel() != count * game.cells:
        return False
    sizes = [size for size in part.shape[1 if count > 1 else 0 :] if size != 1]
    return sizes in ([game.cells], [game.rows, game.cols])


def _further_parameters(module: nn.Module) -> dict[str, Any]:
    """The defaults of the inputs of `forward` after the board. A required one has `Parameter.empty`."""
    empty = inspect.Parameter.empty
    if schema := getattr(module.forward, "schema", None):  # TorchScript, whose first argument is the module
        return {each.name: each.default_value if each.has_default_value() else empty for each in schema.arguments[2:]}
    if hasattr(module, "in_keys"):  # a module of TorchRL, which lists its inputs there
        return dict.fromkeys(map(str, list(getattr(module, "in_keys", []))[1:]), empty)
    parameters = (parameters_of(module.forward) or [])[1:]
    return {each.name: each.default for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)}
