"""Computing a score for each cell from a saved policy's arrays, with numpy alone."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ttt_agents.policies.search import as_network, search
from ttt_agents.storage.tensors import Tensors
from ttt_envs.game.game import Game
from ttt_envs.game.graph import chunks
from ttt_envs.game.rules import MAX_CELLS, Array, Rules
from ttt_envs.game.symmetry import symmetries
from ttt_envs.game.turns import Turns

Forward = Callable[[Array], Array]  # from observations to a score for each cell

ACTIVATIONS: dict[str, Forward] = {"relu": lambda signal: np.maximum(signal, 0, out=signal), "tanh": np.tanh}
_NODES_AT_ONCE = 1 << 17  # in all the search trees of one batch, which bounds the memory that a search takes
_GRID = 1 << 12  # during a search, the network's outputs are rounded to multiples of 1 / _GRID


@dataclass(frozen=True)
class Scorer:
    """Runs a saved network, or looks boards up in a saved table. docs/formats.md describes both."""

    game: Game
    architecture: dict[str, Any]
    tensors: Tensors

    def scores(self, observations: Array) -> Array:
        """A logit or a value for each cell of each board. Taken cells are not masked."""
        rules, kind, use_symmetries = self.game.rules, self.architecture["kind"], self.architecture["symmetries"]
        if kind == "policy-value":
            return as_network(rules, self._layers, use_symmetries)(rules.keys_of(observations))[0]
        forward = {"mlp": self._mlp, "table": self._table}[kind]
        return with_symmetries(rules, forward, observations) if use_symmetries else forward(observations)

    def scores_of_turns(self, turns: Turns) -> Array:
        return self.scores(turns.observations)

    def scores_after_search(self, simulations: int, turns: Turns) -> Array:
        rules = self.game.rules
        network = as_network(rules, self._layers_in_any_batch, self.architecture["symmetries"])
        batches = chunks(turns.keys, max(1, _NODES_AT_ONCE // simulations))
        return np.concatenate([search(rules, keys, network, simulations).ranking(simulations) for keys in batches])

    def _layers_in_any_batch(self, inputs: Array) -> Array:
        """Outputs that do not depend on the size of the batch.

        A difference in the last bit can change a search's move, so this computes in float64 and rounds the result.
        """
        outputs: Array = np.round(self._layers(inputs.astype(np.float64)) * _GRID) / _GRID
        return outputs.astype(np.float32)

    def _mlp(self, observations: Array) -> Array:
        return self._layers(observations.reshape(len(observations), 2 * self.game.cells).astype(np.float32))

    def _layers(self, signal: Array) -> Array:
        activation = ACTIVATIONS[self.architecture["activation"]]
        for layer in range(len(self.architecture["hidden"]) + 1):
            weights = self.tensors[f"{layer}.weight"].astype(signal.dtype, copy=False)
            signal = (activation(signal) if layer else signal) @ weights.T
            signal += self.tensors[f"{layer}.bias"]
        return signal

    def _table(self, observations: Array) -> Array:
        known, values = self.tensors["boards"], self.tensors["values"]
        boards = board_numbers(self.game.rules, observations)
        rows = np.minimum(known.searchsorted(boards), len(known) - 1)
        return np.asarray(values[rows] * (known[rows] == boards)[:, None])


def board_numbers(rules: Rules, observations: Array) -> Array:
    """A number for each board: plane 0 in the low 16 bits, plane 1 in the next 16. Saved tables depend on this."""
    planes = observations.reshape(len(observations), rules.cells, 2)
    return np.asarray(rules.bits(planes[..., 0]) | (rules.bits(planes[..., 1]) << MAX_CELLS))


def with_symmetries(rules: Rules, forward: Forward, observations: Array) -> Array:
    """Turns each board to its standard orientation, scores the result, and maps the scores back to the real cells."""
    images, sources = symmetries(rules).canonical(observations)
    seen = forward(images)
    scores = np.empty_like(seen)
    np.put_along_axis(scores, sources, seen, axis=1)
    return scores
