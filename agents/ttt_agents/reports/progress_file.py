"""Reading a `progress.csv` as people and spreadsheets save it.

The file may be in any encoding that a config may, with commas, semicolons or tabs between its cells. It may have
decimal commas, separators of thousands, percentages, yes and no in many languages, gaps, and further columns.

A number such as 12.000 is read by the decimal mark that the rest of the file uses. Where the file does not show how a
figure should be read, or where figures contradict each other, the reader raises an error that names the line. A note
or a row of totals is left out with a warning.
"""

import csv
import io
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn

from ttt_agents.reports import sb3_log
from ttt_agents.reports.numbers import FLAGS, GAPS, cleaned, decimal_marks_shown, doubtful_mark, number, other_mark
from ttt_agents.reports.sb3_log import Subject
from ttt_agents.settings.yaml_text import decode
from ttt_agents.storage.files import FORMAT, check_format, read_bytes
from ttt_agents.storage.sheets import column_name
from ttt_envs.errors import InputError

Point = dict[str, float]  # one row of the log, by column name

_REQUIRED = ("moves", "exploitability")
COUNTS = ("moves", "steps", "losing_positions")
_RANGES = {
    **dict.fromkeys((*COUNTS, "seconds"), (0, math.inf)),
    **dict.fromkeys(("exploitability", "exploitability_first", "exploitability_second"), (0, 2)),
    "certified": (0, 1),
    "optimal_move_rate": (0, 1),
    **dict.fromkeys(("expected_return", "return_first", "return_second", "return_against_perfect"), (-1, 1)),
}
_ANY_NUMBER = (-math.inf, math.inf)
_DELIMITERS = ",;\t| "
_ROUNDING = 1e-6
# A first cell such as #DIV/0!, #N/A or ####, which a spreadsheet wrote in place of a figure, begins no comment.
_SPREADSHEET_ERROR = re.compile(r"\s*#(?:[^\s\d,;][^\s,;]*[!?]|N/?[A-Z]|#+)[,;\t]")
_TOTALS = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|mean|average|min|max)\b", re.IGNORECASE)


@dataclass
class Progress:
    points: list[Point] = field(default_factory=list)  # in the order of training
    remarks: list[str] = field(default_factory=list)  # warnings about rows that were left out or may be wrong
    columns: list[str] = field(default_factory=list)  # the whole header, with the columns that were not read
    # For SB3's log, the points of each game and seat that a callback judged. `points` is the first of these lists.
    by_subject: dict[Subject, list[Point]] = field(default_factory=dict)


def is_certified(point: Point) -> bool:
    return bool(point.get("certified", point.get("exploitability") == 0 and not point.get("losing_positions")))


def read_progress(path: Path, still_written: bool = False, metrics: Sequence[str] = ()) -> Progress:
    """Read a log.

    :param still_written: whether a last line without a line break is taken as unfinished, and is left out
    :param metrics: columns to read besides those that every report uses, as `column_name` spells them
    """
    text = decode(read_bytes(path), path).replace("\ufeff", "").rstrip("\x1a")
    if still_written and "\n" in text:
        text = text[: text.rindex("\n") + 1]
    return _Reader(path, text, metrics).read()


class _Reader:
    def __init__(self, path: Path, text: str, metrics: Sequence[str]) -> None:
        self._ranges = dict.fromkeys(metrics, _ANY_NUMBER) | _RANGES  # the allowed range of each column to read
        self._path, self._lines = path, io.StringIO(text, newline="").readlines()
        self._header_line, self._delimiter, self._written_header = self._find_header()
        self._is_from_sb3 = sb3_log.is_sb3_header(self._written_header)
        self._header = sb3_log.as_train_columns(self._written_header) if self._is_from_sb3 else self._written_header
        self._check_header()
        self._subjects: dict[int, Subject] = {}  # the game and seat of each check in SB3's log, by line number
        # The column that says when a row was logged. SB3 counts only the learner's steps.
        self._clock = "moves" if "moves" in self._header else "steps"
        self._progress = Progress(columns=self._header)
        # The number of the last line if its final figure may be cut off, and otherwise 0. A figure may be cut off if
        # the line has no line break and the last column is one that the report reads.
        self._open_line = 0

    def read(self) -> Progress:
        rows = self._rows()
        columns = {name: [row[name] for row in rows.values() if name in row] for name in self._ranges}
        marks = {name: decimal_marks_shown(cells) for name, cells in columns.items()}
        marks_in_file = set().union(*marks.values())
        has_plain_cells = {name: any(map(str.isdigit, cells)) for name, cells in columns.items()}
        points: dict[int, Point] = {}
        for line, row in rows.items():
            points[line] = {
                name: self._figure(line, name, cell, marks[name] or marks_in_file, has_plain_cells[name])
                for name, cell in row.items()
            }
            self._check_agreement(line, points[line])
        if self._open_line in points and is_certified(points[self._open_line]):
            self._remark(self._open_line, "the last line has no end, so it may be cut off; it holds a certificate")
        if self._subjects:
            self._progress.by_subject = self._by_subject(points)
            self._progress.points = next(iter(self._progress.by_subject.values()))
        else:
            self._progress.points = self._in_order(points)
        return self._progress

    def _find_header(self) -> tuple[int, str, list[str]]:
        """The header's line number, delimiter and column names. Titles, comments and `sep=` lines may precede it."""
        found: set[str] = set()
        for line, text in enumerate(self._lines, 1):
            for delimiter in _DELIMITERS if "moves" in text.lower() or "timesteps" in text.lower() else ():
                names = [column_name(cell) for cell in self._split([text.lstrip("# ")], delimiter, line)[0][1]]
                # Words separated by spaces count as a header only if the next line has numbers. Otherwise they are a
                # title.
                is_prose = delimiter == " " and not re.match(r"\s*\d+ ", "".join(self._lines[line : line + 1]))
                found |= set(names) if not is_prose else set()
                is_header = set(_REQUIRED) <= set(names) or sb3_log.is_sb3_header(names)
                if is_header and not is_prose and not self._is_followed_by_a_header(line):
                    return line, delimiter, names
        missing = next((name for name in _REQUIRED if name not in found), _REQUIRED[0])
        raise InputError(f"{self._path} has no column {missing!r}. It needs a header with {' and '.join(_REQUIRED)}.")

    def _check_header(self) -> None:
        if "exploitability" not in self._header:
            raise InputError(f"{self._path} is SB3's log, but has no exact scores.", "Train with ExactScoreCallback.")
        for name in self._ranges:
            if self._header.count(name) > 1:
                self._refuse(self._header_line, f"there are two columns called {name}")

    def _is_followed_by_a_header(self, line: int) -> bool:
        """Whether the next line of content names the columns too, in which case `line` is only a comment on them."""
        following = next(
            (text.lower() for text in self._lines[line : line + 20] if text.strip() and not text.startswith("#")), ""
        )
        return all(name in following for name in _REQUIRED)

    def _split(self, lines: list[str], delimiter: str, first_line: int) -> list[tuple[int, list[str]]]:
        """Split lines into rows. Each row comes with the number of its last line, since a cell may span lines."""
        if delimiter == " ":
            return [(line, text.split()) for line, text in enumerate(lines, first_line)]
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        try:
            return [(first_line + reader.line_num - 1, cells) for cells in reader] or [(first_line, [])]
        except csv.Error as error:
            self._refuse(first_line + reader.line_num - 1, f"this is not CSV ({error})")

    def _rows(self) -> dict[int, dict[str, str]]:
        """For each row that holds a check, by line number, the filled cells of the columns that a report reads."""
        header, rows = self._header, {}
        body = [
            "\n" if text.lstrip().startswith(("#", "//")) and not _SPREADSHEET_ERROR.match(text) else text
            for text in self._lines[self._header_line :]
        ]
        for line, cells in self._split(body, self._delimiter, self._header_line + 1):
            if self._holds_no_figures(line, cells):
                continue
            if any(cell.strip() for cell in cells[len(header) :]):
                self._refuse(
                    line,
                    f"the row has {len(cells)} cells, but the header has {len(header)}. If a number has a comma in it, "
                    "put it in quotes, or separate the cells by semicolons",
                )
            if any(re.search(r"\n\s*\d+[,;\t]", cell) for cell in cells):
                self._refuse(line, "a quote that opens before this line takes in other rows. Close it")
            if line == len(self._lines) and not self._lines[-1].endswith(("\n", "\r")):
                self._check_last_line(line, cells)
            named = dict(zip(header, cells, strict=False))
            check_format(f"{self._path}, line {line},", named.get("format", "").strip().replace(",", ".") or FORMAT)
            row = {name: cleaned(named.get(name, "")) for name in self._ranges}
            row = {name: text for name, text in row.items() if not _is_a_gap(name, text)}
            if row.keys() - {"moves", "steps", "seconds"}:  # a row with only these columns is no check
                if self._clock not in row:
                    self._refuse(line, f"{self._clock} is empty, so these figures belong nowhere. Fill it in")
                rows[line] = row
            if self._is_from_sb3 and row.keys() & {"exploitability", "certified"}:
                try:
                    self._subjects[line] = sb3_log.subject_of(named)
                except InputError as error:
                    self._refuse(line, str(error))
        return rows

    def _holds_no_figures(self, line: int, cells: list[str]) -> bool:
        filled = [cell.strip() for cell in cells if cell.strip()]
        if not filled or filled[0][0].isdigit():
            return not filled
        is_a_rule = all(re.fullmatch(r"[-=:+` ]+", cell) for cell in filled)
        if is_a_rule or [*map(column_name, cells)] == self._written_header:
            return True
        is_a_note = (
            len(filled) == 1
            and cells[0].strip()
            and re.search(r"[^\W\d]{3}", filled[0])
            and filled[0].lower() not in GAPS | set(FLAGS)
        )
        if is_a_note or _TOTALS.match(filled[0]):
            self._remark(line, f"{' '.join(filled)!r:.40} is not a row of figures, and was left out")
            return True
        return False

    def _check_last_line(self, line: int, cells: list[str]) -> None:
        if len(cells) < len(self._header) or cells[-1].endswith((".", ",")):
            raise InputError(f"{self._path} is cut off in line {line}. Finish that line or delete it.")
        if self._header[-1] in self._ranges:
            self._open_line = line

    def _figure(self, line: int, name: str, text: str, marks: set[str], has_plain_cells: bool) -> float:
        least, most = self._ranges[name]
        if name == "certified" and text.lower() in FLAGS:
            return FLAGS[text.lower()]
        if mark := doubtful_mark(text):
            value = number(text, self._decimal_mark(line, name, text, mark, marks, has_plain_cells))
        else:
            value = number(text, ".")
            value = number(text, ",") if value is None else value
        if value is None:
            hint = " Is a comma splitting a number?" if re.fullmatch(r"0\d+", text) else ""
            self._refuse(
                line, f"{name} must be {'yes or no' if name == 'certified' else 'a number'}, not {text!r:.40}.{hint}"
            )
        if name == "certified" and value not in (0, 1):
            self._refuse(line, f"certified must be yes or no, 1 or 0, not {text!r:.40}")
        if not least - _ROUNDING <= value <= most + _ROUNDING:
            bounds = f"from {least} to {most}" if most < math.inf else "never negative"
            self._refuse(line, f"{name} cannot be {text!r:.40}: it is {bounds}")
        if name in COUNTS and not value.is_integer():
            self._refuse(line, f"{name} is a count, and {text!r:.40} is not a whole number")
        return min(max(value, least), most)

    def _decimal_mark(self, line: int, name: str, text: str, mark: str, marks: set[str], has_plain_cells: bool) -> str:
        """The decimal mark for a number such as 12.000, in which `mark` could also separate thousands.

        `marks` are the decimal marks that other numbers in the column, or else in the file, clearly use.
        `has_plain_cells` says that the column also has numbers of digits alone.
        """
        # A column whose values never reach 1000 has no thousands to separate.
        if self._ranges[name][1] < 1000:
            return mark
        if not marks and (self._delimiter, mark) == (",", ".") and name not in COUNTS:
            return mark  # programs write comma-separated files with a decimal point
        if marks == {other_mark(mark)}:
            return other_mark(mark)
        # If a count were printed with three decimals, they would be zeros and would appear in every row. Otherwise the
        # mark separates thousands, as does a quoted mark that is also the delimiter.
        is_grouped = has_plain_cells or not text.endswith("000") or mark == self._delimiter
        if name in COUNTS and not marks and is_grouped:
            return other_mark(mark)
        if marks == {mark} and not (name in COUNTS and has_plain_cells):
            return mark
        self._refuse(
            line,
            f"{name} is {text!r}, which is ambiguous: {mark!r} may separate thousands or be the decimal mark. "
            "Save the numbers with no separator of thousands",
        )

    def _check_agreement(self, line: int, point: Point) -> None:
        for name in ("exploitability", "losing_positions"):
            if point.get("certified") and point.get(name, 0) > _ROUNDING:
                self._refuse(line, f"the row says certified, but a certificate has {name} 0, not {point[name]:g}")

    def _by_subject(self, points: dict[int, Point]) -> dict[Subject, list[Point]]:
        """Part SB3's log by what each check judged. The algorithm's own rows, such as its losses, go to every part."""
        totals = sb3_log.total_steps([point[self._clock] for point in points.values()])
        for point, total in zip(points.values(), totals, strict=True):
            point[self._clock] = total
        return {
            subject: self._in_order(
                {line: dict(point) for line, point in points.items() if self._subjects.get(line, subject) == subject}
            )
            for subject in sorted(set(self._subjects.values()), key=str)
        }

    def _in_order(self, points: dict[int, Point]) -> list[Point]:
        """Sort the rows by time. Rows of the same moment are merged into one check, and refused if they disagree."""
        merged: dict[float, tuple[int, Point]] = {}
        for line, point in points.items():
            earlier_line, earlier = merged.setdefault(point[self._clock], (line, point))
            if earlier is not point:
                for name in earlier.keys() & point.keys() - {"seconds"}:
                    if earlier[name] != point[name]:
                        self._refuse(
                            line,
                            f"line {earlier_line} has the same {self._clock}, but another {name}. "
                            "Give each run its own file",
                        )
                earlier |= point
                self._check_agreement(line, earlier)
        return [point for _, (_, point) in sorted(merged.items())]

    def _remark(self, line: int, remark: str) -> None:
        self._progress.remarks.append(f"{self._path}, line {line}: {remark}.")

    def _refuse(self, line: int, problem: str) -> NoReturn:
        raise InputError(f"{self._path}, line {line}: {problem}{'' if problem.endswith(('.', '?')) else '.'}")


def _is_a_gap(column: str, text: str) -> bool:
    """Whether a cell holds no figure. An infinite metric counts as none: a diverging loss does not spoil a log."""
    return text.lower() in GAPS or (column not in _RANGES and text.lower() in ("inf", "-inf"))
