"""The text of a table's cells, for the columns that `columns.py` declares."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ttt_agents.reports.progress_file import Point
from ttt_agents.reports.records import RunRecord
from ttt_agents.reports.sections import Section
from ttt_agents.reports.statistics import median_of, spread_text, worst_run
from ttt_envs.game.seats import SEATS
from ttt_envs.render.text.words import percent, signed

EMPTY = "-"


@dataclass(frozen=True)
class Row:
    """The runs in one row of a section's table: a setting's seeds, or a single run."""

    section: Section
    name: str
    runs: list[RunRecord]
    with_track: bool = False  # whether the report holds runs of both tracks, so that a row must name its own

    @property
    def last_checks(self) -> list[Point]:
        return [run.last for run in self.runs]

    @property
    def best_checks(self) -> list[Point]:
        return [run.best for run in self.runs]

    @property
    def is_lost(self) -> bool:
        """Whether the runs' seat is lost with best play."""
        return any(run.nothing_to_prove for run in self.runs)

    @property
    def repeats_perfect(self) -> bool:
        """Whether the checks' opponent is `perfect`, as it is on other boards than 3x3."""
        run = self.runs[0]
        return bool(run.settings and run.game and not run.game.is_classic)


def count(figure: float) -> str:
    return f"{figure:,.10g}"


def median(checks: Sequence[Point], column: str, as_text: Callable[[float], str]) -> str:
    figure = median_of(checks, column)
    return EMPTY if figure is None else as_text(figure)


def mean_return(row: Row, column: str) -> str:
    """The median of a return at the last checks. If one seat wins with best play, each seat's, as "first / second".

    The mean of a won and a lost seat is 0, which would read as a draw.
    """
    decided = [run for run in row.runs if run.won_seat]
    by_seat = [
        [figure for run in decided if (figure := run.seat_return(run.last, column, seat)) is not None] for seat in SEATS
    ]
    if not all(by_seat):
        return median(row.last_checks, column, signed)
    return " / ".join(signed(statistics.median(figures)) for figures in by_seat)


def certified(row: Row) -> str:
    if row.is_lost:
        return "nothing to prove"
    return f"{sum(run.certificate is not None for run in row.runs)} of {len(row.runs)}"


def certified_at_end(row: Row) -> str:
    some_proof_was_undone = any(run.certificate and not run.ends_certified for run in row.section.runs)
    return str(sum(run.ends_certified for run in row.runs)) if some_proof_was_undone and not row.is_lost else EMPTY


def cost(row: Row, clock: str) -> str:
    if row.is_lost or not any(run.certificate for run in row.section.runs):
        return EMPTY
    return spread_text(row.runs, clock)


def worst_seed(row: Row) -> str:
    if len(row.runs) == 1 or row.is_lost:
        return EMPTY
    clock = row.section.clock
    worst = worst_run(row.runs, clock)
    seed = f"seed {worst.settings['seed']}" if "seed" in worst.settings else worst.folder.name
    if worst.certificate:
        return f"{seed} ({worst.certificate[clock]:,.0f} {clock})"
    if "losing_positions" in worst.last:
        return f"{seed} ({worst.last['losing_positions']:,.0f} losing)"
    return f"{seed} (not reached)"


def incomplete(row: Row) -> str:
    statuses = [run.status for run in row.runs if run.status != "finished"]
    return ", ".join(f"{statuses.count(status)} {status}" for status in sorted(set(statuses))) or EMPTY


def afterwards(row: Row) -> str:
    went_on = [run for run in row.runs if run.later_checks]
    if not went_on:
        return EMPTY
    share = statistics.fmean(is_certified for run in went_on for is_certified in run.later_checks)
    return f"{percent(share)} of checks ({sum(run.ends_certified for run in went_on)} of {len(went_on)} at the end)"
