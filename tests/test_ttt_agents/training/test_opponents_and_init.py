import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import safetensors.numpy
from helpers import ROOT, ending_of, make, outcome_of, slow_except
from stable_baselines3 import PPO

import ttt_agents

WRITTEN = ROOT / "tests" / "agents_as_written.py"
SMALL = {"algo": "tabular", "goal": "budget", "games": 32, "check_every": 320}


def test_an_opponent_can_be_anything_that_evaluate_takes_and_the_run_still_resumes():
    signed = gym.spaces.Box(-1, 1, (9,))
    PPO("MlpPolicy", gym.wrappers.TransformObservation(make("normal"), None, signed), seed=0).save("model")
    opponents = [
        {"name": "model.zip", "layout": "signed", "sample": True},
        {"name": f"{WRITTEN}:random_ties", "layout": "xo"},
        {"name": f"{WRITTEN}:remembers", "layout": "moves", "noise": 0.2},
        "helpers:lowest_cell",
    ]
    config = SMALL | {"opponents": opponents}
    with pytest.raises(ValueError, match=r"random_ties is code.*trust=True"):
        ttt_agents.train(config)
    whole = ttt_agents.train(config | {"steps": 640}, trust=True)
    ttt_agents.train(config | {"steps": 320}, "run", trust=True)
    Path("model.zip").unlink()
    Path("run/config.yaml").write_text(Path("run/config.yaml").read_text().replace("\nsteps: 320", "\nsteps: 640"))
    assert outcome_of(ttt_agents.train(out="run", resume=True, trust=True).folder) == outcome_of(whole.folder)


def test_code_on_the_command_line_needs_no_trust(ttt):
    ttt(
        "train",
        "--algo",
        "tabular",
        "--set",
        "steps=1",
        "--set",
        f"opponents={{name: {WRITTEN}:signed, layout: signed}}",
    )


@pytest.mark.parametrize("algo", slow_except(["ppo", "dqn", "tabular"], quick=["ppo", "tabular"]))
def test_init_starts_from_an_earlier_runs_policy_and_needs_it_no_longer(algo, ttt):
    ttt_agents.train({"variant": "notakto", "algo": algo}, "earlier")
    ttt("train", "earlier", "--init", "earlier", "--out", "same")
    assert ending_of("same")["steps"] == 0
    curriculum = {"variant": "misere", "algo": algo, "init": "earlier", "goal": "budget", "steps": 2048, "games": 128}
    run = ttt_agents.train(curriculum, "later")
    shutil.rmtree("earlier")
    assert outcome_of(ttt_agents.train("later/config.yaml").folder) == outcome_of(run.folder)
    assert outcome_of(ttt_agents.train(curriculum | {"init": None}).folder)[1] != outcome_of(run.folder)[1]


def test_one_network_can_start_another_learner():
    run = ttt_agents.train({"variant": "notakto", "algo": "dqn"})
    assert ttt_agents.train({"variant": "notakto", "init": run, "ppo": {"hidden": [128, 128]}}).steps == 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"algo": "ppo"}, "kind = table, not mlp"),
        ({"symmetries": False}, "Set symmetries to True"),
        ({"cols": 4}, "whose board is not"),
        ({"init": "nowhere"}, "there is no 'nowhere'"),
    ],
)
def test_an_init_that_does_not_fit_is_refused_before_a_folder_is_made(misere_run, change, message):
    with pytest.raises(ValueError, match=message):
        ttt_agents.train({"algo": "tabular", "init": misere_run.folder} | change)
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("name", "save", "cause"),
    [
        ("model.zip", lambda name: PPO("MlpPolicy", make("normal")).save(name), "cannot start from an SB3 model"),
        ("table.npy", lambda name: np.save(name, np.zeros(9)), "another library's weights"),
        ("net.safetensors", lambda name: safetensors.numpy.save_file({"w": np.zeros(9)}, name), "not a policy"),
    ],
)
def test_a_sound_file_that_is_no_run_is_refused_as_init_and_not_called_damaged(name, save, cause):
    save(name)
    with pytest.raises(ttt_agents.InputError, match=cause) as refusal:
        ttt_agents.train({"init": name})
    assert "damaged" not in str(refusal.value)


def test_a_cut_off_policy_as_init_is_called_damaged(misere_run):
    Path("cut.safetensors").write_bytes((misere_run.folder / "policy.safetensors").read_bytes()[:-100])
    with pytest.raises(ttt_agents.InputError, match="damaged"):
        ttt_agents.train({"algo": "tabular", "init": "cut.safetensors"})


@pytest.mark.slow
def test_a_run_resumes_after_its_opponents_wrapper_has_moved():
    def config(wrapper, steps):
        opponent = {"name": "model.zip", "mask": True, "wrapper": wrapper}
        return SMALL | {"games": 4, "steps": steps, "opponents": [opponent]}

    PPO("MlpPolicy", make("normal"), seed=0).save("model")
    Path("old.py").write_text("def wrap(env):\n    return env\n\nother = wrap\n")
    ttt_agents.train(config("old.py:wrap", 4), "run", trust=True)
    Path("old.py").rename("new.py")
    with pytest.raises(ttt_agents.InputError, match="was begun with opponents"):
        ttt_agents.train(config("new.py:other", 8), "run", resume=True, trust=True)
    assert ttt_agents.train(config("new.py:wrap", 8), "run", resume=True, trust=True).steps == 8


def test_a_runs_settings_into_another_folder_start_afresh_and_say_so(ttt, misere_run):
    said = ttt("train", misere_run.folder, "--out", "other")
    assert "starts afresh" in said.err
    assert "--init" in said.err
    assert ending_of("other")["steps"] > 0
