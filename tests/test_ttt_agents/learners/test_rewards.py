"""The config's `rewards` change what a learner is paid, and nothing else."""

import numpy as np
import pytest
from helpers import config_of

import ttt_agents
import ttt_envs

SHAPED = {"win": 2, "draw": 0.5, "loss": -3, "forfeit": -5}


class Recorder(ttt_agents.Learner):
    """Plays at random, now and then on a taken cell, and keeps what it is paid."""

    def learn(self):
        masks = self.games.masks()
        cells = (self.rng.random(masks.shape) + 0.8 * masks).argmax(axis=1)
        rewards, ended = self.games.step(cells)
        self.record.append([rewards, ended, masks[np.arange(len(cells)), cells] == 0])

    def policy(self):
        return lambda observations, masks: masks.argmax(axis=1)

    def state(self):
        return {}

    def restore(self, state):
        pass


def recorded(config, both_seats=False):
    """The rewards, the endings and the forfeits of a short run, and the run."""
    learner = type("Recorder", (Recorder,), {"__module__": __name__, "record": [], "both_seats": both_seats})
    opponents = [] if both_seats else ["random"]
    run = ttt_agents.train({"games": 128, "steps": 4096, "opponents": opponents} | config, learner=learner)
    return *np.concatenate(learner.record, axis=1), run


@pytest.mark.parametrize("variant", ["normal", "misere"])
@pytest.mark.parametrize(("rewards", "for_forfeit"), [(SHAPED, -5), (SHAPED | {"forfeit": None}, -3)])
def test_each_ending_is_paid_as_asked_and_the_scores_stay_true(variant, rewards, for_forfeit):
    true, ended, forfeited, plain_run = recorded({"variant": variant})
    paid, _, _, run = recorded({"variant": variant, "rewards": rewards})
    expected = {(0, 0, 0): 0, (1, 1, 0): 2, (0, 1, 0): 0.5, (-1, 1, 0): -3, (-1, 1, 1): for_forfeit}
    assert set(zip(true, ended, forfeited, paid, strict=True)) == {(*key, pay) for key, pay in expected.items()}
    assert run.scores == plain_run.scores


@pytest.mark.parametrize("algo", ["ppo", "dqn", "tabular"])
def test_a_learner_that_is_paid_to_lose_learns_to_lose(algo):
    returns = []

    def watch(check):
        returns.append(ttt_envs.evaluate(check.policy, "normal", "random", "first").expected_return)

    config = {"algo": algo, "seat": "first", "opponents": "random", "games": 256, "steps": 12_000, "goal": "budget"}
    ttt_agents.train(config | {"rewards": {"win": -1, "loss": 1}}, on_check=watch)
    assert returns[-1] < -0.1  # random play gets +0.3


def test_a_learner_in_both_seats_takes_zero_sum_rewards():
    true, *_ = recorded({}, both_seats=True)
    paid, *_ = recorded({"rewards": {"win": 2, "loss": -2}}, both_seats=True)
    assert set(true) == {-1, 0, 1} and (paid == 2 * true).all()


@pytest.mark.parametrize("rewards", [{"draw": 0.5}, {"win": 2}, {"forfeit": -5}])
def test_a_learner_in_both_seats_refuses_other_rewards(rewards):
    with pytest.raises(ttt_envs.InputError, match="zero-sum"):
        recorded({"rewards": rewards}, both_seats=True)


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        (["algo=alphazero", "rewards={win: 2, loss: -2}"], "from the rules"),
        (["rewards.lose=-2"], "loss"),
        (["rewards.draw=.nan"], "rewards.draw"),
        (["rewards.win=1e40"], "rewards.win"),
    ],
)
def test_rewards_that_cannot_be_paid_are_refused(settings, named, ttt):
    assert named in ttt("train", *(f"--set={each}" for each in settings), status=2).err


def test_a_run_resumes_only_with_the_rewards_that_it_began_with():
    plain = {"algo": "tabular", "games": 16, "steps": 16}
    shaped = plain | {"rewards": {"draw": 0.5}}
    for folder, first, second in [("plain", plain, shaped), ("shaped", shaped, plain)]:
        ttt_agents.train(first, folder)
        with pytest.raises(ttt_envs.InputError, match="rewards"):
            ttt_agents.train(second | {"steps": 32}, folder, resume=True)
    assert ttt_agents.train(shaped | {"steps": 32}, "shaped", resume=True).steps == 32
    assert config_of("shaped")["rewards"]["draw"] == 0.5
