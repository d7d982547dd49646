"""`ttt report`: a page, the same runs as a CSV, figures for a paper, and a summary for the terminal."""

from collections.abc import Sequence
from pathlib import Path
from textwrap import wrap

from ttt_agents.reports.figures.curves import curves_figure
from ttt_agents.reports.figures.panels import View
from ttt_agents.reports.figures.plots import CREATOR, as_bytes
from ttt_agents.reports.figures.results import results_figure
from ttt_agents.reports.markup import TITLE, page_text
from ttt_agents.reports.records import find_records, group
from ttt_agents.reports.sections import Section, sections_of
from ttt_agents.reports.sheet import sheet_text
from ttt_agents.reports.tables import TERMINAL_WIDTH, terminal_lines
from ttt_agents.runs.folder import RunFolder
from ttt_agents.storage.files import begins_with, read_bytes, write_atomically
from ttt_agents.storage.sheets import column_name
from ttt_envs.errors import InputError

_KEY = """Each row holds the runs that differ only in their seed. The best row comes first, by certificates and then by
the return against perfect. "certified" counts the runs that were proved unbeatable. The other figures are medians: the
training that the proof took, and the last policy's losing positions, or its exploitability, and its return. Where two
returns stand, they are the first seat's and the second's."""


def write_report(
    folders: Sequence[Path], page: Path, plot: Path | None = None, metrics: Sequence[str] = (), x: str | None = None
) -> str:
    """Write the HTML page, the CSV beside it and, with `plot`, two figures. Returns a summary for the terminal.

    :param metrics: the columns of progress.csv that the figures show, a panel for each; by default the report chooses
    :param x: what measures training in the figures: "steps", "moves" or "seconds"; by default the report chooses
    """
    metrics = list(dict.fromkeys(map(column_name, metrics)))
    sheet = page.with_suffix(".csv")
    if page.suffix.lower() not in (".html", ".htm") or sheet.name.lower() == RunFolder(sheet.parent).progress.name:
        raise InputError(
            f"The report cannot be written as {page}.", "Give --out the name of a web page, such as report.html."
        )
    records = find_records(folders, metrics)
    if sheet.exists() and not begins_with(sheet, "setting,folder,"):
        raise InputError(f"The page's CSV would replace {sheet}, which is not a report. Choose another --out.")
    if page.exists() and TITLE.encode() not in read_bytes(page, 500):
        raise InputError(f"{page} exists, and ttt report did not write it. Choose another --out, such as runs.html.")
    groups = group(records)
    sections = sections_of(groups)
    with_track = len({run.track for run in records} - {None}) > 1
    view = View(metrics, x)
    figures = {} if plot is None else _figure_files(sections, view, plot)
    texts = {page: page_text(sections, view, with_track), sheet: sheet_text(groups)}
    files: dict[Path, str | bytes] = {**texts, **figures}
    for path, content in files.items():
        write_atomically(path, content)
    tables = [line for section in sections for line in (*terminal_lines(section, with_track), "")]
    problems = [
        f"{'Warning' if run.status in ('finished', 'stopped') else run.status}: {run.problem}"
        for run in records
        if run.problem
    ]
    return "\n".join([*tables, *wrap(_KEY, TERMINAL_WIDTH), *problems, *(f"Wrote {path}" for path in files)])


def _figure_files(sections: Sequence[Section], view: View, plot: Path) -> dict[Path, bytes]:
    curves = as_bytes(curves_figure(sections, view), plot.suffix)
    results = plot.with_stem(f"{plot.stem}-results")
    if results.exists() and CREATOR.encode() not in read_bytes(results):
        raise InputError(
            f"The results figure would replace {results}, which ttt report did not write. Choose another --plot."
        )
    return {plot: curves, results: as_bytes(results_figure(sections, view), plot.suffix)}
