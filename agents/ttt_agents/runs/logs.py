"""The log of a run's checks, with one row for each check.

The journal, `checks.jsonl`, is the original. The sheet, `progress.csv`, and the TensorBoard event file show the same
rows, and are rebuilt from the journal when they are lost or damaged.

The journal's first line gives its format, and each further line is a JSON object for one check. A save only appends
to it. TensorBoard shows a check's figures under `exact/`, and those that `on_check` returned under `on_check/`.
"""

import csv
import json
import warnings
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any

from ttt_agents.runs import events
from ttt_agents.storage.appending import GrowingFile
from ttt_agents.storage.files import FORMAT, set_aside
from ttt_agents.storage.sheets import csv_text

Row = dict[str, Any]

_EVENTS = "events.out.tfevents."
_LAST_COLUMN = "return_against_perfect"  # last, so that the other columns are where earlier releases had them
_ROWS_AT_ONCE = 10_000


@dataclass
class Summary:
    """What training needs to know about the rows logged so far, kept so that the log need not be read again."""

    columns: list[str] = field(default_factory=list)
    last: Row = field(default_factory=dict)
    was_certified: bool = False
    later_checks: int = 0  # the count of checks after the first certificate
    later_certificates: int = 0  # how many of the later checks were certified too

    def add(self, row: Row) -> None:
        self.columns += [name for name in row if name not in self.columns]
        if self.was_certified:
            self.later_checks += 1
            if row["certified"]:
                self.later_certificates += 1
        elif row["certified"]:
            self.was_certified = True
        self.last = row


class Log:
    """Rows wait in memory until `flush` appends them to the files, so a save is no slower when the log is long."""

    def __init__(self, journal: Path, sheet: Path) -> None:
        self.summary = Summary()
        self._journal, self._sheet = GrowingFile(journal), GrowingFile(sheet)
        self._events = GrowingFile(journal.with_name(f"{_EVENTS}checks"))
        self._waiting: list[Row] = []
        self._sheets_columns: list[str] = []  # the header of progress.csv, or empty if that file must be rewritten
        self._has_events = False

    def add(self, row: Row) -> None:
        self.summary.add(row)
        self._waiting.append(row)

    def flush(self, must_succeed: bool) -> None:
        """Write the waiting rows. Unless `must_succeed`, a locked progress.csv is left for a later flush."""
        rows, self._waiting = self._waiting, []
        lines = "".join(f"{json.dumps(row)}\n" for row in rows).encode()
        if self._journal.size:
            self._journal.append(lines)
        else:
            self._journal.replace([f"{json.dumps({'format': FORMAT})}\n".encode(), lines])
        if self._has_events and self._events.has_its_size():
            self._events.append(events.scalars(rows))
        else:
            self._rewrite_events()
        try:
            self._write_sheet(rows)
        except PermissionError:  # Windows locks progress.csv while a spreadsheet has the file open
            if must_succeed:
                raise

    def bookmark(self) -> dict[str, Any]:
        """The log's state, for a checkpoint to store and `return_to` to restore. Call `flush` first."""
        files = {file.path.name: [file.size, file.checksum] for file in (self._journal, self._sheet, self._events)}
        return {"summary": asdict(self.summary), "files": files, "sheets_columns": self._sheets_columns}

    def return_to(self, bookmark: dict[str, Any]) -> None:
        """Drop the rows that were logged after a checkpoint's `bookmark`. The next `flush` rewrites damaged files."""
        self.summary, intact = Summary(**bookmark["summary"]), []
        for file in (self._journal, self._sheet, self._events):
            file.size, file.checksum = bookmark["files"][file.path.name]
            if file.begins_as_written():
                intact.append(file)
        for file in (each for each in intact if each is not self._events):
            file.cut_back()
        self._sheets_columns = bookmark["sheets_columns"] if self._sheet in intact else []
        self._has_events = self._events in intact and self._withdraw_later_events()
        if self._journal not in intact:
            self._recover_journal()

    def event_files(self) -> list[Path]:
        """The run's existing TensorBoard files. A run of format 1 has a numbered file for each save."""
        numbered = self._events.path.parent.glob(f"{_EVENTS}{'[0-9]' * 8}")
        return [path for path in (self._events.path, *numbered) if path.exists()]

    def _withdraw_later_events(self) -> bool:
        """Tell TensorBoard to discard the events that were logged after the checkpoint.

        Truncating the file would not do, because a running TensorBoard has already read those events and would not
        notice. Returns False if the last event is cut short, in which case the file must be rewritten.
        """
        later = self._events.keep_the_rest()
        if later and events.are_whole(later):
            self._events.append(events.forget_after(self.summary.last["steps"]))
        return events.are_whole(later)

    def _recover_journal(self) -> None:
        """Recover a damaged journal's rows from progress.csv or, if both files are damaged, keep only the last row."""
        set_aside(self._journal.path)
        self._journal.size = 0
        if self._sheets_columns:
            with self._sheet.path.open(newline="", encoding="utf-8") as sheet:
                self._waiting = [
                    {
                        name: json.loads(cell.replace("nan", "NaN").replace("inf", "Infinity") or "null")
                        for name, cell in row.items()
                        if name != "format"
                    }
                    for row in csv.DictReader(sheet)
                ]
        else:
            warnings.warn(
                f"{self._journal.path} and {self._sheet.path.name} are lost or damaged, so the log begins anew.",
                stacklevel=1,
            )
            set_aside(self._sheet.path)
            self._waiting = [self.summary.last]
        self._sheets_columns, self._has_events = [], False

    def _write_sheet(self, new_rows: list[Row]) -> None:
        columns = sorted([*self.summary.columns, "format"], key=lambda name: name == _LAST_COLUMN)
        written_columns, self._sheets_columns = self._sheets_columns, []

        def lines(rows: list[Row]) -> bytes:
            return csv_text([row | {"format": FORMAT} for row in rows], columns, with_header=False).encode()

        if columns == written_columns and self._sheet.has_its_size():
            self._sheet.append(lines(new_rows))
        else:
            self._sheet.replace(chain([csv_text([], columns).encode()], map(lines, self._all_rows())))
        self._sheets_columns = columns

    def _rewrite_events(self) -> None:
        self._events.replace(chain([events.header()], map(events.scalars, self._all_rows())))
        for path in self.event_files()[1:]:
            path.unlink()
        self._has_events = True

    def _all_rows(self) -> Iterator[list[Row]]:
        with self._journal.path.open("rb") as journal:
            rows = map(json.loads, islice(journal, 1, None))
            while some := list(islice(rows, _ROWS_AT_ONCE)):
                yield some
