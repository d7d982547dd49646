import copy
import pickle

import numpy as np
import pettingzoo
import pytest
import reference
from agents_as_written import remembers
from helpers import always_zero, highest_cell, lowest_cell, random_legal
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test, render_test, seed_test, state_test

import ttt_envs

pytestmark = pytest.mark.filterwarnings("ignore:.*all zeros", "ignore:No agents present")


def rewards_of(env, games, seed=0):
    rng, rewards = np.random.default_rng(0), []
    for game in range(games):
        env.reset(seed=None if game else seed)
        for _ in env.agent_iter():
            observation, reward, terminated, _, _ = env.last()
            rewards += [reward] * terminated
            env.step(None if terminated else random_legal(observation["action_mask"], rng))
    return rewards


@pytest.mark.parametrize("variant", reference.VARIANTS)
@pytest.mark.parametrize("seat", ["first", "second", "random"])
def test_pettingzoos_own_checks(variant, seat):
    def make(kind="aec", **options):
        return pettingzoo.make(kind, f"ttt_envs/{variant}-v0", opponent="paper", seat=seat, noise=0.2, **options)

    for _ in range(10):
        api_test(make())
    parallel_api_test(make("parallel"))
    seed_test(make)
    parallel_seed_test(lambda: make("parallel"))
    state_test(make(), make("parallel"))
    render_test(make)


@pytest.mark.parametrize("variant", reference.VARIANTS)
@pytest.mark.parametrize(("seat", "agent"), [("first", "player_1"), ("second", "player_2")])
def test_its_only_agent_is_the_learners_and_its_games_match_the_exact_score(variant, seat, agent):
    env = ttt_envs.env(variant, opponent="paper", seat=seat, noise=0.3)
    assert env.possible_agents == [agent]
    exact = ttt_envs.evaluate("random", variant, "paper", seat, 0.3).expected_return
    assert np.mean(rewards_of(env, 1500)) == pytest.approx(exact, abs=0.09)


def test_a_seed_repeats_its_games_and_copies_go_on_alike():
    env = ttt_envs.env("misere", opponent="random", seat="random")
    assert rewards_of(env, 40, 1) == rewards_of(env, 40, 1) != rewards_of(env, 40, 2)
    twins = [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    assert rewards_of(twins[0], 40, None) == rewards_of(twins[1], 40, None) == rewards_of(env, 40, None)


def test_the_parallel_form_has_no_idle_turns():
    env = ttt_envs.parallel_env(opponent=highest_cell)
    observations, _ = env.reset()
    for cell, marks in ((0, 1), (1, 3)):
        assert (
            list(observations) == env.agents == ["player_2"] and observations["player_2"]["observation"].sum() == marks
        )
        observations, rewards, *_ = env.step({"player_2": cell})
    assert (rewards, env.agents) == ({"player_2": -1}, [])
    env.set_opponent(lowest_cell)
    assert env.reset()[0]["player_2"]["action_mask"][0] == 0


def test_forfeits_starts_and_memory():
    env = ttt_envs.env(opponent=always_zero)
    for cell, reward in ((4, 1), (0, -1)):
        env.reset()
        env.step(cell)
        assert (env.last()[1], env.last()[-1]["forfeited"]) == (reward, reward < 0)
    env = ttt_envs.env(opponent=ttt_envs.as_policy(remembers, layout="moves"), seat="random")
    env.reset(options={"board": "O...X...."})
    env.step(1)
    assert env.agents == ["player_1"] and env.last()[0]["observation"][0, 2, 1] == 1
    with pytest.raises(ValueError, match="learner's seat is second"):
        ttt_envs.env(opponent="paper").reset(options={"moves": [4, 0]})
    with pytest.raises(ValueError, match="need an opponent"):
        ttt_envs.env(seat="second")
