"""Giving a submission a process of its own with limits of time and memory, so that it can spoil no other grade."""

import io
import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Thread
from typing import IO

from ttt_agents.grading.grades import Grade, Terms
from ttt_agents.grading.usage import POLL_SECONDS, Usage

GRACE_SECONDS = 10  # extra time for the process to start and to write its grade
_KEPT_BYTES = 10_000  # how much of what a submission prints is kept
_ENVIRONMENT = {
    # One thread each, so that a submission has the same share of the machine alone as beside others.
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    "MPLBACKEND": "agg",  # so that plt.show() does not wait for somebody to close a window
    "PYTHONDONTWRITEBYTECODE": "1",  # so that no __pycache__ appears in a student's folder
    "PYTHONHASHSEED": "0",  # so that a set of strings has the same order in every grading
    "PYTHONIOENCODING": "utf-8",
    "PYTHONUNBUFFERED": "1",  # so that what was printed survives the end of the process
    "TTY_COMPATIBLE": "0",  # so that no progress bar joins what was printed, even where a notebook forces colour
}


class StoppedError(Exception):
    """The grading was stopped before this submission had a grade."""


def grade_in_process(submission: Path, terms: Terms, stop: Event) -> Grade:
    """The grade of one submission. Setting `stop` ends its process at once, and raises StoppedError."""
    with TemporaryDirectory(prefix="ttt-grade-", ignore_cleanup_errors=True) as scratch:
        grade_file = Path(scratch, "grade.json").resolve()
        arguments = [str(submission.resolve()), str(grade_file), json.dumps(asdict(terms)), str(os.getpid())]
        # -P keeps the current folder off `sys.path`, where a file such as random.py would hide a library.
        command = [sys.executable, "-P", "-m", "ttt_agents.grading.worker", *arguments]
        problem, printed = _run(command, scratch, terms, stop)
        if problem:
            grade = Grade(problem=problem)
        elif grade_file.exists():
            grade = Grade(**json.loads(grade_file.read_text(encoding="utf-8")))
        else:
            grade = Grade(problem="The submission's process ended without a result.", is_final=False)
    return replace(grade, printed=printed)


def _run(command: list[str], scratch: str, terms: Terms, stop: Event) -> tuple[str, str]:
    """Run a command. Returns the words for a limit that ended it, or "", and the beginning of what it printed."""
    printed = bytearray()
    process = subprocess.Popen(
        command,
        bufsize=0,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=os.environ | _ENVIRONMENT | {"TMPDIR": scratch},
        start_new_session=True,  # so that `_end` also ends any processes that the submission starts
    )
    reader = Thread(target=_keep_beginning, args=(process.stdout, printed), daemon=True)
    usage, problem = Usage(process.pid), ""
    try:
        reader.start()
        while not problem and process.poll() is None:
            if stop.wait(POLL_SECONDS):
                raise StoppedError
            usage.measure()
            problem = _broken_limit(usage, terms)
    finally:
        usage.end_descendants()
        _end(process)
    reader.join(timeout=1)
    return problem, printed.decode(errors="replace")


def _broken_limit(usage: Usage, terms: Terms) -> str:
    if usage.megabytes > terms.megabytes:
        return (
            f"The submission needed more than {terms.megabytes:,} MB of memory. "
            "Look for a search that never ends, or grade with more --memory."
        )
    if usage.seconds > terms.seconds + GRACE_SECONDS:  # the process's own timer has failed to end the call
        return (
            f"The submission went on when it was interrupted after {terms.seconds:g} s. "
            "Look for an endless loop, such as one around a bare `except:`."
        )
    return ""


def _keep_beginning(pipe: IO[bytes], kept: bytearray) -> None:
    """Read the pipe to its end, because a process stalls when its pipe is full."""
    with pipe:
        while chunk := pipe.read(io.DEFAULT_BUFFER_SIZE):
            kept += chunk[: _KEPT_BYTES - len(kept)]


def _end(process: subprocess.Popen[bytes]) -> None:
    if sys.platform == "win32":
        process.kill()
    else:
        with suppress(ProcessLookupError, PermissionError):  # the group is empty; macOS raises the second error
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()
