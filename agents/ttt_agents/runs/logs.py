"""A run's checks, as `progress.csv` and as TensorBoard events."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ttt_agents.runs.folder import PROGRESS
from ttt_agents.storage.files import FORMAT, write_atomically

Row = dict[str, Any]

_EVENTS = "events.out.tfevents."
_CLOCK = ("steps", "moves", "seconds", "time")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_logs(folder: Path, rows: Sequence[Row]) -> None:
    columns = dict.fromkeys(name for row in rows for name in row)
    write_atomically(folder / PROGRESS, csv_text([row | {"format": FORMAT} for row in rows], [*columns, "format"]))
    # A running TensorBoard notices new files but not replaced ones, so each file holds only the new rows.
    counts = [path.name.removeprefix(_EVENTS) for path in folder.glob(f"{_EVENTS}*")]
    logged = max((int(count) for count in counts if count.isdecimal()), default=0)
    if logged < len(rows):
        write_atomically(folder / f"{_EVENTS}{len(rows):08d}", _events(rows[logged:]))


def after_first(certified: list[bool]) -> list[bool]:
    """Whether each check after the first certificate was certified too. Certificates come and go."""
    return certified[certified.index(True) + 1 :] if True in certified else []


def csv_text(rows: Iterable[Mapping[str, Any]], columns: Sequence[str]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(
        [[*map(_cell, columns)], *([_cell(row.get(column)) for column in columns] for row in rows)]
    )
    return text.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS):
        return f"'{value}"  # so that a spreadsheet shows it and does not run it
    return int(value) if isinstance(value, bool) else value


def _events(rows: Sequence[Row]) -> bytes:
    from tensorboard.compat.proto.event_pb2 import Event  # type: ignore[attr-defined]  # made at import
    from tensorboard.summary.writer.record_writer import RecordWriter

    content = io.BytesIO()
    writer = RecordWriter(content)
    writer.write(Event(wall_time=rows[0]["time"], file_version="brain.Event:2").SerializeToString())
    for row in rows:
        event = Event(wall_time=row["time"], step=row["steps"])
        for name, figure in row.items():
            if name not in _CLOCK and figure is not None:
                event.summary.value.add(tag=name if "/" in name else f"exact/{name}", simple_value=float(figure))
        writer.write(event.SerializeToString())
    return content.getvalue()
