"""Your own Stable-Baselines3 script, stopped by a proof."""

from sb3_contrib import MaskablePPO

import ttt_agents
import ttt_envs

games = ttt_agents.make_vec_env("notakto", 256, opponent="random", seat="first", exploring_starts=0.5)
model = MaskablePPO("MlpPolicy", games, n_steps=8, batch_size=256, n_epochs=3, learning_rate=0.01, seed=0)
model.learn(1_000_000, ttt_agents.ExactScoreCallback("notakto", stop_at="certified"))
score = ttt_envs.evaluate(model, "notakto", seat="first")
print(f"After {model.num_timesteps:,} steps: certified {score.certified}, wins {score.win:.0%} against the paper")
