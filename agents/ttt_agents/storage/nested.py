"""A learner's nested state as named arrays, and back, with no pickle.

A flat dict of numpy arrays is stored as it is. For any other state, the array `__structure__` holds the nesting and
the plain values, as the bytes of a JSON text. Each array or tensor is then named by its path, such as `state['q'][0]`.
"""

import json
import sys
from collections import Counter, OrderedDict
from collections.abc import Mapping
from typing import Any

import numpy as np

from ttt_agents.storage.tensors import Tensors
from ttt_envs.errors import InputError

# The name of the array that holds the nesting as JSON text. As an array, it is saved and loaded with the others.
_STRUCTURE = "__structure__"
_PLAIN = (type(None), bool, int, float, str)
_SEQUENCES: dict[str, type[Any]] = {"list": list, "tuple": tuple}
# The state dicts of torch's modules, optimisers and schedulers use all three of these types.
_DICTS: dict[str, type[Any]] = {"dict": dict, "OrderedDict": OrderedDict, "Counter": Counter}


def flatten(state: Mapping[Any, Any]) -> Tensors:
    """A nested state as a flat dict of named arrays. A state that is such a dict already keeps its names."""
    if not isinstance(state, Mapping):
        raise InputError(f"A learner's state() must return a dict, not {type(state).__name__}.")
    if all(isinstance(key, str) and key != _STRUCTURE and isinstance(each, np.ndarray) for key, each in state.items()):
        return dict(state)
    arrays: Tensors = {}
    structure = _describe(state if type(state) in _DICTS.values() else dict(state), "state", arrays)
    return arrays | {_STRUCTURE: np.frombuffer(json.dumps(structure).encode(), dtype=np.uint8)}


def unflatten(arrays: Tensors) -> Any:
    """Rebuild the state that `flatten` was given."""
    if _STRUCTURE not in arrays:
        return arrays
    return _rebuild(json.loads(arrays[_STRUCTURE].tobytes()), arrays)


def _describe(value: Any, path: str, arrays: Tensors) -> Any:
    """Describe `value` as JSON data, and put each array found in it into `arrays`.

    `path` leads to the value, such as `state['network'][0]`. It names the array, and appears in errors.
    """
    kind = type(value)
    if kind in _PLAIN:
        return value
    if kind in _SEQUENCES.values():
        items = [_describe(item, f"{path}[{index}]", arrays) for index, item in enumerate(value)]
        return {"type": kind.__name__, "items": items}
    if kind in _DICTS.values():
        items = [
            [_describe(key, f"{path}.keys()[{index}]", arrays), _describe(item, f"{path}[{key!r}]", arrays)]
            for index, (key, item) in enumerate(value.items())
        ]
        # A module's state dict keeps its layers' versions in `_metadata`, which some layers need for loading.
        versions = _describe(getattr(value, "_metadata", None), f"{path}._metadata", arrays)
        return {"type": kind.__name__, "items": items, "versions": versions}
    if isinstance(value, np.ndarray | np.generic):
        arrays[path] = np.asarray(value)
        return {"type": "array" if isinstance(value, np.ndarray) else "scalar", "name": path}
    if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
        arrays[path] = (value.float() if value.dtype == torch.bfloat16 else value).numpy(force=True)
        return {
            "type": "parameter" if isinstance(value, torch.nn.Parameter) else "tensor",
            "name": path,
            "dtype": str(value.dtype).removeprefix("torch."),
            "requires_grad": value.requires_grad,
        }
    raise InputError(
        f"A learner's {path} cannot be saved, because its type is {kind.__name__}. Use arrays, tensors, numbers, "
        "strings and None, in plain dicts, lists and tuples. For a module or an optimiser, give its state_dict()."
    )


def _rebuild(node: Any, arrays: Tensors) -> Any:
    if not isinstance(node, dict):
        return node
    kind = node["type"]
    if kind in _SEQUENCES:
        return _SEQUENCES[kind](_rebuild(item, arrays) for item in node["items"])
    if kind in _DICTS:
        mapping = _DICTS[kind]({_rebuild(key, arrays): _rebuild(item, arrays) for key, item in node["items"]})
        if node["versions"] is not None:
            mapping._metadata = _rebuild(node["versions"], arrays)
        return mapping
    array = arrays[node["name"]]
    if kind in ("array", "scalar"):
        return array if kind == "array" else array[()]
    import torch

    tensor = torch.tensor(array, dtype=getattr(torch, node["dtype"]), requires_grad=node["requires_grad"])
    return torch.nn.Parameter(tensor, node["requires_grad"]) if kind == "parameter" else tensor
