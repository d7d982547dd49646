"""Positions, games and results as HTML, for notebooks."""

from collections.abc import Iterable, Sequence
from html import escape

from ttt_envs.game.history import History
from ttt_envs.game.position import Position
from ttt_envs.game.printing import as_html
from ttt_envs.render.captions import standing
from ttt_envs.render.notebook.svg import board_svg
from ttt_envs.render.strips import lesson, panels
from ttt_envs.render.text import details, summary
from ttt_envs.render.text.blocks import Block, LostGame, Table
from ttt_envs.render.text.results import figures
from ttt_envs.scoring.assessment import Assessment
from ttt_envs.scoring.sampling import Estimate
from ttt_envs.scoring.score import Score


@as_html.register
def _position(position: Position) -> str:
    history = History(position)
    return f"<div>{board_svg(history, 40)}<br>{standing(history)}</div>"


@as_html.register
def _history(history: History) -> str:
    return f"<div>{_strip(history)}{_paragraph(f'{standing(history)}. {lesson(history)}')}</div>"


@as_html.register
def _result(result: Score | Estimate) -> str:
    return _table([], figures(result).items(), text_columns=2)


@as_html.register
def _assessment(assessment: Assessment) -> str:
    """What the terminal's first screen shows, with all the rest behind "More"."""
    shown = [*summary.grounds(assessment), summary.results(assessment), *details.mistakes(assessment)]
    shown += [*summary.cautions(assessment), summary.assumption(assessment)]
    hidden = [*summary.lost_games(assessment)[1:], *details.figures(assessment), *details.comparisons(assessment)]
    state = ' open=""' if assessment.request.full else ""
    more = f"<details{state}><summary>More</summary>{''.join(map(_block, hidden))}</details>"
    return f"<div><p><b>{_text(assessment.verdict)}</b></p>{''.join(map(_block, shown))}{more}</div>"


def _block(block: Block) -> str:
    if isinstance(block, Table):
        return _paragraph(block.title) + _table(block.header, block.rows, block.text_columns)
    if isinstance(block, LostGame):
        call, _, planes = block.call.partition("\n")
        explanation = _paragraph(f"{lesson(block.history)}\n{call}") + (planes and f"<pre>{escape(planes)}</pre>")
        return _paragraph(block.title) + _strip(block.history) + explanation
    return _paragraph(block)


def _strip(history: History) -> str:
    boards = [
        '<div style="display:inline-block;margin:0 8px 6px 0;text-align:center;font-size:85%">'
        f"{board_svg(panel.after, 30, panel.cell, panel.is_losing)}<br>"
        f"{'<b>losing move</b>' if panel.is_losing else f'move {panel.number}'}</div>"
        for panel in panels(history)
    ]
    return "".join(boards) or board_svg(history, 30)


def _table(header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int) -> str:
    def row(tag: str, cells: Sequence[str]) -> str:
        sides = ["left" if column < text_columns else "right" for column in range(len(cells))]
        return "".join(
            f'<{tag} style="text-align:{side};padding:2px 8px">{_text(cell)}</{tag}>'
            for side, cell in zip(sides, cells, strict=True)
        )

    lines = [row("th", header)] if header else []
    lines += [row("td", cells) for cells in rows]
    body = "".join(f"<tr>{line}</tr>" for line in lines)
    return f'<table style="margin-bottom:1em">{body}</table>'


def _paragraph(text: str) -> str:
    """The first line of `text` as a paragraph, and any further lines as a block of code."""
    words, _, code = text.strip().partition("\n")
    # A board such as 'O  XX    ' needs its spaces, which a browser would otherwise collapse.
    parts = {"p": words, "pre": code}
    return "".join(f'<{tag} style="white-space: pre-wrap">{_text(part)}</{tag}>' for tag, part in parts.items() if part)


def _text(text: str) -> str:
    """Escape `text` for HTML. Each dollar sign gets its own span, or a notebook would typeset a pair as a formula."""
    return escape(text).replace("$", "<span>$</span>")
