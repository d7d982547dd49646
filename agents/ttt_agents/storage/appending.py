"""A log file that is appended to, so that a save takes the same time however long the log has grown."""

import os
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ttt_agents.storage.files import write_atomically, writing

_BLOCK = 1 << 20


@dataclass
class GrowingFile:
    """A file, with the `size` and `checksum` of the bytes written to it so far.

    A checkpoint stores both numbers, so that a resumed run can tell which part of the file was written before the
    checkpoint, and whether that part is undamaged.
    """

    path: Path
    size: int = 0
    checksum: int = 0

    def append(self, content: bytes) -> None:
        with writing(self.path), self.path.open("ab") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        self._count(content)

    def replace(self, parts: Iterable[bytes]) -> None:
        self.size = self.checksum = 0
        write_atomically(self.path, map(self._count, parts))

    def has_its_size(self) -> bool:
        """Whether the file is as long as recorded: a cheap test that no other program has changed it."""
        return self.path.is_file() and self.path.stat().st_size == self.size

    def begins_as_written(self) -> bool:
        """Whether the first `size` bytes match the checksum. Any further bytes were written after the checkpoint."""
        if not self.path.is_file() or self.path.stat().st_size < self.size:
            return False
        checksum = 0
        with self.path.open("rb") as file:
            for start in range(0, self.size, _BLOCK):
                checksum = zlib.crc32(file.read(min(_BLOCK, self.size - start)), checksum)
        return checksum == self.checksum

    def keep_the_rest(self) -> bytes:
        """Return the bytes beyond `size`, and add them to `size` and `checksum`."""
        with self.path.open("rb") as file:
            file.seek(self.size)
            return self._count(file.read())

    def cut_back(self) -> None:
        """Delete the bytes beyond `size`."""
        with writing(self.path):
            os.truncate(self.path, self.size)

    def _count(self, content: bytes) -> bytes:
        self.size, self.checksum = self.size + len(content), zlib.crc32(content, self.checksum)
        return content
