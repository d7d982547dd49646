"""Assigning to an environment's argument changes no game, so the user is told what does."""

import inspect

import gymnasium as gym
import pytest

import ttt_agents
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
def test_assigning_to_any_argument_is_refused(kind):
    env = MAKERS[kind]().unwrapped
    for name in ARGUMENTS:
        with pytest.raises(ttt_envs.InputError, match="set_opponent"):
            setattr(env, name, "random")


@pytest.mark.parametrize("name", ["opponent", "noise"])
def test_set_attr_is_refused_through_gymnasiums_wrappers(name):
    games = gym.make_vec("ttt_envs/Normal-v0", 2, vectorization_mode="sync")
    with pytest.raises(ttt_envs.InputError, match="set_opponent"):
        games.set_attr(name, 1.0)


def test_a_sync_vector_environment_passes_set_opponent_on():
    games = gym.make_vec("ttt_envs/Normal-v0", 2, vectorization_mode="sync")
    games.call("set_opponent", ttt_envs.as_policy(lambda board: board.index(" "), layout="xo"))
    _, infos = games.reset(seed=0)
    assert infos["action_mask"].argmin(axis=1).tolist() == [0, 0]


def test_a_subclass_keeps_an_attribute_that_it_declares():
    class Noisy(ttt_envs.TicTacToeEnv):
        noise = None

        def __init__(self, noise):
            super().__init__(noise=noise)
            self.noise = noise

    assert Noisy(0.25).noise == 0.25


def test_an_argument_is_no_attribute():
    assert not hasattr(ttt_envs.TicTacToeEnv(), "opponent")


@pytest.mark.parametrize(
    "make",
    [ttt_envs.TicTacToeEnv, ttt_envs.TicTacToeVectorEnv, ttt_envs.env, ttt_envs.parallel_env, ttt_agents.make_vec_env],
)
def test_noise_without_an_opponent_is_refused(make):
    with pytest.raises(ttt_envs.InputError, match="noise"):
        make(seat="both", noise=0.3)
