import csv
from pathlib import Path

import numpy as np
import pytest
import reference
import torch
from helpers import make
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.callbacks import BaseCallback, EveryNTimesteps
from stable_baselines3.common.logger import configure
from stable_baselines3.common.vec_env import VecMonitor, VecNormalize

import ttt_agents
import ttt_envs
from ttt_agents import ExactScoreCallback

NOTAKTO_BOARDS = reference.unfinished("notakto", player=1)


class ScriptedProgress(BaseCallback):
    """Stands in for learning, which may or may not go well: the model plays its worst moves, and from step 64 its best.

    The hidden layer has one unit for each board, which is 1 on that board and 0 on every other.
    """

    def _on_rollout_start(self):
        boards = torch.tensor(np.array([reference.observation("notakto", board).ravel() for board in NOTAKTO_BOARDS]))
        values = [
            [reference.move_values("notakto", board).get(cell, 0) for board in NOTAKTO_BOARDS] for cell in range(9)
        ]
        sign = 1 if self.model.num_timesteps >= 64 else -1
        hidden, output = self.model.policy.mlp_extractor.policy_net[0], self.model.policy.action_net
        hidden.load_state_dict({"weight": 2 * boards - 1, "bias": 1 - boards.sum(dim=1)})
        output.load_state_dict({"weight": sign * torch.tensor(values), "bias": torch.zeros(9)})

    def _on_step(self):
        return True


def test_it_logs_keeps_the_best_model_and_stops_at_a_certificate():
    env = ttt_agents.make_vec_env("notakto", 4, opponent="random", seat="first")
    network = {"net_arch": [len(NOTAKTO_BOARDS)], "activation_fn": torch.nn.ReLU}
    model = MaskablePPO("MlpPolicy", env, n_steps=8, batch_size=32, learning_rate=0, policy_kwargs=network, seed=0)
    model.set_logger(configure("log", ["csv"]))
    callback = ExactScoreCallback("notakto", every=32, stop_at="certified", best_model_path="models/best")
    model.learn(320, [ScriptedProgress(), callback])
    assert model.num_timesteps == 64 + 4  # SB3 stops after the next step of its four games
    assert [(check.steps, check.certified) for check in callback.checks] == [(0, False), (32, False), (64, True)]
    for policy in (model, ttt_agents.load("models/best.zip", "notakto")):
        assert ttt_envs.evaluate(policy, "notakto", seat="first").certified
    with Path("log/progress.csv").open() as log:
        logged = [float(row["exact/exploitability"]) for row in csv.DictReader(log) if row["exact/exploitability"]]
    assert logged == [check.exploitability for check in callback.checks]


def test_its_figures_are_those_of_evaluate_and_it_checks_at_the_end():
    model = DQN("MlpPolicy", ttt_agents.make_vec_env("misere", 4), learning_starts=0, seed=0)
    callback = ExactScoreCallback("misere", every=100, opponent="random", mask=True)
    model.learn(250, callback)
    policy = ttt_envs.as_policy(model, "misere", mask=True)
    first, second = (ttt_envs.evaluate(policy, "misere", "random", seat) for seat in ("first", "second"))
    last = callback.checks[-1]
    assert [check.steps for check in callback.checks] == [0, 112, 224, 256]
    assert (last.return_first, last.return_second) == pytest.approx((first.expected_return, second.expected_return))
    against_perfect = [ttt_envs.evaluate(policy, "misere", "perfect", seat) for seat in ("first", "second")]
    assert last.return_against_perfect == pytest.approx(sum(score.expected_return for score in against_perfect) / 2)
    assert last.policy is None
    assert last.exploitability == (first.exploitability + second.exploitability) / 2
    assert last.optimal_move_rate == pytest.approx((first.optimal_move_rate + second.optimal_move_rate) / 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"stop_at": "certify"}, "'certified'"), ({"every": 0}, "at least 1"), ({"seat": 1}, "both")],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        ExactScoreCallback(**options)


@pytest.mark.parametrize("make_env", [lambda: ttt_agents.make_vec_env("misere", 4), lambda: make("misere")])
def test_it_takes_the_game_from_the_environment(make_env):
    model, callback = MaskablePPO("MlpPolicy", make_env(), n_steps=64, seed=0), ExactScoreCallback()
    model.learn(1, callback)
    assert callback.checks[-1].return_first == pytest.approx(
        ttt_envs.evaluate(model, "misere", seat="first").expected_return
    )
    with pytest.raises(ttt_envs.InputError, match="learns misere"):
        model.learn(1, ExactScoreCallback("normal", best_model_path="best.zip"))
    assert not Path("best.zip").exists()


def test_a_model_that_moves_to_another_game_is_judged_in_the_new_one():
    model, callback = MaskablePPO("MlpPolicy", make("normal"), n_steps=64, seed=0), ExactScoreCallback("misere")
    model.set_env(make("misere"))
    model.learn(1, callback)
    assert callback.checks[-1].return_first == pytest.approx(
        ttt_envs.evaluate(model, "misere", seat="first").expected_return
    )


def test_its_rows_have_a_step_count_and_leave_the_algorithms_figures_alone():
    model = MaskablePPO("MlpPolicy", ttt_agents.make_vec_env(n_envs=8), n_steps=8, seed=0)
    model.set_logger(configure("log", ["csv"]))
    model.learn(192, ExactScoreCallback(every=64, best_model_path="./logs/"))
    with Path("log/progress.csv").open() as log:
        rows = list(csv.DictReader(log))
    ours = [row for row in rows if row["exact/certified"]]
    assert [(row["time/total_timesteps"], row["train/loss"]) for row in ours] == [(f"{64 * n}", "") for n in range(4)]
    assert sum(bool(row["train/loss"]) for row in rows) == 2
    assert [path.name for path in Path("logs").iterdir()] == ["best_model.zip"]
    assert not Path("logs.zip").exists()


def test_an_event_can_say_when_it_checks():
    callback = ExactScoreCallback()
    MaskablePPO("MlpPolicy", ttt_agents.make_vec_env(n_envs=8), n_steps=8).learn(128, EveryNTimesteps(40, callback))
    assert [check.steps for check in callback.checks] == [40, 80, 120]


@pytest.mark.filterwarnings("ignore:The `render_mode` attribute is not defined")
@pytest.mark.parametrize("wrap", [lambda games: games, VecMonitor], ids=["bare", "monitored"])
def test_it_checks_on_supersuits_vector_environment(wrap):
    supersuit = pytest.importorskip("supersuit")
    one = supersuit.pettingzoo_env_to_vec_env_v1(ttt_envs.parallel_env("misere", opponent="random"))
    games = wrap(supersuit.concat_vec_envs_v1(one, 4, base_class="stable_baselines3"))
    model, callback = PPO("MultiInputPolicy", games, n_steps=16, n_epochs=1), ExactScoreCallback()
    model.learn(1, callback)
    assert [check.steps for check in callback.checks] == [0, 64]
    assert callback.checks[-1].return_second == pytest.approx(ttt_envs.evaluate(model, "misere").expected_return)


def test_the_best_model_keeps_the_statistics_that_it_was_judged_with():
    games = VecNormalize(ttt_agents.make_vec_env("normal", 8, opponent="random", dtype="float32"))
    model = MaskablePPO("MlpPolicy", games, n_steps=8, n_epochs=1, seed=0)
    callback = ExactScoreCallback(every=64, best_model_path="best.zip")
    model.learn(128, callback)
    model.learn(64)  # further training changes VecNormalize's statistics, but not the saved copy
    saved = VecNormalize.load("best_vecnormalize.pkl", games.venv)
    # VecNormalize has counted the 8 boards of the reset, and then one board for each step.
    assert saved.obs_rms.count == pytest.approx(8 + callback.best.steps, abs=0.01)
    assert not np.allclose(saved.obs_rms.mean, games.obs_rms.mean)
    policy = ttt_agents.load("best.zip", "normal", normalize="best_vecnormalize.pkl")
    returns = [ttt_envs.evaluate(policy, seat=seat).expected_return for seat in ("first", "second")]
    assert returns == pytest.approx([callback.best.return_first, callback.best.return_second])
