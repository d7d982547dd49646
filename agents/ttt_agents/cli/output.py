"""Printing for the commands: text that is safe for a terminal, and JSON that users' code cannot disturb."""

import atexit
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from typing import Any, TextIO


def say(text: str, file: TextIO | None = None) -> None:
    """Print `text` without letting control characters, as in a file's name, act on the terminal."""
    import ttt_envs.game.console as console  # imported late, because it loads numpy, which would slow down --help

    console.say(text, file)


def print_json(record: dict[str, Any]) -> None:
    from ttt_agents.storage.files import FORMAT

    print(json.dumps({"format": FORMAT} | record, indent=2, allow_nan=False))


@contextmanager
def stdout_to_stderr() -> Iterator[None]:
    """Send whatever users' code prints to standard error, so that standard output holds only the command's result.

    The file descriptor is redirected as well as `sys.stdout`, because C code and subprocesses write to it directly.
    """
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(saved, 1)
        os.close(saved)
        atexit.register(_give_up_stdout)


def _give_up_stdout() -> None:
    """Redirect standard output for good as the process exits, so that late prints cannot follow the result.

    Exit handlers run in reverse order, so this one runs before any that users' code registered, and before C
    libraries flush their buffers.
    """
    with suppress(OSError, ValueError):
        sys.stdout.flush()
        os.dup2(2, 1)
