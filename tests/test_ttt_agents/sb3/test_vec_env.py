import numpy as np
import pytest
from helpers import highest_cell, lowest_cell, make, random_legal
from reference import VARIANTS
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

import ttt_envs
from ttt_agents import make_vec_env


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("seat", ["first", "second"])
def test_it_equals_sb3s_own_vec_env(variant, seat):
    options = {"opponent": lowest_cell, "seat": seat}
    ours, theirs = make_vec_env(variant, 6, **options), DummyVecEnv([lambda: make(variant, **options)] * 6)
    rng = np.random.default_rng(0)
    assert np.array_equal(ours.reset(), theirs.reset())
    for _ in range(60):
        masks = get_action_masks(ours)
        assert np.array_equal(masks, get_action_masks(theirs))
        actions = np.where(rng.random(6) < 0.1, 0, random_legal(masks, rng))
        (*got, infos), (*expected, their_infos) = ours.step(actions), theirs.step(actions)
        assert all(map(np.array_equal, got, expected))
        for info, their_info in zip(ours.reset_infos, theirs.reset_infos, strict=True):
            assert np.array_equal(info["action_mask"], their_info["action_mask"])
        for info, their_info in zip(infos, their_infos, strict=True):
            assert not info.get("TimeLimit.truncated")
            for key in ("winner", "action_mask", "terminal_observation"):
                assert np.array_equal(info.get(key), their_info.get(key))


def test_episodes_are_reported_and_observations_are_fresh():
    env = make_vec_env("normal", 2, opponent=highest_cell, seat="first")
    seen = [env.reset()]
    for cell in (0, 1, 2):
        observations, _, _, infos = env.step(np.array([cell, cell]))
        seen.append(observations)
    assert [int(boards[0].sum()) for boards in seen] == [0, 2, 4, 0]
    assert (infos[0]["episode"]["r"], infos[0]["episode"]["l"]) == (1, 3)


def test_seeds_and_options_apply_to_the_next_reset_only():
    env = make_vec_env("normal", 50, opponent="random")
    env.seed(3)
    first = env.reset()
    assert not np.array_equal(env.reset(), first)
    env.seed(3)
    assert np.array_equal(env.reset(), first)
    env.set_options({"moves": [4, 0, 8]})
    assert (env.reset().sum(axis=(1, 2, 3)) == 3).all()
    assert (env.reset().sum(axis=(1, 2, 3)) == 1).all()


def test_some_games_can_change_opponent():
    env = make_vec_env("normal", 3, opponent=lowest_cell)
    env.env_method("set_opponent", highest_cell, indices=[1])
    assert env.reset()[..., 1].reshape(3, 9).argmax(axis=1).tolist() == [0, 8, 0]
    assert not env.has_attr("no_such_thing")


@pytest.mark.parametrize("algorithm", [PPO, A2C, DQN])
def test_stock_unmasked_learners_train_and_their_forfeits_show(algorithm):
    model = algorithm("MlpPolicy", make_vec_env("misere", 8), seed=0, **({"n_steps": 16} if algorithm is PPO else {}))
    model.learn(256)
    assert ttt_envs.evaluate(model, "misere", "random").forfeit > 0


def test_sb3s_sampled_evaluation_agrees_with_the_exact_one():
    env = make_vec_env("normal", 500, opponent="random", seed=0)
    model = MaskablePPO("MlpPolicy", env, n_steps=2, batch_size=100, seed=0)
    mean, spread = evaluate_policy(model, env, 4000, warn=False)
    assert mean == pytest.approx(ttt_envs.evaluate(model, "normal", "random").expected_return, abs=4 * spread / 63)


@pytest.mark.filterwarnings("error")
def test_evaluate_policy_gets_true_returns_under_vec_normalize():
    env = VecNormalize(make_vec_env("notakto", 8, dtype="float32"))
    model = MaskablePPO("MlpPolicy", env, n_steps=8, seed=0).learn(256)
    assert evaluate_policy(model, env, 16) == (-1, 0)
    assert env.has_attr("set_opponent")
    ttt_envs.evaluate(model, "notakto")


@pytest.mark.slow
def test_vec_normalize_learns_from_floats_and_is_warned_of_whole_numbers():
    def rate(dtype):
        games = make_vec_env("normal", 256, opponent="random", seat="random", exploring_starts=0.5, dtype=dtype)
        options = {"n_steps": 8, "batch_size": 512, "n_epochs": 3, "learning_rate": 0.005, "seed": 0}
        model = MaskablePPO("MlpPolicy", VecNormalize(games, norm_reward=False), **options).learn(50_000)
        return ttt_envs.evaluate(model).optimal_move_rate

    with pytest.warns(UserWarning, match="dtype='float32'"):
        rounded = rate("int8")
    assert rate("float32") > rounded + 0.15


def test_assigning_an_opponent_is_refused():
    games = make_vec_env("normal", 2)
    with pytest.raises(ValueError, match="set_opponent"):
        games.opponent = "random"
