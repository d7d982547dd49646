"""A report as one self-contained HTML page."""

import base64
from collections.abc import Sequence
from html import escape

from matplotlib.figure import Figure

from ttt_agents.reports.figures.curves import curves_figure
from ttt_agents.reports.figures.plots import as_bytes
from ttt_agents.reports.figures.results import results_figure
from ttt_agents.reports.sections import Section
from ttt_agents.reports.tables import Cells, run_rows, summary_rows

TITLE = "<title>ttt-envs report</title>"
_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #222; max-width: 1280px; margin: 2em auto; padding: 0 1em }
h2 { margin-top: 2em; border-bottom: 2px solid #ddd } summary { cursor: pointer; margin: 1em 0 }
table { border-collapse: collapse; font-size: 13px } .scroll { overflow-x: auto }
th, td { padding: .3em .5em; border-bottom: 1px solid #ddd; text-align: right }
th:first-child, td:first-child { text-align: left } small { display: block; min-width: 8em; color: #555 }
figure { margin: 1.5em 0; max-width: 920px } img { width: 100% } figcaption { font-size: 13px; color: #555 }
dt { font-weight: bold } dd { margin: 0 0 .6em; max-width: 920px }
"""
_RESULTS = """Each dot is one seed's last policy, which no check has selected, and each bar is the median. A hollow dot
is a run that has not finished."""
_CURVES = """A line is the median over a setting's seeds. With up to eight settings, a band gives their spread. A run
keeps its value until its next check and after it has stopped, and a dot marks its first certificate."""
_NOTHING_TO_PROVE = """This seat is lost with best play, so there is nothing to prove. Settings are ranked by return,
then by survival, and then by optimal moves."""
_FROM_ELSEWHERE = "Results from elsewhere name no game. They are taken to be of this one, as all other runs here are."
# The page's explanation of each column, by the column's heading.
_DEFINITIONS = {
    "setting": """Runs that differ only in their seed, the best first. Figures are computed over all possible games,
        and are medians over the seeds' last policies. They cover the seats that a run was judged in: positions are
        summed over them, and the rest are their mean.""",
    "track": """On the self-play track a learner had only the rules and itself. On the assisted track it had more,
        such as the solver for an opponent.""",
    "certified": "How many seeds were proved unbeatable at some check.",
    "moves": """Steps, moves and seconds are counted to the first certificate. Steps are the learner's moves, and moves
        are both players'. A run without a certificate counts as infinitely slow. Brackets and bands give the median's
        95% bootstrap interval or, with fewer than five seeds, their range.""",
    "losing positions": """The positions that the policy can reach and in which its move gives up the seat's value.
        The count is 0 exactly at a certificate.""",
    "exploitability": "How far the policy's worst case falls short of the seat's value.",
    "return": """The expected result, from -1 to 1, against the paper's player without noise or, on other boards than
        3x3, against perfect play.""",
    "survival": "The mean length in moves of those games, for the run's best policy.",
    "optimal moves": "The optimal move rate: how often the policy's move keeps the value of its position.",
    "best check's losing positions": """Those of the policy that the run saved as its best. The same checks chose and
        scored it, so this figure flatters the method.""",
    "afterwards": """A certificate can be lost again. For runs that trained on, this is the share of later checks that
        were certified, and how many ended so.""",
}


def page_text(sections: Sequence[Section], metrics: Sequence[str], with_track: bool) -> str:
    summaries = [summary_rows(section, with_track) for section in sections]
    headings = {heading for rows in summaries for heading in rows[0]}
    definitions = "".join(f"<dt>{term}</dt><dd>{text}</dd>" for term, text in _DEFINITIONS.items() if term in headings)
    body = "".join(_section(section, rows, metrics) for section, rows in zip(sections, summaries, strict=True))
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
{TITLE}<style>{_STYLE}</style></head><body>
<h1>Training report</h1>
{body}
<h2>Definitions</h2><dl>{definitions}</dl></body></html>
"""


def _section(section: Section, summary: list[Cells], metrics: Sequence[str]) -> str:
    parts = [_table(summary)]
    if section.nothing_to_prove:
        parts.append(f"<p>{_NOTHING_TO_PROVE}</p>")
    if section.game and not all(run.game for run in section.runs):
        parts.append(f"<p>{_FROM_ELSEWHERE}</p>")
    if any(run.checks for run in section.runs):
        results = _figure(results_figure([section], metrics), "Results", _RESULTS)
        parts = [results, *parts, _figure(curves_figure([section], metrics), "Learning curves", _CURVES)]
    every_run = f"<details><summary>Every run</summary>{_table(run_rows(section))}</details>"
    return f"<section><h2>{escape(section.title)}</h2>\n{''.join(parts)}\n{every_run}</section>\n"


def _figure(figure: Figure, name: str, caption: str) -> str:
    picture = base64.b64encode(as_bytes(figure, ".png")).decode()
    image = f'<img alt="{name}" src="data:image/png;base64,{picture}">'
    return f"<figure>{image}<figcaption><b>{name}.</b> {caption}</figcaption></figure>"


def _table(rows: Sequence[Cells]) -> str:
    head = "".join(f"<th>{escape(heading)}</th>" for heading in rows[0])
    body = "\n".join(f"<tr>{''.join(map(_cell, row.values()))}</tr>" for row in rows)
    return f'<div class="scroll"><table><tr>{head}</tr>\n{body}</table></div>'


def _cell(text: str) -> str:
    """A table cell. Any part in brackets gets a line of its own, so that the main figures line up for comparison."""
    figure, bracket, aside = text.partition(" (")
    return f"<td>{escape(figure)} <small>({escape(aside)}</small></td>" if bracket else f"<td>{escape(text)}</td>"
