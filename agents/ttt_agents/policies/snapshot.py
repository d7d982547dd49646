"""A learner's policy, frozen as plain arrays: what is judged, played against and saved."""

from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from ttt_agents.storage.files import interpreting
from ttt_agents.storage.tensors import Tensors, pack_tensors, read_tensors
from ttt_envs.game.game import Game
from ttt_envs.game.rules import MAX_CELLS, Array, Rules
from ttt_envs.game.symmetry import symmetries
from ttt_envs.game.turns import Turns
from ttt_envs.policies.scored import ModelPolicy

ACTIVATIONS: dict[str, type[torch.nn.Module]] = {"relu": torch.nn.ReLU, "tanh": torch.nn.Tanh}


@dataclass(frozen=True)
class Snapshot:
    """docs/formats.md describes the architectures and their tensors."""

    game: Game
    architecture: dict[str, Any]
    tensors: Tensors

    @classmethod
    def read(cls, path: Path) -> Self:
        tensors, metadata = read_tensors(path, "policy")
        with interpreting(path, "policy"):
            snapshot = cls(Game(**metadata["game"]), metadata["architecture"], tensors)
            start = snapshot.game.position()
            if snapshot.scores(start.observation()[None]).shape != (1, snapshot.game.cells):
                raise ValueError("its weights do not fit its game")
        return snapshot

    def to_bytes(self) -> bytes:
        return pack_tensors("policy", self.tensors, {"game": asdict(self.game), "architecture": self.architecture})

    def policy(self, name: str = "agent") -> ModelPolicy:
        # Values are no distribution, so even when sampled they give only their best move.
        exploration = partial(float, 0) if self.architecture["outputs"] == "values" else None
        policy = ModelPolicy(self.game, name, self._scores_of, deterministic=True, masked=True, exploration=exploration)
        policy.fixed = True
        return policy

    def _scores_of(self, turns: Turns) -> Array:
        return self.scores(turns.observations)

    def scores(self, observations: Array) -> Array:
        forward = {"mlp": self._mlp, "table": self._table}[self.architecture["kind"]]
        if not self.architecture["symmetries"]:
            return forward(observations)
        images, sources = symmetries(self.game.rules).canonical(observations)
        seen = forward(images)
        scores = np.empty_like(seen)
        np.put_along_axis(scores, sources, seen, axis=1)
        return scores

    def _mlp(self, observations: Array) -> Array:
        activation = ACTIVATIONS[self.architecture["activation"]]()
        signal = torch.from_numpy(observations).flatten(1).float()
        for layer in range(len(self.architecture["hidden"]) + 1):
            weight, bias = (torch.from_numpy(self.tensors[f"{layer}.{part}"]) for part in ("weight", "bias"))
            signal = torch.nn.functional.linear(activation(signal) if layer else signal, weight, bias)
        return signal.numpy()

    def _table(self, observations: Array) -> Array:
        known, values = self.tensors["boards"], self.tensors["values"]
        boards = board_numbers(self.game.rules, observations)
        rows = np.minimum(known.searchsorted(boards), len(known) - 1)
        return np.asarray(values[rows] * (known[rows] == boards)[:, None])


def board_numbers(rules: Rules, observations: Array) -> Array:
    """Plane 0 in the low 16 bits and plane 1 above it. Saved tables depend on this numbering."""
    planes = observations.reshape(len(observations), rules.cells, 2)
    return np.asarray(rules.bits(planes[..., 0]) | (rules.bits(planes[..., 1]) << MAX_CELLS))
