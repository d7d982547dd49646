import errno
import os
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import torch
from helpers import TTT, ending_of, outcome_of, posix_only, slow_except, wait_for

import ttt_agents
import ttt_envs
from ttt_agents.learners.ppo import PPOLearner
from ttt_agents.learners.settings import NetworkSettings
from ttt_agents.storage.files import sole_writer

SMALL = {
    "goal": "budget",
    "games": 128,
    "checkpoint_seconds": 0,
    "check_every": 1024,
    "ppo": {"batch_size": 256, "half_life": 20_000},
}
LONGER = ["--set", "steps=60000", *(f"--set={key}={value}" for key, value in SMALL.items())]


class PowerCut(BaseException):
    pass


def fail_at(monkeypatch, count, error):
    """Lets `count` files be written, and fails in the middle of the next."""
    calls = iter(range(count))

    def fsync(descriptor):
        if next(calls, None) is None:
            size = os.fstat(descriptor).st_size
            os.ftruncate(descriptor, max(size - 7, 0))
            raise error

    monkeypatch.setattr(os, "fsync", fsync)


@pytest.mark.filterwarnings("ignore:cut-0 holds no run")
@pytest.mark.parametrize("algo", slow_except(["ppo", "dqn", "tabular"], quick=["tabular"]))
def test_a_crash_at_any_write_resumes_into_the_very_same_run(algo, monkeypatch):
    config = SMALL | {"algo": algo, "steps": 3072 if algo == "ppo" else 512, "check_every": 256}
    config |= {"dqn": {"buffer_size": 256, "gradient_steps": 2, "target_update_steps": 256}}
    expected = outcome_of(ttt_agents.train(config, "whole").folder)
    for count in range(18):
        with monkeypatch.context() as patch:
            fail_at(patch, count, PowerCut)
            with pytest.raises(PowerCut):
                ttt_agents.train(config, f"cut-{count}")
        assert outcome_of(ttt_agents.train(config, f"cut-{count}", resume=True).folder) == expected, count


@pytest.mark.slow
@posix_only
def test_signals_at_several_moments_lose_nothing(ttt):
    ttt("train", "--out", "whole", *LONGER)
    log = Path("my run/progress.csv")
    for number, rows in [(signal.SIGKILL, 2), (signal.SIGTERM, 8), (signal.SIGKILL, 15), (signal.SIGINT, 22)]:
        command = [*TTT, "train", "--resume", "--out", "my run", *LONGER]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            wait_for(lambda rows=rows: log.exists() and len(log.read_bytes().splitlines()) > rows)
            process.send_signal(number)
            said = process.communicate()[1]
        if number != signal.SIGKILL:
            assert process.returncode == 128 + number
            assert "ttt train --resume --out 'my run'" in said and "Traceback" not in said
        assert ttt_agents.load("my run").game.variant == "normal"
    ttt("train", "--resume", "--out", "my run")
    assert outcome_of("my run") == outcome_of("whole")
    assert not list(Path("my run").glob("*partial"))


def test_a_full_disk_is_explained_and_leaves_the_checkpoint_good(ttt, monkeypatch):
    expected = outcome_of(ttt_agents.train(SMALL | {"steps": 4096}, "whole").folder)
    with monkeypatch.context() as patch:
        fail_at(patch, 9, OSError(errno.ENOSPC, "No space left on device"))
        error = ttt("train", "whole/config.yaml", "--out", "run", status=2).err
    assert "No space left on device" in error and "Free some space" in error
    ttt("train", "--resume", "--out", "run")
    assert outcome_of("run") == expected


def test_an_unwritable_place_is_explained(ttt):
    Path("file").touch()
    assert "Cannot write" in ttt("train", "--out", "file/run", status=2).err


def test_two_processes_cannot_write_one_run():
    ttt_agents.train(SMALL | {"steps": 1}, "run")
    with sole_writer(Path("run")):
        second = subprocess.run([*TTT, "train", "--resume", "--out", "run"], capture_output=True, text=True)
    assert second.returncode == 2 and "Another process is writing run" in second.stderr


def test_out_never_overwrites(ttt):
    ttt("train", "--set", "steps=1")
    before = {path: path.read_bytes() for path in Path("runs/normal").iterdir()}
    assert "already holds a run" in ttt("train", "--out", "runs/normal", status=2).err
    assert "in use for something else" in ttt("train", "--out", "runs", status=2).err
    assert "seed = 0, not 1" in ttt("train", "--resume", "--out", "runs/normal", "--seed", 1, status=2).err
    assert "holds no run" in ttt("train", "--resume", "--out", "runs/nromal", status=2).err
    assert "normal-2" in ttt("train", "--set", "steps=1").out and Path("runs/normal-2/score.json").exists()
    assert {path: path.read_bytes() for path in Path("runs/normal").iterdir()} == before


@pytest.mark.slow
def test_a_finished_run_goes_on_with_a_larger_budget(ttt):
    for check_every in (1024, None):
        config = SMALL | {"check_every": check_every}
        ttt_agents.train(config | {"steps": 10_000}, f"run-{check_every}")
        ttt("train", "--resume", "--out", f"run-{check_every}", "--set", "steps=20000")
        assert outcome_of(f"run-{check_every}") == outcome_of(ttt_agents.train(config | {"steps": 20_000}).folder)


def test_a_users_own_config_yaml_does_not_make_a_folder_a_run(ttt):
    Path("config.yaml").write_text("# mine\nalgo: tabular\n")
    assert "in use for something else" in ttt("train", "config.yaml", "--out", ".", "--resume", status=2).err
    assert Path("config.yaml").read_text().startswith("# mine")


def test_an_edited_or_cut_off_config_is_held_against_the_checkpoint(ttt):
    ttt_agents.train({"algo": "tabular", "goal": "budget", "steps": 1024, "symmetries": False}, "run")
    path = Path("run/config.yaml")
    path.write_text(path.read_text().replace("steps: 1024", "steps: 4096"))
    ttt("train", "--resume", "--out", "run")
    assert ending_of("run")["steps"] == 4096
    path.write_text(path.read_text().partition("symmetries")[0])
    error = ttt("train", "--resume", "--out", "run", status=2).err
    assert "symmetries = False, not True" in error and "config.yaml" in error


def test_a_damaged_checkpoint_leaves_a_finished_run_finished(ttt):
    ttt_agents.train({"algo": "tabular", "steps": 1}, "run")
    Path("run/checkpoint.safetensors").write_bytes(b"junk")
    ttt("train", "--resume", "--out", "run", "--set", "steps=9999", status=2)
    assert Path("run/score.json").exists()


def test_going_on_to_optimal_never_gives_up_a_certificate():
    config = {"algo": "tabular", "variant": "notakto", "games": 64, "seed": 5}
    steps = ttt_agents.train(config, "run").steps
    for budget in range(steps + 128, steps + 1500, 128):
        run = ttt_agents.train(config | {"goal": "optimal", "steps": budget}, "run", resume=True)
        assert run.scores["first"].certified


def test_what_would_be_a_silent_surprise_gets_a_warning(ttt):
    said = ttt("train", "--resume", "--out", "new", "--algo", "tabular", "--set", "ppo.entropy=1").err
    assert "so a new one begins" in said and "--set ppo.entropy=1 has no effect" in said


def test_a_log_that_another_program_holds_open_does_not_stop_training(monkeypatch):
    expected = outcome_of(ttt_agents.train(SMALL | {"steps": 4096}, "whole").folder)
    refusals, replace = [1, 2], Path.replace

    def replace_unless_open(path, target):
        if target.name == "progress.csv" and refusals and refusals.pop():
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", replace_unless_open)
    monkeypatch.setattr("ttt_agents.storage.files._RETRY_SECONDS", ())  # a spreadsheet outlasts them
    assert outcome_of(ttt_agents.train(SMALL | {"steps": 4096}, "run").folder) == expected
    assert not refusals


@pytest.mark.parametrize("number", [errno.ENOLCK, errno.EOPNOTSUPP])
@posix_only
def test_a_file_system_without_locks_is_named_as_the_cause(ttt, monkeypatch, number):
    def flock(descriptor, operation):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr("fcntl.flock", flock)
    error = ttt("train", "--out", "run", status=2).err
    assert "has no locks" in error and "space" not in error


def test_settings_that_cannot_fit_in_memory_are_refused_beforehand(ttt, monkeypatch):
    monkeypatch.setattr("ttt_agents.training.run._memory", lambda: 24e9)
    error = ttt(*["train", "--algo", "dqn", "--set", "dqn.hidden=[4096]", "--set", "dqn.batch_size=1e6"], status=2).err
    assert "GB of memory" in error and not Path("runs").exists()


def test_running_out_of_memory_later_keeps_the_checkpoint(ttt, monkeypatch):
    ttt_agents.train(SMALL | {"steps": 1024}, "run")
    monkeypatch.setattr(PPOLearner, "learn", lambda learner: torch.empty(1 << 60, dtype=torch.uint8))
    assert "out of memory" in ttt("train", "--resume", "--out", "run", "--set", "steps=9999", status=2).err
    assert ttt_agents.load("run").game.variant == "normal"


@pytest.mark.parametrize("algo", ["ppo", "dqn", "alphazero"])
def test_training_that_diverges_ends_in_a_message_and_keeps_its_last_checkpoint(ttt, algo, monkeypatch):
    settings = ["checkpoint_seconds=0", "games=128", "steps=1e4"]
    if algo == "ppo":
        settings += ["ppo.learning_rate=1", f"ppo.hidden={[256] * 16}"]
    else:  # these are hard to upset with any rate that a config allows
        monkeypatch.setattr(NetworkSettings, "learning_rate_at", lambda settings, steps: 1e30)
    error = ttt("train", "--algo", algo, "--out", "run", *(f"--set={each}" for each in settings), status=2).err
    assert "diverged" in error and "checkpoint in run is kept" in error
    assert all(
        np.isfinite(tensor).all() for tensor in safetensors.numpy.load_file("run/checkpoint.safetensors").values()
    )


def test_on_check_gets_every_check_and_stops_a_run_that_then_resumes_into_the_same():
    config, seen = {"algo": "tabular", "goal": "budget", "steps": 5000, "games": 100, "check_every": 700}, []
    whole = ttt_agents.train(config, "whole", on_check=seen.append)
    assert [str(check.steps) for check in seen] == [row["steps"] for row in outcome_of("whole")[0]]
    stopped = ttt_agents.train(config, "run", on_check=lambda check: np.bool_(check.steps < 2000))
    assert (stopped.stopped, stopped.steps, whole.stopped) == ("on_check", 2100, "budget")
    assert stopped.scores["second"] == ttt_envs.evaluate(ttt_agents.load("run"))
    assert ttt_agents.train(None, "run", resume=True).scores == whole.scores and outcome_of("run") == outcome_of(
        "whole"
    )


def test_a_run_that_reached_its_goal_at_the_end_of_its_budget_stays_finished():
    config = {"variant": "notakto", "algo": "tabular", "games": 100}
    steps = ttt_agents.train(config | {"check_every": 100}).steps
    assert ttt_agents.train(config | {"check_every": 10**6, "steps": steps}, "run").stopped == "certified"
    before = {path: path.read_bytes() for path in Path("run").iterdir() if path.name != "run.json"}
    assert ttt_agents.train(config | {"check_every": 10**6, "steps": steps + 100}, "run", resume=True).steps == steps
    assert {path: path.read_bytes() for path in before} == before


def test_a_budget_below_the_steps_taken_is_refused(ttt):
    ttt("train", "--algo", "tabular", "--steps", 5000, "--set", "goal=budget", "--out", "run")
    before = {path: path.read_bytes() for path in Path("run").iterdir()}
    assert "5,120 steps" in ttt("train", "--resume", "--out", "run", "--steps", 1000, status=2).err
    assert {path: path.read_bytes() for path in Path("run").iterdir()} == before
