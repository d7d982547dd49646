"""Reading a saved state dict. `torch.load` runs no code from it, but allocates whatever it claims."""

import io
import re

import torch

from ttt_agents.loading.sb3_zip.archive import Archive, MalformedError, UnsupportedError, expect, parsing
from ttt_agents.loading.sb3_zip.inert_pickle import opcodes

Weights = dict[str, torch.Tensor]

_MAX_TENSORS = 2048
_LEGACY_PICKLES = 5  # before torch 1.6, a file was this many pickles and then the numbers
_STATE_DICT_NAMES = re.compile(
    r"collections OrderedDict|torch\._utils _rebuild_tensor_v2|torch (Float|Double|Half|BFloat16|Long)Storage"
)


def read_weights(content: bytes) -> Weights:
    """Tensors by name, which together are no larger than `content`."""
    # torch also allows calls such as bytearray(10**12), which no state dict needs.
    if not all(map(_STATE_DICT_NAMES.fullmatch, _pickled_names(content))):
        raise UnsupportedError("has more than tensors of plain numbers in its weights")
    with parsing():
        loaded = torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)
    weights = {
        expect(name, str, "weights"): expect(tensor, torch.Tensor, "weights")
        for name, tensor in expect(loaded, dict, "weights").items()
    }
    if len(weights) > _MAX_TENSORS:
        raise MalformedError(f"it claims {len(weights):,} tensors")
    sizes = [tensor.numel() * tensor.element_size() for tensor in weights.values()]
    if sum(sizes) > len(content) or 0 in sizes:  # an empty tensor could claim a layer of any width
        raise MalformedError("its tensors claim more numbers than it holds")
    return weights


def _pickled_names(content: bytes) -> set[str]:
    if content.startswith(b"PK"):
        archive = Archive(content, nested=True)
        members = {name: archive.read(name) for name in archive.names}  # all, so that every size is checked
        pickles = [io.BytesIO(member) for name, member in members.items() if name.lower().endswith("/data.pkl")]
    else:
        pickles = [io.BytesIO(content)] * _LEGACY_PICKLES  # each is read from where the last one ended
    return {name for file in pickles for opcode, name in opcodes(file) if opcode.name == "GLOBAL"}
