"""Unpacking a student's zip."""

import zipfile
from pathlib import Path

from ttt_envs.errors import InputError

MOST_MEGABYTES = 500
_BLOCK = 4096  # the bytes that even an empty file may take on a disk


def is_archive(path: Path) -> bool:
    """Whether `path` is a zip of a student's files. A Stable-Baselines3 model is a zip too, but is read as it is."""
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return "policy.pth" not in archive.namelist()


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
        if any(member.flag_bits & 1 for member in members):  # the zip format's bit for encryption
            raise InputError(f"{path.name} needs a password.", "Zip the files again without one.")
        archive.extractall(folder)
    return folder
