"""The time to a certificate in each variant, beside the last release."""

import tempfile
from functools import partial
from statistics import median

import ttt_agents
from benchmarks.released import RELEASE, side_by_side
from benchmarks.timing import Table, timed

_VARIANTS = ("normal", "misere", "notakto")


def measure() -> Table:
    columns = [[*seconds, sum(seconds)] for seconds in side_by_side(median_seconds, "ppo")]
    rows = [
        [name, *(f"{each:.1f}" for each in pair)]
        for name, *pair in zip([*_VARIANTS, "all three"], *columns, strict=True)
    ]
    return ["seconds to a certificate", "today", f"commit {RELEASE}"], rows


def median_seconds(algo: str) -> list[float]:
    """Of the whole call, with its set-up, checks and run folder, over five seeds."""
    _train(algo, "notakto", 0)  # a warm-up
    return [median(timed(partial(_train, algo, variant, seed)) for seed in range(5)) for variant in _VARIANTS]


def _train(algo: str, variant: str, seed: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        if ttt_agents.train({"algo": algo, "variant": variant, "seed": seed}, folder).stopped != "certified":
            raise RuntimeError(f"Seed {seed} of {variant} reached no certificate.")
