"""What a copy of an agent gets for each object that the agent can reach: a copy of it, or the object itself.

Whatever the user's code can change is copied. Libraries, files and other system resources are shared, and so is an
opaque object of a library, such as an ONNX session.
"""

import gc
import io
import pickle
import sys
import threading
import weakref
from collections import OrderedDict, defaultdict, deque
from contextvars import ContextVar
from enum import Enum
from functools import cache
from queue import SimpleQueue
from types import CellType, CodeType, FunctionType, MemberDescriptorType, ModuleType
from typing import Any, TypeVar

import cloudpickle
import numpy as np

from ttt_envs.game.game import Game
from ttt_envs.game.position import Position
from ttt_envs.scoring.copying.arrays import ArrayCopier, Memory, is_tensor
from ttt_envs.scoring.copying.caches import CACHED_FUNCTION, reduce_cached_function
from ttt_envs.scoring.copying.code import (
    CodeCopier,
    GlobalsOf,
    Namespace,
    Recipe,
    UsersCode,
    itself,
    new_module,
    reduce_cell,
    reduce_enum_member,
)
from ttt_envs.scoring.dice import as_die


class SharedByCopies:
    """A base class for this package's own bookkeeping, which is no part of an agent's state."""


_ATOMS = {type(None), bool, int, float, complex, str, bytes}
PLAIN_VALUES = {*_ATOMS, tuple, frozenset, *np.sctypeDict.values()} - {np.void, np.object_}
_HOLD_NO_STATE = (SharedByCopies, CodeType, TypeVar, Game, Position, np.dtype)
# The objects of these libraries stand for a thread, a process, a log or a connection, which cannot be copied.
_PACKAGES_WITH_RESOURCES = (
    *("_thread", "threading", "concurrent", "multiprocessing", "subprocess", "asyncio", "socket", "ssl", "sqlite3"),
    *("logging", "tqdm", "rich", "torch.utils.tensorboard", "tensorboardX", "http", "httpx", "requests", "urllib3"),
)
# These classes' own ways of pickling leave out what they need to play, such as the environment inside a VecNormalize.
_COPIED_AS_THEY_ARE = ("stable_baselines3", "sb3_contrib", "ttt_envs.adapters.sb3")
_PICKLING_HOOKS = {"__reduce__", "__reduce_ex__", "__getstate__", "__setstate__", "__getnewargs__", "__getnewargs_ex__"}
_FEWEST_ENTRIES = 64  # a container with this many entries is worth copying apart from the pickle
_HEAP_TYPE, _IMMUTABLE_TYPE = 1 << 9, 1 << 8  # flags of a class. One that is written in Python has only the first


class _Placeholder:
    pass


_LARGE_MEMORY = _Placeholder()  # stands for a copy's `LargeMemory`, the last of the persistent objects


class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Pickles one agent. "Persistent" objects, in pickle's term, are left out and referred to by an index in a list.

    :ivar uncopied: in words, the first shared object that plainly holds state, or ""
    :ivar plain_containers: the indices of the persistent objects that each copy duplicates, and does not share
    :ivar objects: about how many objects the pickle holds
    """

    def __init__(self, users_code: UsersCode) -> None:
        self._file = io.BytesIO()
        super().__init__(self._file, pickle.HIGHEST_PROTOCOL)
        self._users_code, self._code, self.memory = users_code, CodeCopier(users_code, self._share), ArrayCopier()
        self.uncopied = ""
        self.plain_containers: list[int] = []
        self.objects = 0
        self._generators: list[object] = []
        self._with_hidden_state: list[object] = []  # copied objects whose state is in no container, as an iterator's
        self._persistent: list[Any] = []
        self._indices: dict[int, int | None] = {id(_LARGE_MEMORY): -1}  # by id; None for an object in the pickle
        self._seen: list[object] = []  # keeps those objects alive, so that no id is used twice

    def freeze(self, agent: object, modules: dict[str, ModuleType]) -> bytes:
        """Several pickles: the agent, then lists of globals to fill in, and last the parts that a `Copy` must know."""
        self.dump(agent)
        for module in modules.values():
            self._code.reduce_module(module)
        while self._code.later:
            later, self._code.later = self._code.later, []
            self.dump(later)
        self.dump((self._code.modules, self._generators, self._with_hidden_state))
        self.clear_memo()
        self.memory.forget_originals()
        self.objects = len(self._seen)
        self._seen.clear()
        self._generators, self._with_hidden_state = [], []
        self._shared_ids = {id(thing) for thing in self._persistent}
        return self._file.getvalue()

    def persistent_objects(self) -> list[Any]:
        """The persistent objects for one new copy."""
        objects = self._persistent.copy()
        for index in self.plain_containers:
            objects[index] = objects[index].copy()
        return objects

    def is_shared(self, thing: object) -> bool:
        return id(thing) in self._shared_ids

    def persistent_id(self, thing: Any) -> int | None:
        """Pickle asks this about every object. The answer is an index among the persistent objects, or None."""
        kind = type(thing)
        if kind in _ATOMS or kind is tuple:
            return None
        if id(thing) not in self._indices:
            self._seen.append(thing)
            self._indices[id(thing)] = None
            if kind in (dict, list, set):
                # Duplicating a table of plain values is many times quicker than unpickling it, and keeps a set's order.
                if (kind is set or len(thing) >= _FEWEST_ENTRIES) and _holds_plain_values(duplicate := thing.copy()):
                    self.plain_containers.append(len(self._persistent))
                    self._indices[id(thing)] = len(self._persistent)
                    self._persistent.append(duplicate)
            elif self._must_be_shared(thing):
                self._share(thing)
        return self._indices[id(thing)]

    def reducer_override(self, thing: Any) -> Any:
        """How to rebuild an object, in the form of `__reduce__`."""
        kind = type(thing)
        if recipe := self._reduce_array(thing) or self._reduce_code(thing):
            return recipe
        if kind is weakref.ref and thing() is not None and thing.__callback__ is None:
            return weakref.ref, (thing(),)
        if kind in self.dispatch_table:
            return NotImplemented  # cloudpickle's own rules, as for properties and bound methods
        if self._is_copied_as_it_is(kind):
            return _reduce_as_it_is(thing)
        try:
            own_recipe = thing.__reduce_ex__(pickle.HIGHEST_PROTOCOL - 1)
        except Exception:
            own_recipe = ""
        if not isinstance(own_recipe, str):  # a string names a constant of some library
            if as_die(thing):
                self._generators.append(thing)
            elif _has_hidden_state(kind):
                self._with_hidden_state.append(thing)
            return own_recipe
        return itself, (self._share(thing),)

    def _reduce_array(self, thing: Any) -> Recipe | None:
        if type(thing) is np.ndarray:
            return self.memory.reduce_array(thing)
        if type(thing) is Memory:
            return self.memory.reduce_memory(thing, _LARGE_MEMORY)
        return self.memory.reduce_tensor(thing) if is_tensor(thing) else None

    def _reduce_code(self, thing: Any) -> Recipe | None:
        kind = type(thing)
        if kind is FunctionType:
            return self._code.reduce_function(thing)
        if issubclass(kind, type):
            return self._code.reduce_class(thing)
        if issubclass(kind, ModuleType):
            return self._code.reduce_module(thing)
        if kind is Namespace:
            return new_module, (thing.about,)
        if kind is GlobalsOf:
            return vars, (thing.namespace,)
        if issubclass(kind, Enum):
            return reduce_enum_member(thing)
        if kind is CellType:
            return reduce_cell(thing)
        return reduce_cached_function(thing) if kind is CACHED_FUNCTION else None

    def _share(self, thing: Any) -> Any:
        if self._indices.get(id(thing)) is None and type(thing) not in _ATOMS:
            self._indices[id(thing)] = len(self._persistent)
            self._persistent.append(thing)
            if _plainly_holds_state(type(thing)) or self._is_users_object(thing):
                self.uncopied = self.uncopied or f"a {type(thing).__name__}"
        return thing

    def _is_users_object(self, thing: object) -> bool:
        kind = type(thing)
        return self._users_code.can_copy_class(kind) and not issubclass(kind, type) and _is_in_python(kind)

    def _must_be_shared(self, thing: Any) -> bool:
        kind, users_code = type(thing), self._users_code
        if kind is FunctionType:
            return not users_code.has_module(thing.__globals__.get("__name__")) and not thing.__closure__
        if issubclass(kind, type):
            return not users_code.can_copy_class(thing)
        if issubclass(kind, ModuleType):
            return not users_code.has_module(thing.__name__)
        if issubclass(kind, Enum):
            return not users_code.can_copy_class(kind)
        if kind is CACHED_FUNCTION:
            return not users_code.has_module(thing.__module__)
        if is_tensor(thing):
            return self.memory.shares(thing)
        if kind is object or issubclass(kind, _HOLD_NO_STATE):
            return True
        if issubclass(kind, io.IOBase):
            return not issubclass(kind, io.StringIO | io.BytesIO) or thing in (sys.stdout, sys.stderr)
        return not users_code.has_module(kind.__module__) and (_holds_a_resource(kind) or _is_a_global(thing))

    def _is_copied_as_it_is(self, kind: type) -> bool:
        """Whether to copy the attributes themselves. A `__getstate__` may leave out what is not worth saving."""
        if _built_in_base(kind) not in (object, dict, OrderedDict, defaultdict, list):
            return False
        if kind is defaultdict or self._users_code.has_module(kind.__module__):
            return True
        hooks = (_PICKLING_HOOKS & vars(base).keys() for base in kind.__mro__[:-1])
        return str(kind.__module__).startswith(_COPIED_AS_THEY_ARE) or not any(hooks)


def _holds_plain_values(container: Any) -> bool:
    """Whether a container holds only numbers, text, positions and tuples of those, none of which can change."""
    values = [*container, *container.values()] if isinstance(container, dict) else list(container)
    while values:
        kinds = set(map(type, values))
        if not kinds - {Position} <= PLAIN_VALUES:
            return False
        if Position in kinds:
            values = [value for value in values if type(value) is not Position]
        values = gc.get_referents(*values)  # the items of the tuples
    return True


def _has_hidden_state(kind: type) -> bool:
    base = _built_in_base(kind)
    is_part_of_a_die = base.__module__.startswith("numpy.random")
    return base not in (object, dict, OrderedDict, list, deque, *PLAIN_VALUES) and not is_part_of_a_die


def _plainly_holds_state(kind: type) -> bool:
    is_iterator = hasattr(kind, "__next__") and not issubclass(kind, io.IOBase) and kind.__module__ != "sqlite3"
    is_shared_value = str(kind.__module__).startswith(
        ("multiprocessing.sharedctypes", "multiprocessing.managers", "ctypes")
    )
    holders = (threading.local, ContextVar, SimpleQueue, memoryview, *weakref.ProxyTypes)
    return is_iterator or (is_shared_value and hasattr(kind, "value")) or issubclass(kind, holders)


def _holds_a_resource(kind: type) -> bool:
    """Also true of a library's class with `__del__`, since a discarded copy would close what the original uses."""
    closes = (_is_in_python(kind) and hasattr(kind, "__del__")) or kind.__module__ == "tempfile"
    return closes or f"{kind.__module__}.".startswith(tuple(f"{package}." for package in _PACKAGES_WITH_RESOURCES))


def _is_a_global(thing: object) -> bool:
    """Whether a library holds the object beside its class, as it does a sentinel or its global random generator."""
    return id(thing) in _ids_of_globals(str(type(thing).__module__))


@cache
def _ids_of_globals(module: str) -> dict[int, object]:
    variables = getattr(sys.modules.get(module), "__dict__", {})
    return {id(value): value for name, value in list(variables.items()) if name != "_"}


def _is_in_python(kind: type) -> bool:
    return kind.__flags__ & (_HEAP_TYPE | _IMMUTABLE_TYPE) == _HEAP_TYPE and type(kind).__name__ != "pybind11_type"


def _built_in_base(kind: type) -> type:
    """The nearest base class that keeps state of its own in C, or else `object`."""

    def has_c_state(base: type) -> bool:
        constructor = vars(base).get("__new__")
        return not _is_in_python(base) or (constructor is not None and not isinstance(constructor, staticmethod))

    return next(base for base in kind.__mro__ if has_c_state(base) and base.__name__ != "Generic")


def _reduce_as_it_is(thing: Any) -> Recipe:
    kind, base = type(thing), _built_in_base(type(thing))
    slots = {}
    for owner in kind.__mro__:
        for name, slot in vars(owner).items():
            if isinstance(slot, MemberDescriptorType) and not (name.startswith("__") and name.endswith("__")):
                try:
                    slots[name] = slot.__get__(thing)
                except AttributeError:  # the slot has not been assigned yet
                    continue
    attributes = object.__getattribute__(thing, "__dict__") if kind.__dictoffset__ else None
    items = None if base is object else list(thing) if base is list else dict(base.items(thing))  # type: ignore[attr-defined]
    return _new_object, (base, kind), (base, attributes, slots, items), None, None, _fill_object


def _new_object(base: Any, kind: type) -> object:
    return base.__new__(kind)


def _fill_object(thing: Any, state: tuple[Any, dict[str, Any] | None, dict[str, Any], Any]) -> None:
    base, attributes, slots, items = state
    if attributes is not None:
        object.__setattr__(thing, "__dict__", attributes)
    for name, value in slots.items():
        object.__setattr__(thing, name, value)
    if base is OrderedDict:
        for key, value in items.items():
            OrderedDict.__setitem__(thing, key, value)
    elif items is not None:
        (list.extend if base is list else dict.update)(thing, items)
