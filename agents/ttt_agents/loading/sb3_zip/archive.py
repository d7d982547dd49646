"""Telling a file's faults from ours, and unpacking no more than a file can honestly hold."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

_T = TypeVar("_T")

_ALWAYS_UNPACKED = 8 << 20
_NEVER_UNPACKED = 1 << 30
_MAX_RATIO = 20  # weights hardly compress


class MalformedError(Exception):
    """The file breaks its format. The text is a short cause."""


class UnsupportedError(Exception):
    """The file is sound, but of no use here. The text completes a sentence that begins with its name."""


@contextmanager
def parsing() -> Iterator[None]:
    """For a library's parser alone: with our own code inside, a bug would pass for damage."""
    try:
        yield
    except Exception as error:
        raise MalformedError(" ".join(str(error).split()) or type(error).__name__) from error


def expect(value: Any, kind: type[_T], what: str) -> _T:
    if not isinstance(value, kind):
        raise MalformedError(f"it has no readable {what}")
    return value


def expect_sizes(value: Any, what: str) -> tuple[int, ...]:
    short = isinstance(value, list | tuple) and len(value) <= 32
    if not short or not all(type(size) is int and 0 <= size < 1 << 62 for size in value):
        raise MalformedError(f"it has no readable {what}")
    return tuple(value)


class Archive:
    """A zip in memory, whose members together may unpack to a modest multiple of its size."""

    def __init__(self, content: bytes, nested: bool = False) -> None:
        with parsing():
            self._zip = zipfile.ZipFile(io.BytesIO(content))
        self.names = self._zip.namelist()
        # Ratios multiply, so a zip within a zip gets none. Torch never compresses.
        generous = min(max(_ALWAYS_UNPACKED, _MAX_RATIO * len(content)), _NEVER_UNPACKED)
        self._allowance = len(content) if nested else generous

    def read(self, name: str) -> bytes:
        if name not in self.names:
            raise MalformedError(f"it lacks {name!r}")
        member = self._zip.getinfo(name)
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # zipfile cannot bound the rest
            raise UnsupportedError("is compressed in a way that SB3 never uses. Unpack it, and zip it again plainly")
        self._allowance -= member.file_size
        if self._allowance < 0:
            raise MalformedError("it unpacks to far more than a model of its size")
        with parsing(), self._zip.open(member) as file:
            return file.read(member.file_size)  # with no size, it would inflate everything before checking
