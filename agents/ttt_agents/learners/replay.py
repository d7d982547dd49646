"""A buffer of the latest examples, from which a learner draws at random."""

import numpy as np

from ttt_agents.storage.tensors import Tensors
from ttt_envs.game.rules import Array


class Replay:
    """A ring buffer of named arrays, with one row of each per example. The first `add` sets the arrays' shapes."""

    def __init__(self, size: int) -> None:
        self._size, self._added = size, 0
        self._arrays: Tensors = {}

    def __len__(self) -> int:
        return min(self._added, self._size)

    def add(self, **examples: Array) -> None:
        count = len(next(iter(examples.values())))
        rows = (self._added + np.arange(count)) % self._size
        for name, array in examples.items():
            if name not in self._arrays:
                self._arrays[name] = np.zeros((self._size, *array.shape[1:]), dtype=array.dtype)
            self._arrays[name][rows] = array
        self._added += count

    def sample(self, count: int, rng: np.random.Generator) -> Tensors:
        rows = rng.integers(len(self), size=count)
        return {name: array.take(rows, axis=0) for name, array in self._arrays.items()}

    def state(self) -> Tensors:
        return {name: array[: self._added] for name, array in self._arrays.items()} | {"added": np.array(self._added)}

    def restore(self, state: Tensors) -> None:
        if examples := {name: array for name, array in state.items() if name != "added"}:
            self.add(**examples)
        self._added = int(state["added"])
