"""The opponents of a training run, each with its share of the games."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from ttt_agents.policies.snapshot import Snapshot
from ttt_agents.runs.folder import policy_file
from ttt_agents.sb3.callback import steps_between_studies
from ttt_agents.training.config import MOVING_OPPONENTS, Config
from ttt_envs.envs.batch import Batch
from ttt_envs.game.rules import Array
from ttt_envs.policies.protocol import GamePolicy
from ttt_envs.scoring.best_response import BestResponsePolicy

_SELF_REFRESH_STEPS = 8192


class OpponentMix:
    def __init__(self, config: Config, batch: Batch) -> None:
        self._config, self._batch = config, batch
        self._games = share_out(batch.size, [opponent.weight for opponent in config.opponents])
        # For each opponent that follows the learner: the step at which it took its snapshot, and that snapshot.
        self.frozen: dict[int, tuple[int, Snapshot]] = {}
        self._due: dict[int, int] = {}
        for index, opponent in enumerate(config.opponents):
            if opponent.name in MOVING_OPPONENTS:
                self._due[index] = 0
            elif opponent.is_saved_run:
                self._seat(index, Snapshot.read(policy_file(Path(opponent.name))).policy(opponent.name))
            else:
                self._seat(index, opponent.name)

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

    def _seat(self, index: int, policy: GamePolicy | str) -> None:
        # At once, in mid-game too, so that a checkpoint needs no opponents but the current ones.
        self._batch.set_opponent(policy, self._games[index], self._config.opponents[index].noise, at_once=True)


def share_out(games: int, weights: list[float]) -> list[Array]:
    """Split the games in proportion to the weights, giving each at least one."""
    spare = np.round(np.cumsum(weights) / sum(weights) * (games - len(weights))).astype(int)
    return np.split(np.arange(games), (spare + np.arange(1, len(weights) + 1))[:-1])
