"""Small policies and tools that many tests share."""

import csv
import json
import os
import subprocess
import sys
import time
import zlib
from contextlib import ExitStack, contextmanager
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import safetensors.numpy
import yaml

import ttt_envs

ROOT = Path(__file__).parents[1]
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="it sends POSIX signals")
TTT = [sys.executable, "-m", "ttt_agents"]


def slow_except(cases, quick):
    """The cases for `parametrize`, with all but the `quick` ones marked as slow."""
    assert all(case in cases for case in quick)
    return [pytest.param(case, marks=() if case in quick else pytest.mark.slow) for case in cases]


def make(variant, **options):
    return gym.make(f"ttt_envs/{variant.capitalize()}-v0", **options)


def make_vec(variant, num_envs, **options):
    return gym.make_vec(f"ttt_envs/{variant.capitalize()}-v0", num_envs, **options)


def lowest_cell(observations, masks):
    return masks.argmax(axis=1)


def highest_cell(observations, masks):
    return masks.shape[1] - 1 - masks[:, ::-1].argmax(axis=1)


def always_zero(observations, masks):
    return np.zeros(len(masks), dtype=int)


def prefers(*cells):
    """Plays the first of `cells` that is empty."""
    rank = np.zeros(9)
    rank[list(cells)] = np.arange(len(cells), 0, -1)
    return lambda observations, masks: (masks * (1 + rank)).argmax(axis=1)


def linear_policy(seed, sharpness=1.0, masked=True, deterministic=False, cells=9):
    weights = np.random.default_rng(seed).normal(size=(2 * cells + 1, cells))

    def policy(observations, masks):
        logits = sharpness * (observations.reshape(len(masks), -1) @ weights[1:] + weights[0])
        chances = np.exp(logits - logits.max(axis=1, keepdims=True)) * (masks if masked else np.maximum(masks, 0.05))
        return chances.argmax(axis=1) if deterministic else chances / chances.sum(axis=1, keepdims=True)

    return policy


def random_legal(masks, rng):
    return (rng.random(masks.shape) + masks).argmax(axis=-1)


def replay(game, moves):
    """The rewards, by agent, of playing exactly `moves` in the PettingZoo environment."""
    env = ttt_envs.env(game)
    env.reset()
    for cell in moves:
        env.step(cell)
    assert all(env.terminations.values())
    return env.rewards


def run(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def python(code, **options):
    return run(sys.executable, "-c", code, **options).stdout


def seen_owners(pixels, boxes):
    """Whose colour fills each cell's middle: 1 for red, 2 for blue, 0 for neither."""
    owners = []
    for box in boxes:
        inner = box.inflate(-box.width * 0.45, -box.height * 0.45)
        patch = pixels[inner.top : inner.bottom, inner.left : inner.right].astype(int)
        redness = patch[..., 0] - patch[..., 2]
        owners.append(1 if (redness > 140).mean() > 0.12 else 2 if (redness < -140).mean() > 0.12 else 0)
    return owners


def owners_after(moves, cells=9):
    return [moves.index(cell) % 2 + 1 if cell in moves else 0 for cell in range(cells)]


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.005)


def ending_of(folder):
    """How a finished run ended, as its score.json says."""
    return json.loads(Path(folder, "score.json").read_text(encoding="utf-8"))["run"]


def config_of(folder):
    return yaml.safe_load(Path(folder, "config.yaml").read_text(encoding="utf-8"))


def finishing_times(sweep):
    """For each finished run in a sweep's folder, when its score was written."""
    return {path.parent: path.stat().st_mtime_ns for path in Path(sweep).glob("*/*/score.json")}


def report_rows(folder):
    with Path(folder, "report.csv").open(encoding="utf-8") as sheet:
        return list(csv.DictReader(sheet))


def certified_by_seat(printed):
    """From the output of `ttt evaluate --json` for one policy."""
    return {row["seat"]: row["certified"] for row in json.loads(printed)["scores"]}


def outcome_of(folder):
    """All that a run produced, apart from clock readings."""
    with Path(folder, "progress.csv").open() as log:
        rows = [{**row, "seconds": "", "time": ""} for row in csv.DictReader(log)]
    tensors = safetensors.numpy.load_file(Path(folder, "checkpoint.safetensors"))
    tensors.pop("log", None)  # the same rows again, with their clock readings
    state = {name: zlib.crc32(tensor.tobytes()) for name, tensor in tensors.items() if "python_" not in name}
    return rows, state, zlib.crc32(Path(folder, "policy.safetensors").read_bytes())


@contextmanager
def dask_cluster(*homes, program=("-m", "dask"), options=("--nthreads", "1", "--no-nanny"), env=None):
    """A scheduler, and a worker process in each of the folders, all on loopback."""
    from distributed import Client

    with ExitStack() as cleanup:

        def start(*arguments, home, env=None):
            Path(home).mkdir()
            command = [sys.executable, *arguments, "--host", "127.0.0.1", "--no-dashboard"]
            command += ["--dashboard-address", "127.0.0.1:0"]
            scratch = (
                os.environ | {"TMPDIR": str(Path(home).resolve()), "DASK_LOGGING__DISTRIBUTED": "error"} | (env or {})
            )
            process = cleanup.enter_context(subprocess.Popen(command, cwd=home, env=scratch))
            cleanup.callback(process.kill)
            if "--nworkers" in arguments:  # it must be let to end its own processes
                cleanup.callback(lambda: (process.terminate(), process.wait(60)))
            return process

        start("-m", "dask", "scheduler", "--port", "0", "--scheduler-file", "../scheduler.json", home="scheduler")
        client = cleanup.enter_context(Client(scheduler_file="scheduler.json", set_as_default=False))
        workers = [start(*program, "worker", client.scheduler.address, *options, home=home, env=env) for home in homes]
        if homes:
            client.wait_for_workers(len(homes))
        yield client, workers, cleanup
