"""What commit 8633294 stored: SB3's zips and log, a sweep, runs that name other files, and pickled results.

`figures.json` holds the figures that the same commit gave for each of them.
"""

import json
import pickle
import shutil
from pathlib import Path

import pytest
from helpers import ROOT, finishing_times, report_rows
from sb3_contrib import MaskablePPO

import ttt_agents
from ttt_envs import Estimate, Score, evaluate

STORED = ROOT / "tests" / "stored" / "8633294"
FIGURES = json.loads((STORED / "figures.json").read_text())
AGAINST_RANDOM = FIGURES["against_random"]


@pytest.fixture(autouse=True)
def _in_a_copy(_work_in_scratch_folder):
    shutil.copytree(STORED, ".", dirs_exist_ok=True)


def assert_scores(policy, variant, expected_by_seat):
    for seat, expected in expected_by_seat.items():
        score = evaluate(policy, variant, "random", seat)
        assert {name: getattr(score, name) for name in expected} == pytest.approx(expected), seat


@pytest.mark.parametrize("opened_by", ["us", "SB3"])
def test_a_zip_keeps_its_score(opened_by):
    policy = ttt_agents.load("misere.zip", "misere") if opened_by == "us" else MaskablePPO.load("misere.zip")
    assert_scores(policy, "misere", AGAINST_RANDOM["misere.zip"])


def test_a_zip_with_statistics_keeps_its_score():
    policy = ttt_agents.load("normalized.zip", "normal", normalize="normalized.pkl")
    assert_scores(policy, "normal", AGAINST_RANDOM["normalized.zip"])


@pytest.mark.parametrize("run", [name for name in AGAINST_RANDOM if not name.endswith(".zip")])
def test_a_run_keeps_its_score(run):
    assert_scores(ttt_agents.load(run), "notakto", AGAINST_RANDOM[run])


@pytest.mark.parametrize("run", FIGURES["last_policy_at_768_steps"])
def test_a_run_resumes_as_it_did(run, ttt):
    shutil.rmtree("runs/parent")  # the league began from this run and plays it, but holds its own copies
    ttt("train", "--resume", "--out", run, "--steps", 768, "--trust")
    assert_scores(ttt_agents.load(run, last=True), "notakto", FIGURES["last_policy_at_768_steps"][run])


@pytest.mark.slow
@pytest.mark.parametrize("folder", ["runs", "sweep", "sb3-log"])
def test_a_report_keeps_its_figures(folder, ttt):
    ttt("report", folder)
    rows = {Path(row["folder"]).as_posix(): row for row in report_rows(folder)}
    assert set(rows) == {run for run in FIGURES["reports"] if run.startswith(folder)}
    for run, row in rows.items():
        expected = FIGURES["reports"][run]
        assert {column: float(row[column]) for column in expected} == pytest.approx(expected), run


@pytest.mark.slow
def test_a_sweep_keeps_its_runs_and_gains_a_seed(ttt):
    finished = finishing_times("sweep")
    Path("grid.yaml").write_text(Path("grid.yaml").read_text().replace("seeds: 1", "seeds: 2"))
    ttt("sweep", "grid.yaml", "--out", "sweep", "--workers", 1)
    assert len(finished) == 2 and len(finishing_times("sweep")) == 4
    assert finished.items() <= finishing_times("sweep").items()


@pytest.mark.parametrize("kind", [Score, Estimate, ttt_agents.Check])
def test_a_pickled_result_opens_whole(kind):
    file = f"{kind.__name__.lower()}.pickle"
    result, expected = pickle.loads(Path(file).read_bytes()), FIGURES["pickles"][file]
    assert type(result) is kind and str(result)
    assert json.loads(json.dumps({name: getattr(result, name) for name in expected})) == expected
    assert pickle.loads(pickle.dumps(result)) == result
