"""A learner's policy, frozen as plain arrays: what is judged, played against and saved. It needs no torch."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ttt_agents.policies.prediction import predict
from ttt_agents.policies.search import MOST_SIMULATIONS, as_network, search
from ttt_agents.runs.folder import RunFolder
from ttt_agents.storage.files import DamagedFileError, interpreting
from ttt_agents.storage.tensors import Tensors, pack_tensors, read_tensors
from ttt_envs.adapters.model_policy import FLOAT32_ROUNDING, ModelPolicy, Scores
from ttt_envs.errors import InputError
from ttt_envs.game.game import Game
from ttt_envs.game.graph import chunks, is_large
from ttt_envs.game.ranking import ranking
from ttt_envs.game.rules import MAX_CELLS, Array, Rules
from ttt_envs.game.symmetry import symmetries
from ttt_envs.game.turns import MoveLists, Turns
from ttt_envs.policies.protocol import GamePolicy, Traits, as_probabilities
from ttt_envs.scoring.exact.tables import PolicyTable

if TYPE_CHECKING:
    import torch

Forward = Callable[[Array], Array]  # from observations to a score for each cell

_NODES_AT_ONCE = 1 << 17
_GRID = 1 << 12
_ACTIVATIONS: dict[str, Forward] = {"relu": lambda signal: np.maximum(signal, 0, out=signal), "tanh": np.tanh}


@dataclass(frozen=True)
class Snapshot:
    """docs/formats.md describes the architectures and their tensors."""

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
                folder.require_policy_of_checkpoint(tensors)
        except DamagedFileError as error:
            if path in (folder.policy, folder.last_policy) and folder.checkpoint.exists():
                raise DamagedFileError(error.cause, f"Mend it with: {folder.resume_command}") from error
            raise
        return snapshot

    @classmethod
    def of_moves(cls, policy: GamePolicy, use_symmetries: bool) -> Self:
        """A table of any policy's answers. On a large board it holds only the positions that the policy can reach."""
        game, rules = policy.game, policy.game.rules
        boards: list[Array] = []
        answers: list[Array] = []

        def ask(observations: Array) -> Array:
            numbers, firsts, rows = np.unique(board_numbers(rules, observations), True, True)
            distinct = observations[firsts]
            chances = as_probabilities(policy(distinct, rules.masks(rules.keys_of(distinct))), game.cells)
            boards.append(numbers)
            answers.append(chances.astype(np.float32))
            return answers[-1][rows]

        def scores(turns: Turns) -> Array:
            return _with_symmetries(rules, ask, turns.observations) if use_symmetries else ask(turns.observations)

        recorder = ModelPolicy(game, policy.name, scores, Traits(masked=True, samples=False), rounding=0)
        for side in (0, 1):
            (PolicyTable.reachable if is_large(rules) else PolicyTable.everywhere)(recorder, side)
        known, firsts = np.unique(np.concatenate(boards), return_index=True)
        architecture = {"kind": "table", "outputs": "values", "symmetries": use_symmetries}
        return cls(game, architecture, {"boards": known, "values": np.concatenate(answers)[firsts]})

    def to_bytes(self) -> bytes:
        return pack_tensors("policy", self.tensors, {"game": asdict(self.game), "architecture": self.architecture})

    @property
    def has_value(self) -> bool:
        """Whether it is AlphaZero's kind of network, with which one can search."""
        return bool(self.architecture["kind"] == "policy-value")

    def policy(self, name: str = "agent") -> "SavedPolicy":
        rounding = 0 if self.architecture["kind"] == "table" else 4 * FLOAT32_ROUNDING
        # On a small board, finding the classes would take longer than answering.
        kind = SymmetricPolicy if self.architecture["symmetries"] and is_large(self.game.rules) else SavedPolicy
        return kind(self, name, self._scores_of, self.architecture["outputs"], rounding)

    def searching(self, name: str, simulations: int) -> "SavedPolicy":
        if simulations > MOST_SIMULATIONS:
            raise InputError(f"A search is limited to {MOST_SIMULATIONS:,} simulations, not {simulations:,}.")
        name = f"{name} (search {simulations})"
        return SearchingPolicy(self, name, partial(self._scores_after_search, simulations), "values", 0)

    def scores(self, observations: Array) -> Array:
        rules, use_symmetries = self.game.rules, self.architecture["symmetries"]
        if self.has_value:
            return as_network(rules, self._layers, use_symmetries)(rules.keys_of(observations))[0]
        forward = {"mlp": self._mlp, "table": self._table}[self.architecture["kind"]]
        return _with_symmetries(rules, forward, observations) if use_symmetries else forward(observations)

    def _scores_of(self, turns: Turns) -> Array:
        return self.scores(turns.observations)

    def _scores_after_search(self, simulations: int, turns: Turns) -> Array:
        rules = self.game.rules
        network = as_network(rules, self._layers_in_any_batch, self.architecture["symmetries"])
        batches = chunks(turns.keys, max(1, _NODES_AT_ONCE // simulations))
        return np.concatenate([search(rules, keys, network, simulations).ranking(simulations) for keys in batches])

    def _layers_in_any_batch(self, inputs: Array) -> Array:
        """One last bit can turn a search, so work in float64 and round off the bits that vary with the batch."""
        outputs: Array = np.round(self._layers(inputs.astype(np.float64)) * _GRID) / _GRID
        return outputs.astype(np.float32)

    def _mlp(self, observations: Array) -> Array:
        return self._layers(observations.reshape(len(observations), 2 * self.game.cells).astype(np.float32))

    def _layers(self, signal: Array) -> Array:
        activation = _ACTIVATIONS[self.architecture["activation"]]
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


class SavedPolicy(ModelPolicy):
    def __init__(self, snapshot: Snapshot, name: str, scores: Scores, outputs: str, rounding: float) -> None:
        traits = Traits(masked=True, samples=False, immutable=True)
        super().__init__(snapshot.game, name, scores, traits, rounding=rounding)
        self.snapshot, self._has_logits = snapshot, outputs == "logits"
        self._answers_with_chances = False

    def sampling(self) -> "SavedPolicy":
        """Values are no distribution, so a policy that has only those gives its best move a chance of 1."""
        notes = self.notes
        if not self._has_logits and not self._answers_with_chances:
            reason = "A search gives one move" if self.snapshot.has_value else "Only its moves were saved"
            notes += (f"{reason}, with no chances to sample from, so it plays its best move.",)
        sampler = self.with_traits(samples=self._has_logits, notes=notes)
        sampler._answers_with_chances = True
        return sampler

    def to_torch(self) -> "torch.nn.Module":
        """A module from a float batch of planes to a score for each cell. Its argmax is this policy's best move."""
        snapshot = self.snapshot
        if snapshot.architecture["kind"] == "table":
            raise InputError(
                f"{self.name} is saved as a table, and only a network can be a torch module. "
                "Use its predict(observation), or train with --algo ppo, dqn or alphazero."
            )
        from ttt_agents.policies.torch_export import PolicyModule

        return PolicyModule(self.game.rules, snapshot.architecture, snapshot.tensors)

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool | None = None,
        action_masks: Any = None,
    ) -> tuple[Array, Any]:
        """The cells to play and `state`, as a Stable-Baselines3 model gives them.

        :param observation: planes, a batch of them, or PettingZoo's dict
        :param state: handed back, because a saved policy has no memory
        :param episode_start: not used, for the same reason
        :param deterministic: whether it plays its best move, or samples; by default, as it was loaded
        :param action_masks: not needed, because it never plays a taken cell
        """
        samples = self.samples if deterministic is None else not deterministic
        player = self.sampling().with_traits(samples=self._has_logits and samples)
        return predict(player, observation, action_masks), state

    def _reply(self, turns: Turns) -> Array:
        answers = super()._reply(turns)
        return as_probabilities(answers, self.game.cells) if self._answers_with_chances else answers


class SearchingPolicy(SavedPolicy):
    def to_torch(self) -> "torch.nn.Module":
        raise InputError(
            f"{self.name} plays by a search, which cannot be a torch module. "
            "Use its predict(observation), or load it without search= for the bare network."
        )


class SymmetricPolicy(SavedPolicy):
    """The turned and mirrored forms of a board share their scores, so it works out each such class only once."""

    @cached_property
    def _best_cells(self) -> Array:
        """By the place of a class's least image, the cells with the top score, as bits; 0 until it is asked."""
        return np.zeros(ranking(self.game.rules).size, dtype=np.uint16)

    def answer(self, keys: Array, move_lists: MoveLists = None) -> Array:
        if self._answers_with_chances:
            return super().answer(keys, move_lists)
        rules = self.game.rules
        least_keys, images = symmetries(rules).least_keys(keys)
        places = ranking(rules).places(least_keys)
        if len(new := np.unique(least_keys[self._best_cells.take(places) == 0])):
            self._best_cells[ranking(rules).places(new)] = self._ask(self._top_cells, Turns.at(self.game, new))
        # Among equal scores it takes the lowest cell of the board as that really stands.
        best = symmetries(rules).moved_back(self._best_cells.take(places), images).astype(np.intp)
        return np.bitwise_count((best & -best) - 1).astype(np.intp)

    def _top_cells(self, turns: Turns) -> Array:
        scores = self._decisive_scores(turns)
        return self.game.rules.bits(scores == scores.max(axis=1, keepdims=True))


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
    is_known = kind == "table" or architecture["activation"] in _ACTIVATIONS
    is_known &= architecture["outputs"] in ("logits", "values") and isinstance(architecture["symmetries"], bool)
    if not is_known or any(tensors[name].shape != shape for name, shape in shapes.items()):
        raise ValueError("its weights do not fit its game")


def board_numbers(rules: Rules, observations: Array) -> Array:
    """Plane 0 in the low 16 bits and plane 1 above it. Saved tables depend on this numbering."""
    planes = observations.reshape(len(observations), rules.cells, 2)
    return np.asarray(rules.bits(planes[..., 0]) | (rules.bits(planes[..., 1]) << MAX_CELLS))


def _with_symmetries(rules: Rules, forward: Forward, observations: Array) -> Array:
    """Scores each board in its standard orientation, and maps the scores back to its own cells."""
    images, sources = symmetries(rules).canonical(observations)
    seen = forward(images)
    scores = np.empty_like(seen)
    np.put_along_axis(scores, sources, seen, axis=1)
    return scores
