"""Putting a torch module in evaluation mode for a while, and then restoring it. Several threads may do so at once.

A part is the module itself or any of its submodules.
"""

import inspect
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import torch
from torch import nn

_LOCK = threading.RLock()
_in_use: Counter[int] = Counter()  # by a part's id, how many calls need that part in evaluation mode
# By the id of each module that we switched, oldest first: its parts' ids, and the steps that switch it back.
_switched: dict[int, tuple[set[int], ExitStack]] = {}


@contextmanager
def evaluation_mode(module: nn.Module) -> Iterator[None]:
    """Switches the module as `eval()` does, and back afterwards, because the module may still be in training."""
    parts = list(module.modules())
    ids = Counter(map(id, parts))
    try:
        with _LOCK:
            _in_use.update(ids)
            if id(module) not in _switched and any(map(_is_training, parts)):
                _switched[id(module)] = set(ids), (undo := ExitStack())
                _switch(module, parts, undo)
        yield
    finally:
        with _LOCK:
            for part in ids:
                _in_use[part] -= 1
                if not _in_use[part]:
                    del _in_use[part]
            _switch_back_idle_modules()


def has_own_switch(part: nn.Module) -> bool:
    """Whether the part's class overrides `train` or `eval` to switch modes, as a layer that turns off noise does."""
    methods = type(part).train, type(part).eval
    return any(not _is_torchs(method) and _sets_mode(method) for method in methods)


def _switch(module: nn.Module, parts: list[nn.Module], undo: ExitStack) -> None:
    if not any(map(has_own_switch, parts)) or not all(_sets_mode(type(part).train) for part in parts):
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


def _switch_back_idle_modules() -> None:
    """Restores the modules that no call is using, newest first.

    A module that shares a part with a module in use must wait. So must any older module that shares a part with a
    waiting one.
    """
    busy = set(_in_use)
    for module, (parts, undo) in reversed(list(_switched.items())):
        if parts & busy:
            busy |= parts
        else:
            del _switched[module]
            undo.close()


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
