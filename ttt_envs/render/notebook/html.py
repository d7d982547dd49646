"""Positions, games and results as HTML, for notebooks."""

from collections.abc import Iterable, Sequence
from html import escape

from ttt_envs.game.history import History
from ttt_envs.game.position import Position
from ttt_envs.game.printing import as_html
from ttt_envs.render.captions import standing
from ttt_envs.render.notebook.svg import board_svg
from ttt_envs.render.strips import lesson, panels
from ttt_envs.render.text import assessment_text
from ttt_envs.render.text.results import figures
from ttt_envs.scoring.assessment import Assessment
from ttt_envs.scoring.sampling import Estimate
from ttt_envs.scoring.score import Score
from ttt_envs.scoring.verdicts import seat_sentence


@as_html.register
def _position(position: Position) -> str:
    history = History(position)
    return f"<div>{board_svg(history, 40)}<br>{standing(history)}</div>"


@as_html.register
def _history(history: History) -> str:
    boards = [
        '<div style="display:inline-block;margin:0 8px 6px 0;text-align:center;font-size:85%">'
        f"{board_svg(panel.after, 30, panel.cell, panel.is_losing)}<br>"
        f"{'<b>losing move</b>' if panel.is_losing else f'move {panel.number}'}</div>"
        for panel in panels(history)
    ]
    caption = _paragraph(f"{standing(history)}. {lesson(history)}")
    return f"<div>{''.join(boards) or board_svg(history, 30)}{caption}</div>"


@as_html.register
def _result(result: Score | Estimate) -> str:
    return _table([], figures(result).items())


@as_html.register
def _assessment(assessment: Assessment) -> str:
    game = assessment.policy.game
    parts = [f"<p><b>{_text(assessment.verdict)}</b></p>"]
    parts += map(_paragraph, [*assessment_text.assumptions(assessment), *assessment.warnings])
    parts += [_table(header, rows) for header, rows in assessment_text.result_tables(assessment, only_lead=False)]
    for seat, each in assessment.seats.items():
        parts.append(_paragraph(f"{seat_sentence(game, seat, each.verdict)} {each.verdict.evidence}"))
        if each.verdict.refutation:
            parts.append(as_html(game.replay(each.verdict.refutation)))
        if each.losing_call:
            parts.append(_paragraph(assessment_text.losing_call(each)))
    details = "\n\n".join("\n".join(lines) for lines in assessment_text.details(assessment) if lines)
    if details:
        parts.append(f"<details><summary>More</summary><pre>{escape(details)}</pre></details>")
    return f"<div>{''.join(parts)}</div>"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def row(tag: str, cells: Sequence[str]) -> str:
        return "".join(f'<{tag} style="text-align:left;padding:2px 8px">{_text(cell)}</{tag}>' for cell in cells)

    lines = [row("th", header)] if header else []
    lines += [row("td", cells) for cells in rows]
    return f"<table>{''.join(f'<tr>{line}</tr>' for line in lines)}</table>"


def _paragraph(text: str) -> str:
    """The first line of `text` as a paragraph, and any further lines as a block of code."""
    words, _, code = text.strip().partition("\n")
    # A board such as 'O  XX    ' needs its spaces, which a browser would otherwise collapse.
    return f'<p style="white-space: pre-wrap">{_text(words)}</p>' + (f"<pre>{_text(code)}</pre>" if code else "")


def _text(text: str) -> str:
    """Escape `text` for HTML. Each dollar sign gets its own span, or a notebook would typeset a pair as a formula."""
    return escape(text).replace("$", "<span>$</span>")
