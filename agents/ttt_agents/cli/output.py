"""Printing for the commands: text that is safe for a terminal, and results that users' code cannot disturb."""

import atexit
import json
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any, TextIO

_STDOUT, _STDERR = 1, 2  # the file descriptors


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
    Users' code gets streams of its own, so that it can replace, wrap or close them without harm to the command's.
    """
    sys.stdout.flush()
    with ExitStack() as afterwards:
        afterwards.callback(atexit.register, _give_up_stdout)
        for descriptor in (_STDOUT, _STDERR):
            saved = os.dup(descriptor)
            afterwards.callback(os.close, saved)
            afterwards.callback(os.dup2, saved, descriptor)
        afterwards.callback(sys.stdout.flush)  # users' code can still reach this stream, as `sys.__stdout__`
        os.dup2(_STDERR, _STDOUT)
        with redirect_stdout(_users_stream(_STDOUT)), redirect_stderr(_users_stream(_STDERR)):
            yield


def _users_stream(descriptor: int) -> TextIO:
    stream = open(descriptor, "w", 1, sys.stderr.encoding, "backslashreplace", closefd=False)  # noqa: SIM115
    # Many scripts begin with `sys.stdout = io.TextIOWrapper(sys.stdout.buffer)`. When a second script does so, the
    # first wrapper is discarded, and would close the buffer that both share.
    stream.buffer.close = stream.buffer.flush  # type: ignore[method-assign]
    return stream


def _give_up_stdout() -> None:
    """Redirect standard output for good as the process exits, so that late prints cannot follow the result.

    Exit handlers run in reverse order, so this one runs before any that users' code registered, and before C
    libraries flush their buffers.
    """
    with suppress(OSError, ValueError, AttributeError):
        sys.stdout.flush()
        os.dup2(_STDERR, _STDOUT)
