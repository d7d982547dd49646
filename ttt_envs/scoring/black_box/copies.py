"""New copies of a user's agent, each as the agent was when it was handed over.

The agent is pickled once, and each copy is loaded from that pickle. The user's own functions, classes and modules are
copied too, since a global or a class attribute may hold state. Libraries, random generators, files, very large tables
and whatever cannot be pickled are shared by all the copies. The pickle never leaves this process.
"""

import builtins
import dis
import io
import pickle
import random
import sys
import threading
from collections import OrderedDict
from enum import Enum
from functools import cache, lru_cache
from types import CellType, CodeType, FunctionType, MemberDescriptorType, ModuleType
from typing import Any, Generic, TypeVar

import cloudpickle
import numpy as np

from ttt_envs.game.game import Game

Copied = TypeVar("Copied")

# A container or an array past these sizes is shared. Any table of the 3x3 game is small enough to be copied.
_MOST_ENTRIES, _MOST_ARRAY_BYTES = 20_000, 4_000_000
# An agent whose other parts add up to more than this is not copied at all.
_MOST_OBJECTS, _MOST_BYTES = 300_000, 16_000_000

_ALWAYS_LIBRARIES = {*sys.stdlib_module_names, "ttt_envs", "ttt_agents", "torch", "stable_baselines3", "sb3_contrib"}
_LOCKS = (type(threading.Lock()), type(threading.RLock()), threading.Condition)
_HOLD_NO_STATE = (CodeType, TypeVar, Enum, Game, io.IOBase, *_LOCKS)
_CACHED_FUNCTION = type(cache(len))
_CALLED_WHILE_LOADING = ("__new__", "__setstate__", "__hash__", "__eq__")
_ABOUT_A_MODULE: tuple[str, ...] = ("__name__", "__package__", "__file__")


class CannotCopyError(Exception):
    """An agent is too large to copy, or its pickle does not load."""


class Copies(Generic[Copied]):
    """Copies of `original`, which holds the user's `agent` or is that agent. It may raise CannotCopyError."""

    def __init__(self, original: Copied, agent: object) -> None:
        # The agent's own package counts as the user's code, even if it is installed as a library is.
        self._home = _package(getattr(agent, "__module__", None))
        try:
            pickler = _Pickler(self._home)
            self._content = pickler.pickled(original)
            self._shared = pickler.shared
            self.new()
        except CannotCopyError:
            raise
        except (
            Exception
        ) as error:  # pickling runs the user's own __getstate__ and __setstate__, which may raise anything
            raise CannotCopyError(f"copying it raised {type(error).__name__}") from error
        self.dice = [thing for thing in self._shared if is_dice(thing)]
        self.left_out = sorted(pickler.left_out)  # in words, the shared parts that could hold state

    def new(self) -> Copied:
        unpickler = _Unpickler(self._content, self._shared)
        loaded: Copied = unpickler.load()
        while variables_by_namespace := unpickler.load():
            for namespace, variables in variables_by_namespace:
                namespace.update(variables)
        return loaded

    def fingerprint(self, part: object) -> object:
        """A value that stays equal for as long as nothing changes in this part of a copy."""
        pickler = _Pickler(self._home)
        try:
            return pickler.pickled(part), [id(thing) for thing in pickler.shared]
        except Exception:
            return object()  # equal to nothing, since the copy has grown too large or gained what cannot be pickled


def copy_if_possible(original: Copied, agent: object) -> Copied:
    """A copy on which to try calls, so that the trials leave the user's `agent` as it was; or else the original."""
    try:
        return Copies(original, agent).new()
    except CannotCopyError:
        return original


def is_dice(thing: object) -> bool:
    """Whether this is a random generator of Python, numpy or torch."""
    torch = sys.modules.get("torch")
    is_torchs = torch is not None and isinstance(thing, torch.Generator)
    return is_torchs or isinstance(thing, random.Random | np.random.Generator | np.random.RandomState)


class _Unpickler(pickle.Unpickler):
    def __init__(self, content: bytes, shared: list[object]) -> None:
        super().__init__(io.BytesIO(content))
        self._shared = shared

    def persistent_load(self, index: int) -> object:
        return self._shared[index]


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Functions, classes and modules have rules of their own here, because cloudpickle's would give unfaithful copies.

    It gives two closures a variable each where they shared one, it parts a module from the globals of its functions,
    and it loads a class by writing to the live class.
    """

    def __init__(self, home: str) -> None:
        self._file = io.BytesIO()
        super().__init__(self._file, pickle.HIGHEST_PROTOCOL)
        self.shared: list[object] = []
        self.left_out: set[str] = set()
        self._home, self._objects = home, 0
        self._shared_indices: dict[int, int] = {}  # by id
        self._namespaces: dict[int, dict[str, Any]] = {}  # by the id of a module's globals, what the copy has for them
        self._unfilled: list[tuple[dict[str, Any], dict[str, Any]]] = []  # namespaces, and variables still to put there

    def pickled(self, agent: object) -> bytes:
        """Globals follow the agent, so that a class has its `__hash__` before a global table of its objects loads."""
        self.dump(agent)
        while self._unfilled:
            unfilled, self._unfilled = self._unfilled, []
            self.dump(unfilled)
        self.dump(None)
        return self._file.getvalue()

    def persistent_id(self, thing: object) -> int | None:
        """Pickle asks this about every object. The answer is an index into `shared`, or None to copy the object."""
        self._objects += 1
        if self._objects > _MOST_OBJECTS or self._file.tell() > _MOST_BYTES:
            raise CannotCopyError("it is too large to copy")
        if thing is None or type(thing) in (int, float, bool, str):
            return None
        if id(thing) not in self._shared_indices:
            if _is_large(thing):
                self.left_out.add(f"a very large {type(thing).__name__}")
            elif not self._is_shared(thing):
                return None
            self._share(thing)
        return self._shared_indices[id(thing)]

    def reducer_override(self, thing: Any) -> Any:
        """How to rebuild an object, in the form of `__reduce__`."""
        if isinstance(thing, FunctionType):
            return self._reduce_function(thing)
        if isinstance(thing, type):
            return _reduce_class(thing)
        if isinstance(thing, ModuleType):
            variables = {name: value for name, value in vars(thing).items() if not name.startswith("__")}
            namespace = self._namespace(vars(thing))
            self._unfilled.append((namespace, variables))
            return _module_over, (namespace,)
        if isinstance(thing, CellType):
            return _reduce_cell(thing)
        if isinstance(thing, _CACHED_FUNCTION):
            return _with_empty_cache, (thing.__wrapped__, thing.cache_parameters())
        if type(thing) in self.dispatch_table:
            return NotImplemented  # cloudpickle's own rules, as for properties and bound methods
        try:
            recipe = thing.__reduce_ex__(pickle.HIGHEST_PROTOCOL - 1)
        except Exception:
            self.left_out.add(f"a {type(thing).__name__}")
        else:
            if not isinstance(recipe, str):  # a string names a constant of some library
                return recipe
        self._share(thing)
        return _itself, (thing,)

    def _share(self, thing: object) -> None:
        self._shared_indices[id(thing)] = len(self.shared)
        self.shared.append(thing)

    def _is_shared(self, thing: Any) -> bool:
        if type(thing) in (dict, OrderedDict, list, tuple, set):  # by far the commonest, so they are settled first
            return False
        if isinstance(thing, FunctionType):  # a library's closure may hold the user's function, as a decorator's does
            return not self._is_users(thing.__globals__.get("__name__")) and not thing.__closure__
        if isinstance(thing, type):
            return not self._is_users(thing.__module__) or issubclass(thing, Enum)
        if isinstance(thing, ModuleType):
            return not self._is_users(thing.__name__)
        if isinstance(thing, _CACHED_FUNCTION):
            return not self._is_users(thing.__module__) or _depends_on_arguments_alone(thing.__wrapped__)
        return issubclass(type(thing), _HOLD_NO_STATE) or type(thing) is object or is_dice(thing)

    def _is_users(self, module: str | None) -> bool:
        package = _package(module)
        return package not in _ALWAYS_LIBRARIES and (package == self._home or not _is_installed(package))

    def _reduce_function(self, function: FunctionType) -> tuple[Any, ...]:
        live, namespace, variables = function.__globals__, function.__globals__, {}
        if self._is_users(live.get("__name__")):
            names = _global_names(function.__code__, ("LOAD_GLOBAL", "LOAD_NAME", "STORE_GLOBAL"))
            if "globals" in names or "eval" in names:  # then the function could reach any global
                names = [name for name in live if not name.startswith("__")]
            namespace, variables = self._namespace(live), {name: live[name] for name in names if name in live}
        elif id(live) not in self._shared_indices:
            self._share(live)
        if function.__name__ not in _CALLED_WHILE_LOADING:  # any other function can wait for its globals
            self._unfilled.append((namespace, variables))
            variables = {}
        arguments = function.__code__, namespace, function.__name__, None, function.__closure__
        attributes = {name: getattr(function, name) for name in ("__defaults__", "__kwdefaults__", "__dict__")}
        return FunctionType, arguments, (attributes, variables), None, None, _complete_function

    def _namespace(self, live: dict[str, Any]) -> dict[str, Any]:
        """The one dict that stands for a module's `live` globals in a copy."""
        if id(live) not in self._namespaces:
            about_module = {name: live[name] for name in _ABOUT_A_MODULE if name in live}
            self._namespaces[id(live)] = {"__builtins__": builtins, **about_module}
        return self._namespaces[id(live)]


def _complete_function(function: FunctionType, state: tuple[dict[str, Any], dict[str, Any]]) -> None:
    attributes, variables = state
    _set_attributes(function, attributes)
    function.__globals__.update(variables)


def _reduce_class(kind: type) -> tuple[Any, ...]:
    """An empty class comes first and gets its members afterwards, because a method may refer to its own class."""
    made_by_python = ("__dict__", "__weakref__", "__slotnames__", "_abc_impl")
    members = {
        name: member
        for name, member in vars(kind).items()
        if name not in made_by_python and not isinstance(member, MemberDescriptorType)
    }
    outline = {name: members.pop(name) for name in ("__module__", "__slots__", "__orig_bases__") if name in members}
    return type(kind), (kind.__name__, kind.__bases__, outline), members, None, None, _set_attributes


def _reduce_cell(cell: CellType) -> tuple[Any, ...]:
    """A cell holds one variable of a closure."""
    try:
        return CellType, (), {"cell_contents": cell.cell_contents}, None, None, _set_attributes
    except ValueError:  # the variable has not been assigned yet
        return CellType, ()


def _set_attributes(thing: object, attributes: dict[str, Any]) -> None:
    for name, value in attributes.items():
        setattr(thing, name, value)


class _Module:
    """Stands for a user's module in a copy. A real module's `__dict__` cannot be replaced, but this one's can."""


def _module_over(namespace: dict[str, Any]) -> _Module:
    module = _Module()
    module.__dict__ = namespace
    return module


def _with_empty_cache(function: Any, parameters: dict[str, Any]) -> Any:
    return lru_cache(**parameters)(function)


def _itself(thing: object) -> object:
    return thing


def _is_large(thing: Any) -> bool:
    if isinstance(thing, dict | list | set | tuple):
        return len(thing) > _MOST_ENTRIES
    torch = sys.modules.get("torch")
    is_array = isinstance(thing, np.ndarray) or (torch is not None and isinstance(thing, torch.Tensor))
    return is_array and bool(thing.nbytes > _MOST_ARRAY_BYTES)


def _depends_on_arguments_alone(function: Any) -> bool:
    """Whether the cache of this function may serve every copy, which spares each copy a whole search.

    The cache of a method or a closure may not, nor that of a function that reads a global which its module assigns.
    """
    if not isinstance(function, FunctionType) or "." in function.__qualname__:
        return False
    neighbours = [each for each in list(function.__globals__.values()) if isinstance(each, FunctionType)]
    assigned = {name for each in neighbours for name in _global_names(each.__code__, ("STORE_GLOBAL",))}
    return assigned.isdisjoint(_global_names(function.__code__, ("LOAD_GLOBAL",)))


@lru_cache(4096)
def _global_names(code: CodeType, operations: tuple[str, ...]) -> list[str]:
    """The globals on which this code, or any function inside it, performs one of these bytecode operations."""
    names = [each.argval for each in dis.get_instructions(code) if each.opname in operations]
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            names += _global_names(constant, operations)
    return names


def _package(module: str | None) -> str:
    return (module or "").partition(".")[0]


def _is_installed(package: str) -> bool:
    module = sys.modules.get(package)
    place = str(getattr(module, "__file__", None) or getattr(module, "__path__", ""))
    return "site-packages" in place or "dist-packages" in place
