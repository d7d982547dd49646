"""What a worker does with one run, locally or far away."""

import tempfile
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ttt_agents.policies.user_code import using_copies
from ttt_agents.runs.folder import CHECKPOINT, FAILURE, SCORE
from ttt_agents.storage.files import contents, read_bytes, write_atomically
from ttt_agents.training.plan import Plan
from ttt_agents.training.running import train
from ttt_envs.errors import InputError
from ttt_envs.policies.checked import describe

Files = dict[str, bytes]


@dataclass(frozen=True)
class Job:
    """A run to finish. Its folder holds its config already."""

    folder: Path
    trust: bool
    code: list[str]  # the references to code in that config

    @classmethod
    def of(cls, folder: Path, plan: Plan) -> Self:
        return cls(folder, plan.trust, plan.config.code)


def train_in_place(job: Job) -> str | None:
    """Returns why the run failed, if it did."""
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # the sweep has shown them once
            train(out=job.folder, resume=True, trust=job.trust)
    except Exception as error:
        return str(error) if isinstance(error, InputError) else describe(error)
    return None


def train_from_files(files: Files, code: Files, trust: bool) -> tuple[Files, str | None]:
    """The same with the folder and the user's code passed by value, so that a worker needs no shared disk."""
    with tempfile.TemporaryDirectory(prefix="ttt-") as scratch, using_copies(code, Path(scratch, "code")):
        folder = Path(scratch, "run")
        unpack(files, folder)
        failure = train_in_place(Job(folder, trust, []))
        return pack(folder), failure


def pack(folder: Path) -> Files:
    return {path.name: read_bytes(path) for path in contents(folder) if path.is_file() and path.name != FAILURE}


def unpack(files: Files, folder: Path) -> None:
    """In training's own order: the checkpoint that the rest follows from first, and the score last."""
    for name in sorted(files, key=lambda name: {CHECKPOINT: 0, SCORE: 2}.get(name, 1)):
        write_atomically(folder / Path(name).name, files[name])
