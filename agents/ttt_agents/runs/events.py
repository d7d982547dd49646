"""A run's checks, encoded as the records of a TensorBoard event file."""

import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from typing import Any

from ttt_envs.scoring.checks import Check

# These columns say when a check was made, so they get no curves of their own.
CLOCK = ("steps", "moves", "seconds", "time")
_EXACT = {each.name for each in fields(Check)}
_LENGTH_BYTES, _CHECKSUM_BYTES = 8, 4  # a record is its length, a checksum, its content and another checksum


def header() -> bytes:
    return _records([_event(file_version="brain.Event:2")])


def scalars(rows: Sequence[Mapping[str, Any]]) -> bytes:
    events = []
    for row in rows:
        events.append(event := _event(wall_time=row["time"], step=row["steps"]))
        for name, figure in row.items():
            if name not in CLOCK and figure is not None:
                event.summary.value.add(tag=_tag(name), simple_value=float(figure))
    return _records(events)


def restart() -> bytes:
    """Records that make TensorBoard discard all earlier points, by announcing a restart at step 0.

    The record is written twice, because one of TensorBoard's readers ignores the first restart in a file.
    """
    return _records([_event(step=0, session_log={"status": "START"})] * 2)


def are_whole(records: bytes) -> bool:
    """Whether the bytes are an event file with no record damaged or, as by a crash, cut short."""
    contents, start = [], 0
    while start < len(records):
        length = int.from_bytes(records[start : start + _LENGTH_BYTES], "little")
        start += _LENGTH_BYTES + _CHECKSUM_BYTES
        contents.append(records[start : start + length])
        start += length + _CHECKSUM_BYTES
    return bool(records) and _framed(contents) == records


def _tag(column: str) -> str:
    """A column's name in TensorBoard, which groups curves by the part before the slash."""
    if "/" in column:
        return column
    return f"exact/{column}" if column in _EXACT else f"on_check/{column}"


def _event(**parts: Any) -> Any:
    from tensorboard.compat.proto.event_pb2 import Event  # type: ignore[attr-defined]  # a generated class

    return Event(**parts)


def _records(events: Iterable[Any]) -> bytes:
    return _framed(event.SerializeToString() for event in events)


def _framed(contents: Iterable[bytes]) -> bytes:
    from tensorboard.summary.writer.record_writer import RecordWriter

    records = io.BytesIO()
    writer = RecordWriter(records)
    for content in contents:
        writer.write(content)
    return records.getvalue()
