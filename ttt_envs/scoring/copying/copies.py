"""`Copies` freezes an agent as it is now, and makes any number of copies of it. Each `Copy` can tell if it changed."""

import gc
import io
import operator
import pickle
import random
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import compress
from types import CellType, MappingProxyType, MemberDescriptorType, ModuleType
from typing import Any, Generic, TypeVar

from ttt_envs.scoring.copying.arrays import LargeMemory, is_tensor
from ttt_envs.scoring.copying.code import UsersCode
from ttt_envs.scoring.copying.pickler import PLAIN_VALUES, Pickler
from ttt_envs.scoring.dice import Throw, as_die

Thing = TypeVar("Thing")
Result = TypeVar("Result")

# Python's collector counts objects and not bytes, so it would let discarded copies pile up, each with a mapped file.
_COLLECT_AFTER_BYTES, _COLLECT_AFTER_FILES = 1 << 30, 100
_BYTES_PER_OBJECT = 200
_MODULES_LOCK = threading.RLock()


class Copies(Generic[Thing]):
    """Copies of `original`, which holds the user's `agent` or is that agent.

    :ivar uncopied: in words, some state that all the copies share with the original, or "" if there is none
    :ivar failed: whether nothing could be copied, so that every "copy" is the original itself
    :ivar size: about how many bytes a copy takes
    :ivar seconds: how long the freezing took
    """

    def __init__(self, original: Thing, agent: object, modules: dict[str, ModuleType] | None = None) -> None:
        """`modules` are the user's modules of a `Copy`, if `original` belongs to that copy."""
        start, self._made = time.perf_counter(), 0
        self._agent, self._users_code = agent, UsersCode(agent)
        self._pickler, self.failed = Pickler(self._users_code), False
        self._spare: Copy[Thing] | None = None
        try:
            self._content = self._pickler.freeze(original, modules or {})
            self.size = len(self._content) + self._pickler.memory.size + _BYTES_PER_OBJECT * self._pickler.objects
            self._spare = self.new()
            self.uncopied = self._pickler.uncopied
        except Exception as error:  # a library's own way of pickling may raise anything
            self._original, self.failed, self.size = original, True, 0
            self.uncopied = f"an object that raises {type(error).__name__} in pickle"
        self.seconds = time.perf_counter() - start

    def new(self) -> "Copy[Thing]":
        if self.failed:
            return Copy(self._original, ({}, [], []), list, None, self)
        if (spare := self._spare) is not None:
            self._spare = None
            return spare
        self._made += 1
        has_file = self._pickler.memory.size > 0
        if self._made * self.size > _COLLECT_AFTER_BYTES or (has_file and self._made > _COLLECT_AFTER_FILES):
            self._made = 0
            gc.collect()
        memory = self._pickler.memory.new()
        persistent = [*self._pickler.persistent_objects(), memory]
        unpickler = _Unpickler(self._content, persistent)
        with _collector_paused():
            thing = unpickler.load()
            while isinstance(later := unpickler.load(), list):
                for namespace, variables in later:
                    namespace.update(variables)

        def parts() -> list[Any]:
            """Every object that belongs to this copy alone."""
            loaded = {id(part): part for part in unpickler.memo.copy().values() if not self._pickler.is_shared(part)}
            return [*loaded.values(), *(persistent[index] for index in self._pickler.plain_containers)]

        return Copy(thing, later, parts, memory, self)

    def new_with_fair_dice(self) -> "Copy[Thing]":
        """A copy for real games. Its own generators are seeded from Python's global one, so that games differ."""
        copy = self.new()
        for die in copy.dice:
            die.throw(Throw(random.getrandbits(32)))
        return copy

    def shared_weights_changed(self) -> bool:
        """Whether weights that were too large to copy have changed. This reads them all, so ask only once."""
        return self._pickler.memory.shared_weights_changed()


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Pause the garbage collector. Unpickling makes many objects and no garbage, so collections would waste time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class _Unpickler(pickle.Unpickler):
    def __init__(self, content: bytes, persistent: list[object]) -> None:
        super().__init__(io.BytesIO(content))
        self._persistent = persistent

    def persistent_load(self, index: int) -> object:
        return self._persistent[index]


class Copy(Generic[Thing]):
    """One copy. Use its `thing` only through `call`.

    :ivar dice: the copy's own random generators
    """

    def __init__(
        self,
        thing: Thing,
        special_parts: tuple[dict[str, ModuleType], list[object], list[object]],
        parts: Callable[[], list[Any]],
        memory: LargeMemory | None,
        source: Copies[Thing],
    ) -> None:
        self.thing, self._parts, self._memory, self._source = thing, parts, memory, source
        self._modules, generators, self._with_hidden_state = special_parts
        self.dice = [die for generator in generators if (die := as_die(generator))]

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """Calls `function` while `import` and `pickle` find this copy's versions of the user's modules.

        A module of the user's that is first imported meanwhile belongs to this copy, so the next imports it afresh.
        """
        with _MODULES_LOCK:
            originals = {name: sys.modules.get(name) for name in self._modules}
            sys.modules.update(self._modules)
            count = len(sys.modules)
            try:
                return function(*arguments)
            finally:
                for name in list(sys.modules)[count:] if len(sys.modules) > count else ():
                    if not self._source.failed and self._source._users_code.has_source_module(name):
                        self._modules[name] = sys.modules.pop(name)
                for name, original in originals.items():
                    if original is None:
                        sys.modules.pop(name, None)
                    else:
                        sys.modules[name] = original

    def frozen(self) -> Copies[Thing]:
        """Copies of this copy as it is now, such as in the middle of a game."""
        return self.call(Copies, self.thing, self._source._agent, self._modules)

    def watch(self) -> Callable[[], bool]:
        """A function that says whether anything in this copy has changed since now, apart from its generators.

        Every container of the copy is compared with a shallow duplicate. A new object must be stored in some container,
        which then differs, so no deeper search is needed.
        """
        containers: list[Any] = [self._modules]
        with_slots = []
        for part in self._parts():
            kind = type(part)
            containers += [part] if isinstance(part, _CONTAINERS) else []
            containers += [vars(part)] if kind.__dictoffset__ else []
            with_slots += [part] if hasattr(kind, "__slots__") and _slots_of(part) else []

        def other_state() -> list[object]:
            return [*map(_slots_of, with_slots), *map(_hidden_state, self._with_hidden_state)]

        duplicates, state = list(map(_duplicate, containers)), other_state()
        holds_same_objects = _watch_identities([*containers, *with_slots])

        def has_changed() -> bool:
            try:
                is_same = containers == duplicates and other_state() == state and holds_same_objects()
            except Exception:  # an array has replaced another, and comparing two arrays gives no single bool
                return True
            return not is_same or (self._memory is not None and self._memory.may_have_changed())

        return has_changed


_CONTAINERS = (dict, list, set, deque, bytearray, CellType)


def _watch_identities(containers: list[Any]) -> Callable[[], bool]:
    """A function that says whether the containers still hold the very same changeable objects.

    `==` misses a reset such as `self.history = []`, and the new list would then change unwatched.
    """
    # A class shows its attributes through a proxy, which refers to the real dict.
    containers = [gc.get_referents(each)[0] if type(each) is MappingProxyType else each for each in containers]
    holders = [each for each in containers if not PLAIN_VALUES.issuperset(map(type, gc.get_referents(each)))]
    items = gc.get_referents(*holders)
    can_change = [type(item) not in PLAIN_VALUES for item in items]
    objects = list(compress(items, can_change))
    return lambda: all(map(operator.is_, objects, compress(gc.get_referents(*holders), can_change)))


def _duplicate(container: Any) -> Any:
    if isinstance(container, CellType):
        return CellType(*gc.get_referents(container))
    plain_kind = next((kind for kind in _CONTAINERS if isinstance(container, kind)), dict)
    return container.copy() if type(container).__name__ == "OrderedDict" else plain_kind(container)


def _slots_of(thing: object) -> list[object]:
    slots = [slot for base in type(thing).__mro__ if "__slots__" in vars(base) for slot in vars(base).values()]
    return [getattr(thing, slot.__name__, None) for slot in slots if isinstance(slot, MemberDescriptorType)]


def _hidden_state(thing: Any) -> object:
    """What pickle would save of an object or, for a tensor on a GPU, torch's count of its changes."""
    return thing._version if is_tensor(thing) else thing.__reduce_ex__(pickle.HIGHEST_PROTOCOL - 1)[1:3]
