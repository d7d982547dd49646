"""The sheet of grades, with a row for each submission. docs/formats.md describes its columns."""

from collections.abc import Iterable
from typing import Any

from ttt_agents.grading.grades import Row
from ttt_agents.storage.sheets import csv_text
from ttt_envs.game.console import as_line
from ttt_envs.game.seats import SEATS

SEAT_FIGURES = ("expected_return", "forfeit", "exploitability", "optimal_move_rate", "certified", "refutation")
COLUMNS = [
    *("student", "verdict", "problem", "return_against_random", "forfeits_against_random", "exact", "layout"),
    *("flag", "function", "warning"),
    *(f"{seat}_{figure}" for seat in SEATS for figure in SEAT_FIGURES),
    *("variant", "first_games", "second_games", "submission"),
]
_BYTE_ORDER_MARK = "\ufeff"  # without it, Excel misreads a name such as José


def sheet_text(rows: Iterable[Row], variant: str) -> str:
    return _BYTE_ORDER_MARK + csv_text([_cells(row, variant) for row in rows], COLUMNS)


def _cells(row: Row, variant: str) -> dict[str, Any]:
    grade = row.grade
    cells = grade.figures | {
        "student": row.student,
        "submission": row.submission,
        "verdict": grade.verdict,
        "problem": grade.problem,
        "flag": grade.flag,
        "function": grade.function,
        "warning": " ".join([*grade.cautions, *grade.doubts]),
        "variant": variant,
    }
    # True and False are written as words, which `csv_text` would turn into 1 and 0.
    return {column: as_line(str(cell)) if isinstance(cell, str | bool) else cell for column, cell in cells.items()}
