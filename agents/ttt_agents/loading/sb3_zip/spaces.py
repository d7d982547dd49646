"""The spaces in an SB3 zip, whether Gymnasium or the old Gym wrote them."""

import math
import re
from typing import Any

import numpy as np
from gymnasium import spaces

from ttt_agents.loading.sb3_zip.archive import MalformedError, UnsupportedError, expect, expect_sizes, parsing
from ttt_agents.loading.sb3_zip.data import inert_value, named_parts
from ttt_agents.loading.sb3_zip.inert_pickle import Record, as_array, as_dtype
from ttt_envs.game.layouts import LAYOUT_OF_SPACE
from ttt_envs.game.rules import Array

_MAX_INPUTS = 1 << 16  # room for Discrete(3**9), one number for the whole board
_MAX_ACTIONS = 1024


def observation_space(entry: Any) -> spaces.Space[Any]:
    state = _state(entry)
    if isinstance(state.get("spaces"), dict | Record):
        parts = named_parts(state["spaces"], "space")
        # Pairs keep their order, which is the order in which the network joins its inputs.
        space: spaces.Space[Any] = spaces.Dict([(key, _simple(_attributes(part))) for key, part in parts.items()])
    else:
        space = _simple(state)
    if width(space) > _MAX_INPUTS:
        raise UnsupportedError(f"observes {width(space):,} numbers, which is no board")
    return space


def action_space(entry: Any) -> spaces.Space[Any]:
    space = _simple(_state(entry))
    cells = isinstance(space, spaces.Discrete) or (isinstance(space, spaces.MultiDiscrete) and space.shape == (2,))
    if not cells or width(space) > _MAX_ACTIONS:
        raise UnsupportedError(
            f"acts in {' '.join(str(space).split()):.60}, not on a board's cells. "
            "Its actions must be Discrete(cells) or MultiDiscrete([rows, cols])"
        )
    return space


def width(space: spaces.Space[Any]) -> int:
    """How many inputs or logits a network has for `space`."""
    if isinstance(space, spaces.Dict):
        return sum(map(width, space.spaces.values()))
    if isinstance(space, spaces.MultiDiscrete):
        return sum(space.nvec.tolist())
    return int(space.n) if isinstance(space, spaces.Discrete) else math.prod(space.shape or ())


def _state(entry: Any) -> dict[str, Any]:
    """A space's attributes, from its pickle or, if that is unreadable, from SB3's description in text.

    The pickle comes first because the description abridges long arrays and the parts of a Dict.
    """
    description = expect(entry, dict, "space")
    try:
        return _attributes(inert_value(description))
    except MalformedError:
        if "spaces" in description:
            raise
        return description


def _attributes(pickled: Any) -> dict[str, Any]:
    return expect(expect(pickled, Record, "space").state, dict, "space")


def _simple(state: dict[str, Any]) -> spaces.Space[Any]:
    """Builds a space other than a Dict from its attributes.

    The attributes tell the kind of space. The class's name would not: it differs in subclasses and in the old Gym.
    """
    if not {"low", "nvec", "n"} & set(state):
        raise UnsupportedError("has a space other than Box, MultiDiscrete, MultiBinary, Discrete or a Dict of those")
    shape = _shape(state.get("_shape", state.get("shape")))
    dtype = _dtype(state.get("dtype"))
    if "low" in state:
        low, high = (_numbers(state.get(bound), shape, dtype) for bound in ("low", "high"))
        with parsing():
            box = spaces.Box(low, high, shape, dtype.type)
        if isinstance(layout := state.get(LAYOUT_OF_SPACE), str):
            setattr(box, LAYOUT_OF_SPACE, layout)
        return box
    if "nvec" in state:
        if len(shape) != 1:
            raise UnsupportedError(f"has a MultiDiscrete of shape {shape}, which SB3 cannot use")
        counts = _numbers(state["nvec"], shape, dtype)
        starts = _numbers(state["start"], shape, dtype) if "start" in state else None
        with parsing():
            return spaces.MultiDiscrete(counts, dtype.type, start=starts)
    if shape:
        # Gymnasium counts MultiBinary(9) and MultiBinary([9]) as different spaces, so the saved form is kept.
        flat = len(shape) == 1 and not isinstance(state["n"], list | tuple)
        return spaces.MultiBinary(shape[0] if flat else shape)
    count, start = (int(_numbers(state.get(name, 0), (), np.dtype(np.int64))) for name in ("n", "start"))
    with parsing():
        return spaces.Discrete(count, start=start, dtype=dtype.type)


def _shape(value: Any) -> tuple[int, ...]:
    if isinstance(value, list | tuple) and len(value) <= 32:  # the old Gym could store a size as a numpy integer
        value = [as_array(size, "shape").tolist() if isinstance(size, Record) else size for size in value]
    shape = expect_sizes(value, "shape")
    if not 0 < math.prod(shape) <= _MAX_INPUTS:
        raise UnsupportedError(f"has a space of shape {shape!s:.60}, which is no board")
    return shape


def _dtype(value: Any) -> np.dtype[Any]:
    if isinstance(value, str) and re.fullmatch(r"bool|u?int(8|16|32|64)|float(16|32|64)", value):
        return np.dtype(value)
    return as_dtype(value, "space")


def _numbers(value: Any, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    if isinstance(value, str):  # from the description, where an array stands as numpy prints it
        words = re.findall(r"[^][\s]+", value.replace("True", "1").replace("False", "0"))
        with parsing():
            return np.array(words).astype(np.int8 if dtype.kind == "b" else dtype).astype(dtype).reshape(shape)
    array = as_array(value, "space")
    with parsing():
        return array.astype(dtype).reshape(shape)
