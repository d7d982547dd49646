"""Copies of an environment have generators of their own until it has been seeded or has played, as in Gymnasium."""

import copy
import pickle

import numpy as np
import pytest
from helpers import make, make_vec
from pettingzoo import AECEnv, ParallelEnv
from stable_baselines3.common.vec_env import VecEnv

import ttt_agents
import ttt_envs

KINDS = {
    "aec": lambda: ttt_envs.env(opponent="random"),
    "parallel": lambda: ttt_envs.parallel_env(opponent="random"),
    "gymnasium": lambda: make("normal", opponent="random"),
    "vector": lambda: make_vec("normal", 2, opponent="random"),
    "sb3": lambda: ttt_agents.make_vec_env("normal", 2, opponent="random"),
}
every_kind = pytest.mark.parametrize("kind", KINDS)
every_way = pytest.mark.parametrize(
    "duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))], ids=["deepcopy", "pickle"]
)


def opening(env, seed=None):
    """The cell in which the opponent opens after a reset."""
    if isinstance(env, VecEnv):
        if seed is not None:
            env.seed(seed)
        env.reset()
        mask = env.action_masks()
    elif isinstance(env, AECEnv):
        env.reset(seed=seed)
        mask = env.last()[0]["action_mask"]
    elif isinstance(env, ParallelEnv):
        mask = env.reset(seed=seed)[0]["player_2"]["action_mask"]
    else:
        mask = env.reset(seed=seed)[1]["action_mask"]
    return int(np.argmin(mask))


def openings(env, seed=None):
    """Enough of them that two generators do not agree by chance."""
    return (opening(env, seed), *(opening(env) for _ in range(15)))


@every_kind
@every_way
def test_unseeded_copies_play_different_games(kind, duplicate):
    env = KINDS[kind]()
    assert len({openings(each) for each in (duplicate(env), duplicate(env), env)}) == 3


@every_kind
@every_way
def test_a_seed_repeats_the_games_whether_it_is_given_before_or_after_copying(kind, duplicate):
    env = KINDS[kind]()
    assert openings(duplicate(env), seed=3) == openings(env, seed=3)
    assert openings(duplicate(env)) == openings(env)


@every_way
def test_a_copy_keeps_the_seed_that_make_vec_env_was_given(duplicate):
    env = ttt_agents.make_vec_env("normal", 2, opponent="random", seed=3)
    assert openings(duplicate(env)) == openings(env) == openings(KINDS["sb3"](), seed=3)


def test_supersuits_copies_differ_and_a_seed_repeats_each():
    supersuit = pytest.importorskip("supersuit")

    def by_copy(seed):
        one = supersuit.pettingzoo_env_to_vec_env_v1(KINDS["parallel"]())
        games = supersuit.concat_vec_envs_v1(one, 8)
        masks = [games.reset(seed=each)[0]["action_mask"] for each in (seed, *[None] * 15)]
        return [tuple(cells) for cells in np.argmin(masks, axis=2).T.tolist()]

    assert len(set(by_copy(None))) == len(set(by_copy(5))) == 8
    assert by_copy(5) == [openings(KINDS["parallel"](), seed) for seed in range(5, 13)]
