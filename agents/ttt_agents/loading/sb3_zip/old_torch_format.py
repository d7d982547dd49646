"""Reading a state dict in the format that torch wrote before 1.6, which early releases of SB3 could hold.

Recent releases of torch open this format only by running its pickles, so the file is read here as plain data.
It holds five pickles: a magic number, a version, facts about the machine, the state dict, and the keys of the
storages. Then follows each storage, as a count and that many numbers. A tensor is a view of one storage.
"""

import io
from typing import Any

import torch

from ttt_agents.loading.sb3_zip.archive import MalformedError, expect, expect_sizes, parsing
from ttt_agents.loading.sb3_zip.inert_pickle import Record, as_mapping, opcodes, read_pickle

DTYPE_OF_STORAGE = {
    "FloatStorage": torch.float32,
    "DoubleStorage": torch.float64,
    "HalfStorage": torch.float16,
    "BFloat16Storage": torch.bfloat16,
    "LongStorage": torch.int64,
}

_PICKLES = 5
_COUNT_BYTES = 8


def split_old_format(content: bytes) -> tuple[list[bytes], bytes]:
    """The file's five pickles, and the storages that follow them."""
    file = io.BytesIO(content)
    pickles = []
    for _ in range(_PICKLES):
        start = file.tell()
        list(opcodes(file))  # moves the file's position to the end of this pickle
        pickles.append(content[start : file.tell()])
    return pickles, file.read()


def read_old_format(content: bytes) -> dict[Any, torch.Tensor]:
    """The tensors by name. Each is a view of numbers that the file really holds, so a claimed size takes no memory."""
    (*_headers, pickled_state, pickled_keys), numbers = split_old_format(content)
    records = as_mapping(read_pickle(pickled_state), "weights")
    places = {name: _storage_of(record) for name, record in records.items()}
    dtypes = dict(places.values())
    storages = _read_storages(io.BytesIO(numbers), expect(read_pickle(pickled_keys), list, "weights"), dtypes)
    tensors = {}
    for name, (key, _dtype) in places.items():
        _storage, offset, shape, strides, *_ = records[name].arguments
        storage = expect(storages.get(key), torch.Tensor, "weights")
        shape, strides = expect_sizes(shape, "weights"), expect_sizes(strides, "weights")
        with parsing():  # torch refuses a view that reaches past its storage
            tensors[name] = storage.as_strided(shape, strides, offset)
    return tensors


def _storage_of(tensor: Any) -> tuple[str, torch.dtype]:
    """The key and the dtype of the storage that a pickled tensor is a view of."""
    match tensor:
        case Record(_, (("storage", Record(class_name), str(key), _device, _count, None), _, _, _, *_)):
            if dtype := DTYPE_OF_STORAGE.get(class_name.removeprefix("torch.")):
                return key, dtype
    raise MalformedError("it has no readable weights")


def _read_storages(file: io.BytesIO, keys: list[Any], dtypes: dict[str, torch.dtype]) -> dict[str, torch.Tensor]:
    storages = {}
    for key in keys:
        dtype = expect(dtypes.get(expect(key, str, "weights")), torch.dtype, "weights")
        count = int.from_bytes(file.read(_COUNT_BYTES), "little")
        with parsing():  # torch refuses a count that is larger than the bytes that were read
            storages[key] = torch.frombuffer(bytearray(file.read(count * dtype.itemsize)), dtype=dtype, count=count)
    return storages
