"""Reading runs for a report: ours, and any folder in which a user's learner wrote a `progress.csv`."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from ttt_agents.runs.folder import CONFIG, FAILURE, PROGRESS, SCORE, has_our_config, read_score
from ttt_agents.runs.logs import after_first
from ttt_agents.runs.tracks import track_of
from ttt_agents.settings.raw import RawConfig
from ttt_agents.settings.yaml_text import decode
from ttt_agents.storage.files import FORMAT, check_format, read_bytes
from ttt_agents.sweeps.grid import axis_names, choices_in
from ttt_envs.errors import InputError

Point = dict[str, float]
_REQUIRED = ("moves", "exploitability")
_OPTIONAL = ("steps", "seconds", "certified", "optimal_move_rate", "losing_positions", "expected_return")
_FLAGS = {"true": "1", "false": "0"}


@dataclass(frozen=True)
class Record:
    folder: Path
    settings: dict[str, Any]  # empty for a user's own learner
    points: list[Point]
    status: str  # finished, unfinished, failed or unreadable
    problem: str = ""
    axes: dict[str, str] = field(default_factory=dict)  # in a sweep, its choice on each axis of the grid

    @property
    def track(self) -> str:
        return track_of(self.settings) if self.settings else "track not known"

    @property
    def is_on_the_papers_board(self) -> bool:
        return all(str(self.settings.get(size, 3)) == "3" for size in ("rows", "cols", "line"))

    @cached_property
    def certificate(self) -> Point | None:
        """The first check at which it was certified."""
        return next(filter(is_certified, self.points), None)

    @cached_property
    def later_checks(self) -> list[bool]:
        return after_first([*map(is_certified, self.points)])

    @property
    def ends_certified(self) -> bool:
        return bool(self.points) and is_certified(self.points[-1])

    @cached_property
    def best(self) -> Point:
        """The check with the least exploitability, and then the fewest losing positions; of equals, the last."""
        ranks = ("exploitability", "losing_positions")
        return min(reversed(self.points), key=lambda point: [point.get(rank, 0) for rank in ranks], default={})


def is_certified(point: Point) -> bool:
    return bool(point.get("certified", not point["exploitability"]))


def track_of_group(records: Sequence[Record]) -> str:
    return records[0].track


def find_records(folders: Iterable[Path]) -> list[Record]:
    found: dict[Path, Path] = {}
    for folder in folders:
        begun = {path.parent for path in folder.rglob(CONFIG) if has_our_config(path.parent)}
        runs = sorted(begun | {path.parent for path in folder.rglob(PROGRESS)})
        if not runs:
            raise InputError(f"{folder} holds no {PROGRESS}. Give a run folder, or one that has runs inside it.")
        found |= {run.resolve(): run for run in runs}
    axes_of_sweep = cache(axis_names)
    records = [
        replace(record, axes=choices_in(str(record.settings.get("label")), axes_of_sweep(place.parent.parent)))
        for place, record in ((place, _read(run)) for place, run in found.items())
    ]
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
