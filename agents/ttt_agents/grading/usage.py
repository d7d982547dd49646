"""The time and the memory that a process uses, together with the processes that it starts."""

import time
from contextlib import suppress

import psutil

POLL_SECONDS = 0.1


class Usage:
    """Call `measure` every `POLL_SECONDS`.

    :ivar seconds: the processor's time, so that a busy machine costs a submission nothing. A spell in which no process
        ran at all counts in full, so that sleeping for ever also reaches a limit
    :ivar megabytes: the memory in use at the last measurement
    """

    def __init__(self, pid: int) -> None:
        self.seconds = self.megabytes = 0.0
        self._root = psutil.Process(pid)
        self._processor_seconds: dict[psutil.Process, float] = {}
        self._measured_at = time.monotonic()
        self.measure()
        self.seconds = 0.0  # what the process did earlier does not count

    def measure(self) -> None:
        worked, memory = 0.0, 0
        for process in self._processes():
            with suppress(psutil.Error):  # the process has just ended
                times = process.cpu_times()
                total = times.user + times.system
                worked += total - self._processor_seconds.get(process, 0.0)
                self._processor_seconds[process] = total
                memory += process.memory_info().rss
        now = time.monotonic()
        # A long gap means that the measuring itself was paused, as when a laptop sleeps.
        waited = min(now - self._measured_at, 2 * POLL_SECONDS)
        self.seconds += worked or waited
        self.megabytes, self._measured_at = memory / 10**6, now

    def end_descendants(self) -> None:
        for process in self._processes() - {self._root}:
            with suppress(psutil.Error):
                process.kill()

    def _processes(self) -> set[psutil.Process]:
        """Those seen earlier are included, because a process leaves the family when its parent ends."""
        processes = {self._root, *filter(psutil.Process.is_running, self._processor_seconds)}
        with suppress(psutil.Error):
            processes.update(self._root.children(recursive=True))
        return processes
