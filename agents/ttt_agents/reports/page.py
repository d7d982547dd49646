"""`ttt report`: one self-contained HTML page, and the same runs as a CSV."""

import base64
import math
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from ttt_agents.reports import statistics as stats
from ttt_agents.reports.plots import as_bytes
from ttt_agents.reports.records import Record, find_records, group
from ttt_agents.runs.folder import PROGRESS
from ttt_agents.runs.logs import csv_text
from ttt_agents.storage.files import FORMAT, begins_with, write_atomically
from ttt_envs.errors import InputError
from ttt_envs.render.words import percent, table

_COSTS = ("steps", "moves", "seconds")
_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #222; max-width: 1280px; margin: 2em auto; padding: 0 1em }
table { border-collapse: collapse; font-size: 14px } .scroll { overflow-x: auto }
th, td { padding: .3em .7em; border-bottom: 1px solid #ddd; text-align: right }
th:first-child, td:first-child { text-align: left } tr.short td { background: #fdf0e4 }
.curves { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(100%, 520px), 1fr)); gap: 1em }
figure { margin: 0 } figcaption { font-weight: 600; overflow-wrap: anywhere } img { width: 100% }
"""
_METHOD = """Every figure is computed over all possible games. Costs are to the first certificate: the median over
seeds, with its 95% bootstrap interval in brackets. Steps count the learner's moves, and moves count both players'.
A run without a certificate counts as not reached, and its row is shaded. Exploitability and optimal moves are those
of each run's least exploitable check."""


def write_report(folders: Sequence[Path], page: Path) -> str:
    """Returns a summary for the terminal."""
    sheet = page.with_suffix(".csv")
    if page.suffix.lower() not in (".html", ".htm") or sheet.name.lower() == PROGRESS:
        raise InputError(f"--out names the page, such as report.html, with a CSV to go beside it; not {page}.")
    groups = group(find_records(folders))
    rows = [_csv_row(name, record) for name, records in groups.items() for record in records]
    if sheet.exists() and not begins_with(sheet, "setting,folder,"):
        raise InputError(f"The page's CSV would replace {sheet}, which is no report. Choose another --out.")
    write_atomically(page, _html(groups))
    write_atomically(sheet, csv_text(rows, list(rows[0])))
    summary = [
        [name, _certified(runs), stats.spread_text(runs, "seconds"), _open_runs(runs)] for name, runs in groups.items()
    ]
    problems = [f"{run.status}: {run.problem}" for runs in groups.values() for run in runs if run.problem]
    return "\n".join(
        [*table(["setting", "certified", "seconds", "incomplete"], summary), *problems, f"Wrote {page} and {sheet}"]
    )


def _html(groups: dict[str, list[Record]]) -> str:
    figures = ["exploitability", "optimal moves"]
    summary = _table(
        ["setting", "certified", *_COSTS, "worst seed", *figures, "incomplete"],
        ((_summary_row(name, runs), all(run.certificate for run in runs)) for name, runs in groups.items()),
    )
    details = _table(
        ["run", "status", *_COSTS, *figures],
        ((_run_row(run), run.certificate is not None) for runs in groups.values() for run in runs),
    )
    curves = "".join(_curves(name, runs) for name, runs in groups.items() if any(run.points for run in runs))
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>ttt-envs report</title><style>{_STYLE}</style></head><body>
<h1>Training report</h1><p>{_METHOD}</p>{summary}
<h2>Learning curves</h2>
<p>Thin lines are seeds, dashed where a run is incomplete, and a dot marks a certificate. The thick line is their
median, with its 95% bootstrap interval shaded; a run that has stopped keeps its last value. The dotted line is
perfection.</p>
<div class="curves">{curves}</div>
<h2>Every run</h2>{details}</body></html>
"""


def _table(header: Sequence[str], rows: Iterable[tuple[Sequence[str], bool]]) -> str:
    head = "".join(f"<th>{escape(name)}</th>" for name in header)
    body = "\n".join(
        f"<tr class={'reached' if reached else 'short'}>{''.join(f'<td>{escape(cell)}</td>' for cell in cells)}</tr>"
        for cells, reached in rows
    )
    return f'<div class="scroll"><table><tr>{head}</tr>\n{body}</table></div>'


def _summary_row(name: str, runs: list[Record]) -> list[str]:
    worst = stats.worst_run(runs)
    moves = stats.cost_text(stats.cost(worst, "moves"), "moves") + " moves" * bool(worst.certificate)
    costs = (stats.spread_text(runs, column) for column in _COSTS)
    return [name, _certified(runs), *costs, f"{_seed(worst)}: {moves}", *_standing(runs), _open_runs(runs)]


def _run_row(run: Record) -> list[str]:
    costs = (stats.cost_text(stats.cost(run, column), column) for column in _COSTS)
    return [str(run.folder), f"{run.status}: {run.problem}" if run.problem else run.status, *costs, *_standing([run])]


def _csv_row(name: str, run: Record) -> dict[str, Any]:
    seed = str(run.settings.get("seed", ""))
    return {
        "setting": name,
        "folder": str(run.folder),
        "seed": seed,
        "status": run.status,
        "certified": run.certificate is not None,
        **{f"{column}_to_certificate": _plain((run.certificate or {}).get(column)) for column in _COSTS},
        **{column: run.best.get(column) for column in ("exploitability", "optimal_move_rate")},
        "problem": run.problem,
        "format": FORMAT,
    }


def _plain(figure: float | None) -> float | None:
    return int(figure) if figure is not None and figure.is_integer() else figure


def _seed(run: Record) -> str:
    return f"seed {run.settings['seed']}" if "seed" in run.settings else run.folder.name


def _certified(runs: list[Record]) -> str:
    return f"{sum(run.certificate is not None for run in runs)} of {len(runs)}"


def _open_runs(runs: list[Record]) -> str:
    statuses = [run.status for run in runs if run.status != "finished"]
    return ", ".join(f"{statuses.count(status)} {status}" for status in sorted(set(statuses))) or "-"


def _standing(runs: list[Record]) -> list[str]:
    exploitability = stats.median_of_best(runs, "exploitability")
    rate = percent(stats.median_of_best(runs, "optimal_move_rate"))
    return ["-" if exploitability is None else f"{exploitability:.3f}", rate]


def _curves(name: str, runs: list[Record]) -> str:
    figure = Figure((6.4, 2.4), layout="constrained")
    for axes, column in zip(figure.subplots(1, 2), ("exploitability", "optimal_move_rate"), strict=True):
        _draw_curves(axes, [run for run in runs if run.points and column in run.points[0]], column)
    image = base64.b64encode(as_bytes(figure, ".png")).decode()
    return (
        f"<figure><figcaption>{escape(name)}</figcaption>"
        f'<img alt="Learning curves of {escape(name)}" src="data:image/png;base64,{image}"></figure>\n'
    )


def _draw_curves(axes: Any, runs: list[Record], column: str) -> None:
    axes.set(xlabel="moves by both players", ylabel=column.replace("_", " "))
    if not runs:
        axes.text(0.5, 0.5, "not logged", ha="center", transform=axes.transAxes)
        return
    grid, held = np.linspace(0, max(run.points[-1]["moves"] for run in runs), 200), []
    for run in runs:
        moves, figures = np.array([(point["moves"], point[column]) for point in run.points if column in point]).T
        axes.plot(moves, figures, "-" if run.status == "finished" else "--", color="0.6", linewidth=0.8)
        if run.certificate:
            axes.plot(
                run.certificate["moves"], run.certificate.get(column, math.nan), "o", color="C2", markersize=4, zorder=3
            )
        held.append(np.interp(grid, moves, figures))
    spreads = [stats.spread(seeds, resamples=400) for seeds in np.transpose(held).tolist()]
    axes.plot(grid, [each.median for each in spreads], color="C0", linewidth=2)
    axes.fill_between(grid, [each.low for each in spreads], [each.high for each in spreads], alpha=0.2)
    # Keep the goal in view, so that a curve that stalls does not seem to have arrived.
    axes.plot(grid, np.full_like(grid, 0 if column == "exploitability" else 1), "C2:", linewidth=0.8)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.locator_params(axis="x", nbins=4)
    axes.grid(alpha=0.3)
