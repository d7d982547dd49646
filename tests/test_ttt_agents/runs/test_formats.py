import csv
import json
import pickle
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from helpers import ROOT, ending_of, finishing_times, outcome_of, report_rows, slow_except
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import ttt_agents
import ttt_envs
from ttt_agents.learners.tabular import TabularLearner

# Written by the release that introduced each format. Never regenerate them: users hold files like these.
STORED = ROOT / "tests" / "stored"


@pytest.mark.parametrize("folder", sorted(STORED.glob("format-*/runs/*")), ids=lambda path: path.name)
def test_stored_runs_load_score_resume_and_report(folder, ttt):
    shutil.copytree(folder, "run")
    record, policy = json.loads(Path("run/score.json").read_text()), ttt_agents.load("run")
    for row in record["scores"]:
        for name, figure in vars(ttt_envs.evaluate(policy, policy.game, row["opponent"], row["seat"])).items():
            # These releases did not store the count of losing positions.
            assert name == "losing_positions" or figure == pytest.approx(row[name]), name
    log = outcome_of("run")[0]
    ttt("train", "--resume", "--out", "run", "--set", f"steps={2 * record['run']['steps']}")
    longer = [{column: row[column] for column in log[0]} for row in outcome_of("run")[0]]
    # From format 2 on, resuming drops the final check of the old budget: an unbroken run would not have made it.
    kept = len(log) if folder.parents[1].name == "format-1" else len(log) - 1
    assert longer[:kept] == log[:kept]
    assert len(longer) > len(log)
    ttt("report", "run")
    assert [row["status"] for row in report_rows("run")] == ["finished"]


@pytest.mark.parametrize("folder", sorted(STORED.glob("format-*/sweep")), ids=lambda path: path.parent.name)
def test_stored_sweeps_count_as_finished(folder, ttt):
    shutil.copytree(folder, "sweep")
    finished = finishing_times("sweep")
    ttt("sweep", "sweep/sweep.yaml", "--out", "sweep")
    assert len(finished) == 2
    assert finishing_times("sweep") == finished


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
    return re.sub(rb'(format\\?"?: )[123]', rb"\g<1>9", content)


def half_zeroed(content):
    return content[: len(content) // 2] + bytes(len(content) - len(content) // 2)


DAMAGE = {
    "empty": lambda content: b"",
    "cut off": lambda content: content[:-20],
    "half zeroed": half_zeroed,
    "one digit": lambda content: re.sub(rb"(?s)(.*)[1-8]", rb"\g<1>9", content),
    "foreign": lambda content: safetensors.numpy.save({"weight": np.zeros(3)}),
    "deleted": None,
}


def spoil(path, damage):
    if DAMAGE[damage] is None:
        return path.unlink()
    path.write_bytes(spoiled := DAMAGE[damage](path.read_bytes()))
    return spoiled


def follow_advice(ttt, message):
    return ttt(*shlex.split(message.splitlines()[-1].rpartition(": ttt ")[2]))


@pytest.fixture(scope="module")
def budget_run(tmp_path_factory):
    """A run whose budget ends between two regular checks, so that its final check is not in its checkpoint."""
    config = {"algo": "tabular", "goal": "budget", "steps": 10_000, "games": 100}
    return ttt_agents.train(config, tmp_path_factory.mktemp("runs") / "budget").folder


@pytest.mark.parametrize("damage", slow_except(DAMAGE, quick=["one digit"]))
@pytest.mark.parametrize("name", ["policy.safetensors", "score.json", "progress.csv"])
def test_resuming_restores_what_follows_from_the_checkpoint(budget_run, ttt, name, damage):
    spoiled = spoil(Path(shutil.copytree(budget_run, "run"), name), damage)
    if "policy" in name and damage != "foreign":
        follow_advice(ttt, ttt("evaluate", "run", status=2).err)
    else:
        ttt("train", "--resume", "--out", "run")
    assert outcome_of("run") == outcome_of(budget_run)
    assert spoiled is None or Path(f"run/{name}.damaged").read_bytes() == spoiled
    ttt("report", "run")
    assert [row["status"] for row in report_rows("run")] == ["finished"]


@pytest.mark.parametrize("damage", ["empty", "half zeroed", "deleted"])
def test_a_lost_config_comes_back_from_the_checkpoint(budget_run, ttt, damage):
    path = Path(shutil.copytree(budget_run, "run"), "config.yaml")
    if spoil(path, damage) is not None:
        assert "delete the file" in ttt("train", "--resume", "--out", "run", status=2).err
        path.unlink()
    ttt("train", "--resume", "--out", "run")
    assert path.read_bytes() == (budget_run / "config.yaml").read_bytes()


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_checkpoint_is_refused_and_left_alone_with_advice_that_works(budget_run, ttt, damage):
    spoil(Path(shutil.copytree(budget_run, "run"), "checkpoint.safetensors"), damage)
    before = {path: path.read_bytes() for path in Path("run").iterdir()}
    error = ttt("train", "--resume", "--out", "run", "--set", "steps=2e4", status=2).err
    assert "checkpoint.safetensors" in error
    assert {path: path.read_bytes() for path in Path("run").iterdir()} == before
    follow_advice(ttt, error)
    assert outcome_of("runs/normal") == outcome_of(budget_run)


@pytest.mark.parametrize("name", ["policy.safetensors", "checkpoint.safetensors", "score.json", "config.yaml"])
def test_a_newer_file_is_refused_by_name_and_left_alone(misere_run, ttt, name):
    path = Path(shutil.copytree(misere_run, "run"), name)
    path.write_bytes(content := newer(path.read_bytes()))
    error = ttt("train", "--resume", "--out", "run", status=2).err
    assert name in error
    assert "format 9, but this release reads up to" in error
    assert path.read_bytes() == content


@pytest.mark.parametrize("damage", slow_except(DAMAGE, quick=["one digit", "deleted"]))
def test_the_checkpoint_alone_gives_back_all_three_logs(budget_run, ttt, damage):
    shutil.copytree(budget_run, "run")
    for name in ("checks.jsonl", "progress.csv", "events.out.tfevents.checks", "run.json"):
        spoil(Path("run", name), damage)
    ttt("train", "--resume", "--out", "run")
    assert outcome_of("run") == outcome_of(budget_run)
    assert Path("run/run.json").read_text() == (budget_run / "run.json").read_text()
    steps = [int(row["steps"]) for row in outcome_of("run")[0]]
    assert [json.loads(line)["steps"] for line in Path("run/checks.jsonl").read_text().splitlines()[1:]] == steps
    assert [event.step for event in EventAccumulator("run").Reload().Scalars("exact/exploitability")] == steps


@pytest.mark.parametrize("also", [[], ["progress.csv"]])
def test_a_run_of_format_2_goes_on_without_its_journal(ttt, also):
    for folder in ("run", "whole"):
        shutil.copytree(STORED / "format-2/runs/tabular", folder)
    for name in ("checks.jsonl", *also):
        Path("run", name).unlink()
    steps = 2 * ending_of("run")["steps"]
    said = ttt("train", "--resume", "--out", "run", "--steps", steps).err
    ttt("train", "--resume", "--out", "whole", "--steps", steps)
    assert outcome_of("run")[1:] == outcome_of("whole")[1:]
    assert ("log begins anew" in said) == bool(also)
    assert also or outcome_of("run") == outcome_of("whole")


def test_damage_to_a_run_of_the_first_release_is_seen_and_mended(ttt):
    path = Path(shutil.copytree(STORED / "format-1/runs/ppo", "run"), "policy.safetensors")
    whole, tensors = path.read_bytes(), safetensors.numpy.load_file(path)
    path.write_bytes(whole[:-40] + bytes(40))
    ttt("report", "run", STORED / "format-1/runs/dqn", "--out", "report.html")
    statuses = {Path(row["folder"]).name: row["status"] for row in report_rows(".")}
    assert statuses == {"run": "unreadable", "dqn": "finished"}
    follow_advice(ttt, ttt("evaluate", "run", status=2).err)
    np.testing.assert_equal(safetensors.numpy.load_file(path), tensors)
    assert len(list(Path("run").glob("events*"))) == 1


def test_a_run_whose_checkpoint_was_deleted_stays_finished(misere_run, ttt):
    Path(shutil.copytree(misere_run, "run"), "checkpoint.safetensors").unlink()
    ttt("train", "--resume", "--out", "run")
    assert ending_of("run") == ending_of(misere_run)
    assert ending_of("run")["stopped"] == "certified"


def test_a_bug_in_a_learner_is_not_called_damage(budget_run, monkeypatch):
    shutil.copytree(budget_run, "run")
    Path("run/score.json").unlink()
    monkeypatch.setattr(TabularLearner, "restore", lambda learner, state: state["a bug"])
    with pytest.raises(KeyError, match="a bug"):
        ttt_agents.train(None, "run", resume=True)


def test_a_save_appends_to_the_logs():
    """Writing them anew would make each save slower than the one before."""
    config = {"algo": "tabular", "goal": "budget", "steps": 800, "games": 100, "check_every": 100}
    files = []

    def look(check):
        if check.steps >= 300:  # by now the learner's diagnostics have their columns
            files.append({Path("run", name).stat().st_ino for name in ("checks.jsonl", "progress.csv")})

    ttt_agents.train(config | {"checkpoint_seconds": 0}, "run", on_check=look)
    assert len(files) == 6
    assert all(each == files[0] for each in files)


def test_an_open_tensorboard_shows_the_steps_of_a_resumed_run(budget_run, ttt):
    shutil.copytree(budget_run, "run")
    events = EventAccumulator("run").Reload()
    for budget in (10_500, 20_000):
        ttt("train", "--resume", "--out", "run", "--steps", budget)
        steps = [int(row["steps"]) for row in outcome_of("run")[0]]
        for reader in (events, EventAccumulator("run")):
            assert [event.step for event in reader.Reload().Scalars("exact/exploitability")] == steps


@pytest.mark.parametrize("name", ["checks.jsonl", "events.out.tfevents.checks", "checkpoint.safetensors"])
def test_resuming_a_finished_run_restores_a_lost_log_and_names_a_lost_checkpoint(budget_run, ttt, name):
    Path(shutil.copytree(budget_run, "run"), name).unlink()
    assert name in ttt("train", "--resume", "--out", "run").err
    if "checkpoint" not in name:
        assert outcome_of("run") == outcome_of(budget_run)
        assert list(Path("run").glob(f"{name}*"))
        assert not ttt("train", "--resume", "--out", "run").err
