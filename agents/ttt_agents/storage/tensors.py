"""Arrays and their metadata in one safetensors file. Unlike a pickle, such a file cannot run code when it is read."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from ttt_agents.storage.files import (
    CHECKPOINT_FORMAT,
    FORMAT,
    DamagedFileError,
    check_format,
    checksum_of_record,
    interpreting,
    read_bytes,
)
from ttt_envs.errors import InputError
from ttt_envs.game.rules import Array

Tensors = dict[str, Array]

# All metadata goes under one key. Safetensors writes several keys in no fixed order, so equal contents would give
# different files.
_METADATA = "ttt_envs"
_LENGTH_BYTES = 8  # a safetensors file begins with the length of its JSON header, in this many bytes


def pack_tensors(kind: str, tensors: Tensors, metadata: Mapping[str, Any]) -> bytes:
    dense = {name: np.require(tensor, requirements="C") for name, tensor in tensors.items()}
    record = {"format": _format_of(kind), "kind": kind, **metadata}
    return safetensors.numpy.save(dense, {_METADATA: json.dumps(record | {"checksum": _checksum(dense, record)})})


def read_tensors(path: Path, kind: str) -> tuple[Tensors, dict[str, Any]]:
    content = read_bytes(path)
    with interpreting(path, kind):
        tensors = {name: tensor.copy() for name, tensor in safetensors.numpy.load(content).items()}
        # The header is parsed here because safetensors gives metadata only for a memory-mapped file, and on Windows a
        # mapped file cannot be replaced by a run that is saving.
        header = content[_LENGTH_BYTES : _LENGTH_BYTES + int.from_bytes(content[:_LENGTH_BYTES], "little")]
        metadata = json.loads(json.loads(header).get("__metadata__", {})[_METADATA])
        version, found_kind = metadata["format"], metadata["kind"]
    if found_kind != kind:
        raise DamagedFileError(f"{path} is not a ttt-envs {kind}, but a {found_kind!r:.30}.")
    check_format(path, version, _format_of(kind))
    # A file of format 1 may lack a checksum, because the first release wrote none.
    record = {key: value for key, value in metadata.items() if key != "checksum"}
    if ("checksum" in metadata or version != 1) and metadata.get("checksum") != _checksum(tensors, record):
        raise DamagedFileError(f"{path} is damaged: its contents do not match its checksum.")
    return tensors, metadata


def _format_of(kind: str) -> int:
    return CHECKPOINT_FORMAT if kind == "checkpoint" else FORMAT


def _checksum(tensors: Tensors, record: Mapping[str, Any]) -> str:
    names = sorted(tensors)
    layout = [[name, tensors[name].dtype.name, tensors[name].shape] for name in names]
    return checksum_of_record([record, layout], *(tensors[name] for name in names))


def with_prefix(prefix: str, tensors: Mapping[str, Any]) -> Tensors:
    arrays = {f"{prefix}/{name}": np.asarray(tensor) for name, tensor in tensors.items()}
    for name, array in arrays.items():
        if array.dtype.kind not in "biuf":
            raise InputError(f"Only arrays of numbers can be saved, and {name} holds {array.dtype}.")
    return arrays


def under_prefix(prefix: str, tensors: Tensors) -> Tensors:
    """The reverse of `with_prefix`: the arrays named `prefix/NAME`, each under its NAME."""
    start = f"{prefix}/"
    return {name.removeprefix(start): tensor for name, tensor in tensors.items() if name.startswith(start)}
