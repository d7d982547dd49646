"""Time and memory on the largest game, each job in a fresh process."""

import multiprocessing
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

import ttt_envs
from benchmarks.timing import Table, timed

_GAME = ttt_envs.Game("normal", 4, 4, 4)


def measure() -> Table:
    rows = []
    for name, prepare in (("solving it", _solving), ("solving it, and a full score of a network", _scoring)):
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            rows.append([name, *pool.apply(_cost, (prepare,))])
    return ["4x4 with lines of 4", "seconds", "peak MB of the process"], rows


def _solving() -> Callable[[], object]:
    return partial(_GAME.move_values, _GAME.position())


def _scoring() -> Callable[[], object]:
    from torch import nn

    network = nn.Sequential(nn.Linear(32, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, 16))
    return partial(ttt_envs.evaluate, network, _GAME)


def _cost(prepare: Callable[[], Callable[[], object]]) -> tuple[str, str]:
    seconds, status = timed(prepare()), Path("/proc/self/status")
    # getrusage would report the parent's peak, which a new process inherits.
    peak = re.search(r"VmHWM:\s*(\d+)", status.read_text()) if status.exists() else None
    return f"{seconds:.1f}", f"{int(peak[1]) * 1024 / 1e6:,.0f}" if peak else "-"
