"""The global random generators and thread pools, which a run borrows."""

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
    """Seeds the generators and limits the threads, and puts all back afterwards."""
    with seeded_globals(seed), threadpool_limits(threads, "blas"), ExitStack() as afterwards:
        if torch := sys.modules.get("torch"):
            afterwards.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(threads)
        yield


def generators_now(seed: int, with_users_code: bool) -> tuple[Tensors, dict[str, Any]]:
    """Their arrays, and the rest of numpy's state. Those that nothing has drawn from since the seed are left out."""
    numpy_state: dict[str, Any] = dict(np.random.get_state(legacy=False))
    tensors = {"numpy_generator": numpy_state["state"].pop("key")}
    # Our own code never draws from Python's, but other threads do, as on a Dask worker.
    if with_users_code and (python_state := random.getstate()) != random.Random(seed).getstate():
        tensors["python_generator"] = np.array(python_state[1], dtype=np.uint32)
        tensors["python_spare_normal"] = np.array([] if python_state[2] is None else [python_state[2]])
    torch = sys.modules.get("torch")
    if torch and not torch.equal(torch.get_rng_state(), torch.Generator().manual_seed(seed).get_state()):
        tensors["torch_generator"] = torch.get_rng_state().numpy()
    return tensors, numpy_state


def restore_generators(tensors: Tensors, numpy_state: dict[str, Any]) -> None:
    np.random.set_state(numpy_state | {"state": numpy_state["state"] | {"key": tensors["numpy_generator"]}})
    if "python_generator" in tensors:
        spare = next(iter(tensors["python_spare_normal"].tolist()), None)
        random.setstate((random.Random.VERSION, tuple(tensors["python_generator"].tolist()), spare))
    if "torch_generator" in tensors and (torch := sys.modules.get("torch")):
        torch.set_rng_state(torch.from_numpy(tensors["torch_generator"]))
