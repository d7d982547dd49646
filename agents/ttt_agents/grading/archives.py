"""Making a private copy of a student's files, from a file, a folder or a zip."""

import os
import shutil
import unicodedata
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ttt_envs.errors import InputError

MOST_MEGABYTES = 500
_BLOCK = 4096  # the bytes that even an empty file may take on a disk
_ENCRYPTED, _NAMED_IN_UTF8 = 0x1, 0x800  # bits of a member's flags in the zip format
_TOOLS_FOLDERS = {".git", ".venv", "__pycache__"}


def paths_in(submission: Path) -> Iterator[Path]:
    """The submission itself and all that it holds, in a fixed order, with each folder before its contents."""
    if not submission.is_dir():
        yield submission
    for folder, subfolders, names in os.walk(submission, followlinks=True):
        subfolders[:] = sorted(set(subfolders) - _TOOLS_FOLDERS)
        yield Path(folder)
        yield from filter(Path.is_file, (Path(folder, name) for name in sorted(names)))


def private_copy(submission: Path, folder: Path) -> Path:
    """Copy a submission into `folder`, and return the copy."""
    folder.mkdir(parents=True, exist_ok=True)
    for path in list(paths_in(submission)):  # listed first, in case `folder` lies inside the submission
        copy = folder / _as_typed(str(path.relative_to(submission.parent)))
        if path.is_dir():
            copy.mkdir(exist_ok=True)
        else:
            shutil.copyfile(path, copy)
    return folder / _as_typed(submission.name)


def is_archive(path: Path) -> bool:
    """Whether `path` is a zip of a student's files. A Stable-Baselines3 model is a zip too, but is read as it is."""
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
    return "policy.pth" not in names or any(name.lower().endswith(".py") for name in names)


def unpack(path: Path, folder: Path) -> Path:
    """Unpack the zip at `path` into `folder`, and return that folder.

    `zipfile` keeps every member inside the folder, makes no links, and writes no more than a member's stated size.
    """
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        if sum(max(member.file_size, _BLOCK) for member in members) > MOST_MEGABYTES * 10**6:
            raise InputError(
                f"{path.name} holds more than {MOST_MEGABYTES} MB.", "Zip only the agent and the files that it loads."
            )
        if any(member.flag_bits & _ENCRYPTED for member in members):
            raise InputError(f"{path.name} needs a password.", "Zip the files again without one.")
        for member in members:
            member.filename = _intended_name(member)
            archive.extract(member, folder)
    return folder


def _intended_name(member: zipfile.ZipInfo) -> str:
    name = member.filename.replace("\\", "/")  # PowerShell 5 writes backslashes
    if not member.flag_bits & _NAMED_IN_UTF8:
        with suppress(UnicodeError):  # macOS writes UTF-8 without saying so, and `zipfile` then reads it as cp437
            name = name.encode("cp437").decode()
    return _as_typed(name)


def _as_typed(name: str) -> str:
    """macOS stores é as e and an accent. On other systems, code that opens the file by its typed name would miss it."""
    return unicodedata.normalize("NFC", name)
