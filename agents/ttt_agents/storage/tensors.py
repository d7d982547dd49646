"""Arrays and their metadata, in one safetensors file. Reading one runs no code from it."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from ttt_agents.storage.files import FORMAT, check_format, interpreting, read_bytes
from ttt_envs.errors import InputError
from ttt_envs.game.rules import Array

Tensors = dict[str, Array]

_METADATA = "ttt_envs"  # one key, because safetensors writes several in no fixed order
_LENGTH_BYTES = 8


def pack_tensors(kind: str, tensors: Tensors, metadata: Mapping[str, Any]) -> bytes:
    dense = {name: np.require(tensor, requirements="C") for name, tensor in tensors.items()}
    return safetensors.numpy.save(dense, {_METADATA: json.dumps({"format": FORMAT, "kind": kind, **metadata})})


def read_tensors(path: Path, kind: str) -> tuple[Tensors, dict[str, Any]]:
    content = read_bytes(path)
    with interpreting(path, kind):
        tensors = {name: tensor.copy() for name, tensor in safetensors.numpy.load(content).items()}
        # The library gives metadata only from a mapped file, which Windows could not replace meanwhile.
        header = content[_LENGTH_BYTES : _LENGTH_BYTES + int.from_bytes(content[:_LENGTH_BYTES], "little")]
        metadata = json.loads(json.loads(header).get("__metadata__", {})[_METADATA])
        version = metadata["format"]
    check_format(path, version)
    with interpreting(path, kind):
        if metadata["kind"] != kind:
            raise ValueError(f"it is a {metadata['kind']}")
    return tensors, metadata


def with_prefix(prefix: str, tensors: Mapping[str, Any]) -> Tensors:
    arrays = {f"{prefix}/{name}": np.asarray(tensor) for name, tensor in tensors.items()}
    for name, array in arrays.items():
        if array.dtype.kind not in "biuf":
            raise InputError(f"Only arrays of numbers can be saved, and {name} holds {array.dtype}.")
    return arrays


def under_prefix(prefix: str, tensors: Tensors) -> Tensors:
    start = f"{prefix}/"
    return {name.removeprefix(start): tensor for name, tensor in tensors.items() if name.startswith(start)}
