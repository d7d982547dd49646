"""The `data` member of an SB3 zip, which holds the model's attributes as JSON.

SB3 stores an attribute that JSON cannot express as a dict: a pickle under ":serialized:", and a description in text.
"""

import base64
import json
from typing import Any

from ttt_agents.loading.sb3_zip.archive import LimitError, MalformedError, expect, parsing
from ttt_agents.loading.sb3_zip.inert_pickle import Record, as_array, as_mapping, read_pickle
from ttt_envs.adapters.sb3.model import Observations

_MAX_KEYS = 64
_MAX_DICT_BYTES = 1 << 25  # of all arrays together, since a small pickle can give every key the same large array


def read_data(content: bytes) -> dict[str, Any]:
    with parsing():
        data = json.loads(content)
    return expect(data, dict, "data")


def pickle_in(entry: Any) -> bytes | None:
    """The pickle that an entry of `data` holds, or None if the entry is plain JSON."""
    if not isinstance(entry, dict) or ":serialized:" not in entry:
        return None
    with parsing():
        return base64.b64decode(entry[":serialized:"])


def inert_value(entry: Any) -> Any:
    """The value of an entry of `data`. A pickled value is read as plain data, and none of its code runs."""
    content = pickle_in(entry)
    return entry if content is None else read_pickle(content)


def named_parts(value: Any, what: str) -> dict[str, Any]:
    """The parts of a Dict space, observation or statistic, by key.

    Their number is limited, because a pickle that gives one large array many keys could otherwise fill the memory.
    """
    parts = as_mapping(value, what)
    if not parts:
        raise MalformedError(f"its {what} has no parts")
    if len(parts) > _MAX_KEYS:
        raise LimitError(f"its {what} has {len(parts):,} parts")
    return {expect(key, str, what): part for key, part in parts.items()}


def stored_observations(entry: Any) -> Observations | None:
    """The last observations of the training, or None if they are unreadable: the network can play without them."""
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
