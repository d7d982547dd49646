"""The format of a saved policy: a learner's weights or table as plain arrays, with a description. It needs no torch."""

from dataclasses import asdict, dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

from ttt_agents.policies.inference import ACTIVATIONS, Scorer
from ttt_agents.policies.move_table import record_moves
from ttt_agents.runs.folder import RunFolder
from ttt_agents.runs.migrate import require_policy_of_checkpoint
from ttt_agents.storage.files import DamagedFileError, interpreting
from ttt_agents.storage.tensors import Tensors, pack_tensors, read_tensors
from ttt_envs.game.game import Game
from ttt_envs.game.rules import Array
from ttt_envs.policies.protocol import GamePolicy


@dataclass(frozen=True)
class Snapshot:
    """A learner's policy at one moment. docs/formats.md describes the architectures and their tensors."""

    game: Game
    architecture: dict[str, Any]
    tensors: Tensors

    @classmethod
    def read(cls, path: Path) -> Self:
        folder = RunFolder(path.parent)
        try:
            tensors, metadata = read_tensors(path, "policy")
            with interpreting(path, "policy"):
                snapshot = cls(Game(**metadata["game"]), metadata["architecture"], tensors)
                _check_shapes(snapshot.architecture, tensors, snapshot.game.cells)
            if "checksum" not in metadata and path == folder.policy:
                require_policy_of_checkpoint(folder, tensors)
        except DamagedFileError as error:
            if path in (folder.policy, folder.last_policy) and folder.checkpoint.exists():
                raise DamagedFileError(error.cause, f"Repair the file with: {folder.resume_command}") from error
            raise
        return snapshot

    @classmethod
    def of_moves(cls, policy: GamePolicy, use_symmetries: bool) -> Self:
        """A snapshot that holds a table of any policy's answers."""
        architecture = {"kind": "table", "outputs": "values", "symmetries": use_symmetries}
        return cls(policy.game, architecture, record_moves(policy, use_symmetries))

    def to_bytes(self) -> bytes:
        return pack_tensors("policy", self.tensors, {"game": asdict(self.game), "architecture": self.architecture})

    @property
    def has_value(self) -> bool:
        """Whether the network also gives a position's value, as AlphaZero's does. A search needs that value."""
        return bool(self.architecture["kind"] == "policy-value")

    def scores(self, observations: Array) -> Array:
        return self.scorer.scores(observations)

    @property
    def scorer(self) -> Scorer:
        return Scorer(self.game, self.architecture, self.tensors)


def _check_shapes(architecture: dict[str, Any], tensors: Tensors, cells: int) -> None:
    kind = architecture["kind"]
    if kind == "table":
        rows = max(1, len(tensors["boards"]))
        shapes: dict[str, tuple[int, ...]] = {"boards": (rows,), "values": (rows, cells)}
    else:
        inputs, outputs = {"mlp": (2 * cells, cells), "policy-value": (3 * cells, cells + 1)}[kind]
        shapes = {}
        for layer, (before, after) in enumerate(pairwise([inputs, *architecture["hidden"], outputs])):
            shapes |= {f"{layer}.weight": (after, before), f"{layer}.bias": (after,)}
    is_known = kind == "table" or architecture["activation"] in ACTIVATIONS
    is_known &= architecture["outputs"] in ("logits", "values") and isinstance(architecture["symmetries"], bool)
    if not is_known or any(tensors[name].shape != shape for name, shape in shapes.items()):
        raise ValueError("its weights do not fit its game")
