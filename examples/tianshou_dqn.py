"""Tianshou's DQN as second player against a random one, through its PettingZoo wrapper."""

import logging

import numpy as np
import torch
from tianshou.algorithm import DQN
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.multiagent.marl import MultiAgentOffPolicyAlgorithm
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.algorithm.random import MARLRandomDiscreteMaskedOffPolicyAlgorithm
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv, PettingZooEnv
from tianshou.trainer import OffPolicyTrainerParams
from tianshou.utils.net.common import Net

import ttt_envs

logging.getLogger("tianshou").setLevel(logging.ERROR)  # it remarks on every pair of returns
np.random.seed(0)
torch.manual_seed(0)
env = PettingZooEnv(ttt_envs.env("normal"))
games = DummyVectorEnv([lambda: PettingZooEnv(ttt_envs.env("normal"))] * 32)
games.seed(0)

network = Net(state_shape=(3, 3, 2), action_shape=9, hidden_sizes=[64, 64])
policy = DiscreteQLearningPolicy(model=network, action_space=env.action_space, eps_training=0.2)
learner = DQN(policy=policy, optim=AdamOptimizerFactory(lr=3e-3), gamma=0.9, n_step_return_horizon=3)
players = [MARLRandomDiscreteMaskedOffPolicyAlgorithm(env.action_space), learner]
algorithm = MultiAgentOffPolicyAlgorithm(algorithms=players, env=env)

# `network.model` maps boards to a value per cell, which is all that a score needs.
before = ttt_envs.evaluate(network.model, "normal", opponent="random", layout="planes")
algorithm.run_training(
    OffPolicyTrainerParams(
        training_collector=Collector(algorithm, games, VectorReplayBuffer(10_000, len(games)), exploration_noise=True),
        max_epochs=1,
        epoch_num_steps=9600,
        collection_step_num_env_steps=320,
        update_step_num_gradient_steps_per_sample=0.02,
        batch_size=256,
        show_progress=False,
        verbose=False,
    )
)
after = ttt_envs.evaluate(network.model, "normal", opponent="random", layout="planes")
print(f"Exact return against random play: {before.expected_return:+.2f} before, {after.expected_return:+.2f} after")
