"""Assigning to an environment's argument changes no game, so the user is told what does."""

import inspect

import gymnasium as gym
import pytest

import ttt_envs

ARGUMENTS = sorted(set(inspect.signature(ttt_envs.TicTacToeEnv).parameters) - {"game", "render_mode", "mistyped"})
MAKERS = {
    "Gymnasium": lambda: gym.make("ttt_envs/Normal-v0"),
    "vector": lambda: gym.make_vec("ttt_envs/Normal-v0", 2),
    "AEC": ttt_envs.env,
    "AEC with an opponent": lambda: ttt_envs.env(opponent="paper"),
    "parallel": lambda: ttt_envs.parallel_env(opponent="paper"),
}


@pytest.mark.parametrize("kind", MAKERS)
def test_assigning_to_any_argument_warns(kind):
    env = MAKERS[kind]().unwrapped
    for name in ARGUMENTS:
        with pytest.warns(UserWarning, match="set_opponent"):
            setattr(env, name, "random")


@pytest.mark.parametrize("name", ["opponent", "noise"])
def test_set_attr_warns_through_gymnasiums_wrappers(name):
    games = gym.make_vec("ttt_envs/Normal-v0", 2, vectorization_mode="sync")
    with pytest.warns(UserWarning, match="set_opponent"):
        games.set_attr(name, 1.0)


def test_a_sync_vector_environment_passes_set_opponent_on():
    games = gym.make_vec("ttt_envs/Normal-v0", 2, vectorization_mode="sync")
    games.call("set_opponent", ttt_envs.as_policy(lambda board: board.index(" "), layout="xo"))
    _, infos = games.reset(seed=0)
    assert infos["action_mask"].argmin(axis=1).tolist() == [0, 0]


def test_a_subclass_keeps_its_own_attribute():
    class Noisy(ttt_envs.TicTacToeEnv):
        def __init__(self, noise):
            super().__init__(noise=noise)
            self.noise = noise

    with pytest.warns(UserWarning, match="set_opponent"):
        env = Noisy(0.25)
    assert env.noise == 0.25


def test_an_argument_is_no_attribute_until_it_is_assigned():
    assert not hasattr(ttt_envs.TicTacToeEnv(), "opponent")
