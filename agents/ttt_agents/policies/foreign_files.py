"""Recognising other libraries' model files, to say what each is and how to score it."""

import re
from dataclasses import dataclass
from pathlib import Path
from textwrap import indent

from ttt_agents.policies.sb3_zip.archive import Archive, MalformedError
from ttt_agents.storage.files import read_bytes
from ttt_envs.errors import InputError

_WRAP = "Wrap the function that your game calls as move(board) in agent.py"
_FUNCTION = "ttt evaluate agent.py:move --layout signed"
_PLAIN_ADVICE = f"{_WRAP}, where board has +1 for its marks, -1 for the opponent's and 0 if empty, and run: {_FUNCTION}"
_RUNS_CODE = "  # runs code from the file: only if you trust it"
_YOUR_NETWORK = "from my_code import Network  # the class that you trained\nnetwork = Network()"
# Any key that we guessed would run, and would refute a sound table.
_LOOK_UP = """\
def key(board):  # int8, one number a cell: +1 own, -1 opponent's, 0 empty
    raise NotImplementedError("Fill in key(board) with the row or key that your training used")
def move(board):
    return int(np.where(board == 0, np.ravel(table[key(board)]), -np.inf).argmax())"""


@dataclass(frozen=True)
class _Kind:
    what: str
    advice: str = _PLAIN_ADVICE  # in which PATH stands for the file


def _table(what: str, *load: str) -> _Kind:
    code = indent("\n".join(("import numpy as np", *load, _LOOK_UP)), "    ")
    return _Kind(what, f"{_WRAP}. For a table of the moves' values, fill in key here:\n{code}\nThen run: {_FUNCTION}")


def _module(what: str, *load: str) -> _Kind:
    code = indent("\n".join(load), "    ")
    return _Kind(
        f"{what}, and a torch module is given as file.py:network",
        f"Load it in agent.py, along these lines:\n{code}\nThen run: ttt evaluate agent.py:network",
    )


_PICKLE = _table(
    "a Python pickle", "import pathlib, pickle", f"table = pickle.loads(pathlib.Path(PATH).read_bytes()){_RUNS_CODE}"
)
_STATE_DICT = _module(
    "only torch weights",
    "import torch",
    _YOUR_NETWORK,
    "network.load_state_dict(torch.load(PATH, map_location='cpu'))  # from a checkpoint, pick the weights' entry",
)
_TORCHSCRIPT = _module("TorchScript", "import torch", f"network = torch.jit.load(PATH, map_location='cpu'){_RUNS_CODE}")
_WHOLE_MODULE = _module(
    "a pickled torch module",
    "import torch",
    f"network = torch.load(PATH, map_location='cpu', weights_only=False){_RUNS_CODE}",
)
_SAFETENSORS = _module(
    "only weights, in a safetensors file that ttt-envs did not write",
    "from safetensors.torch import load_file",
    _YOUR_NETWORK,
    "network.load_state_dict(load_file(PATH))",
)
_SB2 = _Kind("a model of stable-baselines 2, for TensorFlow")
_SB3_POLICY = _Kind("an SB3 policy without its model", "Give the .zip that model.save wrote.")
_STATISTICS = _Kind(
    "the statistics of a VecNormalize",
    "Give the model's .zip, and this file as --normalize FILE (normalize= in Python).",
)
_WRAPPED = _Kind(
    "a zip with a model one level down",
    "Unpack it. Give the .zip inside, or zip the folder's files again without the folder.",
)
_OTHER_ZIP = _Kind("a zip of other files", "Give the .zip that model.save wrote, or file.py:callable.")
_BY_SUFFIX = {
    ".npy": _table("a NumPy array", "table = np.load(PATH)"),
    ".npz": _table("an archive of NumPy arrays", "(table,) = np.load(PATH).values()  # of several, pick yours"),
    ".json": _table("JSON", "import json, pathlib", "table = json.loads(pathlib.Path(PATH).read_bytes())"),
    ".csv": _table("CSV text", "table = np.loadtxt(PATH, delimiter=',')  # skiprows=1 for a header"),
    ".txt": _table("text", "table = np.loadtxt(PATH)"),
    ".onnx": _Kind("an ONNX model"),
    ".joblib": _Kind("a joblib pickle"),
    ".keras": _Kind("a Keras model"),
    ".h5": _Kind("an HDF5 file, as Keras writes"),
    **dict.fromkeys((".pkl", ".pickle"), _PICKLE),
    **dict.fromkeys((".pt", ".pth", ".ckpt"), _STATE_DICT),
}


def refuse_foreign(path: Path) -> None:
    """Raises for a file that is some other library's. SB3's zips and our own files pass, whole or damaged."""
    kind = _identify(read_bytes(path), path.suffix.lower())
    if kind is not None:
        advice = kind.advice.replace("PATH", repr(str(path)))
        raise InputError(f"{path} is not an SB3 .zip or a run. It is {kind.what}.\n{advice}")


def _identify(content: bytes, suffix: str) -> _Kind | None:
    """By content first, because SB3 saves its zip under whatever suffix it is given."""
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
    # A cut-off SB3 zip opens as the last torch file within it, so its first member counts too.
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
    """Torch never compresses, so the names in its pickle show in the file."""
    if b"_forward_hooks" in content:  # an attribute of every module
        return _WHOLE_MODULE
    return _SB3_POLICY if b"observation_space" in content and b"lr_schedule" in content else _STATE_DICT
