"""An agent is read as it was made: in its own game and layout, and behind its own wrappers."""

from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from agents_as_written import best_cells, board_of_letters, encoded, perfect_layers
from gymnasium import wrappers
from helpers import make
from sb3_contrib import MaskablePPO
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecEnvWrapper, VecMonitor
from torch import nn

import ttt_agents
from ttt_envs import Game, InputError, as_policy, assess, evaluate, make_policy, play_game, refute


def perfect_model(env, layout="planes", variant="normal"):
    first, second = perfect_layers(lambda board: encoded(layout, variant, board), variant)
    options = {"net_arch": {"pi": [first.out_features], "vf": []}, "activation_fn": nn.ReLU, "ortho_init": False}
    model = MaskablePPO("MlpPolicy", env, policy_kwargs=options, n_steps=2, batch_size=2)
    model.policy.mlp_extractor.policy_net[0].load_state_dict(first.state_dict())
    model.policy.action_net.load_state_dict(second.state_dict())
    return model


@pytest.mark.parametrize("wrap", [gym.Wrapper, wrappers.FlattenObservation])
@pytest.mark.parametrize("layout", ["planes", "channels", "planes-fixed"])
def test_a_model_is_scored_in_the_game_and_the_layout_that_it_learned(layout, wrap, ttt):
    model = perfect_model(wrap(make("misere", layout=layout)), layout, "misere")
    model.save("model")
    for agent in (model, MaskablePPO.load("model"), ttt_agents.load("model.zip")):
        assessment = assess(agent)
        assert (assessment.certified, assessment.policy.game) == (True, Game("misere"))
    assert "unbeatable in both seats of the misere game" in ttt("evaluate", "model.zip").out
    assert "learned the game misere" in assess(model, "normal").notes[0]


def test_a_policy_or_an_opponent_names_the_game_and_two_games_need_a_choice():
    misere = make_policy("perfect", "misere")
    assert assess(misere).certified
    assert evaluate("random", opponent=misere) == evaluate("random", "misere", "perfect")
    with pytest.raises(InputError, match="different games"):
        play_game(misere, make_policy("perfect", "notakto"))


def test_a_recorded_layout_is_never_overridden_by_another_agents():
    def first_empty(board):
        return board.tolist().index(0)

    model = perfect_model(make("normal", layout="planes-fixed"), "planes-fixed")
    expected = evaluate(as_policy(first_empty, layout="signed"), opponent=as_policy(model), seat="first")
    assert expected.loss == 1
    assert evaluate(first_empty, opponent=model, seat="first", layout="signed") == expected
    pair = as_policy({"first": first_empty, "second": model}, layout="signed")
    assert refute(pair, seat="second") is None


@pytest.mark.parametrize("option", [{"layout": "signed"}, {"batched": True}, {"per_game": True}])
def test_an_option_that_cannot_change_a_policy_is_refused(option):
    policy = as_policy(lambda board: board.index(" "), layout="xo")
    with pytest.raises(InputError, match="a policy already"):
        as_policy(policy, **option)


class Renumbers(gym.Wrapper):
    def step(self, action):
        return self.env.step(8 - action)

    def action_masks(self):
        return self.unwrapped.action_masks()[::-1]


class SwapsPlanes(gym.ObservationWrapper):
    def observation(self, board):
        return board[..., ::-1]


class PaysForDraws(gym.Wrapper):
    def __init__(self, env):
        super().__init__(env)
        self.steps = []

    def step(self, action):
        self.steps.append(action)
        board, reward, over, *rest = self.env.step(action)
        return board, 0.5 if over and not reward else reward, over, *rest


class VecPays(VecEnvWrapper):
    def reset(self):
        return self.venv.reset()

    def step_wait(self):
        boards, rewards, *rest = self.venv.step_wait()
        return boards, rewards + np.zeros(self.num_envs), *rest


class VecRenumbers(VecPays):
    def step_async(self, actions):
        self.venv.step_async(8 - actions)


@pytest.mark.parametrize(
    ("name", "build"),
    [
        ("Renumbers", lambda: Renumbers(make("normal"))),
        ("SwapsPlanes", lambda: SwapsPlanes(make("normal"))),
        ("VecRenumbers", lambda: VecRenumbers(ttt_agents.make_vec_env("normal", 4, opponent="random"))),
    ],
)
def test_a_wrapper_in_sight_that_changes_the_game_is_refused_by_name(name, build):
    model = MaskablePPO("MlpPolicy", build(), n_steps=2, batch_size=2)
    for use in (assess, evaluate, lambda model: model.learn(2, ttt_agents.ExactScoreCallback())):
        with pytest.raises(InputError, match=f"(?s)behind {name}.*wrapper="):
            use(model)


@pytest.mark.slow
def test_a_wrapper_in_another_process_is_refused_by_name():
    def build():
        import ttt_envs

        return gym.wrappers.TransformAction(ttt_envs.TicTacToeEnv("misere"), lambda action: 8 - action, None)

    games = SubprocVecEnv([build], "fork")
    try:
        with pytest.raises(InputError, match="behind TransformAction"):
            assess(MaskablePPO("MlpPolicy", games))
    finally:
        games.close()


def test_wrappers_that_only_change_rewards_need_no_word_and_are_left_as_they_were():
    paying = PaysForDraws(Monitor(make("normal", opponent="random", exploring_starts=1.0), "train"))
    log = Path("train.monitor.csv").read_text()
    assert assess(perfect_model(paying)).certified
    assert (paying.steps, Path("train.monitor.csv").read_text()) == ([], log)
    assert assess(perfect_model(VecPays(ttt_agents.make_vec_env("normal", 4)))).certified


@pytest.mark.parametrize(
    "wrap", [lambda env: Monitor(env, "train"), lambda env: VecMonitor(DummyVecEnv([lambda: env]), "train")]
)
def test_a_monitor_among_the_wrappers_writes_nothing(wrap):
    model = MaskablePPO("MlpPolicy", wrap(make("normal")), n_steps=16, batch_size=16, seed=0).learn(16)
    log = Path("train.monitor.csv").read_text()
    assert len(log.splitlines()) > 2
    assert refute(as_policy(model, wrapper=wrap))
    assert Path("train.monitor.csv").read_text() == log


def test_each_game_begins_afresh():
    plan = [0, 1, 2, 3, 4, 5, 6, 7, 8]

    def move(board):
        while board[cell := plan.pop(0)] != " ":
            pass
        return cell

    assert len({play_game(move, move, layout="xo").moves for _ in range(3)}) == 1
    assert len(plan) == 9


def test_refute_tries_both_seats():
    def move(board):
        return board.index(" ") if board.count(" ") % 2 else best_cells(board_of_letters(board))[0]

    assert refute(move, "normal", seat="second", layout="xo") is None
    assert Game().replay(refute(move, "normal", layout="xo")).winner == 2
