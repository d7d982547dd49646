"""Reading a pickle as plain data. Nothing that it names is imported or called: each call is only recorded."""

import io
import math
import pickletools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ttt_agents.policies.sb3_zip.archive import MalformedError, expect, expect_sizes, parsing
from ttt_envs.game.rules import Array

_MAX_OPCODES = 300_000
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False, "EMPTY_TUPLE": ()}
_TUPLES = {"TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3}
_LITERAL = re.compile(r"(SHORT_)?(BIN)?(INT|LONG|FLOAT|STRING|UNICODE|BYTES|BYTEARRAY)\d?")


@dataclass(eq=False, repr=False)
class Record:
    """A class or function that a pickle names, or what calling it would have made."""

    name: str
    arguments: tuple[Any, ...] = ()
    state: Any = None
    items: dict[Any, Any] = field(default_factory=dict)


def read_pickle(source: bytes | io.BytesIO) -> Any:
    """The next pickle in `source`, as builtin values and records."""
    machine = _Machine()
    for opcode, argument in opcodes(source):
        machine.step(opcode.name, argument)
    return machine.pop()


def as_mapping(value: Any, what: str) -> dict[Any, Any]:
    ordered = isinstance(value, Record) and value.name == "collections.OrderedDict"
    return expect(value.items if ordered else value, dict, what)


def as_array(value: Any, what: str) -> Array:
    """A number, or the record of a numeric numpy array or scalar. Its size is that of its bytes, not a claim."""
    if isinstance(value, float) or (isinstance(value, int) and abs(value) < 1 << 63):
        return np.asarray(value)
    record = expect(value, Record, what)
    axes: Any = None
    match record.name.rpartition(".")[2], record.arguments, record.state:
        case "_reconstruct", _, (_, shape, dtype, fortran, content):
            pass
        case "_frombuffer", (content, dtype, shape, order, *rest), _:
            fortran, axes = order == "F", rest[0] if rest else None
        case "scalar", (dtype, content), _:
            shape, fortran = (), False
        case _:
            raise MalformedError(f"it has no readable {what}")
    content, dtype, shape = _as_bytes(content, what), as_dtype(dtype, what), expect_sizes(shape, what)
    axes = None if axes is None else expect_sizes(axes, what)
    if math.prod(shape) * dtype.itemsize != len(content):
        raise MalformedError(f"its {what} has the wrong length")
    with parsing():
        array = np.frombuffer(content, dtype).reshape(shape, order="F" if fortran else "C")
        return (array if axes is None else array.transpose(axes)).astype(dtype.newbyteorder("="))


def as_dtype(value: Any, what: str) -> np.dtype[Any]:
    match value:
        case Record("numpy.dtype", (str(code), *_), (_, "<" | ">" | "|" | "=" as order, *_)):
            if re.fullmatch(r"b1|[iu][1248]|f[248]", code):
                dtype: np.dtype[Any] = np.dtype(order + code)
                return dtype
    raise MalformedError(f"its {what} is not numeric")


def _as_bytes(value: Any, what: str) -> bytes:
    match value:
        case bytes() | bytearray():
            return bytes(value)
        case Record("_codecs.encode", (str(text), "latin1")):  # protocol 2 has no bytes
            return text.encode("latin1", errors="replace")
    raise MalformedError(f"it has no readable {what}")


def opcodes(source: bytes | io.BytesIO) -> Iterator[tuple[pickletools.OpcodeInfo, Any]]:
    """Those of the next pickle in `source`, with their arguments. A length that it lacks the bytes for is refused."""
    remaining = pickletools.genops(source)
    for _ in range(_MAX_OPCODES):
        with parsing():
            opcode, argument, _position = next(remaining)
        if opcode.name == "STOP":
            return
        yield opcode, argument
    raise MalformedError("a pickle in it is too long")


class _Machine:
    """Not `pickle.Unpickler`, which allocates whatever lengths and memo indices a file claims."""

    def __init__(self) -> None:
        self._frames: list[list[Any]] = [[]]
        self._memo: dict[int, Any] = {}

    def step(self, opcode: str, argument: Any) -> None:
        match opcode:
            case "PROTO" | "FRAME" | "READONLY_BUFFER":
                pass
            case "MARK":
                self._frames.append([])
            case "POP":
                self.pop() if self._frames[-1] else self._pop_frame()
            case "POP_MARK":
                self._pop_frame()
            case "MEMOIZE" | "PUT" | "BINPUT" | "LONG_BINPUT":
                self._memo[len(self._memo) if argument is None else argument] = self._top()
            case "APPEND" | "APPENDS" | "ADDITEMS":
                values = [self.pop()] if opcode == "APPEND" else self._pop_frame()
                if isinstance(target := self._top(), list):
                    target += values
            case "SETITEM" | "SETITEMS":
                pairs = _pairs(self._pop_many(2) if opcode == "SETITEM" else self._pop_frame())
                target = self._top()
                expect(target.items if isinstance(target, Record) else target, dict, "pickle").update(pairs)
            case "BUILD":
                state = self.pop()
                expect(self._top(), Record, "pickle").state = state
            case _:
                value = self._make(opcode, argument)
                self._frames[-1].append(value)

    def _make(self, opcode: str, argument: Any) -> Any:
        match opcode:
            case _ if opcode in _CONSTANTS:
                return _CONSTANTS[opcode]
            case _ if opcode in _TUPLES:
                return tuple(self._pop_many(_TUPLES[opcode]))
            case _ if _LITERAL.fullmatch(opcode):
                return argument
            case "GET" | "BINGET" | "LONG_BINGET" if argument in self._memo:
                return self._memo[argument]
            case "EMPTY_LIST" | "EMPTY_SET":
                return []
            case "EMPTY_DICT":
                return {}
            case "LIST" | "FROZENSET":
                return self._pop_frame()
            case "TUPLE":
                return tuple(self._pop_frame())
            case "DICT":
                return _pairs(self._pop_frame())
            case "GLOBAL":
                return Record(argument.replace(" ", "."))
            case "STACK_GLOBAL":
                return Record(".".join(expect(part, str, "pickle")[:200] for part in self._pop_many(2)))
            case "REDUCE" | "NEWOBJ" | "NEWOBJ_EX":
                callee, arguments, *_ = self._pop_many(3 if opcode == "NEWOBJ_EX" else 2)
                return Record(expect(callee, Record, "pickle").name, expect(arguments, tuple, "pickle"))
        raise MalformedError(f"a pickle in it has an unexpected {opcode}")

    def pop(self) -> Any:
        return self._pop_many(1)[0]

    def _top(self) -> Any:
        if not self._frames[-1]:
            raise MalformedError("it has no readable pickle")
        return self._frames[-1][-1]

    def _pop_many(self, count: int) -> list[Any]:
        if len(self._frames[-1]) < count:
            raise MalformedError("it has no readable pickle")
        return [self._frames[-1].pop() for _ in range(count)][::-1]

    def _pop_frame(self) -> list[Any]:
        if len(self._frames) == 1:
            raise MalformedError("it has no readable pickle")
        return self._frames.pop()


def _pairs(values: list[Any]) -> dict[Any, Any]:
    if len(values) % 2:
        raise MalformedError("it has no readable pickle")
    # Hashing a nested tuple can take for ever, and only text keys are ever looked up.
    keys = [key if isinstance(key, str) else Record("key") for key in values[::2]]
    return dict(zip(keys, values[1::2], strict=True))
