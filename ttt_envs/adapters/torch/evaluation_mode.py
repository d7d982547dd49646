"""Holding a torch module in evaluation mode, safely however many threads do so, and leaving it as it was."""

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
_in_use: Counter[int] = Counter()  # by a part's id, the calls that hold it in evaluation mode
# By the id of each module that we switched, oldest first: its parts' ids, and the steps that switch it back.
_switched: dict[int, tuple[set[int], ExitStack]] = {}


@contextmanager
def evaluation_mode(module: nn.Module) -> Iterator[None]:
    """The module as `eval()` leaves it. It is put back afterwards, since it may be in the middle of training."""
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
    """Whether its class adds to `train` or `eval`, as one that switches its noise off does."""
    methods = type(part).train, type(part).eval
    return any(not _is_torchs(method) and _sets_mode(method) for method in methods)


def _switch(module: nn.Module, parts: list[nn.Module], undo: ExitStack) -> None:
    if not any(map(has_own_switch, parts)) or not all(_sets_mode(type(part).train) for part in parts):
        for part in filter(_is_training, parts):
            undo.callback(setattr, part, "training", True)
            part.training = False
        return
    # `train(True)` need not be the inverse: it may set a rate that has since decayed. So old values are put back too.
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
    """Parents come first, and each passes its mode on to its children."""
    for index, (part, mode) in enumerate(modes):
        if index == 0 or _is_training(part) != mode:
            part.train(mode)


def _switch_back_idle_modules() -> None:
    """One that shares a part with a module in use must wait, and so must those that were switched before it."""
    busy = set(_in_use)
    for module, (parts, undo) in reversed(list(_switched.items())):
        if parts & busy:
            busy |= parts
        else:
            del _switched[module]
            undo.close()


def _is_training(part: nn.Module) -> bool:
    return bool(getattr(part, "training", False))  # a frozen script has no mode


def _is_torchs(method: Callable[..., Any]) -> bool:
    return str(getattr(method, "__module__", "")).startswith("torch.")


@cache
def _sets_mode(method: Callable[..., Any]) -> bool:
    """People also give the names `train` and `eval` to their own loops, which we must never run."""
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
