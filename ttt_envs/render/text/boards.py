"""Boards as plain ASCII."""

from collections.abc import Mapping, Sequence

from ttt_envs.game.console import CODE_INDENT, as_line, broken_at_spaces
from ttt_envs.game.history import History
from ttt_envs.game.position import MARKS, Position, board_in_marks
from ttt_envs.game.printing import as_text
from ttt_envs.render.strips import lesson, panels

WIDTH = 80


def board_lines(position: Position, labels: Mapping[int, str] | None = None, marks: str = MARKS) -> list[str]:
    """One string per row, three characters per cell. `labels` replaces what some cells show."""
    shown = [(labels or {}).get(cell, mark).center(3) for cell, mark in enumerate(board_in_marks(position, marks))]
    cols = position.game.cols
    return ["".join(shown[start : start + cols]) for start in range(0, len(shown), cols)]


def history_text(history: History) -> str:
    return "\n".join([*board_lines(history.position, marks=history.marks), history.status]) + "\n"


def side_by_side(blocks: Sequence[Sequence[str]]) -> list[str]:
    """Equally tall blocks of text in a row, wrapped to the width of a terminal."""
    panel_width = max(len(line) for block in blocks for line in block) + 2
    per_row = max(1, WIDTH // panel_width)
    lines: list[str] = []
    for start in range(0, len(blocks), per_row):
        rows = zip(*blocks[start : start + per_row], strict=True)
        lines += ["", *("".join(part.ljust(panel_width) for part in row).rstrip() for row in rows)]
    return lines[1:]


def strip_lines(history: History, one_row: bool = False) -> list[str]:
    """A board of the cells' numbers, then a board for each move.

    Each new mark is in brackets, or between stars if it is the losing move. With `one_row`, the earliest moves are left
    out until the rest fit in one row, but the losing move and the last move are always kept.
    """
    position = history.position
    numbers = {cell: str(cell) for cell in range(position.game.cells)}
    shown = panels(history)
    room = max(2, WIDTH // (3 * max(3, position.game.cols) + 2) - 1)
    if one_row and len(shown) > room:
        kept = sorted(shown, key=lambda panel: (panel.is_losing, panel.number))[-room:]
        shown = [panel for panel in shown if panel in kept]
    drawn = [[*board_lines(position, numbers), " cells"]]
    for panel in shown:
        mark = panel.after.board[panel.cell]
        label = {panel.cell: f"*{mark}*" if panel.is_losing else f"[{mark}]"}
        caption = " losing" if panel.is_losing else f" move {panel.number}"
        drawn.append([*board_lines(panel.after.position, label, history.marks), caption])
    return side_by_side(drawn)


def wrapped_with_code(text: str) -> list[str]:
    """Wrap each line of `text`, except the indented lines: they are code to copy, which wrapping would break."""
    return [
        part
        for line in text.split("\n")
        for part in ([as_line(line)] if line.startswith(CODE_INDENT) else wrapped(line))
    ]


def wrapped(text: str, indent: str = "") -> list[str]:
    """A paragraph in lines that fit the usual terminal."""
    return broken_at_spaces(text, WIDTH, indent)


@as_text.register
def _position(position: Position) -> str:
    return "\n".join(line[1:].rstrip() for line in board_lines(position))


@as_text.register
def _history(history: History) -> str:
    return "\n".join([*strip_lines(history), *wrapped(lesson(history)), f"{history.status}."])
