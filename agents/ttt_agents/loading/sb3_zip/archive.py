"""The errors for a file that cannot be read, and a zip reader that limits how much memory a file can take."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

_T = TypeVar("_T")

_ALWAYS_UNPACKED = 8 << 20  # bytes that any zip may unpack to, however small it is
_NEVER_UNPACKED = 1 << 30  # bytes that no zip may exceed, however large it is
_MAX_RATIO = 20  # of unpacked to packed size; real weights hardly compress
_ENCRYPTED_FLAG = 1


class MalformedError(Exception):
    """The file does not have the form that the reader expects. The message is a short cause: "it lacks 'data'"."""


class LimitError(MalformedError):
    """The file may be sound, but exceeds a limit that protects the reader's memory or time. The text says which."""


class UnsupportedError(Exception):
    """The file is sound, but cannot be scored. The message completes a sentence that begins with the file's name."""


@contextmanager
def parsing() -> Iterator[None]:
    """Turns any exception from a library's parser into a MalformedError.

    Put only the library's call inside the block. Otherwise a bug in this package would be blamed on the user's file.
    """
    try:
        yield
    except Exception as error:
        raise MalformedError(" ".join(str(error).split()) or type(error).__name__) from error


def expect(value: Any, kind: type[_T], what: str) -> _T:
    """`value`, checked to be a `kind`. `what` names that part of the file in the error."""
    if not isinstance(value, kind):
        raise MalformedError(f"it has no readable {what}")
    return value


def expect_sizes(value: Any, what: str) -> tuple[int, ...]:
    """`value` as the shape, axes or strides of an array: a few whole numbers, none of them negative."""
    is_short_list = isinstance(value, list | tuple) and len(value) <= 32
    if not is_short_list or not all(type(size) is int and 0 <= size < 1 << 62 for size in value):
        raise MalformedError(f"it has no readable {what}")
    return tuple(value)


class Archive:
    """A zip in memory, whose members together may unpack to a modest multiple of its size."""

    def __init__(self, content: bytes, nested: bool = False) -> None:
        with parsing():
            self._zip = zipfile.ZipFile(io.BytesIO(content))
        self.names = self._zip.namelist()
        # A zip within a zip may not grow at all, because the two ratios would multiply. The only such zip in a model
        # holds the weights, and torch never compresses those.
        generous = min(max(_ALWAYS_UNPACKED, _MAX_RATIO * len(content)), _NEVER_UNPACKED)
        self._allowance = len(content) if nested else generous

    def read(self, name: str) -> bytes:
        if name not in self.names:
            raise MalformedError(f"it lacks {name!r}")
        member = self._zip.getinfo(name)
        # With any other compression, zipfile cannot limit how much it unpacks at once.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise UnsupportedError("is compressed in a way that SB3 never uses. Unpack it, and zip it again plainly")
        if member.flag_bits & _ENCRYPTED_FLAG:
            raise UnsupportedError("is protected by a password. Unpack it, and zip it again without one")
        self._allowance -= member.file_size
        if self._allowance < 0:
            raise LimitError("it unpacks to far more than a model of its size")
        with parsing(), self._zip.open(member) as file:
            return file.read(member.file_size)  # without a size, zipfile would unpack everything before checking
