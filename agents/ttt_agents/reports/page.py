"""`ttt report`: one self-contained HTML page, and the same runs as a CSV."""

import base64
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path
from statistics import fmean

from ttt_agents.reports import statistics as stats
from ttt_agents.reports.curves import curves_figure
from ttt_agents.reports.plots import as_bytes
from ttt_agents.reports.records import RunRecord, find_records, group, track_of_group
from ttt_agents.reports.sheet import sheet_text
from ttt_agents.runs.folder import RunFolder
from ttt_agents.storage.files import begins_with, read_bytes, write_atomically
from ttt_envs.errors import InputError
from ttt_envs.render.words import percent, table

_COSTS = ("steps", "moves", "seconds")
_TITLE = "<title>ttt-envs report</title>"
_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #222; max-width: 1280px; margin: 2em auto; padding: 0 1em }
table { border-collapse: collapse; font-size: 13px } .scroll { overflow-x: auto }
th, td { padding: .3em .5em; border-bottom: 1px solid #ddd; text-align: right }
th:first-child, td:first-child { text-align: left } tr.short td { background: #fdf0e4 }
small { display: block; min-width: 8em; color: #555 } img { width: 100%; max-width: 1100px }
"""
_METHOD = """Every figure is computed over all possible games. Costs are to the first certificate: the median over
seeds, and in brackets its 95% bootstrap interval or, with fewer than five seeds, their range. Steps count the learner's
moves, and moves count both players'. A run without a certificate counts as not reached, and its row is shaded. Losing
positions, exploitability and optimal moves are those of each run's best check. A certificate can be lost again, so
for runs that trained on, "afterwards" gives the share of later checks that were certified, and how many ended so. On
the self-play track a learner had only the rules and itself. On the assisted track it had more, such as the solver for
an opponent."""
_CURVES = """A line is the median over a setting's seeds, and its band is their range or interval, as above. A run that
has stopped keeps its last value, and a dot marks its first certificate. Figures cover all the seats that a run was
judged in: positions are summed over them, and the rest are their mean."""
_STANDING = ["losing positions", "exploitability", "optimal moves", "afterwards"]


def write_report(folders: Sequence[Path], page: Path, plot: Path | None = None) -> str:
    """Returns a summary for the terminal."""
    sheet = page.with_suffix(".csv")
    if page.suffix.lower() not in (".html", ".htm") or sheet.name.lower() == RunFolder(sheet.parent).progress.name:
        raise InputError(f"--out names the page, such as report.html, with a CSV to go beside it; not {page}.")
    groups = group(find_records(folders))
    if sheet.exists() and not begins_with(sheet, "setting,folder,"):
        raise InputError(f"The page's CSV would replace {sheet}, which is no report. Choose another --out.")
    if page.exists() and _TITLE.encode() not in read_bytes(page, 500):
        raise InputError(f"{page} is there already, and is no report of ours. Choose another --out, such as runs.html.")
    figure = curves_figure(groups)
    files: dict[Path, str | bytes] = {
        page: _html(groups, as_bytes(figure, ".png")),
        sheet: sheet_text(groups),
    }
    if plot is not None:
        files[plot] = as_bytes(figure, plot.suffix)
    for path, content in files.items():
        write_atomically(path, content)
    problems = [
        f"{'Warning' if run.status == 'finished' else run.status}: {run.problem}"
        for runs in groups.values()
        for run in runs
        if run.problem
    ]
    return "\n".join([*_for_terminal(groups), *problems, f"Wrote {' and '.join(map(str, files))}"])


def _for_terminal(groups: dict[str, list[RunRecord]]) -> list[str]:
    columns = {
        "setting": list(groups),
        "track": [track_of_group(runs) for runs in groups.values()],
        "certified": [*map(_certified, groups.values())],
        **{cost: [stats.spread_text(runs, cost) for runs in groups.values()] for cost in ("moves", "seconds")},
        "afterwards": [*map(_afterwards, groups.values())],
        "incomplete": [*map(_open_runs, groups.values())],
    }
    shown = {name: cells for name, cells in columns.items() if name in _COSTS or set(cells) != {"-"}}
    lines = table(list(shown), zip(*shown.values(), strict=True), 2)
    has_intervals = any(len(runs) >= stats.FEWEST_FOR_AN_INTERVAL for runs in groups.values())
    return (
        lines + ["Brackets give the median's 95% bootstrap interval, or where they say so the range."] * has_intervals
    )


def _html(groups: dict[str, list[RunRecord]], curves: bytes) -> str:
    summary = _table(
        ["setting", "track", "certified", *_COSTS, "worst seed", *_STANDING, "incomplete"],
        ((_summary_row(name, runs), all(run.certificate for run in runs)) for name, runs in groups.items()),
    )
    details = _table(
        ["run", "track", "status", *_COSTS, *_STANDING],
        ((_run_row(run), run.certificate is not None) for runs in groups.values() for run in runs),
    )
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
{_TITLE}<style>{_STYLE}</style></head><body>
<h1>Training report</h1><p>{_METHOD}</p>{summary}
<h2>Learning curves</h2><p>{_CURVES}</p>
<img alt="The learning curves of every setting" src="data:image/png;base64,{base64.b64encode(curves).decode()}">
<h2>Every run</h2>{details}</body></html>
"""


def _table(header: Sequence[str], rows: Iterable[tuple[Sequence[str], bool]]) -> str:
    head = "".join(f"<th>{escape(name)}</th>" for name in header)
    body = "\n".join(
        f"<tr class={'reached' if reached else 'short'}>{''.join(map(_cell, cells))}</tr>" for cells, reached in rows
    )
    return f'<div class="scroll"><table><tr>{head}</tr>\n{body}</table></div>'


def _cell(text: str) -> str:
    """What stands in brackets gets a line of its own, so that the figures above can be compared at a glance."""
    figure, bracket, aside = text.partition(" (")
    return f"<td>{escape(figure)} <small>({escape(aside)}</small></td>" if bracket else f"<td>{escape(text)}</td>"


def _summary_row(name: str, runs: list[RunRecord]) -> list[str]:
    worst = stats.worst_run(runs)
    moves = stats.cost_text(stats.cost(worst, "moves"), "moves") + " moves" * bool(worst.certificate)
    costs = (stats.spread_text(runs, column) for column in _COSTS)
    worst_seed = f"{_seed(worst)}: {moves}"
    return [name, track_of_group(runs), _certified(runs), *costs, worst_seed, *_standing(runs), _open_runs(runs)]


def _run_row(run: RunRecord) -> list[str]:
    costs = (stats.cost_text(stats.cost(run, column), column) for column in _COSTS)
    status = f"{run.status}: {run.problem}" if run.problem else run.status
    return [str(run.folder), run.track, status, *costs, *_standing([run])]


def _seed(run: RunRecord) -> str:
    return f"seed {run.settings['seed']}" if "seed" in run.settings else run.folder.name


def _certified(runs: list[RunRecord]) -> str:
    return f"{sum(run.certificate is not None for run in runs)} of {len(runs)}"


def _open_runs(runs: list[RunRecord]) -> str:
    statuses = [run.status for run in runs if run.status != "finished"]
    return ", ".join(f"{statuses.count(status)} {status}" for status in sorted(set(statuses))) or "-"


def _standing(runs: list[RunRecord]) -> list[str]:
    losing, exploitability = (stats.median_of_best(runs, column) for column in ("losing_positions", "exploitability"))
    return [
        "-" if losing is None else f"{losing:,.10g}",
        "-" if exploitability is None else f"{exploitability:.3f}",
        percent(stats.median_of_best(runs, "optimal_move_rate")),
        _afterwards(runs),
    ]


def _afterwards(runs: list[RunRecord]) -> str:
    went_on = [run for run in runs if run.later_checks]
    if not went_on:
        return "-"
    share = fmean(certified for run in went_on for certified in run.later_checks)
    return f"{percent(share)} of checks; {sum(run.ends_certified for run in went_on)} of {len(went_on)} at the end"
