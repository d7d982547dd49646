"""Process-wide state that is changed while a user's code runs: the standard streams and the random generators.

What an agent prints is sent to standard error, so that it cannot spoil a report on standard output. A thread whose
prints are being redirected is called quiet. Several threads may be quiet at once.
"""

import io
import random
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

import numpy as np

_LOCK = threading.RLock()
_quiet_threads: list[int] = []  # the ids of the threads inside `prints_to_stderr`, once for each entry
_routers: list["_Router"] = []  # for standard output and standard error, while any thread is quiet
_users_streams: dict[int, object] = {}  # streams that users' code installed, by id; see `_keep_alive`


@io.TextIOBase.register  # so that copies of an agent share a router, as they share any other file
class _Router:
    """Replaces the standard stream `real`. Quiet threads write to `quiet`, and all other threads to `real`."""

    def __init__(self, real: TextIO, quiet: TextIO) -> None:
        self.real, self.quiet = real, quiet

    def __getattr__(self, name: str) -> Any:
        return getattr(self.quiet if threading.get_ident() in _quiet_threads else self.real, name)

    def detach(self) -> Any:
        """Returns the buffer without detaching it, because the real stream is needed again afterwards."""
        return self.buffer


@contextmanager
def prints_to_stderr() -> Iterator[None]:
    """Sends what this thread prints to standard error, and afterwards undoes any change to the standard streams.

    `redirect_stdout` is not used, because two overlapping threads could leave the redirection in place for ever.
    """
    with _LOCK:
        if not _quiet_threads:
            # The routers are new each time, since users' code may have wrapped an earlier one, as colorama does.
            _routers[:] = _Router(sys.stdout, quiet=sys.stderr), _Router(sys.stderr, quiet=sys.stderr)
            sys.stdout, sys.stderr = _routers
        _quiet_threads.append(threading.get_ident())
    try:
        yield
    finally:
        with _LOCK:
            _quiet_threads.remove(threading.get_ident())
            if not _quiet_threads:
                remove_users_streams()
                sys.stdout, sys.stderr = (router.real for router in _routers)
                _routers.clear()


def remove_users_streams() -> None:
    """Inside `prints_to_stderr`, undoes what users' code has assigned to `sys.stdout` and `sys.stderr`."""
    streams = [sys.stdout, sys.stderr]
    if _routers and streams != _routers:
        sys.stdout, sys.stderr = _routers
        for stream in streams:
            _keep_alive(stream)


def _keep_alive(stream: TextIO) -> None:
    """Keeps a reference to a stream that a user's code installed.

    A stream such as `io.TextIOWrapper(sys.stdout.buffer)` would close the real standard output if it were
    garbage-collected.
    """
    _users_streams[id(stream)] = stream
    with suppress(Exception):  # the stream may be closed, or have no `flush` or `name`
        stream.flush()
        if Path(stream.name).exists():  # a file that the user opened, such as os.devnull, is safe to close
            del _users_streams[id(stream)]


def generator_states() -> tuple[object, ...]:
    """The states of Python's, numpy's and torch's global generators. A change shows that a number was drawn."""
    numpy_state = np.random.get_state(legacy=False)["state"]
    torch = sys.modules.get("torch")
    return (
        random.getstate(),
        [np.asarray(part).tobytes() for part in numpy_state.values()],
        torch.get_rng_state().numpy().tobytes() if torch else None,
    )


@contextmanager
def seeded_globals(seed: int | None) -> Iterator[None]:
    """Seeds the global generators, and restores their states afterwards. With no seed it does nothing."""
    with ExitStack() as afterwards:
        if seed is not None:
            afterwards.callback(random.setstate, random.getstate())
            afterwards.callback(np.random.set_state, np.random.get_state())
            if torch := sys.modules.get("torch"):
                afterwards.callback(torch.set_rng_state, torch.get_rng_state())
            seed_globals(seed)
        yield


def seed_globals(seed: int) -> None:
    """Seeds the global generators and does not restore them, so call this only inside `seeded_globals`."""
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed)
