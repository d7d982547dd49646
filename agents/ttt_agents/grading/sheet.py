"""The sheet of grades, with a row for each submission. docs/formats.md describes its columns."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ttt_agents.grading.grades import Grade
from ttt_agents.runs.logs import csv_text
from ttt_agents.storage.files import begins_with, writing
from ttt_envs.errors import InputError
from ttt_envs.game.console import as_line
from ttt_envs.game.seats import SEATS

SEAT_FIGURES = ("expected_return", "forfeit", "exploitability", "optimal_move_rate", "certified", "refutation")
COLUMNS = [
    *("student", "verdict", "problem", "return_against_random", "forfeits_against_random", "exact", "layout"),
    *("flag", "function", "warning"),
    *(f"{seat}_{figure}" for seat in SEATS for figure in SEAT_FIGURES),
    *("variant", "first_games", "second_games"),
]
_BYTE_ORDER_MARK = "\ufeff"  # without it, Excel misreads a name such as José


def sheet_text(grades: Mapping[str, Grade], variant: str) -> str:
    rows = [_row(student, grade, variant) for student, grade in grades.items()]
    return _BYTE_ORDER_MARK + csv_text(rows, COLUMNS)


def check_replaceable(sheet: Path) -> None:
    """Refuse a file that is not an earlier sheet of grades, or that is read-only or locked by a spreadsheet."""
    if not sheet.exists():
        return
    with writing(sheet):
        sheet.open("r+b").close()
    if sheet.stat().st_size and not begins_with(sheet, COLUMNS[0]):
        raise InputError(f"{sheet} exists, and is not a sheet of grades.", "Choose another name for the sheet.")


def _row(student: str, grade: Grade, variant: str) -> dict[str, Any]:
    row = grade.figures | {
        "student": student,
        "verdict": grade.verdict,
        "problem": grade.problem,
        "flag": grade.flag,
        "function": grade.function,
        "warning": " ".join([*grade.doubts, *grade.cautions]),
        "variant": variant,
    }
    # True and False are written as words, which `csv_text` would turn into 1 and 0.
    return {column: as_line(str(cell)) if isinstance(cell, str | bool) else cell for column, cell in row.items()}
