"""`report.csv`: a row for each run.

A plain column such as `exploitability` is from the run's best check. The report's tables show the last check instead,
which is `last_exploitability` here. An axis of the grid with the name of another column gets `grid.` in front.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from ttt_agents.reports.columns import COLUMNS
from ttt_agents.reports.progress_file import COUNTS
from ttt_agents.reports.records import RunRecord
from ttt_agents.storage.files import FORMAT
from ttt_agents.storage.sheets import csv_text


def sheet_text(groups: Mapping[str, Sequence[RunRecord]]) -> str:
    rows = [_row(name, run) for name, runs in groups.items() for run in runs]
    return csv_text(rows, list(dict.fromkeys(column for row in rows for column in row)))


def _row(name: str, run: RunRecord) -> dict[str, Any]:
    cells = {heading: _plain(heading, cell(run)) for column in COLUMNS for heading, cell in column.sheet.items()}
    row = {"setting": name, **cells, "format": FORMAT}
    return row | {f"grid.{axis}" if axis in row else axis: choice for axis, choice in run.axes.items()}


def _plain(heading: str, value: Any) -> Any:
    """Write a count without decimals, although the log's figures are all read as floats."""
    is_a_count = any(count in heading for count in COUNTS)
    return int(value) if is_a_count and value is not None else value
