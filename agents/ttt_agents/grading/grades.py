"""What a teacher asks for, and what each submission gets."""

from dataclasses import dataclass, field
from typing import Any

UNGRADED = "ungraded"  # the verdict on a submission that has a problem


@dataclass(frozen=True)
class Terms:
    """The terms on which every submission is graded."""

    variant: str
    seconds: float  # the time limit for one submission
    games: int | None = None  # for each opponent and seat of an estimate; None for as many as fit into a minute


@dataclass(frozen=True)
class Grade:
    """The result of one submission. It holds plain data, because it travels between processes as JSON."""

    verdict: str = UNGRADED
    problem: str = ""  # why the submission was not graded, and what to change
    function: str = ""  # what was graded, such as "agent.py:move"
    flag: str = ""  # the lines that use this package's solver or built-in policies
    cautions: list[str] = field(default_factory=list)  # the grader's own reasons to look before giving a mark
    doubts: list[str] = field(default_factory=list)  # the assessment's warnings, which `text` and `html` already show
    figures: dict[str, Any] = field(default_factory=dict)  # the rest of the sheet's row, by column
    text: str = ""  # the assessment, for a terminal
    html: str = ""  # the assessment, for a page
    printed: str = ""  # the beginning of what the submission printed
    lacked_time: bool = False  # it ran out of time, or played too few games for a figure
