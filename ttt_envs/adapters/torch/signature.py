"""What the signature of a module's `forward` tells: that the module needs more than a board, or may have a memory."""

import inspect
import re
from typing import Any

from torch import nn

from ttt_envs.errors import InputError

_NAME_OF_A_MASK = r"\w*mask\w*|(il)?legal\w*|(in)?valid\w*|avail\w*"

_HOW_TO_CALL = """Call the module from a function, and score that (ttt evaluate agent.py:move --layout planes):
    import torch

    @torch.no_grad()
    def move(board, mask):
        boards = torch.as_tensor(board).float().reshape(1, -1)
        legal = torch.as_tensor(mask).bool().reshape(1, -1)
        logits = network.eval()(boards, legal)  # change this to the call that your game makes
        return logits.masked_fill(~legal, -torch.inf).argmax().item()"""

_HOW_TO_REMEMBER = """If the network keeps a memory through a game, adapt these lines, and score `policy`:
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


def refuse_if_a_board_is_not_enough(module: nn.Module) -> None:
    """Called after every trial call failed. Raises InputError if `forward` is missing or needs more than a board."""
    name = getattr(module, "original_name", type(module).__name__)  # TorchScript keeps the class's name there
    if not _has_forward(module):
        raise InputError(f"{name} has no forward method, so it cannot be called.", _HOW_TO_CALL)
    required = [each for each, default in _further_parameters(module).items() if default is inspect.Parameter.empty]
    if required:
        raise InputError(f"{name}'s forward needs {' and '.join(required)} besides the board.", _HOW_TO_CALL)


def doubt_about_memory(module: nn.Module, name: str) -> str:
    """For a module with several outputs, a warning if `forward` has a parameter that could be a recurrent state."""
    for parameter, default in _further_parameters(module).items():
        if default is None and not re.fullmatch(_NAME_OF_A_MASK, parameter.lower()):
            return (
                f"The network {name} may have a memory: it returns several outputs, and its forward takes {parameter}. "
                f"The network was scored with {parameter}=None at every move. {_HOW_TO_REMEMBER}"
            )
    return ""


def _further_parameters(module: nn.Module) -> dict[str, Any]:
    """The defaults of the parameters of `forward` after the board. A required one has `Parameter.empty`."""
    empty = inspect.Parameter.empty
    if schema := getattr(module.forward, "schema", None):  # TorchScript, whose first argument is the module
        return {each.name: each.default_value if each.has_default_value() else empty for each in schema.arguments[2:]}
    try:
        parameters = list(inspect.signature(module.forward).parameters.values())[1:]
    except (ValueError, NameError):
        return {}
    return {each.name: each.default for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)}


def _has_forward(module: nn.Module) -> bool:
    has_own_call = type(module).__call__ is not nn.Module.__call__
    return has_own_call or getattr(module.forward, "__func__", None) is not nn.Module.forward
