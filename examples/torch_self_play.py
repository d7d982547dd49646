"""Self-play Q-learning in plain torch on the vector environment, logging exact exploitability."""

import gymnasium as gym
import torch
from torch import nn

import ttt_envs

torch.manual_seed(0)
games = gym.make_vec("ttt_envs/Normal-v0", num_envs=512, seat="both", exploring_starts=0.5)
network = nn.Sequential(nn.Flatten(), nn.Linear(18, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, 9))
optimiser = torch.optim.Adam(network.parameters(), lr=3e-3)

observations, info = games.reset(seed=0)
restarting = torch.zeros(games.num_envs, dtype=torch.bool)
for step in range(20_001):
    if step % 100 == 0:
        scores = [ttt_envs.evaluate(network, "normal", seat=seat, layout="planes") for seat in ("first", "second")]
        print(f"step {step}: exploitability {(scores[0].exploitability + scores[1].exploitability) / 2:.2f}")
        if all(score.certified for score in scores):
            print("Certified in both seats.")
            break

    values = network(torch.tensor(observations, dtype=torch.float32))
    explores = torch.rand(games.num_envs, 1) < 0.3
    preferences = torch.where(explores, torch.rand_like(values), values)
    cells = preferences.masked_fill(torch.tensor(info["action_mask"] == 0), -torch.inf).argmax(dim=1)
    observations, rewards, terminated, _, info = games.step(cells.numpy())

    with torch.no_grad():
        # The next observation is the other player's, so its best value counts against the mover.
        replies = network(torch.tensor(observations, dtype=torch.float32))
        best_reply = replies.masked_fill(torch.tensor(info["action_mask"] == 0), -torch.inf).amax(dim=1)
        targets = torch.tensor(rewards, dtype=torch.float32) - best_reply * torch.tensor(~terminated)
    errors = values.gather(1, cells[:, None])[:, 0] - targets
    optimiser.zero_grad()
    errors[~restarting].square().mean().backward()  # the step after an ending only resets that game
    optimiser.step()
    restarting = torch.tensor(terminated)
