"""Stopping a user's code that runs too long, in any thread and on any system, by tracing it."""

import contextlib
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from types import FrameType
from typing import Any

# Code in this folder is never interrupted, because it must restore the modes of torch modules.
_OUR_FILES = str(Path(__file__).parent)


class OutOfTime(BaseException):
    """A BaseException like KeyboardInterrupt, so that a user's `except Exception` does not catch it."""


@contextlib.contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Raises OutOfTime if the block runs longer than `seconds`.

    The block is interrupted only once, so a loop that catches everything with a bare `except:` runs on.
    """
    deadline, was_interrupted = time.perf_counter() + seconds, False

    def trace(frame: FrameType, event: str, argument: Any) -> Any:
        nonlocal was_interrupted
        if event == "call" and frame.f_code.co_filename.startswith((_OUR_FILES, contextlib.__file__)):
            return None
        if event == "line" and time.perf_counter() >= deadline:
            was_interrupted = True
            raise OutOfTime  # Python stops tracing when a tracer raises
        return trace

    earlier_tracer = sys.gettrace()
    sys.settrace(trace)
    try:
        yield
    except Exception:
        if not was_interrupted:  # otherwise the interruption caused this error
            raise
    finally:
        sys.settrace(earlier_tracer)
    if was_interrupted:  # the code caught the interruption, so its answer does not count
        raise OutOfTime
