"""The policies that play from a snapshot. `ttt_agents.load` returns one for a run folder or a policy file."""

from collections.abc import Mapping
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ttt_agents.policies.search import MOST_SIMULATIONS
from ttt_agents.policies.snapshot import Snapshot
from ttt_envs.adapters.agent import Agent
from ttt_envs.adapters.answers import BadReplyError
from ttt_envs.adapters.scores import FLOAT32_ROUNDING, ScoredMoves, Scores
from ttt_envs.errors import InputError
from ttt_envs.game.board_input import read_observation
from ttt_envs.game.graph import is_large
from ttt_envs.game.ranking import ranking
from ttt_envs.game.rules import Array
from ttt_envs.game.symmetry import symmetries
from ttt_envs.game.turns import MoveLists, Turns
from ttt_envs.policies.protocol import GamePolicy, Traits, as_probabilities, sample

if TYPE_CHECKING:
    import torch


class SavedPolicy(Agent):
    """Plays the legal move with the best score. `outputs` says whether the scores are "logits" or "values"."""

    def __init__(self, snapshot: Snapshot, name: str, scores: Scores, outputs: str, rounding: float) -> None:
        traits = Traits(masked=True, samples=False, immutable=True)
        self._moves = ScoredMoves(scores, rounding=rounding)
        super().__init__(snapshot.game, name, traits, self._moves.new_player)
        self.snapshot, self._has_logits = snapshot, outputs == "logits"
        self._answers_with_chances = False

    def sampling(self) -> "SavedPolicy":
        """Only logits can be sampled from. A policy whose scores are values gives its best move a chance of 1."""
        notes = self.notes
        if not self._has_logits and not self._answers_with_chances:
            reason = "A search gives one move" if self.snapshot.has_value else "Only its moves were saved"
            notes += (f"{reason}, with no chances to sample from, so it plays its best move.",)
        sampler = self.with_traits(samples=self._has_logits, notes=notes)
        sampler._answers_with_chances = True
        return sampler

    def to_torch(self) -> "torch.nn.Module":
        """This policy's network as a torch module. A table, or a policy that was loaded with `search`, is refused.

        Rounding can change the module's move where the two best scores differ only in their last digit, which in half
        precision is the third. `ttt_envs.evaluate(module, variant)` scores the module itself.

        :return: a module that takes planes of shape `(n, rows, cols, 2)`, as the player to move sees them, and returns
            scores of shape `(n, rows * cols)`. The scores are logits from ppo and alphazero, and values from dqn. A
            taken cell gets `-inf`. The move is the `argmax`, so a tie goes to the lowest cell
        """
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
        """Choose moves as a Stable-Baselines3 model does, for the `evaluate_policy` of SB3 or of sb3-contrib.

        :param observation: planes, a batch of them, or PettingZoo's dict
        :param state: handed back, because a saved policy has no memory
        :param episode_start: not used, for the same reason
        :param deterministic: whether the policy plays its best move or samples; by default, as chosen at loading. Only
            a policy with logits can sample, and it draws from numpy's global generator
        :param action_masks: not needed, because a saved policy never plays a taken cell
        :return: the cell for each board, and `state`. A finished game gets cell 0
        """
        samples = self.samples if deterministic is None else not deterministic
        player = self.sampling().with_traits(samples=self._has_logits and samples)
        return _predict_cells(player, observation, action_masks), state

    def _answer(self, turns: Turns) -> Array:
        answers = super()._answer(turns)
        return as_probabilities(answers, self.game.cells) if self._answers_with_chances else answers


class SearchingPolicy(SavedPolicy):
    """A saved AlphaZero network whose scores come from a tree search."""

    def to_torch(self) -> "torch.nn.Module":
        raise InputError(
            f"{self.name} plays by a search, which cannot be a torch module. "
            "Use its predict(observation), or load it without search= for the bare network."
        )


class SymmetricPolicy(SavedPolicy):
    """A faster policy for large boards. The rotations and reflections of a board share scores, computed only once."""

    @cached_property
    def _best_cells(self) -> Array:
        """The cells with the top score, as bits, or 0 if not yet computed.

        A board is looked up by the least key among its rotations and reflections, at that key's index in `ranking`.
        """
        return np.zeros(ranking(self.game.rules).size, dtype=np.uint16)

    def answer(self, keys: Array, move_lists: MoveLists = None) -> Array:
        if self._answers_with_chances:
            return super().answer(keys, move_lists)
        rules = self.game.rules
        least_keys, images = symmetries(rules).least_keys(keys)
        indices = ranking(rules).indices(least_keys)
        if len(new := np.unique(least_keys[self._best_cells.take(indices) == 0])):
            self._best_cells[ranking(rules).indices(new)] = self._top_cells(Turns.at(self.game, new))
        # Ties go to the lowest cell of the real board, as with argmax, so the best cells are turned back first.
        best = symmetries(rules).moved_back(self._best_cells.take(indices), images).astype(np.intp)
        lowest_bit = best & -best
        return np.bitwise_count(lowest_bit - 1).astype(np.intp)

    def _top_cells(self, turns: Turns) -> Array:
        try:
            scores = self._moves.decisive_scores(turns, masked=True)
        except BadReplyError as error:
            self._report(self._make_player(0), turns, error)
        return self.game.rules.bits(scores == scores.max(axis=1, keepdims=True))


def policy_of(snapshot: Snapshot, name: str = "agent") -> SavedPolicy:
    """The policy that plays straight from the snapshot's scores."""
    architecture = snapshot.architecture
    rounding = 0 if architecture["kind"] == "table" else 4 * FLOAT32_ROUNDING
    # On a small board, grouping the symmetric positions would take longer than scoring them all.
    kind = SymmetricPolicy if architecture["symmetries"] and is_large(snapshot.game.rules) else SavedPolicy
    return kind(snapshot, name, snapshot.scorer.scores_of_turns, architecture["outputs"], rounding)


def searching_policy_of(snapshot: Snapshot, name: str, simulations: int) -> SavedPolicy:
    """The policy that makes a tree search with the snapshot's network before each move."""
    if simulations > MOST_SIMULATIONS:
        raise InputError(f"A search is limited to {MOST_SIMULATIONS:,} simulations, not {simulations:,}.")
    name = f"{name} (search {simulations})"
    return SearchingPolicy(snapshot, name, partial(snapshot.scorer.scores_after_search, simulations), "values", 0)


def _predict_cells(policy: GamePolicy, observation: Any, action_masks: Any) -> Array:
    """A cell for one observation, or for each of a batch."""
    rules = policy.game.rules
    planes = np.asarray(observation["observation"] if isinstance(observation, Mapping) else observation)
    if planes.ndim > 4 or planes.shape[-3:] != rules.observation_shape:
        raise InputError(
            f"A saved policy for {policy.game} takes planes of shape {rules.observation_shape}, or a batch of them, "
            f"not {planes.shape}. Make the environment with that board and no layout."
        )
    boards = planes.reshape(-1, *rules.observation_shape)
    keys = np.array([read_observation(rules, board) for board in boards], dtype=np.int64)
    # A Gymnasium vector environment shows a finished game for one step, and ignores the action there.
    waiting = np.flatnonzero(~rules.finished(keys))
    cells = np.zeros(len(keys), dtype=np.int64)
    if len(waiting):
        cells[waiting] = _moves(policy, keys[waiting])
    if action_masks is not None:
        masks = np.asarray(action_masks)
        if masks.size != len(keys) * rules.cells or not masks.reshape(-1, rules.cells)[waiting, cells[waiting]].all():
            raise InputError("action_masks must allow every empty cell of each board. Leave it out: it is not needed.")
    return cells.reshape(planes.shape[:-3])


def _moves(policy: GamePolicy, keys: Array) -> Array:
    chances = policy.probabilities(keys)
    if not policy.samples:
        return np.asarray(chances.argmax(axis=1))
    # The seed comes from numpy's global generator, so that SB3's set_random_seed makes the moves repeatable.
    return sample(chances, np.random.default_rng(np.random.randint(1 << 30)))
