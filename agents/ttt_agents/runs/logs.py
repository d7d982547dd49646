"""The log of a run's checks, with one row for each check.

The checkpoint holds the rows. Three files show them, and training never reads a row back from these: `progress.csv`,
`checks.jsonl`, whose first line gives its format, and an event file. TensorBoard shows a check's figures under
`exact/`, and those that `on_check` returned under `on_check/`.
"""

import gzip
import io
import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any

from ttt_agents.runs import events
from ttt_agents.storage.files import FORMAT, append, read_bytes, write_atomically
from ttt_agents.storage.sheets import csv_text

Row = dict[str, Any]

_LAST_COLUMN = "return_against_perfect"  # this column follows `format`, so that scripts find the others where they were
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
    """A run's rows. The first `write` writes each file whole, and later ones append only the new rows."""

    def __init__(self, journal: Path, sheet: Path, event_file: Path) -> None:
        self.summary = Summary()
        self._journal, self._sheet, self._event_file = journal, sheet, event_file
        self._packed = bytearray()  # the rows as lines of JSON, compressed with gzip
        self._new_rows: list[Row] = []  # the rows that are not yet in `_packed`
        self._written: dict[Path, _Written] = {}

    def add(self, row: Row) -> None:
        self.summary.add(row)
        self._new_rows.append(row)

    def packed(self) -> bytes:
        """All rows, for a checkpoint. Pieces of gzip can be joined, so only the new rows need compressing."""
        if self._new_rows:
            self._packed += gzip.compress(_json_lines(self._new_rows))
            self._new_rows = []
        return bytes(self._packed)

    def write(self, must_succeed: bool) -> None:
        """Bring the three files up to date. Unless `must_succeed`, a locked progress.csv is left for a later call."""
        self._update(self._journal, _json_lines([{"format": FORMAT}]), _json_lines)
        self._restart_tensorboard()
        self._update(self._event_file, events.header(), events.scalars)
        columns = sorted([*self.summary.columns, "format"], key=lambda name: name == _LAST_COLUMN)

        def csv_lines(rows: list[Row]) -> bytes:
            return csv_text([row | {"format": FORMAT} for row in rows], columns, with_header=False).encode()

        try:
            self._update(self._sheet, csv_text([], columns).encode(), csv_lines)
        except PermissionError:  # Windows locks progress.csv while a spreadsheet has the file open
            if must_succeed:
                raise

    def _update(self, path: Path, header: bytes, encode: Callable[[list[Row]], bytes]) -> None:
        """Append the rows that a file lacks. If it is not as we left it, or its header has changed, write it anew."""
        written = self._written.pop(path, None)
        if written and written.header == header and path.is_file() and path.stat().st_size == written.size:
            append(path, b"".join(map(encode, _in_batches(unpack_rows(self.packed()[written.offset :])))))
        else:
            write_atomically(path, chain([header], map(encode, _in_batches(unpack_rows(self.packed())))))
        self._written[path] = _Written(header, path.stat().st_size, len(self._packed))

    def _restart_tensorboard(self) -> None:
        """On resuming, keep the event file, and add a restart after which `_update` appends all rows again.

        A running TensorBoard reads on from where it was, and would not notice that the file had been replaced.
        """
        path = self._event_file
        if path not in self._written and path.is_file() and events.are_whole(read_bytes(path)):
            append(path, events.restart())
            self._written[path] = _Written(events.header(), path.stat().st_size, 0)


@dataclass(frozen=True)
class _Written:
    """How one of the log's files was left."""

    header: bytes
    size: int
    offset: int  # the offset in the packed rows of the first row that the file lacks


def unpack_rows(packed: bytes) -> Iterator[Row]:
    """The reverse of `Log.packed`."""
    with gzip.open(io.BytesIO(packed)) as lines:
        yield from map(json.loads, lines)


def _json_lines(rows: Iterable[Row]) -> bytes:
    return "".join(f"{json.dumps(row)}\n" for row in rows).encode()


def _in_batches(rows: Iterator[Row]) -> Iterator[list[Row]]:
    while batch := list(islice(rows, _ROWS_AT_ONCE)):
        yield batch
