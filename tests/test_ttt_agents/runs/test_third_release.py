"""Runs that commit 12ad6d2 stored: with a last policy, with AlphaZero's hunt, and with a learner's nested state."""

import json
import shutil
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from helpers import ROOT, ending_of, outcome_of, report_rows, slow_except

import ttt_agents
import ttt_envs
from ttt_agents.storage.nested import unflatten
from ttt_agents.storage.tensors import under_prefix

STORED = ROOT / "tests" / "stored" / "12ad6d2"
RUNS = ["last-policy", "hunting", "nested-state"]


@pytest.fixture(autouse=True)
def _beside_the_learners_code():
    shutil.copy(STORED / "regression.py", ".")
    yield
    sys.modules.pop("regression", None)


def copy_of(name):
    return shutil.copytree(STORED / "runs" / name, Path("run"))


def learner_state(folder):
    return under_prefix("learner", safetensors.numpy.load_file(folder / "checkpoint.safetensors"))


@pytest.mark.parametrize("name", RUNS)
def test_the_best_and_the_last_policy_get_their_stored_figures(name):
    folder = copy_of(name)
    checks = json.loads((folder / "score.json").read_text())["checks"]
    for which in ("best", "last"):
        policy, stored = ttt_agents.load(folder, last=which == "last"), checks[which]
        first, second = (ttt_envs.evaluate(policy, "notakto", seat=seat) for seat in ("first", "second"))
        assert first.expected_return == pytest.approx(stored["return_first"])
        assert first.losing_positions == stored["losing_positions"]
        assert (first.optimal_move_rate + second.optimal_move_rate) / 2 == pytest.approx(stored["optimal_move_rate"])


@pytest.mark.slow
def test_one_report_reads_them_all(ttt):
    shutil.copytree(STORED / "runs", "runs")
    ttt("report", "runs")
    assert {Path(row["folder"]).name: row["status"] for row in report_rows("runs")} == dict.fromkeys(RUNS, "finished")


@pytest.mark.parametrize("name", RUNS)
def test_the_checkpoint_gives_back_both_policies(name, ttt):
    """Getting the same last policy again shows that the learner's state was restored from the checkpoint."""
    folder, policies = copy_of(name), ["policy.safetensors", "last-policy.safetensors"]
    for file in (*policies, "score.json"):
        (folder / file).unlink()
    ttt("train", "--resume", "--out", folder, "--trust")
    for file in policies:
        stored = safetensors.numpy.load_file(STORED / "runs" / name / file)
        np.testing.assert_equal(safetensors.numpy.load_file(folder / file), stored)


@pytest.mark.parametrize("name", slow_except(RUNS, quick=["last-policy"]))
def test_a_larger_budget_extends_the_log(name, ttt):
    folder = copy_of(name)
    stored_rows = outcome_of(folder)[0]
    ttt("train", "--resume", "--out", folder, "--steps", 768, "--trust")
    rows = outcome_of(folder)[0]
    assert [int(row["steps"]) for row in rows] == list(range(0, 769, 128))
    for row, stored in zip(rows, stored_rows, strict=False):
        assert {column: row[column] for column in stored} == stored
    assert ending_of(folder)["steps"] == 768


def test_the_hunt_goes_on_counting(ttt):
    folder = copy_of("hunting")
    ttt("train", "--resume", "--out", folder, "--steps", 448)  # one more hunt
    assert learner_state(folder)["hunted"][0] > learner_state(STORED / "runs/hunting")["hunted"][0] == 69


def test_a_nested_state_goes_on_from_where_it_was(ttt):
    folder = copy_of("nested-state")
    ttt("train", "--resume", "--out", folder, "--steps", 400, "--trust")
    state, updates = unflatten(learner_state(folder)), 400 // 16
    assert state["optimiser"]["state"][0]["step"] == updates
    assert state["optimiser"]["param_groups"][0]["betas"] == (0.9, 0.999)
    assert state["schedule"]["last_epoch"] == updates
    assert state["schedule"]["milestones"] == Counter([3, 9])
