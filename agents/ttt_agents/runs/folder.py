"""The files of a run folder, and its score."""

import json
import os
import shlex
import subprocess
from dataclasses import MISSING, asdict, dataclass, fields
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ttt_agents.storage.files import (
    FORMAT,
    DamagedFileError,
    begins_with,
    check_format,
    checksum_of_file,
    checksum_of_record,
    interpreting,
    read_bytes,
    write_atomically,
)
from ttt_envs.errors import InputError
from ttt_envs.game.seats import SEATS
from ttt_envs.scoring.score import Score

CONFIG = "config.yaml"
CHECKPOINT = "checkpoint.safetensors"
POLICY = "policy.safetensors"
PROGRESS = "progress.csv"
JOURNAL = "checks.jsonl"  # belongs to the checkpoint, and holds its log
SCORE = "score.json"  # written last, so it marks a finished run
FAILURE = "failure.txt"

CONFIG_HEADING = "# The settings of a ttt-envs run."

_PACKAGES = ("ttt-envs", "numpy", "torch", "stable-baselines3", "sb3-contrib")


@dataclass(frozen=True)
class Ending:
    """How a run ended."""

    goal: str
    stopped: str  # "certified", "optimal" or "budget"
    steps: int
    moves: int
    seconds: float
    policy_steps: int  # when the saved policy was taken
    track: str | None = None
    # For a run that trained on after its first certificate:
    certified_at_end: bool | None = None
    later_checks_certified: float | None = None


def has_our_config(folder: Path) -> bool:
    return begins_with(folder / CONFIG, CONFIG_HEADING)


def policy_file(path: Path) -> Path:
    """The policy of a run folder. A file stands for itself."""
    if not path.is_dir():
        return path
    if (path / POLICY).exists():
        return path / POLICY
    if has_our_config(path) or (path / CHECKPOINT).exists():
        raise InputError(f"{path} has no {POLICY}. To get it, finish the run: {resume_command(path)}")
    raise InputError(f"{path} is not a run folder: it has no {POLICY}. Give one run's own folder.")


def write_score(folder: Path, ending: Ending, rows: list[dict[str, Any]]) -> None:
    versions = {package: version(package) for package in _PACKAGES}
    files = {name: checksum_of_file(folder / name) for name in (POLICY, PROGRESS)}
    record = {"format": FORMAT, "run": asdict(ending), "scores": rows, "versions": versions, "files": files}
    write_atomically(folder / SCORE, json.dumps(record | {"checksum": checksum_of_record(record)}, indent=2) + "\n")


def read_score(folder: Path) -> tuple[Ending, dict[str, Score]]:
    """How the run ended, and its score in each seat."""
    record = _score_record(folder / SCORE)
    with interpreting(folder / SCORE, "score"):
        scores = {row["seat"]: _build(Score, row) for row in record["scores"]}
        return _build(Ending, record["run"]), {seat: scores[seat] for seat in SEATS}


def stored_checksums(folder: Path) -> dict[str, str]:
    """Of the files that a finished run's score speaks of. The first release stored none."""
    return dict(_score_record(folder / SCORE).get("files", {}))


def _score_record(path: Path) -> dict[str, Any]:
    content = read_bytes(path)
    with interpreting(path, "score"):
        record: dict[str, Any] = json.loads(content)
        stored_format, checksum = record["format"], record.pop("checksum", None)
    check_format(path, stored_format)
    if checksum not in (None, checksum_of_record(record)):
        raise DamagedFileError(f"{path} is damaged: its contents do not match its checksum.")
    return record


def resume_command(folder: Path) -> str:
    return f"ttt train --resume --out {shell_word(folder)}"


def shell_word(path: Path) -> str:
    """A path as one argument that can be pasted into this system's shell."""
    text = f"{os.curdir}{os.sep}{path}" if str(path).startswith("-") else str(path)
    return subprocess.list2cmdline([text]) if os.name == "nt" else shlex.quote(text)


def _build(kind: Any, record: dict[str, Any]) -> Any:
    return kind(
        **{field.name: record[field.name] for field in fields(kind) if field.name in record or field.default is MISSING}
    )
