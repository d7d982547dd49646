"""Recognising other libraries' model files, to say what each is and how to score it."""

import io
import json
import pickletools
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from ttt_agents.policies.sb3_zip.archive import Archive, MalformedError, UnsupportedError, parsing
from ttt_agents.storage.files import read_bytes
from ttt_envs.errors import InputError

_FUNCTION = "ttt evaluate agent.py:move --layout signed"
_MODULE = "ttt evaluate agent.py:network"
_BOARD = "def move(board):  # int8, one number a cell: +1 own, -1 opponent's, 0 empty"
_BEST = "    return int(np.where(board == 0, np.ravel(values), -np.inf).argmax())"
_BY_KEY = "    values = table[{}]  # use the key that you trained with"
_BY_ROW = "    values = table[int((board % 3) @ 3 ** np.arange(board.size))]  # use the row that you trained with"
_YOUR_NETWORK = ("from my_code import Network  # the class that you trained", "network = Network()")
_RUNS_CODE = "  # runs code from the file: only if you trust it"
_TORCH_LEGACY = re.compile(rb"\x80.(\x95.{8})?\x8a\x0al\xfc\x9cF\xf9 j\xa8P\x19", re.DOTALL)


@dataclass(frozen=True)
class _Kind:
    what: str
    code: tuple[str, ...] = ()  # in which PATH stands for the file
    then: str = _FUNCTION


def _function(what: str, imports: str, load: str, values: str) -> _Kind:
    lines = ("import numpy as np", *imports.splitlines(), load, _BOARD, values, _BEST)
    return _Kind(what, lines)


def _module(what: str, *code: str) -> _Kind:
    return _Kind(f"{what}, and a torch module is given as file.py:network", code, _MODULE)


_ONNX = _function(
    "an ONNX model",
    "import onnxruntime",
    "session = onnxruntime.InferenceSession(PATH)",
    "    values = session.run(None, {session.get_inputs()[0].name: board[None].astype(np.float32)})[0]",
)
_NPY = _function("a NumPy array", "", "table = np.load(PATH)", _BY_ROW)
_NPZ = _function("an archive of NumPy arrays", "", "table = next(iter(np.load(PATH).values()))", _BY_ROW)
_JSON = _function(
    "JSON",
    "import json, pathlib",
    "table = json.loads(pathlib.Path(PATH).read_bytes())",
    _BY_KEY.format("str(tuple(board.tolist()))"),
)
_TEXT = _function("text", "", "table = np.loadtxt(PATH)", _BY_ROW)
_CSV = _function("CSV text", "", "table = np.loadtxt(PATH, delimiter=',')  # skiprows=1 for a header", _BY_ROW)
_PICKLE = _function(
    "a Python pickle",
    "import pathlib, pickle",
    f"table = pickle.loads(pathlib.Path(PATH).read_bytes()){_RUNS_CODE}",
    _BY_KEY.format("tuple(board.tolist())"),
)
_JOBLIB = _function(
    "a joblib pickle",
    "import joblib",
    f"table = joblib.load(PATH){_RUNS_CODE}",
    _BY_KEY.format("tuple(board.tolist())"),
)
_KERAS = _function(
    "a Keras model",
    "import keras",
    "model = keras.models.load_model(PATH, compile=False)",
    "    values = model.predict_on_batch(board[None].astype(np.float32))",
)
_HDF5 = replace(_KERAS, what="an HDF5 file, as Keras writes")
_SB2 = _Kind(
    "a model of stable-baselines 2, for TensorFlow",
    (
        "import io, zipfile",
        "import numpy as np",
        "weights = dict(np.load(io.BytesIO(zipfile.ZipFile(PATH).read('parameters'))))",
        _BOARD,
        "    values = board",
        "    for layer in ('model/pi_fc0', 'model/pi_fc1'):  # the default MlpPolicy of PPO2 and A2C",
        "        values = np.tanh(values @ weights[layer + '/w:0'] + weights[layer + '/b:0'])",
        "    values = values @ weights['model/pi/w:0'] + weights['model/pi/b:0']",
        _BEST,
    ),
)
_STATE_DICT = _module(
    "only torch weights",
    "import torch",
    *_YOUR_NETWORK,
    "network.load_state_dict(torch.load(PATH, map_location='cpu'))  # from a checkpoint, pick the weights' entry",
)
_TORCHSCRIPT = _module("TorchScript", "import torch", f"network = torch.jit.load(PATH, map_location='cpu'){_RUNS_CODE}")
_WHOLE_MODULE = _module(
    "a pickled torch module",
    "import torch",
    f"network = torch.load(PATH, map_location='cpu', weights_only=False){_RUNS_CODE}",
)
_SB3_POLICY = _module(
    "an SB3 policy without its model",
    "from stable_baselines3.ppo import MlpPolicy  # the class that you trained",
    f"network = MlpPolicy.load(PATH, device='cpu'){_RUNS_CODE}",
)
_SAFETENSORS = _module(
    "only weights, in a safetensors file that ttt-envs did not write",
    "from safetensors.torch import load_file",
    *_YOUR_NETWORK,
    "network.load_state_dict(load_file(PATH))",
)
_STATISTICS = _Kind(
    "the statistics of a VecNormalize",
    then="Give the model's .zip, and this file as --normalize FILE (normalize= in Python).",
)
_WRAPPED = _Kind(
    "a zip with a model one level down",
    then="Unpack it. Give the .zip inside, or zip the folder's files again without the folder.",
)
_OTHER_ZIP = _Kind("a zip of other files", then="Give the .zip that model.save wrote, or file.py:callable.")
_BY_SUFFIX = {
    ".onnx": _ONNX,
    ".npy": _NPY,
    ".npz": _NPZ,
    ".json": _JSON,
    ".csv": _CSV,
    ".txt": _TEXT,
    ".joblib": _JOBLIB,
    ".keras": _KERAS,
    ".h5": _HDF5,
    **dict.fromkeys((".pkl", ".pickle"), _PICKLE),
    **dict.fromkeys((".pt", ".pth", ".ckpt"), _STATE_DICT),
}


def refuse_foreign(path: Path) -> None:
    """Raises for a file that is some other library's. SB3's zips and our own files pass, whole or damaged."""
    kind = _identify(read_bytes(path), path.suffix.lower())
    if kind is None:
        return
    opening = f"{path} is not an SB3 .zip or a run. It is {kind.what}."
    if not kind.code:
        raise InputError(f"{opening}\n{kind.then}")
    code = "\n".join(f"    {line}" for line in kind.code).replace("PATH", repr(str(path)))
    raise InputError(f"{opening}\nLoad it in agent.py, along these lines:\n{code}\nThen run: {kind.then}")


def _identify(content: bytes, suffix: str) -> _Kind | None:
    """By content first, because SB3 saves its zip under whatever suffix it is given."""
    if (header := _safetensors_header(content)) is not None:
        metadata = header.get("__metadata__")
        return None if isinstance(metadata, dict) and "ttt_envs" in metadata else _SAFETENSORS
    if content.startswith(b"PK"):
        try:
            kind = _identify_zip(Archive(content))
        except (MalformedError, UnsupportedError):
            kind = _BY_SUFFIX.get(suffix)
        # A cut-off SB3 zip opens as the last torch file within it, so its first member decides.
        first = content[30 : 30 + int.from_bytes(content[26:28], "little")]
        return None if first == b"data" and kind is not _SB2 else kind
    if content.startswith(b"\x93NUMPY"):
        return _NPY
    if content.startswith(b"\x89HDF\r\n"):
        return _HDF5
    if _TORCH_LEGACY.match(content):
        return _identify_torch(content)
    if _is_pickle(content):
        if b"VecNormalize" in content[:200]:
            return _STATISTICS
        return _JOBLIB if suffix == ".joblib" or b"joblib.numpy_pickle" in content else _PICKLE
    return _BY_SUFFIX.get(suffix) or (_JSON if isinstance(_json(content), dict | list) else None)


def _identify_zip(archive: Archive) -> _Kind | None:
    names = set(archive.names)
    if {"data", "parameters"} <= names:
        return _SB2
    if not names or names & {"data", "policy.pth", "_stable_baselines3_version"}:
        return None
    folder = archive.names[0].partition("/")[0]
    if f"{folder}/constants.pkl" in names:
        return _TORCHSCRIPT
    if f"{folder}/data.pkl" in names:
        return _identify_torch(archive.read(f"{folder}/data.pkl"))
    if all(name.endswith(".npy") for name in names):
        return _NPZ
    if {"config.json", "model.weights.h5"} <= names:
        return _KERAS
    return _WRAPPED if any(name.endswith((".zip", "/policy.pth")) for name in names) else _OTHER_ZIP


def _identify_torch(pickled: bytes) -> _Kind:
    if b"_forward_hooks" in pickled:  # an attribute of every module
        return _WHOLE_MODULE
    return _SB3_POLICY if b"observation_space" in pickled and b"lr_schedule" in pickled else _STATE_DICT


def _is_pickle(content: bytes) -> bool:
    if re.match(rb"\x80[\x02-\x05]", content):
        # A safetensors file begins with a length, which can look like this.
        return content[8:10] != b'{"'
    with suppress(MalformedError), parsing():  # the first two protocols have no signature
        opcodes = [opcode.name for opcode, _, _ in islice(pickletools.genops(io.BytesIO(content)), 1000)]
        return len(opcodes) > 2 and ("PUT" in opcodes or "BINPUT" in opcodes)
    return False


def _safetensors_header(content: bytes) -> dict[str, Any] | None:
    """None unless the file is whole, so that a damaged one of ours is reported as damaged."""
    end = 8 + int.from_bytes(content[:8], "little")
    header = _json(content[8:end]) if content[8:9] == b"{" and end <= len(content) else None
    if not isinstance(header, dict):
        return None
    ends = [0]
    for entry in header.values():
        match entry:
            case {"data_offsets": [_, int(last)]}:
                ends.append(last)
    return header if end + max(ends) == len(content) else None


def _json(content: bytes) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(content)
    return None
