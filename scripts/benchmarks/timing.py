"""Timing rivals fairly on a machine whose speed drifts."""

import re
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from statistics import median

Table = tuple[list[str], list[list[str]]]
Trial = Callable[[], float]  # does some work, and returns its seconds per unit


def timed(work: Callable[[], object], units: int = 1) -> float:
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) / units


def race(trials: Mapping[str, Trial], rounds: int = 31) -> dict[str, float]:
    """Each trial's median, after a warm-up. They take turns, so that a slow spell hits them all."""
    results = [{name: trial() for name, trial in trials.items()} for _ in range(1 + rounds)]
    return {name: median(each[name] for each in results[1:]) for name in trials}


def peak_megabytes() -> float:
    """Of the whole process. getrusage would report the parent's peak, which a new process inherits."""
    status = Path("/proc/self/status")
    peak = re.search(r"VmHWM:\s*(\d+)", status.read_text()) if status.exists() else None
    return int(peak[1]) * 1024 / 1e6 if peak else float("nan")


def rate(seconds: float) -> str:
    return f"{1e-6 / seconds:.3g}M" if seconds <= 1e-6 else f"{1e-3 / seconds:.0f}k"
