"""Training that cannot fit in memory, or that diverges, ends in a message."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ttt_agents.learners.registry import LEARNERS
from ttt_agents.runs.folder import RunFolder
from ttt_agents.training.config import Config
from ttt_envs.errors import InputError

_SMALLER = "Lower batch_size, hidden, buffer_size or games, and train into another --out."


def refuse_if_too_large(config: Config) -> None:
    """Beforehand, because a system that promises more memory than it has kills the process with no word."""
    if config.algo in LEARNERS:
        needed, installed = config.learner_settings.least_bytes(config.games, config.game.cells), _memory()
        if needed > installed:
            raise InputError(
                f"These settings need at least {needed / 1e9:,.1f} GB of memory, and this machine has "
                f"{installed / 1e9:,.1f} GB. {_SMALLER}"
            )


@contextmanager
def explained(folder: RunFolder) -> Iterator[None]:
    def kept() -> str:
        return (
            f"The last checkpoint in {folder.path} is kept." if folder.checkpoint.exists() else "Nothing was saved yet."
        )

    try:
        yield
    except FloatingPointError as error:
        raise InputError(
            f"Training diverged: {error}. {kept()}\nLower the learning rate, and train into another --out."
        ) from error
    except (MemoryError, RuntimeError) as error:
        if not isinstance(error, MemoryError) and not re.search("allocate memory|enough memory|bad_alloc", str(error)):
            raise
        raise InputError(f"Training ran out of memory. {kept()}\n{_SMALLER}") from error


def _memory() -> float:
    limits = [float("inf")]
    with suppress(AttributeError, ValueError, OSError):  # not on Windows
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    with suppress(ValueError, OSError):  # a container's own limit
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(limits)
