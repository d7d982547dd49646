"""Reading and writing files so that nothing is lost, and every failure names its file."""

import codecs
import os
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ttt_envs.errors import InputError

FORMAT = 1  # of everything that is stored or printed as JSON

_LOCK = ".lock"
_PARTIAL = ".ttt-partial"
_LITTER = (_LOCK, ".DS_Store", "Thumbs.db")


class DamagedFileError(InputError):
    pass


def check_format(source: object, version: object) -> None:
    text = str(version).strip().removesuffix(".0")
    if not (text.isascii() and text.isdecimal() and len(text) < 10 and int(text) >= 1):
        raise InputError(f"{source} has the format {version!r:.40}, which is no version. This release writes {FORMAT}.")
    if int(text) > FORMAT:
        raise InputError(f"{source} has format {text}, but this release reads up to {FORMAT}. Upgrade ttt-envs.")


@contextmanager
def interpreting(path: Path, kind: str) -> Iterator[None]:
    """Whatever goes wrong while making sense of a file is that file's fault."""
    try:
        yield
    except Exception as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else " ".join(str(error).split())
        raise DamagedFileError(f"{path} is cut off, damaged or not a ttt-envs {kind} ({cause:.100}).") from error


def read_bytes(path: Path, limit: int = -1) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(limit)
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the path.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def begins_with(path: Path, text: str) -> bool:
    """How a file of ours is told from a user's that has the same name."""
    return path.is_file() and text.encode() in read_bytes(path, len(codecs.BOM_UTF8) + len(text))


def write_atomically(path: Path, content: bytes | str) -> None:
    """A reader, or a crash, finds the whole earlier file or the whole new one."""
    partial = path.parent / f".{secrets.token_hex(6)}{_PARTIAL}"
    try:
        with _writing(path):
            _make_folder(path.parent)
            with partial.open("xb") as file:
                file.write(content.encode(errors="backslashreplace") if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
    finally:
        with suppress(OSError):
            partial.unlink()


def contents(folder: Path) -> list[Path]:
    """What a folder holds, leaving out locks and half-written files."""
    paths = sorted(folder.iterdir()) if folder.is_dir() else []
    return [path for path in paths if path.name not in _LITTER and path.suffix != _PARTIAL]


def claim_folder(folder: Path) -> bool:
    """Make the folder, unless someone else already has."""
    with _writing(folder):
        _make_folder(folder.parent)
        with suppress(FileExistsError):
            folder.mkdir()
            return True
    return False


@contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    """The operating system holds the lock, so it ends with the process, however that dies."""
    with ExitStack() as held:
        with _writing(folder):
            _make_folder(folder)
            try:
                held.enter_context(FileLock(folder / _LOCK, timeout=0))
            except Timeout:
                raise InputError(f"Another process is writing {folder}. Wait, or choose another --out.") from None
            for leftover in folder.glob(f".*{_PARTIAL}"):
                leftover.unlink()
        yield


def _make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except FileExistsError:
        raise OSError(f"{folder} is a file, not a folder") from None


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        kind, advice = OSError, "Free some space, or choose another place."
        if isinstance(error, PermissionError):
            kind, advice = PermissionError, "Close any program that has it open, or choose a place that you may write."
        cause = error.strerror or error
        raise kind(f"Cannot write {path}: {cause}. What was saved before is unharmed.\n{advice}") from error
