"""Proof that a user's learner was restored whole: its answers in some positions are saved, and asked for again."""

import numpy as np

from ttt_agents.learners.base import Learner
from ttt_agents.learners.games import TrainersGames
from ttt_agents.policies.saved_policy import policy_of
from ttt_agents.policies.snapshot import Snapshot
from ttt_agents.storage.tensors import Tensors
from ttt_agents.training.config import Config
from ttt_envs.adapters.as_policy import as_policy
from ttt_envs.envs.batch import Batch
from ttt_envs.errors import InputError
from ttt_envs.game.rules import Array
from ttt_envs.policies.global_state import seeded_globals
from ttt_envs.policies.protocol import as_probabilities

_POSITIONS = 2048  # a sample, because asking about all positions of a large board at every save would take too long
_ROUNDING = 1e-3  # a run may resume on another machine, whose arithmetic differs in the last digits


def probe(learner: Learner, config: Config) -> Tensors:
    """Some `observations` that the learner could meet, and its policy's `chances` of each move there."""
    batch = Batch(config.game, _POSITIONS, opponent=None, seat="both", exploring_starts=1)
    games = TrainersGames(batch, 0, config.symmetries)
    games.begin()
    observations = np.unique(games.observations(), axis=0)
    return {"observations": observations, "chances": _chances(learner, config, observations)}


def require_same_play(learner: Learner, config: Config, saved: Tensors) -> None:
    """Refuse a restored learner whose answers are not those that `probe` saved."""
    chances = _chances(learner, config, saved["observations"])
    if differing := int((abs(chances - saved["chances"]) > _ROUNDING).any(axis=1).sum()):
        raise InputError(
            f"The run cannot be resumed: the restored {type(learner).__name__} plays otherwise than the saved one, in "
            f"{differing:,} of {len(chances):,} positions.",
            "state() must return, and restore() must set, all that policy() depends on. Mend them and train into "
            "another --out or, if you have edited the learner since, undo the edit.",
        )


def _chances(learner: Learner, config: Config, observations: Array) -> Array:
    """Ask the policy, and leave the generators as they were, since the moments of saving must not change a run."""
    game, own = config.game, getattr(learner, "rng", None)
    before = None if own is None else own.bit_generator.state
    with seeded_globals(0):
        made = learner.policy()
        policy = policy_of(made) if isinstance(made, Snapshot) else as_policy(made, game)
        answers = policy(observations, game.rules.masks(game.rules.keys_of(observations)))
    if own is not None:
        own.bit_generator.state = before
    return as_probabilities(answers, game.cells).astype(np.float32)
