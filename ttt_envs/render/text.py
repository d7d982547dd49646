"""Boards as plain ASCII."""

from collections.abc import Mapping, Sequence

from ttt_envs.game.history import History
from ttt_envs.game.position import Position


def board_lines(position: Position, labels: Mapping[int, str] | None = None) -> list[str]:
    """One string per row, three characters per cell. `labels` replaces what some cells show."""
    shown = [(labels or {}).get(cell, mark).center(3) for cell, mark in enumerate(position.board)]
    cols = position.game.cols
    return ["".join(shown[start : start + cols]) for start in range(0, len(shown), cols)]


def history_text(history: History) -> str:
    return "\n".join([*board_lines(history.position), history.status]) + "\n"


def side_by_side(panels: Sequence[Sequence[str]], width: int = 78) -> list[str]:
    """Equally tall panels of text in a row, wrapped to `width`."""
    panel_width = max(len(line) for panel in panels for line in panel) + 2
    per_row = max(1, width // panel_width)
    lines: list[str] = []
    for start in range(0, len(panels), per_row):
        rows = zip(*panels[start : start + per_row], strict=True)
        lines += ["", *("".join(part.ljust(panel_width) for part in row).rstrip() for row in rows)]
    return lines[1:]
