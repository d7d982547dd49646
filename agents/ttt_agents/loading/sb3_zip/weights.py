"""Reading a saved state dict without trusting the file.

`torch.load(weights_only=True)` runs no code from a file, but allocates as much memory as the file claims to need.
So the file's names and sizes are checked here as well.
"""

import io

import torch

from ttt_agents.loading.sb3_zip.archive import Archive, LimitError, MalformedError, UnsupportedError, expect, parsing
from ttt_agents.loading.sb3_zip.inert_pickle import opcodes
from ttt_agents.loading.sb3_zip.old_torch_format import DTYPE_OF_STORAGE, read_old_format, split_old_format

Weights = dict[str, torch.Tensor]

_MAX_TENSORS = 2048
_STATE_DICT_NAMES = {
    "collections OrderedDict",
    "torch._utils _rebuild_tensor_v2",
    *(f"torch {storage}" for storage in DTYPE_OF_STORAGE),
}


def read_weights(content: bytes) -> Weights:
    """Tensors by name, which together are no larger than `content`."""
    # torch also allows calls such as bytearray(10**12), which no state dict needs.
    if not _pickled_names(content) <= _STATE_DICT_NAMES:
        raise UnsupportedError("has more than tensors of plain numbers in its weights")
    if _is_zip(content):
        with parsing():
            loaded = torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)
    else:
        loaded = read_old_format(content)
    weights = {
        expect(name, str, "weights"): expect(tensor, torch.Tensor, "weights")
        for name, tensor in expect(loaded, dict, "weights").items()
    }
    if len(weights) > _MAX_TENSORS:
        raise LimitError(f"it has {len(weights):,} tensors")
    sizes = [tensor.numel() * tensor.element_size() for tensor in weights.values()]
    if sum(sizes) > len(content) or 0 in sizes:  # an empty tensor could claim a layer of any width
        raise MalformedError("its tensors claim more numbers than it holds")
    return weights


def _is_zip(content: bytes) -> bool:
    """Since 1.6, torch saves a zip."""
    return content.startswith(b"PK")


def _pickled_names(content: bytes) -> set[str]:
    """Every class and function that the file's pickles name, each as "module name"."""
    if _is_zip(content):
        archive = Archive(content, nested=True)
        members = {name: archive.read(name) for name in archive.names}  # reading a member checks its size
        pickles = [member for name, member in members.items() if name.lower().endswith("/data.pkl")]
    else:
        pickles, _numbers = split_old_format(content)
    return {name for pickled in pickles for opcode, name in opcodes(pickled) if opcode.name == "GLOBAL"}
