"""The global random generators of Python, numpy and torch, which a user's code may draw from."""

import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np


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
