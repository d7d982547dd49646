"""The opponents of a training run, each with its share of the games."""

from collections.abc import Callable

import numpy as np

from ttt_agents.policies.snapshot import Snapshot
from ttt_agents.training.plan import Plan
from ttt_envs.envs.batch import Batch
from ttt_envs.game.rules import Array
from ttt_envs.policies.protocol import GamePolicy
from ttt_envs.scoring.best_response import BestResponsePolicy
from ttt_envs.scoring.checks import steps_between_studies

_SELF_REFRESH_STEPS = 8192


class OpponentMix:
    def __init__(self, plan: Plan, batch: Batch) -> None:
        self._config, self._batch = plan.config, batch
        self._games = share_out(batch.size, [opponent.weight for opponent in plan.config.opponents])
        # For each opponent that follows the learner: the step at which it took its snapshot, and that snapshot.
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
        settings = self._config.opponents[index]
        if settings.name == "adversary":
            adversary = BestResponsePolicy(snapshot.policy(), self._config.sides, settings.temperature)
            self._seat(index, adversary)
            wait = steps_between_studies(adversary.positions_studied)
        else:
            self._seat(index, snapshot.policy("self").sampling())
            wait = _SELF_REFRESH_STEPS
        self.frozen[index] = steps, snapshot
        self._due[index] = steps + (settings.refresh_every or wait)

    def _seat(self, index: int, policy: GamePolicy) -> None:
        # At once, in mid-game too, so that a checkpoint needs no opponents but the current ones.
        self._batch.set_opponent(policy, self._games[index], self._config.opponents[index].noise, at_once=True)


def share_out(games: int, weights: list[float]) -> list[Array]:
    """Split the games in proportion to the weights, giving each at least one."""
    if not weights:
        return []
    spare = np.round(np.cumsum(weights) / sum(weights) * (games - len(weights))).astype(int)
    return np.split(np.arange(games), (spare + np.arange(1, len(weights) + 1))[:-1])
