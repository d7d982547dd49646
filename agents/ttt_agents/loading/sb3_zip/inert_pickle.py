"""Reading a pickle as plain data. Nothing that it names is imported or called: each call is only recorded."""

import io
import math
import pickle
import pickletools
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from ttt_agents.loading.sb3_zip.archive import LimitError, MalformedError, expect, expect_sizes, parsing
from ttt_envs.game.rules import Array

_MAX_OPCODES = 400_000  # a saved VecNormalize takes five for each environment, so this is room for 65,536
_MAX_TUPLE = 1000  # values, with those of the tuples inside it
# SB3's files never hold these opcodes, and each could get round a check: EXT names a class without calling find_class.
_UNUSED_OPCODES = ("DUP", "EXT1", "EXT2", "EXT4", "LONG4")


class Record(type):
    """A class or function that a pickle names, or what calling it would have made.

    Each record is itself a class, because cloudpickle builds a script's classes by a call and then instantiates them.
    """

    __match_args__ = ("name", "arguments", "state")
    name: str
    arguments: tuple[Any, ...]
    state: Any = None
    items: dict[Any, Any]

    def __call__(cls, *arguments: Any, **_keywords: Any) -> "Record":
        return _record(cls.name, arguments)

    def __setstate__(cls, state: Any) -> None:
        cls.state = state

    def __setitem__(cls, key: Any, value: Any) -> None:
        cls.items[key] = value

    def extend(cls, _values: Any) -> None:
        """The unpickler calls this to fill a deque or a subclass of list. The reader needs neither one's values."""


def _record(name: str, arguments: tuple[Any, ...] = ()) -> Record:
    return Record("Record", (), {"name": name, "arguments": arguments, "items": {}, "__new__": Record.__call__})


class _InertUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Record:
        return _record(f"{module:.200}.{name:.200}")

    def persistent_load(self, reference: Any) -> Any:
        """torch refers to a tensor's numbers, which lie outside the pickle, by a tuple. The tuple is kept as it is."""
        return reference


def read_pickle(content: bytes) -> Any:
    """What `content` holds, as builtin values and records."""
    _check_claims(content)
    with parsing():
        # The unpickler allocates a table as long as the largest memo index in the pickle, which could be huge.
        # `optimize` numbers the indices again from 0.
        return _InertUnpickler(io.BytesIO(pickletools.optimize(content)), encoding="latin1").load()


def as_mapping(value: Any, what: str) -> dict[Any, Any]:
    ordered = isinstance(value, Record) and value.name == "collections.OrderedDict"
    return expect(value.items if ordered else value, dict, what)


def as_array(value: Any, what: str) -> Array:
    """An array from a number, or from the record of a numeric numpy array or scalar.

    The array is made from the bytes in the pickle, so a pickle that only claims a large shape takes no memory.
    """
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
    """The opcodes of the next pickle in `source`, with their arguments. A string longer than the file is refused."""
    remaining = pickletools.genops(source)
    for _ in range(_MAX_OPCODES):
        with parsing():
            opcode, argument, _position = next(remaining)
        if opcode.name == "STOP":
            return
        yield opcode, argument
    raise LimitError("a pickle in it is too long")


def _check_claims(content: bytes) -> None:
    """Refuses a pickle that would build a huge tuple, by following the size of each value on the unpickler's stack.

    A few bytes can nest tuples so deeply that hashing one, as a dict's key, takes for ever or overflows the stack.
    """
    sizes: list[int] = []  # of the values on the unpickler's stack, with 0 for a mark
    memo: dict[int, int] = {}
    for opcode, argument in opcodes(content):
        if opcode.name in _UNUSED_OPCODES:
            raise MalformedError(f"a pickle in it has an unexpected {opcode.name}")
        if opcode.name.endswith(("PUT", "MEMOIZE")):
            memo[len(memo) if argument is None else argument] = sum(sizes[-1:])
            continue
        operands = _pop_operands(sizes, opcode)
        if opcode.name.endswith("GET"):
            sizes.append(memo.get(argument, 1))
        elif opcode.name.startswith("TUPLE"):
            sizes.append(1 + sum(operands))
        elif opcode.name == "MARK":
            sizes.append(0)
        elif opcode.stack_after:  # BUILD and the like hand back their first operand, which may be a tuple
            sizes.append(max([1, *operands[:1]]))
        if sum(sizes[-1:]) > _MAX_TUPLE:
            raise LimitError("a pickle in it has too large a tuple")


def _pop_operands(sizes: list[int], opcode: pickletools.OpcodeInfo) -> list[int]:
    """Removes the sizes of the values that `opcode` takes from the stack, and returns them."""
    start, below_mark = len(sizes), opcode.stack_before
    if pickletools.markobject in below_mark:
        below_mark = below_mark[: below_mark.index(pickletools.markobject)]
        start = next((index for index in reversed(range(start)) if not sizes[index]), 0)
    start = max(start - len(below_mark), 0)
    operands = sizes[start:]
    del sizes[start:]
    return operands
