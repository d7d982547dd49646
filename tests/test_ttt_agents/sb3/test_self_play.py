"""An SB3 model plays itself as docs/sb3.md shows, and never in an environment with seat="both"."""

from functools import partial

import numpy as np
import pytest
import torch
from helpers import make
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecMonitor

import ttt_agents
import ttt_envs


def test_make_vec_env_refuses_both_seats_and_its_advice_works():
    with pytest.raises(ttt_envs.InputError, match="cooperate") as refusal:
        ttt_agents.make_vec_env(seat="both")
    for env in (ttt_agents.make_vec_env(n_envs=2, seat="random", noise=0.3), make("misere", seat="random", noise=0.3)):
        model = MaskablePPO("MlpPolicy", env, n_steps=8, batch_size=8)
        exec(str(refusal.value).splitlines()[-1].strip(), {"model": model, "ttt_envs": ttt_envs})
        callback = ttt_agents.ExactScoreCallback(seat="both", best_model_path="best.zip")
        model.learn(16, callback)
        assert callback.checks[-1].steps == 16


@pytest.mark.parametrize("vector", [DummyVecEnv, pytest.param(SubprocVecEnv, marks=pytest.mark.slow)])
def test_the_callback_refuses_a_model_in_both_seats(vector):
    games = VecMonitor(vector([partial(ttt_envs.TicTacToeEnv, seat="both")]))
    model = PPO("MlpPolicy", games)
    with pytest.raises(ttt_envs.InputError, match="set_opponent"):
        model.learn(1, ttt_agents.ExactScoreCallback())
    games.close()
    assert model.num_timesteps == 0


def test_the_opponent_follows_the_models_weights():
    games = ttt_agents.make_vec_env("normal", n_envs=64, seat="second", seed=0)
    model = MaskablePPO("MlpPolicy", games, n_steps=8, seed=0)
    games.set_opponent(ttt_envs.as_policy(model, deterministic=False))

    def openings():
        return set(np.nonzero(games.reset()[..., 1].reshape(64, 9))[1])

    assert len(openings()) > 5
    with torch.no_grad():
        model.policy.action_net.bias[7] = 100
    assert openings() == {7}


@pytest.mark.slow
def test_self_play_teaches_the_second_seat_to_win():
    games = ttt_agents.make_vec_env("normal", n_envs=256, seat="random", noise=0.3)
    model = MaskablePPO("MlpPolicy", games, n_steps=8, batch_size=512, learning_rate=0.003, seed=0)
    games.set_opponent(ttt_envs.as_policy(model, deterministic=False))
    model.learn(50_000)
    assert ttt_envs.evaluate(model, "normal", "random", "second").expected_return > 0.6  # random play gets -0.3
