"""Statistics over seeds. A run without a certificate counts as infinitely slow, so that failures are not hidden."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ttt_agents.reports.progress_file import Point
from ttt_agents.reports.records import RunRecord
from ttt_envs.game.rules import Array
from ttt_envs.scoring.checks import rank

NOT_REACHED = "not reached"
FEWEST_FOR_AN_INTERVAL = 5  # with fewer seeds, a bootstrap interval of the median is just their least and greatest


@dataclass(frozen=True)
class Spread:
    median: float
    # `low` and `high` bound the median's 95% bootstrap interval or, with few seeds, the seeds' range.
    low: float
    high: float


def spreads(seeds: Array, resamples: int = 4000) -> tuple[Array, Array, Array]:
    """The median, low and high of a `Spread` for each column of `seeds`, which has one row per seed."""
    if len(seeds) < FEWEST_FOR_AN_INTERVAL:
        return np.median(seeds, axis=0), seeds.min(axis=0), seeds.max(axis=0)
    draws = np.random.default_rng(0).integers(len(seeds), size=(resamples, len(seeds)))
    low, high = np.quantile(
        [np.median(seeds[draw], axis=0) for draw in draws], [0.025, 0.975], axis=0, method="nearest"
    )
    return np.median(seeds, axis=0), low, high


def spread(values: Sequence[float]) -> Spread:
    return Spread(*map(float, spreads(np.array(values, dtype=float))))


def align_checks(logs: Sequence[Sequence[Point]], clock: str) -> tuple[Array, list[Array]]:
    """Match the checks of several seeds, which fall a little apart because the seeds' games differ in length.

    Returns the times of the rounds of checks by `clock`, and for each log the index of its check in each round. A seed
    with no check in a round, as after it has stopped, keeps its earlier check, so every round has all the seeds.
    """
    # Checks are due after a number of steps, so steps match more closely than moves do.
    schedule = "steps" if all("steps" in point for log in logs for point in log) else clock
    check_times = [np.array([point[schedule] for point in log]) for log in logs]
    # A round is one point of the seeds' joint curve. The longest log gives a round for each of its checks, and another
    # log adds rounds only for checks that come after those.
    rounds = max(check_times, key=len)
    for each in check_times:
        end_of_last_round = rounds[-1] + ((rounds[-1] - rounds[-2]) / 2 if len(rounds) > 1 else 0)
        rounds = np.concatenate([rounds, each[each > end_of_last_round]])
    # A check belongs to the nearest round, so each round ends halfway to the next.
    ends = np.append((rounds[:-1] + rounds[1:]) / 2, math.inf)
    latest = np.array([np.searchsorted(each, ends, side="right") - 1 for each in check_times])
    is_new = np.diff(latest, prepend=-1) > 0
    times = np.array([np.array([point[clock] for point in log])[each] for log, each in zip(logs, latest, strict=True)])
    kept = (latest >= 0).all(axis=0) & is_new.any(axis=0)  # the first round is the one by which every seed has a check
    medians = np.nanmedian(np.where(is_new, times, math.nan)[:, kept], axis=0)
    return np.maximum.accumulate(medians), list(latest[:, kept])


def cost(record: RunRecord, column: str) -> float:
    """The steps, moves or seconds to the first certificate: infinite without one, NaN if `column` was not logged."""
    return math.inf if record.certificate is None else record.certificate.get(column, math.nan)


def cost_spread(records: Sequence[RunRecord], column: str) -> Spread | None:
    costs = [cost(record, column) for record in records]
    return None if any(map(math.isnan, costs)) else spread(costs)


def worst_run(records: Sequence[RunRecord], clock: str) -> RunRecord:
    """The slowest run to a certificate by `clock` or, among runs without one, the one whose last check is worst."""
    return min(records, key=lambda record: (-cost(record, clock), rank(record.last, None)))


def all_logged(records: Iterable[RunRecord], column: str) -> bool:
    """Whether the last check of every run that has one holds `column`, so that the runs can be compared by it."""
    return all(column in record.last for record in records if record.checks)


def median_of(checks: Iterable[Point], column: str) -> float | None:
    figures = [check[column] for check in checks if column in check]
    return float(np.median(figures)) if figures else None


def cost_text(figure: float, column: str) -> str:
    if math.isnan(figure):
        return "-"
    decimals = (1 if figure >= 1 else 2) if column == "seconds" else 0
    return NOT_REACHED if math.isinf(figure) else f"{figure:,.{decimals}f}"


def spread_text(records: Sequence[RunRecord], column: str) -> str:
    figures = cost_spread(records, column)
    if figures is None:
        return "-"
    median, low, high = (cost_text(figure, column) for figure in (figures.median, figures.low, figures.high))
    kind = "range " if len(records) < FEWEST_FOR_AN_INTERVAL else ""
    return median if len(records) == 1 or math.isinf(figures.low) else f"{median} ({kind}{low} to {high})"
