import numpy as np
import pytest
import reference
from stable_baselines3 import PPO
from stable_baselines3.common.utils import set_random_seed

import ttt_envs

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.slow
def test_torchrl_makes_a_gymnasium_id():
    pytest.importorskip("torchrl")
    from torchrl.envs import GymEnv

    assert GymEnv("ttt_envs/Normal-v0", dtype="float32").rollout(9)["next", "done"][-1]
    assert GymEnv("ttt_envs/Normal-v0").rollout(9)["next", "done"][-1]


@pytest.mark.parametrize("make", [ttt_envs.env, ttt_envs.parallel_env])
def test_torchrl_plays_the_scripted_seat(make):
    pytest.importorskip("torchrl")
    from torchrl.envs import PettingZooWrapper

    env = PettingZooWrapper(make("notakto", opponent="paper"), use_mask=True, categorical_actions=True, seed=0)
    (group,) = env.group_map
    for _ in range(10):
        game = env.rollout(9)
        assert game["next", group, "reward"].sum() == -1 and not game["next", group, "info", "forfeited"].any()


@pytest.mark.parametrize("variant", reference.VARIANTS)
@pytest.mark.parametrize("seat", ["first", "second", None])
def test_torchrls_own_check_passes_on_the_forms_that_the_manual_sends_it_to(variant, seat):
    pytest.importorskip("torchrl")
    from torchrl.envs import PettingZooWrapper, check_env_specs

    ours = ttt_envs.parallel_env(variant, opponent="paper", seat=seat) if seat else ttt_envs.env(variant)
    env = PettingZooWrapper(ours, use_mask=True, categorical_actions=True, seed=0)
    check_env_specs(env, seed=0)
    assert env.rollout(30, break_when_any_done=False)["next", "done"].sum() >= 3


@pytest.mark.slow
def test_tianshou_plays_the_scripted_seat():
    from tianshou.algorithm.multiagent.marl import MultiAgentOffPolicyAlgorithm
    from tianshou.algorithm.random import MARLRandomDiscreteMaskedOffPolicyAlgorithm
    from tianshou.data import Collector
    from tianshou.env import DummyVectorEnv, PettingZooEnv

    def make():
        return PettingZooEnv(ttt_envs.env("misere", opponent="paper"))

    np.random.seed(0)
    player = MARLRandomDiscreteMaskedOffPolicyAlgorithm(make().action_space)
    collector = Collector(MultiAgentOffPolicyAlgorithm(algorithms=[player], env=make()), DummyVectorEnv([make] * 4))
    returns = collector.collect(n_episode=200, reset_before_collect=True).returns
    assert set(np.ravel(returns)) == {0, -1} and np.mean(returns) == pytest.approx(-0.5, abs=0.2)


@pytest.mark.slow
def test_supersuits_route_to_sb3_learns_and_is_scored_in_its_layout():
    supersuit = pytest.importorskip("supersuit")
    env = ttt_envs.parallel_env("normal", opponent="paper", layout="signed", dtype="float32")
    games = supersuit.concat_vec_envs_v1(
        supersuit.pettingzoo_env_to_vec_env_v1(env), 16, base_class="stable_baselines3"
    )
    # SuperSuit's wrapper has no seed(), which PPO(seed=...) would call.
    set_random_seed(0)
    games.venv.reset(seed=0)
    model = PPO("MultiInputPolicy", games, n_steps=32, batch_size=128, learning_rate=0.003)
    before = ttt_envs.evaluate(ttt_envs.as_policy(model, deterministic=False))
    policy = ttt_envs.as_policy(model.learn(8000), deterministic=False)
    assert policy.layout == "signed" and not policy.masked
    assert ttt_envs.evaluate(policy).expected_return > before.expected_return + 0.1
    assert reference.ask(policy, "normal", [reference.EMPTY]).shape == (1, 9)
