"""The learner of the run `nested-state`, beside this file."""

import numpy as np
import torch

import ttt_agents


class Regression(ttt_agents.Learner):
    """Fits each move's reward. Its state holds dicts, lists, tuples, a Counter, tensors and plain numbers."""

    def __init__(self, settings, games, seed):
        super().__init__(settings, games, seed)
        self.network = torch.nn.Linear(18, 9)
        self.optimiser = torch.optim.Adam(self.network.parameters(), 0.05)
        self.schedule = torch.optim.lr_scheduler.MultiStepLR(self.optimiser, [3, 9])

    def values(self, observations):
        return self.network(torch.tensor(observations).float().flatten(1))

    def learn(self):
        values = self.values(self.games.observations())
        cells = (self.rng.random(values.shape) + self.games.masks()).argmax(axis=1)
        rewards, _ = self.games.step(cells)
        self.optimiser.zero_grad()
        (values[np.arange(len(cells)), cells] - torch.tensor(rewards)).square().mean().backward()
        self.optimiser.step()
        self.schedule.step()

    def policy(self):
        def move(observations, masks):
            return np.where(masks, self.values(observations).detach().numpy(), -np.inf).argmax(axis=1)

        return move

    def state(self):
        return {name: getattr(self, name).state_dict() for name in ("network", "optimiser", "schedule")}

    def restore(self, state):
        for name, part in state.items():
            getattr(self, name).load_state_dict(part)
