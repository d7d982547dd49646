"""The opponents of a training run, each with its share of the games."""

from collections.abc import Callable

import numpy as np

from ttt_agents.policies.saved_policy import policy_of
from ttt_agents.policies.snapshot import Snapshot
from ttt_agents.training.plan import Plan
from ttt_envs.envs.batch import Batch
from ttt_envs.game.rules import Array
from ttt_envs.policies.protocol import GamePolicy
from ttt_envs.scoring.best_response import BestResponsePolicy
from ttt_envs.scoring.checks import steps_between_studies

_SELF_REFRESH_STEPS = 8192


class OpponentMix:
    """Gives each opponent its share of the batch's games, and keeps `self` and the adversary up to date.

    Those two are built from a snapshot of the learner's policy, and are rebuilt from a new snapshot at intervals.
    """

    def __init__(self, plan: Plan, batch: Batch) -> None:
        self._config, self._batch = plan.config, batch
        self._games = share_out(batch.size, [opponent.weight for opponent in plan.config.opponents])
        # For `self` and the adversary, by index: the step of the last rebuild, and the snapshot that was used.
        self.frozen: dict[int, tuple[int, Snapshot]] = {}
        self._due = {index: 0 for index in range(len(plan.config.opponents)) if index not in plan.opponents}
        for index, policy in plan.opponents.items():
            self._seat(index, policy)

    def is_due(self, steps: int) -> bool:
        return any(steps >= due for due in self._due.values())

    def refresh(self, steps: int, snapshot: Callable[[], Snapshot]) -> None:
        for index, due in self._due.items():
            if steps >= due:
                self.follow(index, steps, snapshot())

    def follow(self, index: int, steps: int, snapshot: Snapshot) -> None:
        """Rebuild opponent `index` from the learner's `snapshot` at `steps`, and schedule the next rebuild."""
        settings = self._config.opponents[index]
        if settings.name == "adversary":
            adversary = BestResponsePolicy(policy_of(snapshot), self._config.sides, settings.temperature)
            self._seat(index, adversary)
            wait = steps_between_studies(adversary.positions_studied)
        else:
            self._seat(index, policy_of(snapshot, "self").sampling())
            wait = _SELF_REFRESH_STEPS
        self.frozen[index] = steps, snapshot
        self._due[index] = steps + (settings.refresh_every or wait)

    def _seat(self, index: int, policy: GamePolicy) -> None:
        # The new opponent also takes over unfinished games, so that a checkpoint need not store earlier opponents.
        self._batch.set_opponent(policy, self._games[index], self._config.opponents[index].noise, at_once=True)


def share_out(games: int, weights: list[float]) -> list[Array]:
    """The indices of each opponent's games, in proportion to the weights. Every opponent gets at least one game."""
    if not weights:
        return []
    spare = np.round(np.cumsum(weights) / sum(weights) * (games - len(weights))).astype(int)
    return np.split(np.arange(games), (spare + np.arange(1, len(weights) + 1))[:-1])
