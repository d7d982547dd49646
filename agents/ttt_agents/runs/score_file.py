"""The record in a run's `score.json`."""

from dataclasses import MISSING, asdict, dataclass, fields
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

from ttt_agents.storage.files import FORMAT, interpreting, read_record, record_text
from ttt_envs.game.seats import SEATS
from ttt_envs.scoring.score import Score

_PACKAGES = ("ttt-envs", "numpy", "torch", "stable-baselines3", "sb3-contrib")


@dataclass(frozen=True)
class Ending:
    """How a run ended."""

    goal: str
    stopped: str  # "certified", "optimal" or "budget"
    steps: int
    moves: int
    seconds: float
    policy_steps: int  # the step count at the check whose policy was saved
    track: str | None = None
    # The next two are None unless the run trained on after its first certificate.
    certified_at_end: bool | None = None  # whether the last check was certified
    later_checks_certified: float | None = None  # the share of the later checks that were certified


@dataclass(frozen=True)
class StoredScore:
    ending: Ending
    scores: dict[str, Score]  # by seat
    checksums: dict[str, str]  # the checksums of the policies and progress.csv, by file name

    @classmethod
    def read(cls, path: Path) -> Self:
        record = read_record(path, "score")
        with interpreting(path, "score"):
            scores = {row["seat"]: _build(Score, row) for row in record["scores"]}
            by_seat = {seat: scores[seat] for seat in SEATS}
            return cls(_build(Ending, record["run"]), by_seat, dict(record.get("files", {})))


def score_text(ending: Ending, rows: list[dict[str, Any]], checks: dict[str, Any], checksums: dict[str, str]) -> str:
    """The text of `score.json`. `rows` has a score for each seat, and `checks` the best check and the last one."""
    versions = {package: version(package) for package in _PACKAGES}
    record = {
        "format": FORMAT,
        "run": asdict(ending),
        "scores": rows,
        "checks": checks,
        "versions": versions,
        "files": checksums,
    }
    return record_text(record)


def _build(kind: Any, record: dict[str, Any]) -> Any:
    """Make the dataclass `kind` from a stored record. Only a field with a default may be missing from the record."""
    return kind(
        **{field.name: record[field.name] for field in fields(kind) if field.name in record or field.default is MISSING}
    )
