"""Your own learner in `ttt train`: temporal-difference learning on afterstates (Sutton and Barto, chapters 1 and 6).

    ttt train --variant misere --algo examples/afterstate_td.py:AfterstateTD --set learner.epsilon=0.2

An afterstate is the board just after one's own move. Many pairs of a position and a move lead to the same afterstate,
so a value for each afterstate is learned faster than a value for each pair. docs/own-learner.md explains the methods.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

import ttt_agents
import ttt_envs


class AfterstateTD(ttt_agents.Learner):
    @dataclass
    class Settings:  # the config's `learner` section
        step_size: float = 0.5
        epsilon: float = 0.3

    def __init__(self, settings, games, seed):
        super().__init__(settings, games, seed)
        self.values = defaultdict(float)  # by board, for the player who has just moved

    def value_of(self, position, cell):
        return self.values.get(position.play(cell).board, 0.0)

    def best_move(self, position):
        return max(position.legal_moves, key=lambda cell: self.value_of(position, cell))

    def explore(self, position):
        if self.rng.random() < self.settings.epsilon:
            return position.legal_moves[self.rng.integers(len(position.legal_moves))]
        return self.best_move(position)

    def learn(self):
        positions = self.games.positions()
        cells = [self.explore(position) for position in positions]
        rewards, ended = self.games.step(cells)  # the opponents reply, and finished games begin anew
        errors = []
        for game, following in enumerate(self.games.positions()):
            afterstate = positions[game].play(cells[game]).board
            future = 0.0 if ended[game] else self.value_of(following, self.best_move(following))
            errors.append(float(rewards[game]) + future - self.values[afterstate])
            self.values[afterstate] += self.settings.step_size * errors[-1]
        return {"td_error": np.abs(errors).mean()}

    def policy(self):
        return ttt_envs.as_policy(self.best_move, self.game, layout="position")

    def state(self):
        boards = np.frombuffer("".join(self.values).encode(), dtype=np.uint8)
        return {"boards": boards.reshape(-1, self.game.cells), "values": np.array(list(self.values.values()))}

    def restore(self, state):
        boards = (board.tobytes().decode() for board in state["boards"])
        self.values = defaultdict(float, zip(boards, state["values"].tolist(), strict=True))
