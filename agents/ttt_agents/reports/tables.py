"""A section's tables, for the page and for the terminal."""

from collections.abc import Sequence
from itertools import zip_longest
from textwrap import wrap

from ttt_agents.reports.cells import EMPTY, Row
from ttt_agents.reports.columns import COLUMNS, INCOMPLETE, TRACK
from ttt_agents.reports.ranking import ranked
from ttt_agents.reports.sections import Section
from ttt_agents.reports.shared_settings import shared_aids
from ttt_agents.reports.statistics import NOT_REACHED
from ttt_envs.game.console import as_line
from ttt_envs.render.text.words import table

Cells = dict[str, str]  # a table's row, by its columns' headings

TERMINAL_WIDTH = 80


def summary_rows(section: Section, with_track: bool) -> list[Cells]:
    """The page's summary table: a row for each setting, the best first."""
    rows = _rows(section, with_track)
    return _without_empty_columns([{column.heading: column.cell(row) for column in COLUMNS} for row in rows])


def run_rows(section: Section) -> list[Cells]:
    """The page's table "Every run": a row for each seed."""
    columns = [column for column in COLUMNS if column.for_each_run]
    return _without_empty_columns(
        [
            {
                "run": f"{run.folder} ({setting.name})",
                "status": f"{run.status}: {run.problem}" if run.problem else run.status,
                **{column.heading: column.cell(Row(section, setting.name, [run])) for column in columns},
            }
            for setting in ranked(section)
            for run in setting.runs
        ]
    )


def terminal_lines(section: Section, with_track: bool) -> list[str]:
    """The terminal's table, with medians only. Long names are wrapped, so that a row's figures stay on one line."""
    rows = _rows(section, with_track)
    columns = [column for column in COLUMNS if column.in_terminal(section)]
    medians = _without_empty_columns(
        [{column.short_heading or column.heading: _median_only(column.cell(row)) for column in columns} for row in rows]
    )
    header, figures = list(medians[0]), [list(cells.values()) for cells in medians]
    room = TERMINAL_WIDTH - max(map(len, table(header, figures, 0))) - 2
    body: list[Sequence[str]] = []
    for row, cells in zip(rows, figures, strict=True):
        asides = [TRACK.cell(row), INCOMPLETE.cell(row)]
        name = row.name + "".join(f" ({aside})" for aside in asides if aside != EMPTY)
        name_lines = wrap(as_line(name), room, subsequent_indent="  ") or [""]
        body += zip_longest(name_lines, *([cell] for cell in cells), fillvalue="")
    aids = wrap(as_line(shared_aids(section)), TERMINAL_WIDTH)
    return [section.title, *table(["setting", *header], body), *aids]


def _rows(section: Section, with_track: bool) -> list[Row]:
    return [Row(section, setting.name, setting.runs, with_track) for setting in ranked(section)]


def _median_only(cell: str) -> str:
    median = cell.partition(" (")[0]
    return EMPTY if median == NOT_REACHED else median


def _without_empty_columns(rows: list[Cells]) -> list[Cells]:
    filled = [column for column in rows[0] if any(row[column] != EMPTY for row in rows)]
    return [{column: row[column] for column in filled} for row in rows]
