"""Reading runs for a report: ours, and any folder in which a user's learner wrote a `progress.csv`."""

import csv
import io
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ttt_agents.runs.folder import CONFIG, FAILURE, PROGRESS, SCORE, has_our_config, read_score
from ttt_agents.settings.raw import RawConfig
from ttt_agents.settings.yaml_text import decode
from ttt_agents.storage.files import FORMAT, check_format, read_bytes
from ttt_envs.errors import InputError

Point = dict[str, float]
_REQUIRED = ("moves", "exploitability")
_OPTIONAL = ("steps", "seconds", "certified", "optimal_move_rate")
_FLAGS = {"true": "1", "false": "0"}


@dataclass(frozen=True)
class Record:
    folder: Path
    settings: dict[str, Any]  # empty for a user's own learner
    points: list[Point]
    status: str  # finished, unfinished, failed or unreadable
    problem: str = ""

    @property
    def certificate(self) -> Point | None:
        """The first check at which it was certified."""
        return next((point for point in self.points if point.get("certified", not point["exploitability"])), None)

    @property
    def best(self) -> Point:
        """The check with the least exploitability; of equals, the last."""
        return min(reversed(self.points), key=lambda point: point["exploitability"], default={})


def find_records(folders: Iterable[Path]) -> list[Record]:
    found: dict[Path, Path] = {}
    for folder in folders:
        begun = {path.parent for path in folder.rglob(CONFIG) if has_our_config(path.parent)}
        runs = sorted(begun | {path.parent for path in folder.rglob(PROGRESS)})
        if not runs:
            raise InputError(f"{folder} holds no {PROGRESS}. Give a run folder, or one that has runs inside it.")
        found |= {run.resolve(): run for run in runs}
    records = [_read(run) for run in found.values()]
    if all(record.status == "unreadable" for record in records):
        raise InputError(records[0].problem)
    return records


def group(records: Iterable[Record]) -> dict[str, list[Record]]:
    """Runs that differ only in their seed, under a name for each such group."""
    groups: dict[str, list[Record]] = {}
    for record in records:
        shared = {key: value for key, value in record.settings.items() if key != "seed"}
        groups.setdefault(repr(shared) if shared else str(_without_seed(record.folder)), []).append(record)
    names = [_name(members[0]) for members in groups.values()]
    return {
        name if names.count(name) == 1 else f"{name} ({members[0].folder})": members
        for name, members in zip(names, groups.values(), strict=True)
    }


def read_progress(path: Path) -> list[Point]:
    text = decode(read_bytes(path))
    delimiter = max(",;\t", key=text.partition("\n")[0].count)
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
    try:
        header = [name.strip().lower() for name in next(reader, [])]
        if missing := [name for name in _REQUIRED if name not in header]:
            raise InputError(f"{path} has no column {missing[0]!r}. It needs {' and '.join(_REQUIRED)}.")
        points = []
        for cells in reader:
            row = {name: cell.strip() for name, cell in zip(header, cells, strict=False) if cell.strip()}
            if row:
                check_format(path, row.get("format", FORMAT))
                names = [*_REQUIRED, *(name for name in _OPTIONAL if name in row)]
                where = f"{path}, line {reader.line_num}"
                points.append({name: _number(row.get(name, ""), f"{where}: {name}", delimiter) for name in names})
        if points and len(cells) < len(header) and not text.endswith(("\n", "\r")):
            raise InputError(f"{path} is cut off in line {reader.line_num}.")
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: this is not CSV ({error}).") from error
    return sorted(points, key=lambda point: point["moves"])


def _read(folder: Path) -> Record:
    settings: dict[str, Any] = {}
    try:
        ours = has_our_config(folder)
        settings = RawConfig.of(folder / CONFIG).data if ours else {}
        points = read_progress(folder / PROGRESS) if (folder / PROGRESS).exists() else []
        if ours and (folder / SCORE).exists():
            if read_score(folder)[0].moves != (points[-1]["moves"] if points else None):
                raise InputError(f"{folder / PROGRESS} is cut off: it ends before the run did.")
        elif (folder / FAILURE).exists():
            return Record(folder, settings, points, "failed", decode(read_bytes(folder / FAILURE)).strip())
        elif ours or not points:
            return Record(folder, settings, points, "unfinished")
        return Record(folder, settings, points, "finished")
    except InputError as error:
        return Record(folder, settings, [], "unreadable", str(error))


def _number(text: str, subject: str, delimiter: str) -> float:
    try:
        # Spreadsheets that separate cells by semicolons write decimal commas.
        number = float(_FLAGS.get(text.lower(), text.replace(",", ".") if delimiter == ";" else text))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"{subject} must be a number, not {text!r:.40}.")
    return number


def _without_seed(folder: Path) -> Path:
    folder = folder.resolve()
    stem = re.sub(r"[-_ ]?seed[-_ =]?\d+$", "", folder.name)
    return folder.with_name(stem) if stem else folder.parent


def _name(record: Record) -> str:
    settings = record.settings
    if not settings:
        return _without_seed(record.folder).name
    size = "{}x{}, lines of {}".format(*(settings.get(key, "3") for key in ("rows", "cols", "line")))
    board = "" if size == "3x3, lines of 3" else f" {size}"
    return str(settings.get("label") or f"{settings.get('algo', 'ppo')} on {settings.get('variant', 'normal')}{board}")
