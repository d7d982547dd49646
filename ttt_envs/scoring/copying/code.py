"""Copying the user's functions, classes and modules, whose globals and attributes may hold state.

Each `reduce_...` gives a recipe in the form of `__reduce__`. cloudpickle's recipes would be unfaithful: it gives two
closures a variable each where they shared one, parts a module from the globals of its functions, and loads a class by
writing to the live class.
"""

import builtins
import dis
import sys
from abc import ABCMeta
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache, partial
from pathlib import PurePath
from types import CellType, CodeType, FunctionType, MemberDescriptorType, ModuleType
from typing import Any, Protocol

Recipe = tuple[Any, ...]
Variables = dict[str, Any]

LIBRARIES = {*sys.stdlib_module_names, "ttt_envs", "ttt_agents", "torch", "stable_baselines3", "sb3_contrib"}
_ABOUT_A_MODULE = ("__name__", "__package__", "__file__", "__path__", "__spec__", "__loader__", "__getattr__")
_CALLED_WHILE_LOADING = ("__new__", "__setstate__", "__hash__", "__eq__", "__setitem__")
# Python makes the first four anew for each class. With `__del__`, a discarded copy could close a file that the original
# still uses. `__init_subclass__` has run already, when the original was made.
_NOT_COPIED = ("__dict__", "__weakref__", "__slotnames__", "_abc_impl", "__del__", "__init_subclass__")


class UsersCode:
    """Tells the user's modules from libraries. The agent's own package is the user's even if it is installed."""

    def __init__(self, agent: object) -> None:
        self._home = _package(getattr(agent, "__module__", None))

    def has_module(self, name: str | None) -> bool:
        package = _package(name)
        module = sys.modules.get(package)
        location = str(getattr(module, "__file__", None) or getattr(module, "__path__", ""))
        is_installed = "site-packages" in location or "dist-packages" in location
        return package not in LIBRARIES and (package == self._home or not is_installed)

    def has_source_module(self, name: str) -> bool:
        """Whether a loaded module comes from a .py file of the user's."""
        file = str(getattr(sys.modules[name], "__dict__", {}).get("__file__"))
        return file.lower().endswith(".py") and "site-packages" not in file and self.has_module(name)

    def can_copy_class(self, kind: type) -> bool:
        """Most metaclasses of libraries, such as pydantic's, build a class in a way that cannot be repeated."""
        if not self.has_module(kind.__module__):
            return False
        if issubclass(kind, Enum):
            return not _is_only_constants(kind)
        return self.librarys_metaclass(kind) in (type, ABCMeta, type(Protocol))

    def librarys_metaclass(self, kind: type) -> Any:
        return next(each for each in type.mro(type(kind)) if not self.has_module(each.__module__))


@dataclass(eq=False)
class Namespace:
    """Stands in a pickle for a copy of a module, which gets only the globals that the copied code can reach."""

    about: Variables


@dataclass(eq=False)
class GlobalsOf:
    namespace: Namespace


class CodeCopier:
    """The recipes for one pickle. `share` marks an object that the copies share with the original, and returns it."""

    def __init__(self, users_code: UsersCode, share: Callable[[Any], Any]) -> None:
        self._users_code, self._share = users_code, share
        self._namespaces: dict[int, GlobalsOf] = {}  # by the id of a module's globals
        self.modules: dict[str, Namespace] = {}  # by name, those that stand for a module in `sys.modules`
        # Globals are pickled after the agent, so that a class has its `__hash__` before a table of its objects loads.
        self.later: list[tuple[GlobalsOf, Variables]] = []
        self._whole: set[int] = set()

    def reduce_function(self, function: FunctionType) -> Recipe:
        live, code = function.__globals__, function.__code__
        namespace: Any
        variables = {}
        if self._users_code.has_module(live.get("__name__")):
            namespace, names = self._globals_of(live), {*_global_names(code), function.__name__}
            if names & {"globals", "eval", "exec"}:  # then the function could reach any global
                self._copy_whole(live)
            for name in self._imported_by(function):
                self._copy_whole(vars(sys.modules[name]))
            variables = {name: live[name] for name in sorted(names) if name in live}
            if function.__name__ not in _CALLED_WHILE_LOADING:
                self.later.append((namespace, variables))
                variables = {}
        else:  # a library's closure, which may hold the user's function, as a decorator's does
            namespace = self._share(live)
        arguments = code, namespace, function.__name__, None, function.__closure__
        kept = ("__defaults__", "__kwdefaults__", "__dict__", "__qualname__", "__module__")
        attributes = {name: getattr(function, name) for name in kept}
        return FunctionType, arguments, (attributes, variables), None, None, _complete_function

    def reduce_class(self, kind: type) -> Recipe:
        """An empty class comes first and gets its members afterwards, because a method may refer to its own class."""
        members = {
            name: member
            for name, member in vars(kind).items()
            if name not in _NOT_COPIED and not isinstance(member, MemberDescriptorType)
        }
        outline: Variables = {
            name: members.pop(name) for name in ("__module__", "__slots__", "__orig_bases__") if name in members
        }
        outline["__qualname__"] = kind.__qualname__
        for name in members.keys() & {"__annotations__", "__annotations_cache__", "__annotate_func__"}:
            self._share(members[name])
        live = getattr(sys.modules.get(kind.__module__), "__dict__", {})
        if live.get(kind.__name__) is kind:  # pickle looks a class up in its module, as for `multiprocessing`
            self.later.append((self._globals_of(live), {kind.__name__: kind}))
        # An enum's metaclass would make the members anew, whereas the copy gets them like any other attribute.
        builder = type if issubclass(kind, Enum) else self._users_code.librarys_metaclass(kind)
        arguments = builder, type(kind), kind.__name__, kind.__bases__, outline
        return _new_class, arguments, members, None, None, _set_members

    def reduce_module(self, module: ModuleType) -> Recipe:
        return itself, (self._copy_whole(vars(module)).namespace,)

    def _copy_whole(self, live: Variables) -> GlobalsOf:
        namespace = self._globals_of(live)
        if id(live) not in self._whole:
            self._whole.add(id(live))
            self.later.append((namespace, {name: value for name, value in live.items() if not name.startswith("__")}))
        return namespace

    def _globals_of(self, live: Variables) -> GlobalsOf:
        if id(live) not in self._namespaces:
            about = {name: self._share(live[name]) for name in _ABOUT_A_MODULE if live.get(name) is not None}
            namespace = Namespace(about | {"__builtins__": builtins})
            self._namespaces[id(live)] = GlobalsOf(namespace)
            module = sys.modules.get(live.get("__name__", ""))
            if module is not None and getattr(module, "__dict__", None) is live:
                self.modules[live["__name__"]] = namespace
                # A library may look up more than the user's code names, such as the class of a pickled table.
                namespace.about["__getattr__"] = self._share(partial(getattr, module))
        return self._namespaces[id(live)]

    def _imported_by(self, function: FunctionType) -> list[str]:
        """The user's modules that are loaded already, and that the function may import as it runs."""
        imported, names = _imported_names(function.__code__), set(function.__code__.co_names)
        by_any_name = bool(names & {"import_module", "__import__"}) or names >= {"sys", "modules"}
        if not imported and not by_any_name:
            return []
        own_package = _package(function.__globals__.get("__package__"))  # for a relative import
        packages = {own_package, *map(_package, imported)}
        folder = PurePath(function.__code__.co_filename).parent
        return [
            name
            for name, module in list(sys.modules.items())
            if (by_any_name or _package(name) in packages) and self._users_code.has_source_module(name)
            if _package(name) in packages or PurePath(str(module.__file__)).is_relative_to(folder)
        ]


def reduce_cell(cell: CellType) -> Recipe:
    """A cell holds one variable of a closure."""
    try:
        return CellType, (), {"cell_contents": cell.cell_contents}, None, None, _set_attributes
    except ValueError:  # the variable has not been assigned yet
        return CellType, ()


def reduce_enum_member(member: Any) -> Recipe:
    """The name comes first, because a member's hash is that of its name."""
    kind = type(member)
    base = next((each for each in (int, float, str, tuple) if issubclass(kind, each)), object)
    content = () if base is object else base.__getnewargs__(member)  # type: ignore[attr-defined]
    return _new_enum_member, (base, kind, content, member._name_), vars(member), None, None, _update_attributes


def _new_enum_member(base: Any, kind: type, content: tuple[object, ...], name: str) -> object:
    member = base.__new__(kind, *content)
    vars(member)["_name_"] = name
    return member


def _update_attributes(thing: object, attributes: Variables) -> None:
    vars(thing).update(attributes)


@lru_cache(256)
def _is_only_constants(kind: type[Enum]) -> bool:
    """Whether an enum leads to none of the user's other objects. It is then shared, so that libraries still know it."""
    reached = [member.value for member in kind]
    for attribute in (each for base in kind.__mro__ if base.__module__ != "enum" for each in vars(base).values()):
        method = getattr(attribute, "fget", None) or getattr(attribute, "__func__", attribute)
        if isinstance(method, FunctionType) and method.__module__ != "enum":
            reached += map(method.__globals__.get, _global_names(method.__code__))

    def is_constant(thing: object) -> bool:
        if isinstance(thing, tuple):
            return all(map(is_constant, thing))
        return thing is None or thing is kind or isinstance(thing, int | float | str)

    return all(map(is_constant, reached))


def new_module(about: Variables) -> ModuleType:
    module = ModuleType(about.get("__name__", "agent"))
    vars(module).update(about)
    return module


def itself(thing: object) -> object:
    return thing


def _new_class(builder: Any, metaclass: type, name: str, bases: tuple[type, ...], outline: Variables) -> Any:
    return builder.__new__(metaclass, name, bases, outline)


def _set_members(kind: type, members: Variables) -> None:
    for name, member in members.items():
        type.__setattr__(kind, name, member)


def _complete_function(function: FunctionType, state: tuple[Variables, Variables]) -> None:
    attributes, variables = state
    _set_attributes(function, attributes)
    function.__globals__.update(variables)


def _set_attributes(thing: object, attributes: Variables) -> None:
    for name, value in attributes.items():
        setattr(thing, name, value)


def _global_names(code: CodeType) -> list[str]:
    return _operands(code, ("LOAD_GLOBAL", "LOAD_NAME", "STORE_GLOBAL", "DELETE_GLOBAL"))


def _imported_names(code: CodeType) -> list[str]:
    return _operands(code, ("IMPORT_NAME",))


@lru_cache(4096)
def _operands(code: CodeType, operations: tuple[str, ...]) -> list[str]:
    """The names on which this code, or any function inside it, performs one of these bytecode operations."""
    names = [each.argval for each in dis.get_instructions(code) if each.opname in operations]
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            names += _operands(constant, operations)
    return names


def _package(module: object) -> str:
    """The top package in a module's name. Some of Cython's classes have no name there, and count as built in."""
    return (module if isinstance(module, str) else "builtins" if module else "").partition(".")[0]
