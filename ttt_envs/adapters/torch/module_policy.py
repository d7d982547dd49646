"""Torch modules as policies. This file imports torch, so it is loaded only when a user gives a module."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain, product
from typing import Any

import numpy as np
import torch
from torch import nn

from ttt_envs.adapters.agent_policy import describe
from ttt_envs.adapters.model_inputs import Inputs, LayoutMismatchError, first_turns, usual_inputs
from ttt_envs.adapters.model_policy import FLOAT32_ROUNDING, ModelPolicy
from ttt_envs.adapters.options import Options
from ttt_envs.adapters.torch.evaluation_mode import evaluation_mode, has_own_switch
from ttt_envs.adapters.torch.outputs import WrongOutputError, keys_of_scores, parts_of
from ttt_envs.adapters.torch.signature import doubt_about_memory, refuse_if_a_board_is_not_enough
from ttt_envs.errors import InputError
from ttt_envs.game.game import Game
from ttt_envs.game.layouts import Layout
from ttt_envs.game.rules import Array
from ttt_envs.game.turns import Turns
from ttt_envs.policies.global_state import prints_to_stderr
from ttt_envs.policies.protocol import Traits
from ttt_envs.scoring.black_box.copies import copy_if_possible

_FLOAT_TYPES = (torch.float32, torch.float64, torch.float16, torch.bfloat16)
_PLAIN_LAYERS = tuple(
    f"torch.nn.modules.{family}"
    for family in ("activation", "batchnorm", "container", "conv", "dropout", "flatten", "linear", "normalization")
)


class _ModulePolicy(ModelPolicy):
    def __init__(self, game: Game, call: "_Call", layout: Layout, options: Options, plain_network: bool) -> None:
        name = options.name or type(call.module).__name__
        traits = Traits(
            notes=_notes_on(call),
            masked=options.mask is not False,
            samples=not options.deterministic,
            batched=call.batched,
            plain_network=plain_network and call.batched,
            agent=call.module,
        )
        rounding = max(FLOAT32_ROUNDING, 2 * torch.finfo(call.dtype).eps if call.dtype.is_floating_point else 0)
        super().__init__(game, name, call, traits, layout=layout, rounding=rounding)
        self._doubt_about_memory = doubt_about_memory(call.module, name) if call.has_other_outputs else ""

    def doubt(self, sides: Sequence[int]) -> str:
        return self._doubt_about_memory or super().doubt(sides)


def module_policy(module: nn.Module, game: Game, layout: Layout, options: Options) -> ModelPolicy:
    plain_network = is_plain_network(module)
    with prints_to_stderr():
        # The trial calls go to a copy, because a module of the user's own may change as it is called.
        trial_module = module if plain_network else copy_if_possible(module, module)
        call = replace(_find_call(trial_module, game, layout, plain_network), module=module)
    return _ModulePolicy(game, call, layout, options, plain_network)


def _notes_on(call: "_Call") -> tuple[str, ...]:
    notes = []
    if any(getattr(part, "training", False) for part in call.module.modules() if _trains_differently(part)):
        notes.append(
            "The network is in training mode, but was scored in evaluation mode. Call its eval() to get the same moves."
        )
    if len(call.keys) > 1:
        notes.append(
            f"The network returns {len(call.keys)} outputs with a number for each cell, and was scored on the first, "
            f"output{call.keys[0]}. To choose another, return a dict in which that one is named 'logits'."
        )
    return tuple(notes)


def uncompiled(module: Any) -> Any:
    """The original module, if `torch.compile` has wrapped it in a module of another class."""
    return getattr(module, "_orig_mod", module)


def is_plain_network(module: nn.Module, homes: tuple[str, ...] = ()) -> bool:
    """Whether the module is known to use no randomness and to treat each board of a batch separately.

    Every part must be one of torch's standard layers, or a class from a package in `homes`, and have no hooks.
    """
    return all(
        type(part).__module__.startswith(_PLAIN_LAYERS + homes)
        and not (part._forward_hooks or part._forward_pre_hooks or "forward" in vars(part))
        and not _mixes_boards(part)
        for part in module.modules()
    )


@contextmanager
def inference(module: nn.Module) -> Iterator[None]:
    with evaluation_mode(module), torch.no_grad():
        yield


def _mixes_boards(part: nn.Module) -> bool:
    settings = vars(part)
    normalises_by_batch = isinstance(part, nn.modules.batchnorm._BatchNorm) and not part.track_running_stats
    across_the_batch = 0 in (settings.get("dim"), settings.get("start_dim"))
    return normalises_by_batch or across_the_batch or isinstance(part, nn.MultiheadAttention)


def _trains_differently(part: nn.Module) -> bool:
    return isinstance(part, nn.modules.batchnorm._BatchNorm | nn.modules.dropout._DropoutNd) or has_own_switch(part)


@dataclass(frozen=True)
class _Call:
    """One way to call a module: the shape and type of its input, and where its scores are. A call returns logits."""

    module: nn.Module
    inputs: Inputs
    dtype: torch.dtype
    batched: bool = True
    gives_probabilities: bool = False
    keys: tuple[str, ...] = ()  # the parts of the output that may be the scores; the first is used
    has_other_outputs: bool = False

    def __call__(self, turns: Turns) -> Array:
        outputs = self.outputs(turns)
        if not self.gives_probabilities:
            return outputs
        with np.errstate(divide="ignore"):
            return np.log(outputs.astype(np.float64))

    def outputs(self, turns: Turns) -> Array:
        with inference(self.module):
            replies = [parts_of(self.module(batch)) for batch in self.batches(turns)]
        scores = torch.cat([parts[self.keys[0]].flatten() for parts in replies]).reshape(len(turns), turns.game.cells)
        return (scores if scores.dtype == torch.float64 else scores.float()).cpu().numpy()

    def batches(self, turns: Turns) -> list[torch.Tensor]:
        """What the module is handed: all the boards at once, or each alone."""
        weights = next(self.module.parameters(), None)
        boards = torch.from_numpy(self.inputs(turns)).to(None if weights is None else weights.device, self.dtype)
        return [boards] if self.batched else list(boards)

    def with_keys(self, turns: Turns) -> "_Call":
        boards, count = self.batches(turns)[0], len(turns) if self.batched else 1
        with inference(self.module):
            parts = parts_of(self.module(boards))
        has_other_outputs = sum(part is not None for part in parts.values()) > 1
        return replace(self, keys=keys_of_scores(parts, count, turns.game), has_other_outputs=has_other_outputs)


def _find_call(module: nn.Module, game: Game, layout: Layout, plain_network: bool) -> _Call:
    """Finds a way to call the module by trying the usual shapes and types, because a module declares no input space."""
    turns, name = first_turns(game), type(module).__name__
    tensors = chain(module.parameters(), module.buffers())
    own_type = next((tensor.dtype for tensor in tensors if tensor.is_floating_point()), None)
    dtypes = [own_type] if own_type else [*_FLOAT_TYPES]  # a frozen TorchScript module lists no tensors
    if any(isinstance(part, nn.Embedding) for part in module.modules()):
        dtypes.append(torch.int64)
    errors: list[Exception] = []
    working = []
    for batched, dtype, inputs in product((True, False), dtypes, usual_inputs(layout, game)):
        try:
            call = _Call(module, inputs, dtype, batched).with_keys(turns)
            outputs = call.outputs(turns)
        except Exception as error:
            errors.append(error)
            continue
        is_distribution = (outputs >= 0).all() and np.allclose(outputs.sum(axis=1), 1, atol=_slack(dtype))
        working.append(replace(call, gives_probabilities=bool(is_distribution)))
        # A module that was written for one board may run on a batch too, with a softmax along the wrong axis.
        if plain_network or not batched or _treats_boards_apart(call, turns, outputs):
            return working[-1]
    if working:
        return working[0]
    refuse_if_a_board_is_not_enough(module)
    for failure in errors:
        if isinstance(failure, WrongOutputError) and failure.row_per_board:
            raise InputError(
                f"{name} must output one logit per cell, but {failure}.",
                "Score a function that calls the network and returns a cell.",
            )
    cause = describe(errors[min(1, len(errors) - 1)])  # the error for flat boards, which is the easiest to read
    raise LayoutMismatchError(f"{name} takes boards in the layout {layout.name} neither shaped nor flat ({cause}).")


def _treats_boards_apart(call: _Call, turns: Turns, outputs: Array) -> bool:
    try:
        return bool(np.allclose(call.outputs(turns[:1]), outputs[:1], _slack(call.dtype), 1e-3, equal_nan=True))
    except Exception:
        return False


def _slack(dtype: torch.dtype) -> float:
    return 0.03 if dtype.itemsize == 2 else 1e-4
