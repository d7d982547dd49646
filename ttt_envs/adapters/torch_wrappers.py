"""Modules that need more than a board, and the few lines that play each as its author does."""

import inspect
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import product
from textwrap import indent
from typing import Any

import torch
from torch import nn

from ttt_envs.adapters.model_inputs import Inputs, first_turns, usual_inputs
from ttt_envs.adapters.torch_outputs import keys_of_scores, parts_of
from ttt_envs.errors import InputError
from ttt_envs.game.game import Game
from ttt_envs.game.layouts import NUMERIC_LAYOUTS, Layout

_MASK = r"\w*mask\w*|(il)?legal\w*|(in)?valid\w*|avail\w*"
# Only methods with such names are tried: another might save, or learn.
_ASKS_FOR_SCORES = r"fo?r?war?d|call|(get_|compute_)?(logits|policy|probs|q|q_values|scores)|predict"
_ACTORS = r"actor|policy|pi|q_?net(work)?|net(work)?|model|layers"


def further_parameters(module: nn.Module) -> dict[str, Any]:
    """The defaults of the parameters of `forward` after the board. A required one has `Parameter.empty`."""
    empty = inspect.Parameter.empty
    if schema := getattr(module.forward, "schema", None):  # TorchScript, whose first argument is the module
        return {each.name: each.default_value if each.has_default_value() else empty for each in schema.arguments[2:]}
    try:
        parameters = list(inspect.signature(module.forward).parameters.values())[1:]
    except (ValueError, NameError):
        return {}
    return {each.name: each.default for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)}


def as_tensor(inputs: Inputs, dtype: torch.dtype, batched: bool, module: nn.Module) -> str:
    """The Python that makes a module's input from `board`."""
    tensor = f"torch.as_tensor(board, dtype={dtype})"
    if inputs.spread:
        tensor = f"torch.eye(3, dtype={dtype})[torch.as_tensor(board).long()]"
    shape = (1, *inputs.shape) if batched else inputs.shape
    device = _device(module)
    return f"{tensor}.reshape({', '.join(map(str, shape))})" + ("" if device.type == "cpu" else f".to('{device}')")


def refuse_if_it_needs_a_wrapper(
    module: nn.Module, game: Game, layout: Layout | None, dtypes: list[torch.dtype]
) -> None:
    """For a module that failed on every board, since no layout can mend these. `layout` is the one that was named."""
    name = getattr(module, "original_name", type(module).__name__)  # TorchScript keeps it there
    required = [each for each, default in further_parameters(module).items() if default is inspect.Parameter.empty]
    if not _has_forward(module):
        cause, calls = f"{name} has no forward method, so we cannot call it.", _calls_without_forward(module)
    elif required:
        cause = f"{name}'s forward needs {' and '.join(required)} besides the board."
        calls = _calls_with_masks(module, required)
    else:
        return
    body = ["    raise NotImplementedError('Fill in move with the call that your game makes, and return a cell')"]
    for (code, call), dtype, inputs in product(calls, dtypes, _inputs_to_try(game, layout)):
        if (scores := _key_if_it_works(call, inputs, dtype, module, game, takes_mask=bool(required))) is not None:
            body = [
                f"    boards = {as_tensor(inputs, dtype, True, module)}",
                *(["    legal = torch.as_tensor(mask, device=boards.device)[None] == 1"] if required else []),
                "    with torch.no_grad():",
                f"        output = {code}",
                f"    return {best_legal(f'output{scores}')}",
            ]
            break
    policy = f"policy = ttt_envs.as_policy(move, {game_code(game)}, layout={layout_code(layout)})"
    raise InputError(
        cause,
        "Wrap the call that your game makes, as below with the module as `network`, and score `policy` "
        f"(ttt evaluate agent.py:policy):\n{pasted('def move(board, mask):', *body, policy)}",
    )


_Calls = Iterator[tuple[str, Callable[[torch.Tensor, torch.Tensor], Any]]]  # as Python, and from boards and legal cells


def _calls_without_forward(module: nn.Module) -> _Calls:
    methods = [name for name in dir(type(module)) if re.fullmatch(_ASKS_FOR_SCORES, name) and name != "forward"]
    for name in [*methods, *(name for name, _ in module.named_children() if re.fullmatch(_ACTORS, name))]:
        yield f"network.eval().{name}(boards)", lambda boards, _, name=name: getattr(module, name)(boards)  # type: ignore[misc]


def _calls_with_masks(module: nn.Module, required: list[str]) -> _Calls:
    if len(required) == 1 and is_mask(name := required[0]):
        forms: dict[str, Callable[[torch.Tensor, torch.Tensor], torch.Tensor]] = {
            "legal": lambda _, legal: legal,
            "legal.to(boards)": lambda boards, legal: legal.to(boards),
            "~legal": lambda _, legal: ~legal,
            "(~legal).to(boards)": lambda boards, legal: (~legal).to(boards),
        }
        for code, form in forms.items():
            yield (
                f"network.eval()(boards, {name}={code})",
                lambda boards, legal, form=form: module(boards, **{name: form(boards, legal)}),  # type: ignore[misc]
            )


def _inputs_to_try(game: Game, layout: Layout | None) -> list[Inputs]:
    return [
        inputs for each in ([layout] if layout else NUMERIC_LAYOUTS.values()) for inputs in usual_inputs(each, game)
    ]


def _key_if_it_works(
    call: Callable[[torch.Tensor, torch.Tensor], Any],
    inputs: Inputs,
    dtype: torch.dtype,
    module: nn.Module,
    game: Game,
    takes_mask: bool,
) -> str | None:
    """The key of the scores, if there is just one. A mask that is read the wrong way round favours the taken cell."""
    turn = first_turns(game)[:1]
    boards, legal = torch.from_numpy(inputs(turn)).to(_device(module), dtype), torch.from_numpy(turn.masks == 1)
    with suppress(Exception):
        parts = parts_of(call(boards, legal.to(boards.device)))
        (key,) = keys_of_scores(parts, 1, game)
        if not takes_mask or legal[0, int(parts[key].argmax())]:
            return key
    return None


def _has_forward(module: nn.Module) -> bool:
    is_replaced = type(module).__call__ is not nn.Module.__call__
    return is_replaced or getattr(module.forward, "__func__", None) is not nn.Module.forward


def is_mask(name: str) -> bool:
    return re.fullmatch(_MASK, name.lower()) is not None


def _device(module: nn.Module) -> torch.device:
    return next((weights.device for weights in module.parameters()), torch.device("cpu"))


def best_legal(scores: str) -> str:
    return f"max(mask.nonzero()[0], key=lambda cell: {scores}.flatten()[cell])"


def game_code(game: Game) -> str:
    return repr(game.variant) if game == Game(game.variant) else f"ttt_envs.{game!r}"


def layout_code(layout: Layout | None) -> str:
    if layout is None:
        return "'auto'"
    if layout.name in NUMERIC_LAYOUTS:
        return repr(layout.name)
    return layout.name if layout.name.isidentifier() else "your_layout"


def pasted(*lines: str) -> str:
    return indent("\n".join(["import torch, ttt_envs", *lines]), "    ")
