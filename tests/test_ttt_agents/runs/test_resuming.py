import errno
import os
import signal
import subprocess
from pathlib import Path

import pytest
from helpers import TTT, outcome_of, posix_only, wait_for

import ttt_agents
from ttt_agents.runs.files import sole_writer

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
            os.ftruncate(descriptor, 7)
            raise error

    monkeypatch.setattr(os, "fsync", fsync)


@pytest.mark.parametrize("algo", ["ppo", "dqn", "tabular"])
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
    assert "checkpoint.safetensors: No space left on device" in error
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
    assert "normal-2" in ttt("train", "--set", "steps=1").out
    assert {path: path.read_bytes() for path in Path("runs/normal").iterdir()} == before


def test_a_finished_run_goes_on_with_a_larger_budget(ttt):
    ttt_agents.train(SMALL | {"steps": 2048}, "run")
    ttt("train", "--resume", "--out", "run", "--set", "steps=4096")
    assert outcome_of("run") == outcome_of(ttt_agents.train(SMALL | {"steps": 4096}, "whole").folder)
