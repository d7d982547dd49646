"""REINFORCE for the first player against a random one, through TorchRL's PettingZoo wrapper."""

import torch
from tensordict import TensorDictBase
from torch import nn
from torchrl.envs import PettingZooWrapper
from torchrl.modules import MaskedCategorical

import ttt_envs

torch.manual_seed(0)
groups = {"learner": ["player_1"], "opponent": ["player_2"]}
env = PettingZooWrapper(ttt_envs.env("normal"), group_map=groups, use_mask=True, categorical_actions=True, seed=0)
network = nn.Sequential(nn.Flatten(-3), nn.Linear(18, 64), nn.ReLU(), nn.Linear(64, 9))
optimiser = torch.optim.Adam(network.parameters(), lr=0.01)


def choices(steps: TensorDictBase) -> MaskedCategorical:
    logits = network(steps["learner", "observation", "observation"].float())
    return MaskedCategorical(logits=logits, mask=steps["learner", "action_mask"])


def act(step: TensorDictBase) -> TensorDictBase:
    step = env.rand_action(step)
    step["learner", "action"] = choices(step).sample()
    return step


sampling = ttt_envs.as_policy(network, "normal", deterministic=False)
before = ttt_envs.evaluate(sampling, "normal", opponent="random", seat="first")
for _ in range(25):
    optimiser.zero_grad()
    for _ in range(10):
        game = env.rollout(9, act)
        own_turns = game[game["learner", "mask"][:, 0]]
        log_chance = choices(own_turns).log_prob(own_turns["learner", "action"]).sum()
        advantage = game["next", "learner", "reward"].sum() - before.expected_return
        (-log_chance * advantage).backward()
    optimiser.step()
after = ttt_envs.evaluate(sampling, "normal", opponent="random", seat="first")
print(f"Exact return against random play: {before.expected_return:+.2f} before, {after.expected_return:+.2f} after")
