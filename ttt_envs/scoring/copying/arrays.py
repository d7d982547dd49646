"""Copying numpy arrays and torch tensors: views stay views of one memory, and a large memory costs a copy little.

A small memory goes into the pickle. A large one is written once to a temporary file, which each copy maps with
copy-on-write, so a copy takes memory only for the pages that it changes. Only a network's weights are ever shared with
the original, once they pass `MOST_WEIGHTS` in all, and `shared_weights_changed` then tells if they changed.
"""

import ctypes
import mmap
import sys
import tempfile
import weakref
import zlib
from dataclasses import dataclass
from typing import IO, Any

import numpy as np

from ttt_envs.game.rules import Array

MOST_WEIGHTS = 256 << 20  # bytes
_LARGE = 256 << 10  # bytes
_MOST_COMPARED = 256 << 20  # bytes. Past this, making a new copy is quicker than finding out if the old one changed
_ALIGNMENT = 64  # bytes, as torch allocates


@dataclass(eq=False)
class Memory:
    """Stands in a pickle for the bytes that an array and all its views share."""

    content: Array  # the original's own bytes, viewed as uint8 and not copied


class LargeMemory:
    """One copy's large memories, and the unchanged ones to compare them with."""

    def __init__(self, own: Any, original: Any) -> None:
        self._own, self._original = own, original

    def part(self, start: int, size: int) -> Array:
        return np.frombuffer(self._own, np.uint8, size, start)

    def may_have_changed(self) -> bool:
        if len(self._own) > _MOST_COMPARED:
            return True
        return not np.array_equal(np.frombuffer(self._own, np.uint64), np.frombuffer(self._original, np.uint64))


class ArrayCopier:
    """The recipes for one pickle's arrays and tensors, in the form of `__reduce__`."""

    def __init__(self) -> None:
        self.size = 0  # the size of the temporary file
        self._file: IO[bytes] | None = None
        self._original: mmap.mmap | None = None
        self._memories: dict[tuple[int, int], Memory] = {}  # by address and size
        self._weight_bytes = 0
        self._shared_weights: list[tuple[Any, object]] = []  # each with its checksum

    def new(self) -> LargeMemory | None:
        if self._file is None:
            return None
        self._file.flush()
        self._original = self._original or mmap.mmap(self._file.fileno(), self.size, access=mmap.ACCESS_READ)
        return LargeMemory(mmap.mmap(self._file.fileno(), self.size, access=mmap.ACCESS_COPY), self._original)

    def reduce_array(self, array: Array) -> tuple[Any, ...] | None:
        """None for an array of objects, or of another kind that numpy must pickle itself."""
        owner: Any = array
        while isinstance(getattr(owner, "base", None), np.ndarray) or hasattr(getattr(owner, "base", None), "base"):
            owner = owner.base
        if array.dtype.hasobject or not array.size or not isinstance(owner, np.ndarray) or not owner.flags.forc:
            return None
        if is_tensor(owner.base):  # the array came from `tensor.numpy()`
            address, memory = self._memory_of_tensor(owner.base)
        else:
            address, memory = owner.ctypes.data, self._memory_at(owner.ctypes.data, owner.nbytes)
        offset = 0 if array is owner and owner.base is None else array.ctypes.data - address
        return np.ndarray, (array.shape, array.dtype, memory, offset, array.strides)

    def reduce_tensor(self, tensor: Any) -> tuple[Any, ...] | None:
        """None for a tensor that torch must pickle itself, such as one on a GPU."""
        torch = sys.modules["torch"]
        is_plain = type(tensor) in (torch.Tensor, torch.nn.Parameter) and tensor.layout == torch.strided
        if not is_plain or not tensor.is_cpu or tensor.is_quantized or not tensor.numel():
            return None
        view = tensor.dtype, tuple(tensor.shape), tensor.stride(), tensor.storage_offset()
        arguments = self._memory_of_tensor(tensor)[1], *view, type(tensor), tensor.requires_grad
        return _new_tensor, arguments, dict(vars(tensor)) or None, None, None, _set_attributes

    def reduce_memory(self, memory: Memory, large_memory: object) -> tuple[Any, ...]:
        """`large_memory` stands in the pickle for a copy's `LargeMemory`."""
        if len(memory.content) < _LARGE:
            return bytearray, (memory.content.tobytes(),)
        if self._file is None:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the copies)
            weakref.finalize(self, self._file.close)
        start, padding = self.size, -len(memory.content) % _ALIGNMENT
        self._file.writelines([memory.content.data, bytes(padding)])
        self.size += len(memory.content) + padding
        return LargeMemory.part, (large_memory, start, len(memory.content))

    def shares(self, tensor: Any) -> bool:
        """Whether these are weights that are too large to copy, beside those that came before."""
        torch = sys.modules["torch"]
        if not isinstance(tensor, torch.nn.Parameter) or tensor.layout != torch.strided or tensor.nbytes < _LARGE:
            return False
        if self._weight_bytes + tensor.nbytes <= MOST_WEIGHTS:
            self._weight_bytes += tensor.nbytes
            return False
        self._shared_weights.append((tensor, _checksum(tensor)))
        return True

    def shared_weights_changed(self) -> bool:
        return any(_checksum(tensor) != checksum for tensor, checksum in self._shared_weights)

    def forget_originals(self) -> None:
        self._memories.clear()

    def _memory_of_tensor(self, tensor: Any) -> tuple[int, Memory]:
        storage = tensor.untyped_storage()
        return storage.data_ptr(), self._memory_at(storage.data_ptr(), storage.nbytes())

    def _memory_at(self, address: int, size: int) -> Memory:
        """Going by the address also joins an array and a tensor that `torch.from_numpy` made of it."""
        if (address, size) not in self._memories:
            self._memories[address, size] = Memory(_bytes_at(address, size))
        return self._memories[address, size]


def is_tensor(thing: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and issubclass(type(thing), torch.Tensor)


def _bytes_at(address: int, size: int) -> Array:
    return np.ctypeslib.as_array((ctypes.c_uint8 * size).from_address(address))


def _checksum(tensor: Any) -> object:
    if not tensor.is_cpu:
        return tensor._version, tensor.detach().sum(dtype=sys.modules["torch"].float32).item()
    storage = tensor.untyped_storage()
    return zlib.crc32(_bytes_at(storage.data_ptr(), storage.nbytes()).data)


def _new_tensor(
    memory: Any, dtype: Any, shape: tuple[int, ...], strides: tuple[int, ...], offset: int, kind: Any, learns: bool
) -> Any:
    torch = sys.modules["torch"]
    tensor = torch.frombuffer(memory, dtype=dtype).as_strided(shape, strides, offset).detach()
    return tensor.requires_grad_(learns) if kind is torch.Tensor else kind(tensor, learns)


def _set_attributes(tensor: Any, attributes: dict[str, Any]) -> None:
    vars(tensor).update(attributes)
