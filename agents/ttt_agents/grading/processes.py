"""Giving a submission a process of its own and a time limit, so that a crash or a loop spoils no other grade."""

import io
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Thread
from typing import IO

from ttt_agents.grading.grades import Grade, Terms

_KEPT_BYTES = 10_000  # of what a submission prints
_POLL_SECONDS = 0.05
_SAVING_TIME = (
    "Look for an endless loop, train beforehand, cache any search, and open no window. "
    "An agent that moves at random must play many games, so it may only need more --seconds."
)
_ENVIRONMENT = {
    # One thread each, so that a submission has the same share of the machine alone as beside others.
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    "MPLBACKEND": "agg",  # so that plt.show() does not wait for somebody to close a window
    "PYTHONDONTWRITEBYTECODE": "1",  # so that no __pycache__ appears in a student's folder
    "PYTHONIOENCODING": "utf-8",
    "PYTHONUNBUFFERED": "1",  # so that what was printed survives the end of the process
    "TTY_COMPATIBLE": "0",  # so that no progress bar joins what was printed, even where a notebook forces colour
}


def grade_in_process(submission: Path, terms: Terms, stop: Event | None = None) -> Grade:
    """The grade of one submission. Setting `stop` ends its process at once, as if its time had run out."""
    with TemporaryDirectory(prefix="ttt-grade-", ignore_cleanup_errors=True) as scratch:
        grade_file = Path(scratch, "grade.json").resolve()
        arguments = [str(submission.resolve()), str(grade_file), json.dumps(asdict(terms))]
        # -P keeps the current folder off `sys.path`, where a file such as random.py would hide a library.
        command = [sys.executable, "-P", "-m", "ttt_agents.grading.worker", *arguments]
        ended_in_time, printed = _run(command, terms.seconds, stop or Event())
        if not ended_in_time:
            problem = f"The submission took more than {terms.seconds:g} s. {_SAVING_TIME}"
            grade = Grade(problem=problem, lacked_time=True)
        elif grade_file.exists():
            grade = Grade(**json.loads(grade_file.read_text(encoding="utf-8")))
        else:
            grade = Grade(problem="The submission's process ended without a result. It may have run out of memory.")
    return replace(grade, printed=printed)


def _run(command: list[str], seconds: float, stop: Event) -> tuple[bool, str]:
    """Run a command. Returns whether it ended in time, and the beginning of what it printed."""
    deadline, printed = time.monotonic() + seconds, bytearray()
    process = subprocess.Popen(
        command,
        bufsize=0,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=os.environ | _ENVIRONMENT,
        start_new_session=True,  # so that `_end` also ends any processes that the submission starts
    )
    reader = Thread(target=_keep_beginning, args=(process.stdout, printed), daemon=True)
    try:
        reader.start()
        while process.poll() is None and time.monotonic() < deadline and not stop.is_set():
            time.sleep(_POLL_SECONDS)
        ended_in_time = process.poll() is not None
    finally:
        _end(process)
    reader.join(timeout=1)
    return ended_in_time, printed.decode(errors="replace")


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
