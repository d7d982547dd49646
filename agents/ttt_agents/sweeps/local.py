"""A sweep's runs on local processes.

The standard library's pools are not used, because when one worker dies they hang or fail all the other runs too.
"""

import multiprocessing
import os
import signal
import sys
import threading
import warnings
from collections import Counter, deque
from collections.abc import Generator, Sequence
from contextlib import suppress
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any

from ttt_agents.sweeps.jobs import Job, train_in_folder

_ATTEMPTS = 3
_MOST_ON_WINDOWS = 61  # Windows can wait on only so many pipes at once; ProcessPoolExecutor has the same limit


class _Worker:
    def __init__(self) -> None:
        # Spawn on every system, as macOS and Windows do by default, because torch can hang after a fork.
        context = multiprocessing.get_context("spawn")
        self.pipe, far_end = context.Pipe()
        self.process = context.Process(target=_serve, args=(far_end,), daemon=True)
        self.process.start()
        far_end.close()

    def stop(self) -> None:
        # SIGTERM makes the run save a checkpoint. Windows ends the process at once, so there the run will resume from
        # its previous checkpoint.
        self.process.terminate()
        self.pipe.close()
        self.process.join()


def run_locally(jobs: Sequence[Job], workers: int | None) -> Generator[tuple[Path, str | None], None, None]:
    """Yield each run's folder as the run ends, with the reason for its failure or None."""
    waiting, attempts = deque(jobs), Counter[Path]()
    most_busy = _worker_count(workers)
    idle: list[_Worker] = []
    busy: dict[_Worker, Job] = {}
    try:
        while waiting or busy:
            while waiting and len(busy) < most_busy:
                worker = idle.pop() if idle else _Worker()
                busy[worker] = waiting.popleft()
                with suppress(OSError):  # if the worker has died, `recv` below fails and the job is tried again
                    worker.pipe.send(busy[worker])
            ready = wait([worker.pipe for worker in busy])
            for worker in [worker for worker in busy if worker.pipe in ready]:
                job = busy.pop(worker)
                try:
                    failure = worker.pipe.recv()
                    idle.append(worker)
                except (EOFError, OSError):
                    worker.stop()
                    attempts[job.folder] += 1
                    if attempts[job.folder] < _ATTEMPTS:
                        waiting.appendleft(job)
                        continue
                    failure = (
                        f"The run's process died {_ATTEMPTS} times, last with exit code {worker.process.exitcode}."
                    )
                yield job.folder, failure
    finally:
        for worker in (*busy, *idle):
            worker.stop()


def _worker_count(asked: int | None) -> int:
    count = asked or _cores()
    allowed = min(count, _MOST_ON_WINDOWS) if sys.platform == "win32" else count
    if asked and allowed < asked:
        warnings.warn(f"Windows allows {allowed} workers, not {asked}. For more, use --scheduler.", stacklevel=1)
    return allowed


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _serve(pipe: Any) -> None:
    """A worker's main loop. The worker ignores Ctrl-C, because the parent process stops each worker by a signal."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    with suppress(EOFError, OSError, KeyboardInterrupt):
        while True:
            pipe.send(train_in_folder(pipe.recv(), should_stop=lambda: False))


def _die_with_parent() -> None:
    """Exit when the sweep's process dies. A worker left behind would keep its run locked against the next sweep."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
