"""Recognising other libraries' model files, to say what each is and how to score it."""

import re
from dataclasses import dataclass
from pathlib import Path

from ttt_agents.loading.sb3_zip.archive import Archive, MalformedError
from ttt_agents.storage.files import read_bytes
from ttt_envs.errors import InputError

_GIVE_A_FUNCTION = """\
Write a file such as agent.py, whose function move chooses a cell:
    from my_code import choose_move  # your own code, which loads the file
    LAYOUT = "signed"  # a number for each cell: +1 own, -1 opponent's, 0 empty
    def move(board):
        return choose_move(board)  # convert the board if yours differs
Then run: ttt evaluate agent.py"""
_GIVE_A_MODULE = """\
A torch module is given as file.py:network, so load it in a file such as agent.py:
    from my_code import load_network  # your own code, which loads the file
    network = load_network()
Then run: ttt evaluate agent.py:network"""


@dataclass(frozen=True)
class _Kind:
    what: str
    advice: str = _GIVE_A_FUNCTION


_PICKLE = _Kind("a Python pickle")
_STATE_DICT = _Kind("only torch weights", _GIVE_A_MODULE)
_TORCHSCRIPT = _Kind("TorchScript", _GIVE_A_MODULE)
_WHOLE_MODULE = _Kind("a pickled torch module", _GIVE_A_MODULE)
_SAFETENSORS = _Kind("only weights, in a safetensors file that ttt-envs did not write", _GIVE_A_MODULE)
_SB2 = _Kind("a model of stable-baselines 2, for TensorFlow")
_SB3_POLICY = _Kind("an SB3 policy without its model", "Give the .zip that model.save wrote.")
_STATISTICS = _Kind(
    "the statistics of a VecNormalize",
    "Give the model's .zip, and this file as --normalize FILE (normalize= in Python).",
)
_WRAPPED = _Kind(
    "a zip with a model one level down",
    "Unpack the zip. Give the .zip inside, or zip the folder's files again without the folder.",
)
_OTHER_ZIP = _Kind(
    "a zip of other files",
    "Unpack the zip and give the agent's .py file, or give the .zip that SB3's model.save wrote.",
)
_BY_SUFFIX = {
    ".npy": _Kind("a NumPy array"),
    ".npz": _Kind("an archive of NumPy arrays"),
    ".json": _Kind("JSON"),
    ".csv": _Kind("CSV text"),
    ".txt": _Kind("text"),
    ".ipynb": _Kind("a notebook", "Copy your agent's code into a file such as agent.py, and give that file."),
    ".onnx": _Kind("an ONNX model"),
    ".joblib": _Kind("a joblib pickle"),
    ".keras": _Kind("a Keras model"),
    ".h5": _Kind("an HDF5 file, as Keras writes"),
    **dict.fromkeys((".pkl", ".pickle"), _PICKLE),
    **dict.fromkeys((".pt", ".pth", ".ckpt"), _STATE_DICT),
}


def refuse_foreign(path: Path) -> None:
    """Raises an InputError that says how to score the file, if another library wrote it.

    SB3's zips and this package's files pass even when damaged, because their own readers give the better message.
    """
    kind = _identify(read_bytes(path), path.suffix.lower())
    if kind is not None:
        raise InputError(f"{path} is {kind.what}, and cannot be loaded as an agent.\n{kind.advice}")


def _identify(content: bytes, suffix: str) -> _Kind | None:
    """The kind of a foreign file, or None.

    The content counts before the suffix, because SB3 saves its zip under whatever suffix the user gives.
    """
    named = _BY_SUFFIX.get(suffix)
    if content[8:10] == b'{"':  # a safetensors file: the length of its header, and then the header
        end = 8 + int.from_bytes(content[:8], "little")
        return _SAFETENSORS if end <= len(content) and b'"ttt_envs"' not in content[:end] else named
    if content.startswith(b"PK"):
        return _identify_zip(content, named)
    if re.match(rb"\x80[\x02-\x05]", content):  # a pickle's protocol
        if b"VecNormalize" in content[:200]:
            return _STATISTICS
        return _identify_torch(content) if b"torch._utils" in content else named or _PICKLE
    return named


def _identify_zip(content: bytes, named: _Kind | None) -> _Kind | None:
    try:
        names = set(Archive(content).names)
    except MalformedError:
        names = set()
    if {"data", "parameters"} <= names:
        return _SB2
    # When an SB3 zip is cut off, zipfile finds the directory of a torch file inside it and lists that file's members.
    # So the name of the first member is also read, from the header at the start of the zip.
    first = content[30 : 30 + int.from_bytes(content[26:28], "little")]
    if first == b"data" or names & {"data", "policy.pth", "_stable_baselines3_version"}:
        return None
    if any(name.endswith("/constants.pkl") for name in names):
        return _TORCHSCRIPT
    if any(name.endswith("/data.pkl") for name in names):
        return _identify_torch(content)
    if any(name.endswith((".zip", "/policy.pth")) for name in names):
        return _WRAPPED
    return named or (_OTHER_ZIP if names else None)


def _identify_torch(content: bytes) -> _Kind:
    """What a file from `torch.save` holds. torch never compresses, so the bytes can be searched for attributes."""
    if b"_forward_hooks" in content:  # an attribute of every module
        return _WHOLE_MODULE
    return _SB3_POLICY if b"observation_space" in content and b"lr_schedule" in content else _STATE_DICT
