"""A report as one self-contained HTML page."""

import base64
from collections.abc import Sequence
from html import escape

from matplotlib.figure import Figure

from ttt_agents.reports.columns import COLUMNS
from ttt_agents.reports.figures.curves import curves_figure
from ttt_agents.reports.figures.panels import WIDTH, View
from ttt_agents.reports.figures.plots import as_bytes
from ttt_agents.reports.figures.results import results_figure
from ttt_agents.reports.sections import Section
from ttt_agents.reports.shared_settings import other_shared_settings, shared_aids
from ttt_agents.reports.tables import Cells, run_rows, summary_rows

TITLE = "<title>ttt-envs report</title>"
_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #222; max-width: 1280px; margin: 2em auto; padding: 0 1em }
h2 { margin-top: 2em; border-bottom: 2px solid #ddd } summary { cursor: pointer; margin: 1em 0 }
table { border-collapse: collapse; font-size: 13px } .scroll { overflow-x: auto }
th, td { padding: .3em .5em; border-bottom: 1px solid #ddd; text-align: right }
th:first-child, td:first-child { text-align: left } small { display: block; min-width: 8em; color: #555 }
figure { margin: 1.5em 0; max-width: 920px } figcaption { font-size: 13px; color: #555 }
dt { font-weight: bold } dd { margin: 0 0 .6em; max-width: 920px }
"""
_RESULTS = """The figure shows each seed's last policy, because a run's best policy was chosen by the same checks that
score it."""
_CURVES = """Each step of a curve is the median of the seeds' same checks. A seed that has stopped keeps its last
value."""
_NOTHING_TO_PROVE = """This seat is lost with best play, so there is nothing to prove. Settings are ranked by return,
then by survival, and then by optimal moves."""
_FROM_ELSEWHERE = """Some logs here name no game. The report counts them as results of this game, because all other
runs here trained on it."""
_COSTS = """In steps, moves and seconds, a run without a certificate counts as infinitely slow. Brackets give the
median's 95% bootstrap interval or, with fewer than five seeds, the seeds' range."""


def page_text(sections: Sequence[Section], view: View, with_track: bool) -> str:
    summaries = [summary_rows(section, with_track) for section in sections]
    headings = {heading for rows in summaries for heading in rows[0]}
    shown = [column for column in COLUMNS if column.heading in headings]
    definitions = "".join(f"<dt>{column.heading}</dt><dd>{column.definition}</dd>" for column in shown)
    body = "".join(_section(section, rows, view) for section, rows in zip(sections, summaries, strict=True))
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
{TITLE}<style>{_STYLE}</style></head><body>
<h1>Training report</h1>
{body}
<h2>Definitions</h2><dl>{definitions}</dl></body></html>
"""


def _section(section: Section, summary: list[Cells], view: View) -> str:
    parts = [_table(summary)]
    if any(run.certificate for run in section.runs):
        parts.append(f"<p>{_COSTS}</p>")
    if section.nothing_to_prove:
        parts.append(f"<p>{_NOTHING_TO_PROVE}</p>")
    if section.game and not all(run.game for run in section.runs):
        parts.append(f"<p>{_FROM_ELSEWHERE}</p>")
    if any(run.checks for run in section.runs):
        results = _figure(results_figure([section], view, titled=False), "Results", _RESULTS)
        parts = [results, *parts, _figure(curves_figure([section], view, titled=False), "Learning curves", _CURVES)]
    every_run = f"<details><summary>Every run</summary>{_table(run_rows(section))}</details>"
    shared = f"<p><b>{escape(shared_aids(section))}</b> <small>{escape(other_shared_settings(section))}</small></p>"
    return f"<section><h2>{escape(section.title)}</h2>\n{shared}{''.join(parts)}\n{every_run}</section>\n"


def _figure(figure: Figure, name: str, caption: str) -> str:
    picture = base64.b64encode(as_bytes(figure, ".png")).decode()
    share_of_width = figure.get_figwidth() / WIDTH  # so that a narrow figure's letters are as large as a wide one's
    image = f'<img alt="{name}" style="width: {share_of_width:.0%}" src="data:image/png;base64,{picture}">'
    return f"<figure>{image}<figcaption><b>{name}.</b> {caption}</figcaption></figure>"


def _table(rows: Sequence[Cells]) -> str:
    head = "".join(f"<th>{escape(heading)}</th>" for heading in rows[0])
    body = "\n".join(f"<tr>{''.join(map(_cell, row.values()))}</tr>" for row in rows)
    return f'<div class="scroll"><table><tr>{head}</tr>\n{body}</table></div>'


def _cell(text: str) -> str:
    """A table cell. Any part in brackets gets a line of its own, so that the main figures line up for comparison."""
    figure, bracket, aside = text.partition(" (")
    return f"<td>{escape(figure)} <small>({escape(aside)}</small></td>" if bracket else f"<td>{escape(text)}</td>"
