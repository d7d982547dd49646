"""The variables that a user's agent can reach, saved so that they can be compared and put back.

They are its object's attributes, its closures, the globals that its code names, and so on through whatever those hold.
A library's objects are left closed, and so is a dict or set that is already large, which is a table or a cache.
"""

import random
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, MutableSequence
from dataclasses import dataclass, replace
from functools import cache, partial
from io import IOBase
from numbers import Number
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any, Self

import numpy as np

from ttt_envs.policies.global_state import generator_states

Values = dict[Any, Any]

_MOST_OBJECTS = 2000
_MOST_ITEMS = 1000  # in a list or an array
_MOST_ENTRIES = 32  # in a dict or a set that is no table
_PLAIN = (Number, np.bool_, str, bytes, type(None))


@dataclass(frozen=True)
class _Holder:
    """Some variables, by name or by index."""

    read: Callable[[], Values]
    write: Callable[[Values], None]
    is_table: Callable[[], bool] = bool
    is_sequence: bool = False
    is_dice: bool = False
    is_iterator: bool = False


@dataclass(frozen=True)
class Variables:
    _saved: list[tuple[_Holder, Values]]
    _generators: tuple[object, ...]

    @classmethod
    def of(cls, agent: object) -> Self:
        return cls([(holder, holder.read()) for holder in _holders(agent)], generator_states())

    def now(self) -> Self:
        """The same variables, with the values that they have by now."""
        return replace(self, _saved=[(holder, holder.read()) for holder, _ in self._saved])

    def without_tables(self) -> Self:
        """Leaving out each dict or set that has grown large since."""
        return replace(self, _saved=[(holder, values) for holder, values in self._saved if not holder.is_table()])

    def without_lists(self) -> Self:
        """A list may be its user's log. If it is state, `blank` shows that."""
        return replace(self, _saved=[(holder, values) for holder, values in self._saved if not holder.is_sequence])

    @property
    def hold_an_iterator(self) -> bool:
        """Its place can be neither saved nor put back."""
        return any(holder.is_iterator for holder, _ in self._saved)

    def rolled_dice(self) -> bool:
        """Whether the global generators, or any of its own, have been drawn from."""
        own = (repr(holder.read()) != repr(values) for holder, values in self._saved if holder.is_dice)
        return any(own) or generator_states() != self._generators

    def have_changed(self) -> bool:
        return any(not _same(holder.read(), values) for holder, values in self._state())

    def restore(self) -> None:
        for holder, values in self._state():
            if not _same(holder.read(), values):
                holder.write(values)

    def restore_dice(self) -> None:
        for holder, values in self._saved:
            if holder.is_dice:
                holder.write(values)

    def blank(self, later: "Variables") -> Self:
        """As a new agent would have them: each number that `later` shows to move is 0, and each such list is empty."""
        saved = []
        for (holder, values), (_, later_values) in zip(self._saved, later._saved, strict=True):
            moving = [name for name in values if name in later_values and not _equal(values[name], later_values[name])]
            zeros = {name: 0 for name in moving if isinstance(values[name], Number)}
            saved.append((holder, {} if holder.is_sequence and len(later_values) != len(values) else values | zeros))
        return replace(self, _saved=saved)

    def _state(self) -> Iterator[tuple[_Holder, Values]]:
        return ((holder, values) for holder, values in self._saved if not holder.is_dice)


def _same(one: Values, other: Values) -> bool:
    return one.keys() == other.keys() and all(_equal(one[name], other[name]) for name in one)


def _equal(one: object, other: object) -> bool:
    return one is other or (isinstance(one, _PLAIN) and type(one) is type(other) and bool(one == other))


def _holders(agent: object) -> Iterator[_Holder]:
    home = _package(getattr(agent, "__module__", None))
    queue, seen = deque([agent]), {id(agent): agent}
    while queue and len(seen) < _MOST_OBJECTS:
        holders, parts = _open(queue.popleft(), home)
        yield from holders
        for part in (*parts, *(value for holder in holders if not holder.is_dice for value in holder.read().values())):
            if not isinstance(part, _PLAIN) and id(part) not in seen:
                seen[id(part)] = part
                queue.append(part)


def _open(thing: Any, home: str) -> tuple[list[_Holder], list[Any]]:
    """The variables in one object, and whatever else it leads to. `home` is the agent's own package."""

    def is_users(module: str | None) -> bool:
        return not _is_python_or_ours(module) and (_package(module) == home or not _is_installed(module))

    if dice := _dice(thing):
        return [dice], []
    if isinstance(thing, Iterator) and not isinstance(thing, IOBase) and _is_python_or_ours(type(thing).__module__):
        return [_Holder(dict, lambda values: None, is_iterator=True)], []
    if isinstance(thing, MethodType):
        return [], [thing.__self__, thing.__func__]
    if isinstance(thing, partial):
        return [], [thing.func, *thing.args, *thing.keywords.values()]
    if isinstance(thing, staticmethod | classmethod):
        return [], [thing.__func__]
    if isinstance(thing, FunctionType):
        return _open_function(thing, is_users) if is_users(thing.__module__) else ([], [])
    if isinstance(thing, type):
        names = [name for name in vars(thing) if name == "__call__" or not name.startswith(("__", "_abc"))]
        return ([_attributes(thing, names)], list(thing.__bases__)) if is_users(thing.__module__) else ([], [])
    holders, parts = _open_container(thing)
    if isinstance(thing, SimpleNamespace) or is_users(type(thing).__module__):
        slots = [name for kind in type(thing).__mro__ for name in vars(kind).get("__slots__", ()) if name[:2] != "__"]
        holders += [_attributes(thing, slots), _entries(getattr(thing, "__dict__", {}))]
        parts.append(type(thing))
    return holders, parts


def _open_function(function: FunctionType, is_users: Callable[[str], bool]) -> tuple[list[_Holder], list[Any]]:
    names = set(_names(function.__code__))
    holders = [_entries(function.__globals__, names), _entries(vars(function))]
    holders += [_cell(cell) for cell in function.__closure__ or ()]
    modules = [value for name in names if isinstance(value := function.__globals__.get(name), ModuleType)]
    holders += [_entries(vars(module), names) for module in modules if is_users(module.__name__)]
    return holders, [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]


def _open_container(thing: Any) -> tuple[list[_Holder], list[Any]]:
    if isinstance(thing, dict | set):
        holder = _entries(thing) if isinstance(thing, dict) else _members(thing)
        holder = replace(holder, is_table=lambda: len(thing) > _MOST_ENTRIES)
        return [] if holder.is_table() else [holder], []
    if isinstance(thing, list | deque | bytearray) and len(thing) <= _MOST_ITEMS:
        return [_items(thing)], []
    if isinstance(thing, np.ndarray) and thing.size <= _MOST_ITEMS and thing.flags.writeable:
        return [
            _Holder(lambda: dict(enumerate(thing.flat)), lambda values: thing.put([*values], [*values.values()]))
        ], []
    return [], list(thing[:_MOST_ITEMS]) if isinstance(thing, tuple) else []


def _entries(mapping: dict[Any, Any], names: set[str] | None = None) -> _Holder:
    def read() -> Values:
        return dict(mapping) if names is None else {name: mapping[name] for name in names if name in mapping}

    def write(values: Values) -> None:
        for name in read().keys() - values.keys():
            del mapping[name]
        for name, value in values.items():
            mapping[name] = value

    return _Holder(read, write)


def _attributes(thing: object, names: Iterable[str]) -> _Holder:
    """Of a class, or the slots of an object."""

    def read() -> Values:
        if isinstance(thing, type):
            return {name: vars(thing)[name] for name in names if name in vars(thing)}
        return {name: getattr(thing, name) for name in names if hasattr(thing, name)}

    def write(values: Values) -> None:
        current = read()
        for name in current.keys() - values.keys():
            delattr(thing, name)
        for name in (name for name in values if name not in current or current[name] is not values[name]):
            setattr(thing, name, values[name])

    return _Holder(read, write)


def _cell(cell: Any) -> _Holder:
    def read() -> Values:
        try:
            return {"value": cell.cell_contents}
        except ValueError:  # it has not been assigned yet
            return {}

    return _Holder(read, lambda values: setattr(cell, "cell_contents", values.get("value")))


def _items(sequence: MutableSequence[Any]) -> _Holder:
    def write(values: Values) -> None:
        sequence.clear()
        sequence.extend(values.values())

    return _Holder(lambda: dict(enumerate(sequence)), write, is_sequence=True)


def _members(members: set[Any]) -> _Holder:
    def write(values: Values) -> None:
        members.clear()
        members.update(values)

    return _Holder(lambda: dict.fromkeys(members), write)


def _dice(thing: Any) -> _Holder | None:
    read: Callable[[], Any]
    write: Callable[[Any], None]
    if isinstance(thing, np.random.Generator):
        read, write = partial(getattr, thing.bit_generator, "state"), partial(setattr, thing.bit_generator, "state")
    elif isinstance(thing, np.random.RandomState):
        read, write = thing.get_state, thing.set_state
    elif type(thing) is random.Random:
        read, write = thing.getstate, thing.setstate
    else:
        return None
    return _Holder(lambda: {"state": read()}, lambda values: write(values["state"]), is_dice=True)


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)


def _package(module: str | None) -> str:
    return (module or "").partition(".")[0]


def _is_python_or_ours(module: str | None) -> bool:
    return _package(module) in sys.stdlib_module_names or _package(module) in ("ttt_envs", "ttt_agents")


@cache
def _is_installed(module: str | None) -> bool:
    file = getattr(sys.modules.get(_package(module)), "__file__", None) or ""
    return "site-packages" in file or "dist-packages" in file
