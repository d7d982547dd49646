"""Process-wide settings that are changed while a user's code runs, safely however many threads do so."""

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
_quiet_threads: list[int] = []  # those that are inside `prints_to_stderr`, once for each time that they entered it
_routers: list["_Router"] = []  # for standard output and standard error, while any thread is quiet
_users_streams: dict[int, object] = {}  # by id; see `_keep_alive`


@io.TextIOBase.register  # so that a copy of an agent shares it, like any other file
class _Router:
    """Stands for the standard stream `real`. What the quiet threads write goes to `quiet`."""

    def __init__(self, real: TextIO, quiet: TextIO) -> None:
        self.real, self.quiet = real, quiet

    def __getattr__(self, name: str) -> Any:
        return getattr(self.quiet if threading.get_ident() in _quiet_threads else self.real, name)

    def detach(self) -> Any:
        """Only lends the buffer, because the real stream is needed again afterwards."""
        return self.buffer


@contextmanager
def prints_to_stderr() -> Iterator[None]:
    """Sends what this thread prints to standard error, and afterwards undoes any change to the standard streams.

    `redirect_stdout` will not do: threads that overlap restore each other's redirection, for good.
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
    """A stream such as `io.TextIOWrapper(sys.stdout.buffer)` closes what it wraps when it is garbage-collected."""
    _users_streams[id(stream)] = stream
    with suppress(Exception):  # it may be closed, or have no `flush` or `name`
        stream.flush()
        if Path(stream.name).exists():  # a file of the user's own, such as os.devnull, which may close
            del _users_streams[id(stream)]


def generator_states() -> tuple[object, ...]:
    """The global generators of Python, numpy and torch. If the result changes, something drew from one."""
    numpy_state = np.random.get_state(legacy=False)["state"]
    torch = sys.modules.get("torch")
    return (
        random.getstate(),
        [np.asarray(part).tobytes() for part in numpy_state.values()],
        torch and torch.get_rng_state().numpy().tobytes(),
    )


@contextmanager
def seeded_globals(seed: int | None) -> Iterator[None]:
    """Seeds the global generators, and puts them back afterwards. Without a seed they are left to run."""
    with ExitStack() as afterwards:
        if seed is not None:
            afterwards.callback(random.setstate, random.getstate())
            afterwards.callback(np.random.set_state, np.random.get_state())
            if torch := sys.modules.get("torch"):
                afterwards.callback(torch.set_rng_state, torch.get_rng_state())
            seed_globals(seed)
        yield


def seed_globals(seed: int) -> None:
    """Seeds the global generators for good, so call it only inside `seeded_globals`."""
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed)
