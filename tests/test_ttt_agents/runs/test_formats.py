import csv
import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from helpers import ROOT
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import ttt_agents
import ttt_envs

# Written by the release that introduced each format. Never regenerate them: users hold files like these.
STORED = ROOT / "tests" / "stored"


@pytest.mark.parametrize("folder", sorted(STORED.glob("format-*/runs/*")), ids=lambda path: path.name)
def test_stored_runs_load_score_resume_and_report(folder, ttt):
    shutil.copytree(folder, "run")
    record, policy = json.loads(Path("run/score.json").read_text()), ttt_agents.load("run")
    for row in record["scores"]:
        for name, figure in vars(ttt_envs.evaluate(policy, policy.game, row["opponent"], row["seat"])).items():
            assert figure == pytest.approx(row[name]), name
    log = Path("run/progress.csv").read_text().splitlines()
    ttt("train", "--resume", "--out", "run", "--set", f"steps={2 * record['run']['steps']}")
    longer = Path("run/progress.csv").read_text().splitlines()
    assert longer[: len(log)] == log and len(longer) > len(log)
    assert "unreadable" not in ttt("report", "run").out


@pytest.mark.parametrize("folder", sorted(STORED.glob("format-*/sweep")), ids=lambda path: path.parent.name)
def test_stored_sweeps_count_as_finished(folder, ttt):
    shutil.copytree(folder, "sweep")
    assert "of which 2 are already finished" in ttt("sweep", "sweep/sweep.yaml", "--out", "sweep").out


def test_a_run_loads_with_no_pickle_and_knows_its_game(misere_run, monkeypatch):
    for name in ("load", "loads", "Unpickler"):
        monkeypatch.delattr(pickle, name)
    assert ttt_envs.evaluate(ttt_agents.load(misere_run), "misere").certified
    with pytest.raises(ValueError, match="plays misere, not normal"):
        ttt_envs.evaluate(ttt_agents.load(misere_run), "normal")


def test_tensorboard_reads_the_same_checks_as_the_csv():
    run = ttt_agents.train({"steps": 30_000, "goal": "budget", "checkpoint_seconds": 0})
    with (run.folder / "progress.csv").open() as log:
        rows = list(csv.DictReader(log))
    events = EventAccumulator(str(run.folder)).Reload()
    scalars = events.Scalars("exact/optimal_move_rate")
    assert [event.step for event in scalars] == [int(row["steps"]) for row in rows]
    assert [event.value for event in scalars] == pytest.approx([float(row["optimal_move_rate"]) for row in rows])
    assert "train/approx_kl" in events.Tags()["scalars"]
    assert all(int(row["steps"]) < int(row["moves"]) and row["format"] == "1" for row in rows[1:])


def newer(content):
    for old in (b'format\\": 1', b'"format": 1', b"format: 1"):
        content = content.replace(old, old[:-1] + b"9")
    return content


DAMAGE = {
    "empty": (lambda content: b"", ""),
    "cut off": (lambda content: content[:-20] if b"opponents:" not in content else content[:14], ""),
    "foreign": (lambda content: safetensors.numpy.save({"weight": np.zeros(3)}), ""),
    "newer": (newer, "format 9, but this release reads up to 1"),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("name", ["policy.safetensors", "checkpoint.safetensors", "score.json", "config.yaml"])
def test_a_bad_file_is_refused_by_name_and_left_alone(misere_run, ttt, name, damage):
    path, (spoil, reason) = Path(shutil.copytree(misere_run, "run"), name), DAMAGE[damage]
    path.write_bytes(spoiled := spoil(path.read_bytes()))
    if "checkpoint" in name:
        Path("run/score.json").unlink()
    error = ttt("train", "--resume", "--out", "run", status=2).err
    assert name in error and reason in error
    assert path.read_bytes() == spoiled


def test_a_run_whose_checkpoint_was_deleted_is_not_begun_again(misere_run, ttt):
    Path(shutil.copytree(misere_run, "run"), "checkpoint.safetensors").unlink()
    before = {path: path.read_bytes() for path in Path("run").iterdir()}
    assert "checkpoint.safetensors" in ttt("train", "--resume", "--out", "run", "--set", "steps=9e6", status=2).err
    assert {path: path.read_bytes() for path in Path("run").iterdir()} == before
    assert "certified" in ttt("train", "--resume", "--out", "run").out
