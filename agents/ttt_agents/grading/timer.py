"""A submission's time limit, kept inside its process, so that what was found by then can still be reported."""

import _thread
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType

from ttt_agents.grading.flags import line_of, students_frames
from ttt_agents.grading.usage import POLL_SECONDS, Usage
from ttt_envs.scoring.clock import Clock

_ASKING_SHARE = 0.9  # the share of the time limit in which questions are put; the rest is for the last answer


class Timer(Clock):
    """An assessment's clock that goes by `Usage`. At the limit it interrupts the student's code, as Ctrl-C would.

    :param seconds: the limit
    :param folder: holds the student's code
    :ivar stuck_at: the student's line, if the interrupted call had taken over half of the time
    """

    def __init__(self, seconds: float, folder: Path) -> None:
        self._asking_seconds = _ASKING_SHARE * seconds
        super().__init__(self._asking_seconds, self._asking_seconds, quiet=True)
        self._limit, self._folder, self._usage = seconds, folder, Usage(os.getpid())
        self.stuck_at = ""

    @property
    def elapsed(self) -> float:
        return self._usage.seconds

    @property
    def has_run_out(self) -> bool:
        return self.elapsed >= self._asking_seconds

    @contextmanager
    def running(self) -> Iterator[None]:
        """Count the time of the block, which must run in the main thread."""
        # A job that was started in the background inherits an ignored Ctrl-C, and could not be interrupted.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        finished = threading.Event()
        watcher = threading.Thread(target=self._watch, args=(finished,), daemon=True)
        watcher.start()
        try:
            yield
        finally:
            finished.set()
            watcher.join()

    def _watch(self, finished: threading.Event) -> None:
        main_thread = threading.main_thread().ident or 0
        call: FrameType | None = None  # the outermost frame of the student's code, which stays while one call lasts
        call_began = 0.0
        while not finished.wait(POLL_SECONDS):
            self._usage.measure()
            frames = students_frames(sys._current_frames()[main_thread], self._folder)
            if not frames:
                continue
            if frames[-1] is not call:
                call, call_began = frames[-1], self.elapsed
            if self.elapsed >= self._limit:
                if self.elapsed - call_began > self._limit / 2:
                    self.stuck_at = line_of(frames[-1])
                _interrupt(main_thread)


def _interrupt(main_thread: int) -> None:
    if sys.platform == "win32":
        _thread.interrupt_main()
    else:
        signal.pthread_kill(main_thread, signal.SIGINT)  # only a real signal also ends a sleep
