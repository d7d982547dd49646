"""Reading a stranger's pickle as plain data.

Python's own unpickler imports, calls and changes whatever a pickle names. Here a pickle gets hold of no real class or
function, only of a `Saved` that records the name. The caller then looks that name up in its allow-list.
"""

import io
import pickle
import pickletools
import re
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, ClassVar

import numpy as np

from ttt_envs.game.rules import Array

_MAX_OPCODES = 400_000  # a saved VecNormalize takes five opcodes per environment, so 65,536 environments fit
_MAX_PARTS = 64
_MAX_NAME_LENGTH = 1000
_MAX_ARRAY_BYTES = 1 << 25


class _Dict(dict[Any, Any]):
    """A dict in which any key other than a name gives way to a placeholder.

    Readers look up only names, and a few bytes can make other keys, such as nested tuples, take hours to hash.
    """

    __slots__ = ()  # so that a pickle cannot set attributes on it

    def __setitem__(self, key: Any, value: Any) -> None:
        is_name = isinstance(key, str) and len(key) <= _MAX_NAME_LENGTH
        super().__setitem__(key if is_name else object(), value)


@dataclass(eq=False, repr=False)
class Saved:
    """Stands for a class or function that a pickle names, or for the object that calling it would have made."""

    name: str  # with its module, as in "torch.nn.modules.activation.ReLU"
    arguments: Any = None  # the arguments of the call that would have made the object
    state: Any = None  # the object's attributes
    items: dict[Any, Any] = field(default_factory=_Dict)  # if the object is a mapping

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def __setitem__(self, key: Any, value: Any) -> None:
        self.items[key] = value

    def extend(self, _values: Any) -> None:
        """The unpickler calls this to fill a deque or a subclass of list. No reader needs their values."""

    append = extend


def _record_call(unpickler: Any) -> None:
    """Takes the place of every call. A numpy scalar becomes a Python number, and any other result a `Saved`."""
    arguments, function = unpickler.stack.pop(), unpickler.stack.pop()
    result: Any = Saved(function.name, arguments)
    match arguments:
        case (Saved() as dtype, bytes(content)) if function.name.endswith(".multiarray.scalar") and _is_numeric(dtype):
            result = np.frombuffer(content, as_dtype(dtype)).item()
    unpickler.stack.append(result)


def _safe_steps() -> dict[int, Any]:
    """The unpickler's step for each opcode, without those that call, hash or allocate what a pickle chooses."""
    steps: dict[int, Any] = dict(pickle._Unpickler.dispatch)
    for opcode in (pickle.EXT1, pickle.EXT2, pickle.EXT4, pickle.INST, pickle.OBJ, pickle.NEWOBJ_EX):
        del steps[ord(opcode)]
    for opcode in (pickle.DICT, pickle.PUT):  # these opcodes are of protocol 0, which neither SB3 nor torch writes
        del steps[ord(opcode)]
    steps[ord(pickle.EMPTY_DICT)] = lambda unpickler: unpickler.stack.append(_Dict())
    # Sets are read as lists, so that their members are never hashed.
    steps[ord(pickle.EMPTY_SET)] = steps[ord(pickle.EMPTY_LIST)]
    steps[ord(pickle.ADDITEMS)] = steps[ord(pickle.APPENDS)]
    steps[ord(pickle.FROZENSET)] = steps[ord(pickle.LIST)]
    steps[ord(pickle.REDUCE)] = steps[ord(pickle.NEWOBJ)] = _record_call
    steps[ord(pickle.BYTEARRAY8)] = steps[ord(pickle.BINBYTES8)]
    return steps


class _Unpickler(pickle._Unpickler):
    """Built on the unpickler that is written in Python, because the steps of the one in C cannot be replaced."""

    dispatch: ClassVar[dict[int, Any]] = _safe_steps()

    def find_class(self, module: str, name: str) -> Saved:
        return Saved(f"{module:.200}.{name:.200}")

    def persistent_load(self, reference: Any) -> Any:
        """torch refers to a tensor's numbers, which lie outside the pickle, by a tuple. The tuple is kept as it is."""
        return reference


def read_pickle(content: bytes) -> Any:
    """What `content` holds, as builtin values and `Saved` objects. A damaged pickle can raise any exception."""
    if next(islice(pickletools.genops(content), _MAX_OPCODES, None), None):
        raise ValueError("a pickle in it is too long")
    return _Unpickler(io.BytesIO(content)).load()


def as_dict(value: Any, most: int = _MAX_PARTS) -> dict[str, Any]:
    """The items of a saved dict or OrderedDict. There may be `most`, since all can refer to one large array."""
    items = value.items if isinstance(value, Saved) and value.name == "collections.OrderedDict" else value
    if not isinstance(items, dict) or len(items) > most or not all(isinstance(key, str) for key in items):
        raise ValueError(f"a dict of at most {most:,} names is missing")
    return items


def as_array(value: Any) -> Array:
    """A saved numpy array of numbers, as a read-only view of the pickle's bytes: a claimed shape takes no memory."""
    axes: list[Any] = []
    match value:
        case Saved(state=(_, shape, dtype, is_fortran, bytes(content))):  # up to pickle protocol 4
            order = "F" if is_fortran else "C"
        case Saved(arguments=(bytes(content), dtype, shape, "C" | "F" | "K" as order, *axes)):  # from protocol 5
            pass
        case _:
            raise ValueError("an array of numbers is missing")
    if len(content) > _MAX_ARRAY_BYTES:
        raise ValueError("an array in it is too large")
    array = np.frombuffer(content, as_dtype(dtype)).reshape(shape, order="F" if order == "F" else "C")
    return array.transpose(axes[0]) if axes else array


def as_dtype(value: Any) -> np.dtype[Any]:
    """A saved dtype of numbers. Any other is refused, because an array of objects would read bytes as addresses."""
    if not _is_numeric(value):
        raise ValueError("an array holds something other than numbers")
    byte_order, code = value.state[1], value.arguments[0]
    dtype: np.dtype[Any] = np.dtype(byte_order + code)
    return dtype


def _is_numeric(dtype: Any) -> bool:
    match dtype:
        case Saved("numpy.dtype", (str(code), *_), (_, "<" | ">" | "|" | "=", *_)):
            return bool(re.fullmatch(r"b1|[iu][1248]|f[248]", code))
    return False
