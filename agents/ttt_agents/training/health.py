"""Whether a finished run is still whole."""

from pathlib import Path

from ttt_agents.policies.snapshot import Snapshot
from ttt_agents.runs.folder import POLICY, PROGRESS, SCORE, read_score, stored_checksums
from ttt_agents.storage.files import DamagedFileError, checksum_of_file


def damaged_files(folder: Path) -> list[Path]:
    """Of the files that a finished run's checkpoint can give again, those that are missing or not as written."""
    try:
        read_score(folder)
        checksums = stored_checksums(folder)
    except DamagedFileError:
        return [folder / SCORE]
    damaged = [folder / name for name in (POLICY, PROGRESS) if not (folder / name).is_file()]
    if damaged:
        return damaged
    try:
        Snapshot.read(folder / POLICY)
    except DamagedFileError:
        return [folder / POLICY]
    return [folder / name for name, checksum in checksums.items() if checksum_of_file(folder / name) != checksum]
