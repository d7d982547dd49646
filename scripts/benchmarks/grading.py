"""How the time and the memory of `ttt grade` grow with the class."""

import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks.timing import Table

AGENT = "LAYOUT = 'xo'\n\ndef move(board):\n    return {cell}\n"  # it soon forfeits, so the grader's own work shows


def classes() -> Table:
    rows = []
    for size in (30, 300):
        with TemporaryDirectory() as scratch:
            folder = Path(scratch, "class")
            folder.mkdir()
            for number in range(size):
                (folder / f"{number}.py").write_text(AGENT.format(cell=number % 9))
            seconds, megabytes = _grade(folder)
            (folder / "late.py").write_text(AGENT.format(cell=4))
            late_seconds, _ = _grade(folder)
        rows.append([str(size), f"{seconds:.0f}", f"{megabytes:.0f}", f"{late_seconds:.1f}"])
    return ["submissions to `ttt grade`, with two workers", "seconds", "peak MB", "seconds for a late one"], rows


def _grade(folder: Path) -> tuple[float, float]:
    """The command's seconds, and the most megabytes that it and its workers held at once."""
    command = [sys.executable, "-m", "ttt_agents", "grade", str(folder), f"{folder}.csv", "--workers", "2"]
    start, peak = time.perf_counter(), 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as grading:
        grader = psutil.Process(grading.pid)
        while grading.poll() is None:
            with suppress(psutil.Error):  # a worker has just ended
                peak = max(peak, sum(each.memory_info().rss for each in [grader, *grader.children()]))
            time.sleep(0.1)
    if grading.returncode:
        raise subprocess.CalledProcessError(grading.returncode, command)
    return time.perf_counter() - start, peak / 1e6
