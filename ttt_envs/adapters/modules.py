"""Calling a torch module for its scores. This file imports torch, so it is loaded only when a user gives a module."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, product

import numpy as np
import torch
from torch import nn

from ttt_envs.adapters.agent import Agent
from ttt_envs.adapters.calls import describe_call
from ttt_envs.adapters.evaluation_mode import inference, plays_otherwise_in_training
from ttt_envs.adapters.inputs import Inputs, LayoutMismatchError, first_turns, uncompiled, usual_inputs
from ttt_envs.adapters.module_forms import (
    Parts,
    keys_of_scores,
    parts_of,
    refuse_if_a_board_is_not_enough,
    refuse_if_it_may_remember,
)
from ttt_envs.adapters.options import Options
from ttt_envs.adapters.scores import FLOAT32_ROUNDING, ScoredMoves
from ttt_envs.errors import InputError, describe
from ttt_envs.game.game import Game
from ttt_envs.game.layouts import Layout
from ttt_envs.game.rules import Array
from ttt_envs.game.turns import Turns
from ttt_envs.policies.global_state import seeded_globals
from ttt_envs.policies.protocol import Traits
from ttt_envs.scoring.copying.copies import Copies

_FLOAT_TYPES = (torch.float32, torch.float64, torch.float16, torch.bfloat16)
_PLAIN_LAYERS = tuple(
    f"torch.nn.modules.{family}"
    for family in ("activation", "batchnorm", "container", "conv", "dropout", "flatten", "linear", "normalization")
)


def module_agent(module: nn.Module, game: Game, options: Options, layout: Layout) -> Agent:
    """The agent that plays the module's best legal move. Raises LayoutMismatchError if it cannot take the layout."""
    module = uncompiled(module)
    is_plain = is_plain_network(module)
    if is_plain:
        call = _find_call(module, game, layout, is_plain)
    else:  # the trial calls go to a copy, because a module of the user's own may change as it is called
        copy = Copies(module, module).new()
        with seeded_globals(0):
            call = replace(copy.call(_find_call, copy.thing, game, layout, is_plain), module=module)
    traits = Traits(
        layout=layout.name,
        notes=_notes_on(call),
        masked=options.mask is not False,
        samples=not options.deterministic,
        batched=call.batched,
        plain_network=is_plain and call.batched,
        agent=module,
    )
    rounding = max(FLOAT32_ROUNDING, 2 * torch.finfo(call.dtype).eps if call.dtype.is_floating_point else 0)
    new_player = ScoredMoves(call.logits, rounding=rounding).new_player
    show_call = partial(describe_call, type(module).__name__, layout)
    return Agent(game, options.name or type(module).__name__, traits, new_player, show_call=show_call)


@dataclass(frozen=True)
class _Call:
    """One way to call a module: the shape and type of its input, and where its scores are."""

    module: nn.Module
    inputs: Inputs
    dtype: torch.dtype
    batched: bool
    keys: tuple[str, ...] = ()  # the parts of the output that may be the scores; the first is used
    gives_probabilities: bool = False

    def logits(self, turns: Turns) -> Array:
        scores = self.scores(turns)
        if not self.gives_probabilities:
            return scores
        with np.errstate(divide="ignore"):
            return np.log(scores.astype(np.float64))

    def scores(self, turns: Turns) -> Array:
        rows = [parts[self.keys[0]].flatten() for parts in self.outputs(turns)]
        scores = torch.cat(rows).reshape(len(turns), turns.game.cells)
        return (scores if scores.dtype == torch.float64 else scores.float()).cpu().numpy()

    def outputs(self, turns: Turns) -> list[Parts]:
        """The module's one output for all the boards or, if it is not batched, its output for each."""
        weights = next(self.module.parameters(), None)
        boards = torch.from_numpy(self.inputs(turns)).to(None if weights is None else weights.device, self.dtype)
        with inference(self.module):
            return [parts_of(self.module(each)) for each in ([boards] if self.batched else boards)]


def _find_call(module: nn.Module, game: Game, layout: Layout, is_plain: bool) -> _Call:
    """Finds a way to call the module by trying the usual shapes and types, because a module declares no input space."""
    turns, name = first_turns(game), type(module).__name__
    errors, outputs_without_scores, working = [], [], []
    for batched, dtype, inputs in product((True, False), _input_types(module), usual_inputs(layout, game)):
        call = _Call(module, inputs, dtype, batched)
        try:
            parts = call.outputs(turns)[0]
        except Exception as error:
            errors.append(error)
            continue
        if not (keys := keys_of_scores(parts, len(turns) if batched else 1, game)):
            shapes = [tuple(getattr(part, "shape", ())) for part in parts.values()]
            outputs_without_scores += [shape for shape in shapes if batched and shape[:1] == (len(turns),)]
            continue
        refuse_if_it_may_remember(module, parts)
        call = replace(call, keys=keys)
        scores = call.scores(turns)
        _refuse_if_outputs_disagree(call, turns, scores)
        is_distribution = (scores >= 0).all() and np.allclose(scores.sum(axis=1), 1, atol=_tolerance(dtype))
        working.append(replace(call, gives_probabilities=bool(is_distribution)))
        # A module that was written for one board may run on a batch too, with a softmax along the wrong axis.
        if is_plain or not batched or _treats_boards_apart(call, turns, scores):
            return working[-1]
    if working:
        return working[0]
    refuse_if_a_board_is_not_enough(module)
    if shape := next((shape for shape in outputs_without_scores if len(shape) <= 2), None):
        raise InputError(
            f"{name} must output one logit per cell, but for {len(turns)} boards it gives the shape {shape}.",
            "Score a function that calls the network and returns a cell.",
        )
    # Shaped boards are tried first and flat ones second. The error for flat boards is the easier to read.
    cause = describe(errors[min(1, len(errors) - 1)]) if errors else "it gives no number for each cell"
    raise LayoutMismatchError(f"{name} takes boards in the layout {layout.name} neither shaped nor flat ({cause}).")


def _refuse_if_outputs_disagree(call: _Call, turns: Turns, scores: Array) -> None:
    """Several outputs may be the scores. Which one is taken does not matter if they rank the legal moves alike."""
    for key in call.keys[1:]:
        if not _rank_alike(scores, replace(call, keys=(key,)).scores(turns), turns.masks.astype(bool)):
            raise InputError(
                f"{type(call.module).__name__} rates the moves in both output{call.keys[0]} and output{key}, "
                "and the two disagree.",
                "Return a dict in which the output that chooses the move is named 'logits'.",
            )


def _rank_alike(scores: Array, others: Array, legal: Array) -> bool:
    """Whether both pick the same move on each board, and put no two legal moves in opposite orders."""
    scores, others = np.where(legal, scores, -np.inf), np.where(legal, others, -np.inf)
    is_opposite = (scores[:, :, None] > scores[:, None, :]) & (others[:, :, None] < others[:, None, :])
    return np.array_equal(scores.argmax(axis=1), others.argmax(axis=1)) and not is_opposite.any()


def _input_types(module: nn.Module) -> list[torch.dtype]:
    tensors = chain(module.parameters(), module.buffers())
    own_type = next((tensor.dtype for tensor in tensors if tensor.is_floating_point()), None)
    dtypes = [own_type] if own_type else [*_FLOAT_TYPES]  # a frozen TorchScript module lists no tensors
    return [*dtypes, torch.int64] if any(isinstance(part, nn.Embedding) for part in module.modules()) else dtypes


def _treats_boards_apart(call: _Call, turns: Turns, scores: Array) -> bool:
    try:
        return bool(np.allclose(call.scores(turns[:1]), scores[:1], _tolerance(call.dtype), 1e-3, equal_nan=True))
    except Exception:
        return False


def _tolerance(dtype: torch.dtype) -> float:
    return 0.03 if dtype.itemsize == 2 else 1e-4


def _notes_on(call: _Call) -> tuple[str, ...]:
    if not plays_otherwise_in_training(call.module):
        return ()
    return (
        "The network is in training mode, but was scored in evaluation mode. Call its eval() to get the same moves.",
    )


def is_plain_network(module: nn.Module, trusted_packages: tuple[str, ...] = ()) -> bool:
    """Whether the module is known to use no randomness and to treat each board of a batch separately.

    Every part must be one of torch's standard layers, or a class from `trusted_packages`, and have no hooks.
    """
    return all(
        type(part).__module__.startswith(_PLAIN_LAYERS + trusted_packages)
        and not (part._forward_hooks or part._forward_pre_hooks or "forward" in vars(part))
        and not _mixes_boards(part)
        for part in module.modules()
    )


def _mixes_boards(part: nn.Module) -> bool:
    settings = vars(part)
    normalises_by_batch = isinstance(part, nn.modules.batchnorm._BatchNorm) and not part.track_running_stats
    across_the_batch = 0 in (settings.get("dim"), settings.get("start_dim"))
    return normalises_by_batch or across_the_batch or isinstance(part, nn.MultiheadAttention)
