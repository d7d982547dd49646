"""Running a torch module as in real play, and leaving it as it was. A part is the module or any of its submodules."""

import inspect
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import torch
from torch import nn

# Threads may share an opponent. They take turns, or one would switch the module back while another still runs it.
_ONE_AT_A_TIME = threading.RLock()


@contextmanager
def inference(module: nn.Module) -> Iterator[None]:
    """Switches the module as `eval()` does, and back afterwards, because the module may still be in training."""
    with _ONE_AT_A_TIME, ExitStack() as undo, torch.no_grad():
        parts = list(module.modules())
        if any(map(_is_training, parts)):
            _switch(module, parts, undo)
        yield


def plays_otherwise_in_training(module: nn.Module) -> bool:
    """Whether some part is in training mode, and behaves differently there."""
    layers = nn.modules.batchnorm._BatchNorm | nn.modules.dropout._DropoutNd
    return any(_is_training(part) and (isinstance(part, layers) or _has_own_switch(part)) for part in module.modules())


def _has_own_switch(part: nn.Module) -> bool:
    """Whether the part's class overrides `train` or `eval` to switch modes, as a layer that turns off noise does."""
    methods = type(part).train, type(part).eval
    return any(not _is_torchs(method) and _sets_mode(method) for method in methods)


def _switch(module: nn.Module, parts: list[nn.Module], undo: ExitStack) -> None:
    if not any(map(_has_own_switch, parts)) or not all(_sets_mode(type(part).train) for part in parts):
        for part in filter(_is_training, parts):
            undo.callback(setattr, part, "training", True)
            part.training = False
        return
    # A custom `train(True)` may not undo `eval()`: it may reset a noise rate that had decayed during training. So every
    # attribute and buffer that `eval()` changes is restored too.
    stores: list[dict[str, Any]] = [store for part in parts for store in (vars(part), part._buffers)]
    entries = [(store, name, value) for store in stores for name, value in store.items()]
    buffers = [(buffer, buffer.clone()) for buffer in module.buffers()]
    modes = [(part, _is_training(part)) for part in parts]
    try:
        if _sets_mode(type(module).eval):
            module.eval()
        else:
            module.train(False)
    finally:
        for store, name, value in entries:
            if store.get(name) is not value:
                undo.callback(store.__setitem__, name, value)
        for buffer, content in buffers:
            if not torch.equal(buffer, content):
                undo.callback(buffer.data.copy_, content)
        undo.callback(_restore_modes, modes)


def _restore_modes(modes: list[tuple[nn.Module, bool]]) -> None:
    """Restores each part's mode. Parents come first in `modes`, because `train` also sets the mode of all children."""
    for index, (part, mode) in enumerate(modes):
        if index == 0 or _is_training(part) != mode:
            part.train(mode)


def _is_training(part: nn.Module) -> bool:
    return bool(getattr(part, "training", False))  # a frozen TorchScript module has no `training` attribute


def _is_torchs(method: Callable[..., Any]) -> bool:
    return str(getattr(method, "__module__", "")).startswith("torch.")


@cache
def _sets_mode(method: Callable[..., Any]) -> bool:
    """Whether a `train` or `eval` method only switches the mode.

    Users also give these names to their own training and evaluation loops, which must never be run from here.
    """
    if _is_torchs(method):
        return True
    if not inspect.isfunction(function := inspect.unwrap(method)):
        return False
    parameters = list(inspect.signature(function).parameters.values())[1:]
    calls_super = "super" in function.__code__.co_names
    if not parameters:
        return function.__name__ == "eval" and (calls_super or "train" in function.__code__.co_names)
    mode, *others = parameters
    if any(each.default is each.empty and each.kind is not each.VAR_KEYWORD for each in others):
        return False
    may_be_a_flag = mode.default is mode.empty or isinstance(mode.default, bool)
    return function.__name__ == "train" and may_be_a_flag and (calls_super or mode.name in ("mode", "training"))
