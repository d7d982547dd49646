"""Delaying Ctrl-C and SIGTERM until training has saved a checkpoint, so that stopping loses no work."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType


class Interrupted(KeyboardInterrupt):
    """A signal stopped the work. The message tells the user how to resume."""

    def __init__(self, message: str = "Stopped.", signal_number: int = signal.SIGINT) -> None:
        super().__init__(message)
        self.signal_number = signal_number


class Interrupts:
    """Receives requests to stop. Wrap all the work in `caught`, and the part that must save first in `held`.

    :param should_stop: a function that returns True to ask for a stop, for work in a thread, which gets no signals
    """

    def __init__(self, should_stop: Callable[[], bool] | None = None) -> None:
        self._should_stop = should_stop
        self.pending: int | None = None  # the number of the signal that asked for a stop
        self._holding = self._waited = False

    def wants_stop(self) -> bool:
        if self.pending is None and self._should_stop is not None and self._should_stop():
            self.pending = signal.SIGTERM
        return self.pending is not None

    @contextmanager
    def caught(self, advice: str) -> Iterator[None]:
        """Turn Ctrl-C and SIGTERM into an `Interrupted` whose message ends with `advice`."""
        # Python lets only the main thread set signal handlers.
        numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
        earlier = {number: signal.signal(number, self._receive) for number in numbers}
        try:
            yield
        except KeyboardInterrupt:
            news = "Stopped, and saved." if self._waited else "Stopped."
            raise Interrupted(f"{news} {advice}", self.pending or signal.SIGINT) from None
        finally:
            for number, handler in earlier.items():
                signal.signal(number, handler or signal.SIG_DFL)

    @contextmanager
    def held(self) -> Iterator[None]:
        """Delay a signal until the block ends. The block should poll `wants_stop`, and save and leave when asked.

        A second Ctrl-C is not delayed, so that a user can always get out.
        """
        self._holding = True
        try:
            yield
        finally:
            self._holding = False
        if self.pending:
            self._waited = True
            raise KeyboardInterrupt

    def _receive(self, number: int, frame: FrameType | None) -> None:
        is_second_ctrl_c = self.pending == number == signal.SIGINT
        self.pending = number
        if is_second_ctrl_c or not self._holding:
            raise KeyboardInterrupt
