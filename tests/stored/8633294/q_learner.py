"""The learner of the run `own-learner`, beside this file."""

from dataclasses import dataclass

import ttt_agents
import ttt_envs


class QLearner(ttt_agents.Learner):
    @dataclass
    class Settings:
        epsilon: float = 0.3

    def __init__(self, settings, games, seed):
        super().__init__(settings, games, seed)
        self.q = {}  # q[board][cell] is a move's value

    def values(self, position):
        return self.q.setdefault(position.board, dict.fromkeys(position.legal_moves, 0.0))

    def best(self, position):
        return max(position.legal_moves, key=self.values(position).get)

    def explore(self, position):
        if self.rng.random() < self.settings.epsilon:
            return self.rng.choice(position.legal_moves)
        return self.best(position)

    def learn(self):
        before = self.games.positions()
        cells = [self.explore(position) for position in before]
        rewards, ended = self.games.step(cells)
        for i, after in enumerate(self.games.positions()):
            target = float(rewards[i]) if ended[i] else max(self.values(after).values())
            values = self.values(before[i])
            values[cells[i]] += 0.5 * (target - values[cells[i]])

    def policy(self):
        return ttt_envs.as_policy(self.best, self.game, layout="position")

    def state(self):
        return self.q

    def restore(self, state):
        self.q = state
