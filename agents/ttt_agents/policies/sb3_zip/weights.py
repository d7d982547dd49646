"""Reading a saved state dict. Even with `weights_only`, `torch.load` allocates whatever a file claims."""

import io
import sys
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import torch

from ttt_agents.policies.sb3_zip.archive import Archive, MalformedError, UnsupportedError, expect, expect_sizes
from ttt_agents.policies.sb3_zip.inert_pickle import Record, as_mapping, read_pickle

Weights = dict[str, torch.Tensor]

_LEGACY_MAGIC = 0x1950A86A20F9469CFC6C
_MAX_TENSORS = 2048
_DTYPES = {
    "torch.FloatStorage": torch.float32,
    "torch.DoubleStorage": torch.float64,
    "torch.HalfStorage": torch.float16,
    "torch.BFloat16Storage": torch.bfloat16,
    "torch.LongStorage": torch.int64,
}


@dataclass(frozen=True)
class _View:
    storage: str
    dtype: torch.dtype
    start: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    def end(self) -> int:
        extent = 1
        for stride, size in sorted(zip(self.strides, self.shape, strict=True)):
            if size == 0 or (size > 1 and stride < extent):
                raise MalformedError("its tensors claim more numbers than it holds")
            extent += stride * (size - 1)
        return self.start + extent


def read_weights(content: bytes) -> Weights:
    """Every number in the result has bytes of its own in `content`."""
    views, storages = _read_zip(content) if content.startswith(b"PK") else _read_legacy(content)
    dtypes = {view.storage: view.dtype for view in views.values()}
    for view in views.values():
        if view.dtype != dtypes[view.storage] or view.end() * view.dtype.itemsize > len(storages[view.storage]):
            raise MalformedError("its tensors claim more numbers than it holds")
    for first, second in pairwise(sorted(views.values(), key=lambda view: (view.storage, view.start))):
        if first.storage == second.storage and first.end() > second.start:
            raise MalformedError("its tensors claim more numbers than it holds")
    flat = {
        key: torch.frombuffer(bytearray(storages[key]), dtype=dtype, count=len(storages[key]) // dtype.itemsize)
        for key, dtype in dtypes.items()
    }
    return {name: flat[view.storage].as_strided(view.shape, view.strides, view.start) for name, view in views.items()}


def legacy_contents(file: io.BytesIO) -> Any:
    """What torch saved before 1.6: a row of pickles, of which the fourth is the object."""
    if read_pickle(file) != _LEGACY_MAGIC:
        raise MalformedError("its weights are not torch's")
    return [read_pickle(file) for _ in range(3)][-1]


def _read_zip(content: bytes) -> tuple[dict[str, _View], dict[str, bytes]]:
    archive = Archive(content, nested=True)
    folder = archive.names[0].partition("/")[0] if archive.names else ""
    if f"{folder}/byteorder" in archive.names and archive.read(f"{folder}/byteorder") != sys.byteorder.encode():
        raise UnsupportedError("was saved with another byte order. Load it with SB3, and save it again")
    views = _views(read_pickle(archive.read(f"{folder}/data.pkl")))
    return views, {key: archive.read(f"{folder}/data/{key}") for key in {view.storage for view in views.values()}}


def _read_legacy(content: bytes) -> tuple[dict[str, _View], dict[str, bytes]]:
    file = io.BytesIO(content)
    views = _views(legacy_contents(file))
    dtypes = {view.storage: view.dtype for view in views.values()}
    keys = [expect(key, str, "storage") for key in expect(read_pickle(file), list, "storage")]
    if len(keys) != len(dtypes) or set(keys) != set(dtypes):
        raise MalformedError("it lacks some of its weights")
    storages = {}
    for key in keys:
        count = int.from_bytes(file.read(8), "little")
        storages[key] = file.read(min(count * dtypes[key].itemsize, len(content)))
    return views, storages


def _views(pickled: Any) -> dict[str, _View]:
    if isinstance(pickled, Record) and pickled.name != "collections.OrderedDict":
        raise UnsupportedError("has more than tensors in its weights, which SB3 cannot load either")
    tensors = as_mapping(pickled, "weights")
    if len(tensors) > _MAX_TENSORS:
        raise MalformedError(f"it claims {len(tensors):,} tensors")
    return {expect(name, str, "weights"): _view(tensor) for name, tensor in tensors.items()}


def _view(tensor: Any) -> _View:
    match tensor:
        case Record("torch._utils._rebuild_tensor_v2", (Record("persistent", (storage,)), start, shape, strides, *_)):
            shape, strides = expect_sizes(shape, "tensor"), expect_sizes(strides, "tensor")
            match storage:
                case ("storage", Record(kind), str(key), *_) if kind in _DTYPES and len(shape) == len(strides):
                    return _View(key, _DTYPES[kind], expect_sizes([start], "tensor")[0], shape, strides)
    raise UnsupportedError("has more than tensors of plain numbers in its weights")
