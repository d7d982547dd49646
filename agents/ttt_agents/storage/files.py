"""Reading and writing files so that nothing is lost, and every failure names its file."""

import codecs
import errno
import hashlib
import itertools
import json
import os
import re
import secrets
import shlex
import subprocess
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NoReturn

from filelock import FileLock, Timeout

from ttt_envs.errors import InputError

FORMAT = 1  # the format version of every stored file and of JSON output, except checkpoints
CHECKPOINT_FORMAT = 3

_LOCK = ".lock"
_PARTIAL = ".ttt-partial"
_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP, errno.ENOTSUP)
_LITTER = (_LOCK, ".DS_Store", "Thumbs.db")
_RETRY_SECONDS = (0.01, 0.05, 0.2, 0.5)


class DamagedFileError(InputError):
    _BEFORE_ADVICE = "\n"  # the advice gets its own line, because it may hold a command to copy


def check_format(source: object, version: object, newest: int = FORMAT) -> None:
    """Refuse a stored format version that is not a positive whole number, or is newer than this release reads."""
    text = re.sub(r"\.0*$", "", str(version).strip())
    if not (text.isascii() and text.isdecimal() and len(text) < 10 and int(text) >= 1):
        raise DamagedFileError(
            f"{source} has the format {version!r:.40}, which is no version. This release writes {newest}."
        )
    if int(text) > newest:
        raise InputError(f"{source} has format {text}, but this release reads up to {newest}. Upgrade ttt-envs.")


@contextmanager
def interpreting(path: Path, kind: str) -> Iterator[None]:
    """Report any exception inside the block as damage to the file at `path`.

    Put only parsing inside the block: a bug in other code would be blamed on the file too.
    """
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else " ".join(str(error).split())
        raise DamagedFileError(f"{path} is cut off, damaged or not a ttt-envs {kind} ({cause:.100}).") from error


def missing_file(path: str | Path) -> InputError:
    where = "" if Path(path).is_absolute() else " in the current folder"
    return InputError(f"{path} does not exist{where}.", "Check the spelling, or give the whole path.")


def read_bytes(path: Path, limit: int = -1) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(limit)
    except FileNotFoundError:
        raise missing_file(path) from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def checksum_of_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def checksum_of_record(record: object, *arrays: Any) -> str:
    """The SHA-256 of `record` as JSON, followed by the bytes of any arrays."""
    digest = hashlib.sha256(json.dumps(record).encode())
    for array in arrays:
        digest.update(array.tobytes())
    return digest.hexdigest()


def record_text(record: dict[str, Any]) -> str:
    """A record as the text of a JSON file, with its checksum."""
    return json.dumps(record | {"checksum": checksum_of_record(record)}, indent=2) + "\n"


def read_record(path: Path, kind: str) -> dict[str, Any]:
    """Read what `record_text` gave, and refuse a newer format or a wrong checksum. Errors call the file a `kind`."""
    content = read_bytes(path)
    with interpreting(path, kind):
        record: dict[str, Any] = json.loads(content)
        version, checksum = record["format"], record.pop("checksum", None)
    check_format(path, version)
    if checksum not in (None, checksum_of_record(record)):
        raise DamagedFileError(f"{path} is damaged: its contents do not match its checksum.")
    return record


def shell_word(path: Path) -> str:
    """A path as one argument that can be pasted into this system's shell."""
    text = f"{os.curdir}{os.sep}{path}" if str(path).startswith("-") else str(path)
    return subprocess.list2cmdline([text]) if os.name == "nt" else shlex.quote(text)


def set_aside(path: Path) -> None:
    """Rename a file to `NAME.damaged`, so that a new one can be written without destroying the old contents."""
    if path.exists():
        names = (path.with_name(f"{path.name}.damaged{number or ''}") for number in itertools.count())
        with writing(path):
            _move(path, next(name for name in names if not name.exists()))


def begins_with(path: Path, text: str) -> bool:
    """Whether a file begins with `text`. A heading tells a file of ttt-envs from a user's file of the same name."""
    return path.is_file() and text.encode() in read_bytes(path, len(codecs.BOM_UTF8) + len(text))


def write_atomically(path: Path, content: bytes | str | Iterable[bytes]) -> None:
    """Write a temporary file and rename it, so that neither a reader nor a crash ever meets a half-written file."""
    partial = path.parent / f".{secrets.token_hex(6)}{_PARTIAL}"
    try:
        with writing(path):
            _make_folder(path.parent)
            with partial.open("xb") as file:
                content = content.encode(errors="backslashreplace") if isinstance(content, str) else content
                file.writelines([content] if isinstance(content, bytes) else content)
                file.flush()
                os.fsync(file.fileno())
            _move(partial, path)
    finally:
        with suppress(OSError):
            partial.unlink()


def append(path: Path, content: bytes) -> None:
    with writing(path), path.open("ab") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _move(source: Path, target: Path) -> None:
    """Rename a file, trying several times.

    Windows refuses a rename while another program has either file open, as a reader or a virus scanner briefly does.
    """
    for seconds in _RETRY_SECONDS:
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(seconds)
    source.replace(target)


def contents(folder: Path) -> list[Path]:
    """What a folder holds, leaving out locks, half-written files and the operating system's own hidden files."""
    paths = sorted(folder.iterdir()) if folder.is_dir() else []
    return [path for path in paths if path.name not in _LITTER and path.suffix != _PARTIAL]


def claim_folder(folder: Path) -> bool:
    """Make the folder and return True, or return False if the name is taken. Only one process can succeed."""
    with writing(folder):
        _make_folder(folder.parent)
        with suppress(FileExistsError):
            folder.mkdir()
            return True
    return False


@contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    """Lock a folder against other processes, and delete any half-written files that a crash left there.

    The operating system holds the lock, so the lock is released even if the process is killed.
    """
    with ExitStack() as held:
        with writing(folder):
            _make_folder(folder)
            try:
                held.enter_context(FileLock(folder / _LOCK, timeout=0))
            except (Timeout, NotImplementedError, OSError) as error:
                _refuse_lock(folder, error)
            for leftover in folder.glob(f".*{_PARTIAL}"):
                leftover.unlink()
        yield


def _refuse_lock(folder: Path, error: Exception) -> NoReturn:
    if isinstance(error, NotImplementedError) or getattr(error, "errno", None) in _NO_LOCKS:
        raise InputError(
            f"The file system of {folder} has no locks, which keep two runs from writing one folder. "
            "Choose an --out on a local disk."
        ) from error
    if isinstance(error, Timeout):
        raise InputError(f"Another process is writing {folder}. Wait, or choose another --out.") from None
    raise error


def _make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except FileExistsError:
        raise OSError(f"{folder} is a file, not a folder") from None


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Add the file's name and some advice to any OSError inside the block."""
    try:
        yield
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        kind, advice = OSError, "Free some space, or choose another place." if is_full else "Choose another place."
        if isinstance(error, PermissionError):
            kind, advice = PermissionError, "Close any program that has it open, or choose a place that you may write."
        cause = error.strerror or error
        raise kind(f"Cannot write {path}: {cause}. What was saved before is unharmed.\n{advice}") from error
