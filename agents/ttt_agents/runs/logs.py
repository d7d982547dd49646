"""A run's checks. A journal holds them, and `progress.csv` and the TensorBoard events follow from that."""

import csv
import io
import json
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any

from ttt_agents.runs import events
from ttt_agents.storage.appending import GrowingFile
from ttt_agents.storage.files import FORMAT, set_aside

Row = dict[str, Any]

_EVENTS = "events.out.tfevents."
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_ROWS_AT_ONCE = 10_000


@dataclass
class Summary:
    """All that a run needs to know of its earlier rows."""

    columns: list[str] = field(default_factory=list)
    last: Row = field(default_factory=dict)
    was_certified: bool = False
    later_checks: int = 0  # after the first certificate
    later_certificates: int = 0

    def add(self, row: Row) -> None:
        self.columns += [name for name in row if name not in self.columns]
        self.later_checks += self.was_certified
        self.later_certificates += self.was_certified and bool(row["certified"])
        self.was_certified, self.last = self.was_certified or bool(row["certified"]), row


class Log:
    """Rows wait in memory until `flush` appends them. No step of a save reads or writes the earlier ones."""

    def __init__(self, journal: Path, sheet: Path) -> None:
        self.summary = Summary()
        self._journal, self._sheet = GrowingFile(journal), GrowingFile(sheet)
        self._events = GrowingFile(journal.with_name(f"{_EVENTS}checks"))
        self._waiting: list[Row] = []
        self._sheets_columns: list[str] = []  # empty if it must be written anew
        self._has_events = False

    def add(self, row: Row) -> None:
        self.summary.add(row)
        self._waiting.append(row)

    def flush(self, must_succeed: bool) -> None:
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
        except PermissionError:  # on Windows, while a spreadsheet has it open; the next save catches up
            if must_succeed:
                raise

    def bookmark(self) -> dict[str, Any]:
        """For a checkpoint, after `flush`."""
        files = {file.path.name: [file.size, file.checksum] for file in (self._journal, self._sheet, self._events)}
        return {"summary": asdict(self.summary), "files": files, "sheets_columns": self._sheets_columns}

    def return_to(self, bookmark: dict[str, Any]) -> None:
        """Drop what was logged after a checkpoint. What is damaged is written anew by the next `flush`."""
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
        """Those that there are. Format 1 had a numbered one for each save."""
        numbered = self._events.path.parent.glob(f"{_EVENTS}{'[0-9]' * 8}")
        return [path for path in (self._events.path, *numbered) if path.exists()]

    def _withdraw_later_events(self) -> bool:
        """An open TensorBoard has read them, and would not notice a cut. False if the file must be written anew."""
        later = self._events.keep_the_rest()
        if later and events.are_whole(later):
            self._events.append(events.forget_after(self.summary.last["steps"]))
        return events.are_whole(later)

    def _recover_journal(self) -> None:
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
        columns, written_columns, self._sheets_columns = [*self.summary.columns, "format"], self._sheets_columns, []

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


def csv_text(rows: Iterable[Mapping[str, Any]], columns: Sequence[str], with_header: bool = True) -> str:
    text, header = io.StringIO(), [[*map(_cell, columns)]] * with_header
    csv.writer(text).writerows([*header, *([_cell(row.get(column)) for column in columns] for row in rows)])
    return text.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS):
        return f"'{value}"  # so that a spreadsheet shows it and does not run it
    return int(value) if isinstance(value, bool) else value
