"""Seeding, saving and restoring the global random generators, so that a run is repeatable and can be resumed."""

import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from ttt_agents.storage.tensors import Tensors
from ttt_envs.policies.global_state import seeded_globals


@contextmanager
def isolated(seed: int, threads: int) -> Iterator[None]:
    """Seed the global generators and limit the threads of numpy and torch. The caller's own are restored afterwards."""
    with seeded_globals(seed), threadpool_limits(threads, "blas"), ExitStack() as afterwards:
        if torch := sys.modules.get("torch"):
            afterwards.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(threads)
        yield


def generator_states(seed: int, with_users_code: bool) -> tuple[Tensors, dict[str, Any]]:
    """The state of the global generators, for a checkpoint: their arrays, and the rest of numpy's state as a dict.

    Python's and torch's generators are left out if nothing has drawn from them, since `seed` then restores them.
    """
    numpy_state: dict[str, Any] = dict(np.random.get_state(legacy=False))
    tensors = {"numpy_generator": numpy_state["state"].pop("key")}
    # Python's generator matters only to users' code. Without such code it is left out, because other threads draw
    # from it, as on a Dask worker, and the checkpoints of identical runs would then differ.
    if with_users_code and (python_state := random.getstate()) != random.Random(seed).getstate():
        tensors["python_generator"] = np.array(python_state[1], dtype=np.uint32)
        tensors["python_spare_normal"] = np.array([] if python_state[2] is None else [python_state[2]])
    torch = sys.modules.get("torch")
    if torch and not torch.equal(torch.get_rng_state(), torch.Generator().manual_seed(seed).get_state()):
        tensors["torch_generator"] = torch.get_rng_state().numpy()
    return tensors, numpy_state


def restore_generators(tensors: Tensors, numpy_state: dict[str, Any]) -> None:
    """Return the global generators to the state that `generator_states` recorded."""
    np.random.set_state(numpy_state | {"state": numpy_state["state"] | {"key": tensors["numpy_generator"]}})
    if "python_generator" in tensors:
        spare = next(iter(tensors["python_spare_normal"].tolist()), None)
        random.setstate((random.Random.VERSION, tuple(tensors["python_generator"].tolist()), spare))
    if "torch_generator" in tensors and (torch := sys.modules.get("torch")):
        torch.set_rng_state(torch.from_numpy(tensors["torch_generator"]))
