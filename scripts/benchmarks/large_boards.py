"""Speed and memory on 4x4 with lines of 4, beside the last release."""

from functools import partial

import gymnasium as gym

import ttt_envs
from benchmarks.released import RELEASE, side_by_side
from benchmarks.stepping import vector_trial
from benchmarks.timing import Table, peak_megabytes, race, rate, timed

_GAME = ttt_envs.Game("normal", 4, 4, 4)
_OPPONENTS = ("random", "lookahead", "perfect")


def solving() -> Table:
    rows = []
    for name, with_score in (("solving it", False), ("solving it, and a full score of a network", True)):
        (seconds, peak), (old_seconds, old_peak) = side_by_side(cost, with_score)
        rows.append(
            [
                name,
                f"{seconds:.1f} s, {peak:.0f} MB",
                f"{old_seconds:.1f} s, {old_peak:.0f} MB",
                f"{old_seconds / seconds:.1f}",
            ]
        )
    return ["4x4 with lines of 4", "today", f"commit {RELEASE}", "times faster"], rows


def batches() -> Table:
    columns = zip(_OPPONENTS, *side_by_side(seconds_per_step), strict=True)
    rows = [[name, rate(today), rate(released), f"{released / today:.1f}"] for name, today, released in columns]
    return ["4,096 games on 4x4, against", "steps/s today", f"commit {RELEASE}", "times faster"], rows


def seconds_per_step() -> list[float]:
    envs = {
        name: gym.make_vec("ttt_envs/Normal-v0", 4096, rows=4, cols=4, line=4, opponent=name) for name in _OPPONENTS
    }
    return list(race({name: vector_trial(env, 60)[0] for name, env in envs.items()}, rounds=7).values())


def cost(with_score: bool) -> list[float]:
    """Seconds, and the peak megabytes of the whole process."""
    if with_score:
        from torch import nn

        network = nn.Sequential(nn.Linear(32, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, 16))
        seconds = timed(partial(ttt_envs.evaluate, network, _GAME))
    else:
        seconds = timed(partial(_GAME.move_values, _GAME.position()))
    return [seconds, peak_megabytes()]
