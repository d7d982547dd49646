"""Stopping a user's code that runs too long, in any thread and on any system, by tracing it."""

import contextlib
import sys
import time
import weakref
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from types import FrameType
from typing import Any

_GRACE = 0.2  # seconds in which code that was stopped may clean up
# These are never interrupted, because they put process-wide settings back.
_OUR_FILES = (str(Path(__file__).parents[1] / "adapters"), str(Path(__file__).parents[1] / "policies"))


class OutOfTime(BaseException):
    """Like KeyboardInterrupt, it passes through `except Exception`."""


@contextlib.contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Raises OutOfTime if the block runs longer than this, even if the code in it catches that."""
    tracer, earlier = _Tracer(seconds), sys.gettrace()
    sys.settrace(tracer.trace)
    try:
        yield
    except Exception:
        if not tracer.has_fired:  # or else the error comes of being stopped
            raise
    finally:
        sys.settrace(earlier)
    if tracer.has_fired:
        raise OutOfTime


class _Tracer:
    """Raises once at the deadline and, after a grace, at every line, so that a bare `except:` cannot hold it."""

    def __init__(self, seconds: float) -> None:
        self.deadline, self.has_fired = time.perf_counter() + seconds, False

    def trace(self, frame: FrameType, event: str, argument: Any) -> Any:
        if event == "call" and frame.f_code.co_filename.startswith((*_OUR_FILES, contextlib.__file__)):
            return None
        if event != "line" or time.perf_counter() < self.deadline:
            return self.trace
        if not self.has_fired:
            self.deadline, self.has_fired = time.perf_counter() + _GRACE, True
        # When a tracer raises, Python stops tracing and then drops the frame's tracer. That is our cue to resume.
        frame.f_trace = partial(self.trace)
        weakref.finalize(frame.f_trace, self._resume, frame)
        raise OutOfTime

    def _resume(self, frame: FrameType) -> None:
        sys.settrace(self.trace)
        frame.f_trace = self.trace
