"""A section's tables, for the page and for the terminal."""

from collections.abc import Callable, Sequence
from itertools import zip_longest
from statistics import fmean, median
from textwrap import wrap

from ttt_agents.reports import statistics as stats
from ttt_agents.reports.progress_file import Point
from ttt_agents.reports.records import RunRecord
from ttt_agents.reports.sections import Section, Setting
from ttt_envs.game.console import as_line
from ttt_envs.game.seats import SEATS
from ttt_envs.render.text.words import percent, signed, table

Cells = dict[str, str]  # a table's row, by its columns' headings

COSTS = ("steps", "moves", "seconds")
NOTHING_TO_PROVE = "nothing to prove"
TERMINAL_WIDTH = 80
_EMPTY = "-"
_FORMATS: dict[str, Callable[[float], str]] = {
    "losing_positions": "{:,.10g}".format,
    "exploitability": "{:.3f}".format,
    "expected_return": signed,
    "return_against_perfect": signed,
    "optimal_move_rate": percent,
    "mean_length": "{:.2f}".format,
}


def summary_rows(section: Section, with_track: bool) -> list[Cells]:
    """The page's summary table: a row for each setting, the best first."""
    return _without_empty_columns(
        [
            {
                "setting": setting.name,
                "track": _track(setting.runs) if with_track else _EMPTY,
                "certified": _certified(setting),
                **_costs(section, setting.runs),
                "worst seed": _worst_seed(setting, section.clock),
                **_figures(setting.runs),
                "incomplete": _open_runs(setting.runs),
            }
            for setting in section.ranked
        ]
    )


def run_rows(section: Section) -> list[Cells]:
    """The page's table "Every run": a row for each seed."""
    return _without_empty_columns(
        [
            {
                "run": str(run.folder),
                "status": f"{run.status}: {run.problem}" if run.problem else run.status,
                **_costs(section, [run]),
                **_figures([run]),
            }
            for setting in section.ranked
            for run in setting.runs
        ]
    )


def terminal_lines(section: Section, with_track: bool) -> list[str]:
    """The terminal's table, with medians only. Long names are wrapped, so that a row's figures stay on one line."""
    rows = _without_empty_columns([_terminal_row(section, setting) for setting in section.ranked])
    header, figures = list(rows[0]), [list(row.values()) for row in rows]
    room = TERMINAL_WIDTH - max(map(len, table(header, figures, 0))) - 2
    body: list[Sequence[str]] = []
    for setting, cells in zip(section.ranked, figures, strict=True):
        asides = [_track(setting.runs) if with_track else _EMPTY, _open_runs(setting.runs)]
        name = setting.name + "".join(f" ({aside})" for aside in asides if aside != _EMPTY)
        name_lines = wrap(as_line(name), room, subsequent_indent="  ") or [""]
        body += zip_longest(name_lines, *([cell] for cell in cells), fillvalue="")
    return [section.title, *table(["setting", *header], body)]


def _terminal_row(section: Section, setting: Setting) -> Cells:
    runs, figures = setting.runs, _figures(setting.runs)
    row = {"certified": _certified(setting)}
    if section.nothing_to_prove:
        return row | {
            "return": _return_text(runs, "expected_return"),
            "survival": figures["survival"],
            "optimal": figures["optimal moves"],
        }
    if any(run.certificate and not run.ends_certified for run in section.runs):
        row["at end"] = _EMPTY if setting.nothing_to_prove else str(sum(run.ends_certified for run in runs))
    for column in (section.clock, "seconds"):
        spread = stats.cost_spread(runs, column)
        row[column] = stats.cost_text(spread.median, column) if spread and spread.median < float("inf") else _EMPTY
    if section.safety_column == "losing_positions":
        row["losing"] = figures["losing positions"]
    else:
        row["exploit."] = figures["exploitability"]
    # The terminal has room for one return.
    if all("return_against_perfect" in run.last for run in section.runs if run.checks):
        return row | {"vs perfect": figures["return against perfect"]}
    return row | {"return": _return_text(runs, "expected_return")}


def _without_empty_columns(rows: list[Cells]) -> list[Cells]:
    filled = [column for column in rows[0] if any(row[column] != _EMPTY for row in rows)]
    return [{column: row[column] for column in filled} for row in rows]


def _track(runs: list[RunRecord]) -> str:
    return runs[0].track or _EMPTY


def _certified(setting: Setting) -> str:
    if setting.nothing_to_prove:
        return NOTHING_TO_PROVE
    return f"{sum(run.certificate is not None for run in setting.runs)} of {len(setting.runs)}"


def _costs(section: Section, runs: list[RunRecord]) -> Cells:
    if any(run.nothing_to_prove for run in runs) or not any(run.certificate for run in section.runs):
        return dict.fromkeys(COSTS, _EMPTY)
    return {column: stats.spread_text(runs, column) for column in COSTS}


def _figures(runs: list[RunRecord]) -> Cells:
    """The page's columns of figures, by heading. `_terminal_row` picks a few of them for the terminal.

    The medians are over the runs' last checks, except that "survival" and "best check's losing positions" use their
    best checks.
    """
    last, best = [run.last for run in runs], [run.best for run in runs]
    is_lost = any(run.nothing_to_prove for run in runs)
    repeats_perfect = runs[0].game is not None and not runs[0].game.is_classic  # the default opponent is `perfect`
    return {
        "losing positions": _median_text(last, "losing_positions"),
        "return against perfect": _return_text(runs, "return_against_perfect"),
        "exploitability": _EMPTY if is_lost else _median_text(last, "exploitability"),
        "return": _EMPTY if repeats_perfect else _return_text(runs, "expected_return"),
        "survival": _median_text(best, "mean_length") if is_lost else _EMPTY,
        "optimal moves": _median_text(last, "optimal_move_rate"),
        "best check's losing positions": _median_text(best, "losing_positions"),
        "afterwards": _afterwards(runs),
    }


def _median_text(points: Sequence[Point], column: str) -> str:
    figure = stats.median_of(points, column)
    return _EMPTY if figure is None else _FORMATS[column](figure)


def _return_text(runs: list[RunRecord], column: str) -> str:
    """The median of a return at the last checks. If one seat wins with best play, each seat's, as "first / second".

    The mean of a won and a lost seat is 0, which would read as a draw.
    """
    decided = [run for run in runs if run.won_seat]
    by_seat = [
        [figure for run in decided if (figure := run.seat_return(run.last, column, seat)) is not None] for seat in SEATS
    ]
    if not all(by_seat):
        return _median_text([run.last for run in runs], column)
    return " / ".join(signed(median(figures)) for figures in by_seat)


def _worst_seed(setting: Setting, clock: str) -> str:
    if len(setting.runs) == 1 or setting.nothing_to_prove:
        return _EMPTY
    worst = stats.worst_run(setting.runs, clock)
    seed = f"seed {worst.settings['seed']}" if "seed" in worst.settings else worst.folder.name
    if worst.certificate:
        return f"{seed} ({worst.certificate[clock]:,.0f} {clock})"
    if "losing_positions" in worst.last:
        return f"{seed} ({worst.last['losing_positions']:,.0f} losing)"
    return f"{seed} (not reached)"


def _open_runs(runs: list[RunRecord]) -> str:
    statuses = [run.status for run in runs if run.status != "finished"]
    return ", ".join(f"{statuses.count(status)} {status}" for status in sorted(set(statuses))) or _EMPTY


def _afterwards(runs: list[RunRecord]) -> str:
    went_on = [run for run in runs if run.later_checks]
    if not went_on:
        return _EMPTY
    share = fmean(certified for run in went_on for certified in run.later_checks)
    return f"{percent(share)} of checks ({sum(run.ends_certified for run in went_on)} of {len(went_on)} at the end)"
