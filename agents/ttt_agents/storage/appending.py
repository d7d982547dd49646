"""A file that only grows, so that saving costs the same however long it is."""

import os
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ttt_agents.storage.files import write_atomically, writing

_BLOCK = 1 << 20


@dataclass
class GrowingFile:
    """`size` and `checksum` describe what has been written. Stored in a checkpoint, they say what belongs to it."""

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
        return self.path.is_file() and self.path.stat().st_size == self.size

    def begins_as_written(self) -> bool:
        """Whatever follows came after the checkpoint."""
        if not self.path.is_file() or self.path.stat().st_size < self.size:
            return False
        checksum = 0
        with self.path.open("rb") as file:
            for start in range(0, self.size, _BLOCK):
                checksum = zlib.crc32(file.read(min(_BLOCK, self.size - start)), checksum)
        return checksum == self.checksum

    def keep_the_rest(self) -> bytes:
        """Count whatever follows as written too, and return it."""
        with self.path.open("rb") as file:
            file.seek(self.size)
            return self._count(file.read())

    def cut_back(self) -> None:
        with writing(self.path):
            os.truncate(self.path, self.size)

    def _count(self, content: bytes) -> bytes:
        self.size, self.checksum = self.size + len(content), zlib.crc32(content, self.checksum)
        return content
