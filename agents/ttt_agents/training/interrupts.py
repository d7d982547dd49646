"""Ctrl-C and SIGTERM, held back until there is a good moment to save."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType


class Interrupted(KeyboardInterrupt):
    """Work was stopped from outside. The message says how to go on."""

    def __init__(self, message: str = "Stopped.", signal_number: int = signal.SIGINT) -> None:
        super().__init__(message)
        self.signal_number = signal_number


class Interrupts:
    def __init__(self, should_stop: Callable[[], bool] = bool) -> None:
        self._should_stop = should_stop
        self.pending: int | None = None
        self._holding = self._waited = False

    def wants_stop(self) -> bool:
        if self.pending is None and self._should_stop():
            self.pending = signal.SIGTERM
        return self.pending is not None

    @contextmanager
    def caught(self, advice: str) -> Iterator[None]:
        """Turn both signals into `Interrupted`, with `advice`. Only the main thread receives signals."""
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
        """Inside, a signal only sets `pending` and takes effect at the end. A second Ctrl-C does not wait."""
        self._holding = True
        try:
            yield
        finally:
            self._holding = False
        if self.pending:
            self._waited = True
            raise KeyboardInterrupt

    def _receive(self, number: int, frame: FrameType | None) -> None:
        insists = self.pending == number == signal.SIGINT
        self.pending = number
        if insists or not self._holding:
            raise KeyboardInterrupt
