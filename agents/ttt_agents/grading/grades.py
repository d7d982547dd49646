"""What a teacher asks for, and what each submission gets."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

UNGRADED = "ungraded"  # the verdict on a submission that has a problem


@dataclass(frozen=True)
class Terms:
    """The terms on which every submission is graded."""

    variant: str
    seconds: float  # the time limit for one submission, as `Usage` counts it
    megabytes: int  # the limit of memory for one submission
    games: int | None = None  # for each opponent and seat of an estimate; None for 1,000, or as many as fit the time
    in_place: bool = False  # whether a file runs where it lies, and not in a private copy


@dataclass(frozen=True)
class Grade:
    """The result of one submission. It holds plain data, because it travels between processes as JSON."""

    verdict: str = UNGRADED
    problem: str = ""  # why the submission was not graded, and what to change
    function: str = ""  # what was graded, such as "agent.py:move"
    flag: str = ""  # the lines that use this package's solver or built-in policies
    cautions: list[str] = field(default_factory=list)  # the grader's own reasons to look before giving a mark
    doubts: list[str] = field(default_factory=list)  # the assessment's warnings and notes, which `text` and `html` show
    figures: dict[str, Any] = field(default_factory=dict)  # the rest of the sheet's row, by column
    text: str = ""  # the assessment, for a terminal
    html: str = ""  # the assessment, for a page
    printed: str = ""  # the beginning of what the submission printed
    is_final: bool = True  # false if the problem may lie with the machine, so that the next grading tries again


class Row(NamedTuple):
    """One line of the sheet."""

    student: str
    submission: str  # the name of the file or folder
    grade: Grade
