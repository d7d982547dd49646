"""Writing CSV files in which users' text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

# In many countries a spreadsheet splits a line at its semicolons. It then ignores the quotes around our cells, so a
# formula can begin after a semicolon or a line break, as well as at the start of a cell.
_BEFORE_A_FORMULA = re.compile(r'(?:^|(?<=[;\r\n]))(?=[\s"]*[-=+@])')


def csv_text(rows: Iterable[Mapping[str, Any]], columns: Sequence[str], with_header: bool = True) -> str:
    """The `columns` of `rows` as CSV. True and False become 1 and 0, and a missing value an empty cell."""
    text = io.StringIO()
    writer = csv.writer(text)
    if with_header:
        writer.writerow(map(_cell, columns))
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)
    return text.getvalue()


def column_name(cell: str) -> str:
    """A column's name in the one spelling that reports use, so that "Losing positions" is `losing_positions`."""
    return re.sub(r"[\s-]+", "_", cell.strip().strip("'\"").lower())


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return _BEFORE_A_FORMULA.sub("'", value)  # the apostrophe makes a spreadsheet show the text, and not run it
    return int(value) if isinstance(value, bool) else value
