import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, outcome_of

import ttt_agents
import ttt_envs

STORED = sorted((ROOT / "tests" / "stored").glob("format-*/runs/*"))


def exploitability_and_rate(policy):
    scores = [ttt_envs.evaluate(policy, policy.game, seat=seat) for seat in ("first", "second")]
    return np.mean([(score.exploitability, score.optimal_move_rate) for score in scores], axis=0).tolist()


@pytest.mark.parametrize("algo", ["ppo", "dqn", "tabular", "alphazero"])
def test_the_last_policy_is_the_last_checks_and_the_checkpoint_gives_the_same(algo):
    config = {"algo": algo, "goal": "budget", "steps": 1500, "games": 64, "ppo": {"hidden": [8] * 6}}
    folder = ttt_agents.train(config).folder
    checks, last = json.loads((folder / "score.json").read_text())["checks"], ttt_agents.load(folder, last=True)
    for name, policy in (("best", ttt_agents.load(folder)), ("last", last)):
        figures = [checks[name]["exploitability"], checks[name]["optimal_move_rate"]]
        assert exploitability_and_rate(policy) == pytest.approx(figures)
    assert str(checks["last"]["steps"]) == outcome_of(folder)[0][-1]["steps"]
    (folder / "last-policy.safetensors").unlink()
    np.testing.assert_equal(ttt_agents.load(folder, last=True).snapshot.tensors, last.snapshot.tensors)


@pytest.mark.parametrize("folder", STORED, ids=lambda folder: f"{folder.parts[-3]}-{folder.name}")
def test_a_released_run_gives_its_last_policy(folder):
    policy, row = ttt_agents.load(folder, last=True), outcome_of(folder)[0][-1]
    for seat in ("first", "second"):
        if row.get(f"return_{seat}"):
            score = ttt_envs.evaluate(policy, policy.game, seat=seat)
            assert score.expected_return == pytest.approx(float(row[f"return_{seat}"]))
    assert row["return_first"] or row["return_second"]


def test_the_command_takes_last_and_a_lost_file_is_restored(ttt, misere_run):
    shutil.copytree(misere_run, "run")
    record = json.loads(ttt("evaluate", "run", "paper", "--last", "--json").out)
    assert [row["policy"] for row in record["policies"]] == ["run (last)", "paper"]
    ttt("evaluate", "paper", "--last", status=2)
    Path("run/last-policy.safetensors").unlink()
    ttt("train", "--resume", "--out", "run")
    assert (
        Path("run/last-policy.safetensors").read_bytes() == (misere_run.folder / "last-policy.safetensors").read_bytes()
    )
