"""What `ttt grade` remembers, in a hidden folder beside the sheet: each finished grade, and which files it wrote."""

import hashlib
import json
from collections.abc import Collection
from contextlib import suppress
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ttt_agents.grading.archives import paths_in
from ttt_agents.grading.grades import Grade, Terms
from ttt_agents.storage.files import (
    FORMAT,
    check_format,
    checksum_of_file,
    checksum_of_record,
    contents,
    write_atomically,
    writing,
)
from ttt_envs.errors import InputError


def fingerprint(submission: Path, terms: Terms) -> str:
    """A checksum of all that decides a grade, or "" if a file cannot be read, which grading will then report."""
    try:
        files = [
            (str(path.relative_to(submission)), path.is_dir() or checksum_of_file(path))
            for path in paths_in(submission)
        ]
    except OSError:
        return ""
    return checksum_of_record([version("ttt-envs"), asdict(terms), files])


class Records:
    """The records of one sheet. Each is a file of its own, so that an interruption can spoil no other."""

    def __init__(self, sheet: Path) -> None:
        self.folder = sheet.parent / f".{sheet.stem}-records"
        self._grades, self._receipts = self.folder / "grades", self.folder / "written"

    def has_grade(self, submission: str, fingerprint: str) -> bool:
        record = _read(self._grades / submission)
        return bool(fingerprint) and record.get("fingerprint") == fingerprint and record["grade"]["is_final"]

    def keep_grade(self, submission: str, fingerprint: str, grade: Grade) -> None:
        _write(self._grades / submission, fingerprint=fingerprint, grade=asdict(grade))

    def grade(self, submission: str) -> Grade:
        return Grade(**_read(self._grades / submission)["grade"])

    def check_replaceable(self, path: Path) -> None:
        """Refuse a file that holds anything but what we wrote, or that is read-only or locked by a spreadsheet."""
        if not path.exists():
            return
        with writing(path):
            path.open("r+b").close()
        if path.stat().st_size and not self._is_ours(path):
            raise InputError(
                f"{path} was not written by this grading, or was changed since, so it is not replaced.",
                "Rename or move it, and run the same command again. Finished grades are kept.",
            )

    def write(self, path: Path, text: str) -> None:
        """Write the sheet or a page, with a receipt by which we know the file again."""
        self.check_replaceable(path)
        content = text.encode(errors="backslashreplace")
        old, new = checksum_of_file(path) if path.exists() else None, hashlib.sha256(content).hexdigest()
        if old != new:
            # The receipt is written first, with both checksums, so that it matches the file even after an interruption.
            _write(self._receipts / path.name, checksums=[old, new])
            write_atomically(path, content)

    def forget_all_but(self, submissions: Collection[str], pages: Path) -> None:
        """Delete the grades of submissions that are gone, and their pages unless somebody has changed those."""
        for record in contents(self._grades):
            if record.name not in submissions:
                page = page_in(pages, record.name)
                if page.is_file() and self._is_ours(page):
                    page.unlink()
                (self._receipts / page.name).unlink(missing_ok=True)
                record.unlink()

    def _is_ours(self, path: Path) -> bool:
        return checksum_of_file(path) in _read(self._receipts / path.name).get("checksums", [])


def page_in(pages: Path, submission: str) -> Path:
    return pages / f"{submission}.html"


def _write(file: Path, **fields: Any) -> None:
    record = {"format": FORMAT, **fields}
    write_atomically(file, json.dumps(record | {"checksum": checksum_of_record(record)}))


def _read(file: Path) -> dict[str, Any]:
    """A missing or damaged record is empty. Its submission is then graded again, or its file is not replaced."""
    record: dict[str, Any] = {}
    with suppress(FileNotFoundError, ValueError, TypeError):
        record = dict(json.loads(file.read_bytes()))
    if record.pop("checksum", None) != checksum_of_record(record):
        return {}
    check_format(file, record["format"])
    return record
