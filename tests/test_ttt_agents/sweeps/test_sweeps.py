import os
import re
import signal
import subprocess
import threading
from multiprocessing import active_children
from pathlib import Path

import pytest
import yaml
from dask.system import CPU_COUNT
from helpers import (
    ROOT,
    TTT,
    config_of,
    dask_cluster,
    ending_of,
    finishing_times,
    outcome_of,
    posix_only,
    report_rows,
    wait_for,
)

from ttt_agents.runs.folder import RunFolder
from ttt_agents.sweeps.grid import SWEEP_HEADING, axis_names, choices_in, expand, read_sweep
from ttt_agents.training.run import make_plan
from ttt_envs.errors import InputError

SWEEP = """
base: {goal: budget, steps: 40000, games: 256, checkpoint_seconds: 0.1}
grid:
  algo: [ppo, tabular]
seeds: 2
"""
RUNS = [f"algo={algo}/seed-{seed}" for algo in ("ppo", "tabular") for seed in (0, 1)]


def outcomes(folder):
    return [outcome_of(Path(folder, name)) for name in RUNS]


def written(text):
    Path("grid.yaml").write_text(text)
    return Path("grid.yaml")


@pytest.mark.slow
def test_local_and_dask_sweeps_give_the_same_policies_though_each_loses_a_worker(ttt):
    written(SWEEP)

    def kill_a_local_worker():
        wait_for(lambda: len(list(Path("local").glob("algo=ppo/*/policy.safetensors"))) == 2)
        active_children()[0].kill()

    killer = threading.Thread(target=kill_a_local_worker)
    killer.start()
    ttt("sweep", "grid.yaml", "--out", "local", "--workers", 2)
    killer.join()
    finished = finishing_times("local")
    ttt("sweep", "grid.yaml", "--out", "local")
    assert len(finished) == 4
    assert finishing_times("local") == finished

    with dask_cluster("one", "two") as (client, workers, cleanup):
        address = client.scheduler.address
        sweep = subprocess.Popen([*TTT, "sweep", "grid.yaml", "--out", "far", "--scheduler", address])
        cleanup.callback(sweep.kill)
        wait_for(lambda: list(Path("one").glob("ttt-*/run/config.yaml")))
        workers[0].kill()
        assert sweep.wait(timeout=200) == 0
    assert list(Path("one").glob("ttt-*")), "the worker was to die in the middle of a run"
    assert outcomes("far") == outcomes("local")


@pytest.mark.slow
def test_a_failing_run_is_reported_and_the_rest_go_on(ttt):
    written("base: {algo: tabular, steps: 1000}\nseeds: [3]")
    ttt("sweep", "grid.yaml", "--out", "out", "--set", "opponents.0.noise=0.5", "--set", "games=64")
    stored = Path("out/sweep.yaml").read_text()
    assert "was begun with games = 64" in ttt("sweep", "grid.yaml", "--out", "out", status=2).err
    assert Path("out/sweep.yaml").read_text() == stored
    ttt("sweep", "out/sweep.yaml", "--out", "out", "--set", "seeds=[3,4]", "--workers", 1)
    assert config_of("out/base/seed-4")["opponents"][0]["noise"] == 0.5
    Path("broken.py").write_text("def play(boards, masks):\n    return 1 / 0")
    written("base: {algo: tabular, steps: 1}\ngrid: {opponents: ['broken.py:play', random]}")
    text = ttt("sweep", "grid.yaml", "--trust", "--workers", 1, status=1).out
    assert "ZeroDivisionError" in text
    assert "1 finished, 1 failed" in text
    ttt("report", "runs/grid")
    assert [row["status"] for row in report_rows("runs/grid")] == ["failed", "finished"]


@pytest.mark.slow
def test_damaged_runs_are_finished_again(ttt):
    written("base: {algo: tabular, variant: notakto}\nseeds: 5")
    ttt("sweep", "grid.yaml", "--out", "out", "--workers", 1)
    runs = sorted(Path("out/base").iterdir())
    expected = [*map(outcome_of, runs)]
    (runs[0] / "score.json").write_bytes(b"")
    (runs[1] / "policy.safetensors").unlink()
    (runs[2] / "checkpoint.safetensors").write_bytes(b"junk")
    for name in ("checkpoint.safetensors", "policy.safetensors"):
        (runs[3] / name).unlink()
    before = finishing_times("out")
    ttt("sweep", "grid.yaml", "--out", "out", "--workers", 1)
    assert [run for run, time in finishing_times("out").items() if time == before[run]] == [runs[4]]
    assert [*map(outcome_of, runs)] == expected


@pytest.mark.slow
@posix_only
def test_a_cluster_sweep_uses_every_core_and_its_runs_stop_when_it_does(ttt):
    (documented,) = re.findall(r"^dask worker \S+ (.*?) +#", (ROOT / "docs/sweeps.md").read_text(), re.MULTILINE)
    written("base: {algo: tabular, goal: budget, steps: 1e12, checkpoint_seconds: 0.2}\nseeds: 1")
    with dask_cluster("worker", options=documented.split()) as (client, _, cleanup):
        wait_for(lambda: list(client.nthreads().values()) == [1] * CPU_COUNT)
        command = ["sweep", "grid.yaml", "--out", "far", "--scheduler", client.scheduler.address]
        for number in (signal.SIGKILL, signal.SIGINT):
            sweep = cleanup.enter_context(subprocess.Popen([*TTT, *command], stderr=subprocess.PIPE, text=True))
            cleanup.callback(sweep.kill)
            wait_for(lambda: list(Path("worker").glob("ttt-*/run/policy.safetensors")))
            sweep.send_signal(number)
            said = sweep.communicate()[1]
            wait_for(lambda: not list(Path("worker").glob("ttt-*")))
        assert "same command again" in said
        assert "Traceback" not in said
        steps = RunFolder(Path("far/base/seed-0")).read_checkpoint()[1]["steps"]
        assert steps > 0
        assert not Path("far/base/seed-0/failure.txt").exists()
        ttt(*command, "--set", f"steps={steps}")
        ending = ending_of("far/base/seed-0")
        assert (ending["stopped"], ending["steps"]) == ("budget", steps)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sabotage", "message"),
    [
        ("import sys; sys.modules['ttt_agents'] = None", "cannot import"),
        ("import ttt_agents.sweeps.remote as remote; remote.release = lambda: '0.0.1'", "has ttt-envs 0.0.1"),
    ],
)
def test_a_worker_without_this_release_is_named_at_the_start(ttt, sabotage, message):
    written("base: {algo: tabular}")
    with dask_cluster("worker", program=("-c", f"{sabotage}; from dask.__main__ import main; main()")) as (client, *_):
        assert message in ttt("sweep", "grid.yaml", "--scheduler", client.scheduler.address, status=2).err


@pytest.mark.slow
@posix_only
@pytest.mark.parametrize(
    ("name", "homes"), [("SIGKILL", ["worker"]), ("SIGTERM", ["worker"]), ("SIGKILL", [])], ids=str
)
def test_a_lost_scheduler_gives_one_message_and_fails_no_run(ttt, name, homes):
    written("base: {algo: tabular, goal: budget, steps: 1e12, checkpoint_seconds: 0.2}\nseeds: 3")
    with dask_cluster(*homes) as (client, _, cleanup):
        address, scheduler = client.scheduler.address, client.run_on_scheduler(os.getpid)
        client.close()
        command = [*TTT, "sweep", "grid.yaml", "--out", "far", "--scheduler", address]
        sweep = cleanup.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
        cleanup.callback(sweep.kill)
        if homes:
            wait_for(lambda: list(Path("worker").glob("ttt-*/run/policy.safetensors")))
        else:
            wait_for(lambda: "--nthreads" in sweep.stderr.readline())  # the sweep prints how to start workers
        os.kill(scheduler, getattr(signal, name))
        said = sweep.communicate(timeout=60)[1]
    assert sweep.returncode == 2, said
    assert said.startswith("Error: "), said
    assert address in said, said
    assert len(said.splitlines()) == 2, said
    assert not list(Path("far").rglob("failure.txt")), said
    assert "3 finished, 0 failed" in ttt("sweep", "grid.yaml", "--out", "far", "--set", "steps=1", "--workers", 1).out


def test_an_axis_that_only_some_learners_read_warns_of_the_others_twins(ttt, untrained):
    written("grid: {algo: [ppo, tabular], ppo.entropy: [0.1, 0.2]}")
    (warning,) = ttt("sweep", "grid.yaml").err.splitlines()
    assert re.findall(r"algo=(\w+), ppo.entropy=(0.\d)", warning) == [("tabular", "0.2"), ("tabular", "0.1")]


def test_a_sweep_spares_a_users_folder_and_flags_an_idle_axis(ttt):
    written("base: {algo: tabular, steps: 1}\ngrid: {ppo.entropy: [0.1, 0.2]}")
    Path("sweep.yaml").write_text("mine")
    assert "in use for something else" in ttt("sweep", "grid.yaml", "--out", ".", status=2).err
    assert "the grid varies ppo.entropy" in ttt("sweep", "grid.yaml", "--set", "ppo.entropy=1", status=2).err
    assert "ttt sweep" in ttt("train", "grid.yaml", status=2).err
    assert "gives the same runs as" in ttt("sweep", "grid.yaml", "--workers", 1).err
    assert Path("sweep.yaml").read_text() == "mine"


@pytest.mark.slow
@posix_only
def test_an_interrupted_sweep_saves_and_says_how_to_go_on():
    written("base: {algo: tabular, goal: budget, steps: 1e9, checkpoint_seconds: 0.2}")
    with subprocess.Popen([*TTT, "sweep", "grid.yaml"], stderr=subprocess.PIPE, text=True) as sweep:
        wait_for(Path("runs/grid/base/seed-0/policy.safetensors").exists)
        sweep.send_signal(signal.SIGTERM)
        said = sweep.communicate()[1]
    assert sweep.returncode == 143
    assert "same command again" in said
    assert "Traceback" not in said


LEARNER = """
from dataclasses import dataclass, field
from typing import Any, Literal

import ttt_agents

class Mine(ttt_agents.Learner):
    @dataclass
    class Settings:
        options: dict = field(default_factory=lambda: {"double": False, "sizes": (8, 8), 1: "1e-3"})
        hidden: tuple = (64, 64)
        anything: Any = (1, 2.0)
        depth: Literal[1, 2] = 1
        batch: int | str = 32
        name: str = "1e3"
        count: int = 3

Mine.__abstractmethods__ = frozenset()
"""
DEFAULTS = {
    "options": {"double": False, "sizes": (8, 8), 1: "1e-3"},
    "hidden": (64, 64),
    "anything": (1, 2.0),
    "depth": 1,
    "batch": 32,
    "name": "1e3",
    "count": 3,
}


@pytest.fixture
def untrained(monkeypatch):
    """Sweeps lay out their runs, and train none of them."""
    monkeypatch.setattr("ttt_agents.sweeps.sweep.run_locally", lambda jobs, workers: (each for each in ()))


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("{}", {}),
        (
            "{options: {double: false, rate: 1e-3, id: '2e3'}}",
            {"options": {"double": False, "rate": 1e-3, "id": "2e3"}},
        ),
        ("{hidden: [8, 4], depth: 2, batch: 16}", {"hidden": (8, 4), "depth": 2, "batch": 16}),
        ("{name: 1.10, count: 010}", {"name": "1.10", "count": 10}),
        ("{count: '5', options: {double: 'false'}}", {"count": 5, "options": {"double": "false"}}),
    ],
)
def test_a_learner_gets_the_same_values_in_a_sweep_as_alone(ttt, untrained, given, expected):
    Path("mine.py").write_text(LEARNER)
    settings = f"{{algo: '{Path('mine.py').resolve()}:Mine', learner: {given}}}"
    Path("alone.yaml").write_text(settings)
    ttt("sweep", written(f"base: {settings}"), "--out", "out", "--trust")
    ttt("sweep", "out/sweep.yaml", "--out", "again", "--trust")
    for source in ("alone.yaml", "out/base/seed-0/config.yaml", "again/base/seed-0/config.yaml"):
        plan, _ = make_plan(source, None, False, (), True)
        assert repr(vars(plan.config.learner_settings)) == repr(DEFAULTS | expected)


def test_a_run_that_was_begun_with_text_for_its_learners_values_goes_on_with_that_text(ttt, untrained):
    source = (ROOT / "tests/stored/8633294/q_learner.py").read_text()
    Path("mine.py").write_text(source.replace("epsilon: float", "options: dict | None = None\n        epsilon: float"))
    base = "variant: notakto, algo: 'mine.py:QLearner', goal: budget, games: 16, steps: 32"
    Path("run.yaml").write_text(f"{{{base}, learner: {{options: {{double: 'false', sizes: ['64']}}}}}}")
    ttt("train", "run.yaml", "--trust", "--out", "out/base/seed-0")
    Path("out/sweep.yaml").write_text(f"{SWEEP_HEADING}\nseeds: '1'")

    grid = f"base: {{{base}, learner: {{options: {{double: false, sizes: [64]}}}}}}\nseeds: 2"
    assert "1 of 2" in ttt("sweep", written(grid), "--trust", "--out", "out").out
    assert config_of("out/base/seed-0")["learner"]["options"] == {"double": "false", "sizes": ["64"]}
    assert config_of("out/base/seed-1")["learner"]["options"] == {"double": False, "sizes": [64]}
    ttt("sweep", written(grid.replace("false", "true")), "--trust", "--out", "out", status=2)


def test_folders_spell_values_as_the_user_did_so_that_stored_sweeps_go_on(ttt, untrained):
    ttt("sweep", written("base: {algo: tabular}\ngrid: {tabular.gamma: [1e-1, 0.50]}"), "--out", "out")
    ttt("sweep", "out/sweep.yaml", "--out", "out")
    assert {run.parent.name for run in Path("out").glob("*/seed-0")} == {"tabular.gamma=1e-1", "tabular.gamma=0.50"}


def test_an_edited_grid_keeps_the_settings_of_the_runs_that_it_leaves_out(ttt, untrained):
    def sweep(grid, seeds=1):
        settings = {"base": {"algo": "tabular"}, "grid": grid, "seeds": seeds}
        ttt("sweep", written(yaml.safe_dump(settings)), "--out", "out")
        return settings

    def earlier():
        return yaml.safe_load(Path("out/sweep.yaml").read_text()).get("earlier")

    sweep({"games": [8]})
    first = sweep({"games": [8, 16]}, seeds=2)
    assert earlier() is None
    second = sweep({"games": [8], "seat": ["first"]})
    sweep({"cols": [4]})
    assert "1 of 1" in ttt("sweep", "out/sweep.yaml", "--out", "out").out
    assert earlier() == [second, first]
    assert choices_in("games=16", axis_names(Path("out"))) == {"games": "16"}
    assert choices_in("games=8, seat=first", axis_names(Path("out"))) == {"games": "8", "seat": "first"}


def test_axes_of_values_and_of_named_sets():
    text = "grid:\n  ppo.entropy: [0, 1e-1]\n  mix: {lone: {opponents: self}, '../A b': }\nseeds: [5]"
    runs = expand(read_sweep(written(text)))
    facts = [(config.ppo.entropy, config.opponents[0].name, config.seed) for config in runs.values()]
    assert facts == [(0, "self", 5), (0, "adversary", 5), (0.1, "self", 5), (0.1, "adversary", 5)]
    assert all(len(folder.parts) == 2 and ".." not in folder.parts for folder in runs)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seeds: 1000000000", "limited to 10,000 runs"),
        (f"grid: {{steps: {[*range(1, 200)]}, games: {[*range(9, 200)]}}}", "limited to 10,000"),
        ("seeds: [1, 1]", "listed twice"),
        ("grid: {algo: [ppo, ppo]}", "listed twice"),
        ("grid: {algo: []}", "needs a list"),
        ("grid:\n  algo: [ppo]\n  gaems: [8]", "line 3: Unknown key 'gaems'"),
        ("base: {seed: 3}", "under 'seeds'"),
        ("variant: misere", "Choose from: format, base, grid, seeds"),
    ],
    ids=lambda text: text[:24],
)
def test_refusals(text, message):
    with pytest.raises(InputError, match=message):
        expand(read_sweep(written(text)))
