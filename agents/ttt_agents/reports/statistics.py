"""Figures over seeds. A run without a certificate counts as infinitely slow, so no failure drops out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ttt_agents.reports.records import Record


@dataclass(frozen=True)
class Spread:
    median: float
    low: float  # of the median's 95% bootstrap interval
    high: float


def spread(values: Sequence[float], resamples: int = 4000) -> Spread:
    medians = np.median(np.random.default_rng(0).choice(values, (resamples, len(values))), axis=1)
    low, high = np.quantile(medians, [0.025, 0.975], method="nearest")
    return Spread(float(np.median(values)), float(low), float(high))


def cost(record: Record, column: str) -> float:
    """Steps, moves or seconds to a certificate: infinite if there was none, NaN if they were not logged."""
    return math.inf if record.certificate is None else record.certificate.get(column, math.nan)


def cost_spread(records: Sequence[Record], column: str) -> Spread | None:
    costs = [cost(record, column) for record in records]
    return None if any(map(math.isnan, costs)) else spread(costs)


def worst_run(records: Sequence[Record]) -> Record:
    return max(records, key=lambda record: (cost(record, "moves"), record.best.get("exploitability", math.inf)))


def median_of_best(records: Sequence[Record], column: str) -> float | None:
    figures = [record.best[column] for record in records if column in record.best]
    return float(np.median(figures)) if figures else None


def cost_text(figure: float, column: str) -> str:
    if math.isnan(figure):
        return "-"
    decimals = (1 if figure >= 1 else 2) if column == "seconds" else 0
    return "not reached" if math.isinf(figure) else f"{figure:,.{decimals}f}"


def spread_text(records: Sequence[Record], column: str) -> str:
    figures = cost_spread(records, column)
    if figures is None:
        return "-"
    median, low, high = (cost_text(figure, column) for figure in (figures.median, figures.low, figures.high))
    return median if len(records) == 1 or math.isinf(figures.low) else f"{median} ({low} to {high})"
