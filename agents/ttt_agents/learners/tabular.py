"""Textbook Q-learning. If several games in a batch update the same entry of the table, only the last update counts."""

import numpy as np

from ttt_agents.learners.base import Learner
from ttt_agents.learners.exploration import explore
from ttt_agents.learners.games import Games
from ttt_agents.learners.settings import TabularSettings
from ttt_agents.policies.inference import board_numbers
from ttt_agents.policies.snapshot import Snapshot
from ttt_agents.storage.tensors import Tensors
from ttt_envs.game.rules import Array


class TabularLearner(Learner):
    settings: TabularSettings

    def __init__(self, settings: TabularSettings, games: Games, seed: int) -> None:
        super().__init__(settings, games, seed)
        # Maps a board's number to its row in `_values`, which is added when the board is first seen.
        self._rows = {0: 0}
        self._values = np.zeros((1, self.game.cells), dtype=np.float32)

    def learn(self) -> dict[str, float]:
        settings, games = self.settings, self.games
        rows, values = self._look()
        cells = explore(values.argmax(axis=1), games.masks(), settings.epsilon(games.steps))
        rewards, ended = games.step(cells)
        future = self._look()[1].max(axis=1)
        errors = rewards + settings.gamma * future * ~ended - self._values[rows, cells]
        self._values[rows, cells] += settings.learning_rate * errors
        return {"td_error": float(abs(errors).mean())}

    def policy(self) -> Snapshot:
        architecture = {"kind": "table", "outputs": "values", "symmetries": self.games.symmetries}
        return Snapshot(self.game, architecture, self.state())

    def state(self) -> Tensors:
        boards = np.fromiter(self._rows, dtype=np.int64)
        order = boards.argsort()
        return {"boards": boards[order], "values": self._values[order]}

    def restore(self, state: Tensors) -> None:
        self._rows = {board: row for row, board in enumerate(state["boards"].tolist())}
        self._values = state["values"].copy()

    def start_from(self, policy: Snapshot, state: Tensors) -> None:
        self.restore(policy.tensors)

    def _look(self) -> tuple[Array, Array]:
        """For each game, the table's row for the current board, and that row's Q-values with -inf for taken cells."""
        known, boards = self._rows, board_numbers(self.game.rules, self.games.observations())
        rows = np.array([known.setdefault(board, len(known)) for board in boards.tolist()])
        if len(known) > len(self._values):
            self._values = np.pad(self._values, ((0, len(known)), (0, 0)))
        return rows, np.where(self.games.masks(), self._values[rows], -np.inf)
