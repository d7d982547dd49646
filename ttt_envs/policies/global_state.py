"""Process-wide settings that are changed while a user's code runs, safely however many threads do so."""

import random
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np

_LOCK = threading.RLock()


class _Router:
    """Stands for standard output. What the threads in `quiet` write goes to standard error."""

    def __init__(self) -> None:
        self.quiet: list[int] = []
        self.stream = sys.stdout

    def __getattr__(self, name: str) -> Any:
        return getattr(sys.stderr if threading.get_ident() in self.quiet else self.stream, name)


_ROUTER = _Router()


@contextmanager
def prints_to_stderr() -> Iterator[None]:
    """`redirect_stdout` will not do: threads that overlap restore each other's redirection, for good."""
    with _LOCK:
        if not _ROUTER.quiet and sys.stdout is not _ROUTER:
            _ROUTER.stream, sys.stdout = sys.stdout, _ROUTER
        _ROUTER.quiet.append(threading.get_ident())
    try:
        yield
    finally:
        with _LOCK:
            _ROUTER.quiet.remove(threading.get_ident())
            if not _ROUTER.quiet and sys.stdout is _ROUTER:
                sys.stdout = _ROUTER.stream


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
            random.seed(seed)
            np.random.seed(seed)
            if torch := sys.modules.get("torch"):
                afterwards.callback(torch.set_rng_state, torch.get_rng_state())
                torch.default_generator.manual_seed(seed)
        yield
