"""The `data` member of an SB3 zip: JSON in which each other value is a pickle beside a description of it."""

import base64
import json
from typing import Any

from ttt_agents.loading.sb3_zip.archive import MalformedError, expect, parsing
from ttt_agents.loading.sb3_zip.inert_pickle import Record, as_array, as_mapping, read_pickle
from ttt_envs.adapters.sb3.model import Observations

_MAX_KEYS = 64
_MAX_DICT_BYTES = 1 << 25  # every key may name the same large array


def read_data(content: bytes) -> dict[str, Any]:
    with parsing():
        data = json.loads(content)
    return expect(data, dict, "data")


def pickle_in(entry: Any) -> bytes | None:
    if not isinstance(entry, dict) or ":serialized:" not in entry:
        return None
    with parsing():
        return base64.b64decode(entry[":serialized:"])


def inert_value(entry: Any) -> Any:
    content = pickle_in(entry)
    return entry if content is None else read_pickle(content)


def named_parts(value: Any, what: str) -> dict[str, Any]:
    """Few enough that one array, named many times, cannot fill the memory."""
    parts = as_mapping(value, what)
    if not 0 < len(parts) <= _MAX_KEYS:
        raise MalformedError(f"its {what} has {len(parts):,} parts")
    return {expect(key, str, what): part for key, part in parts.items()}


def stored_observations(entry: Any) -> Observations | None:
    """None if they cannot be read, as the network plays without them."""
    try:
        value = inert_value(entry)
        if isinstance(value, Record) and value.name.startswith("numpy"):
            return as_array(value, "observation")
        arrays = {}
        for key, part in named_parts(value, "observation").items():
            arrays[key] = as_array(part, "observation")
            if sum(array.nbytes for array in arrays.values()) > _MAX_DICT_BYTES:
                return None
        return arrays
    except MalformedError:
        return None
