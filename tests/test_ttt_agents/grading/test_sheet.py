"""The sheet, the pages and the command. A stand-in gives the grades, so that no process starts."""

import csv
import threading
from pathlib import Path

import pytest
from helpers import ROOT
from submissions import hand_in

from ttt_agents.grading.grades import Grade
from ttt_agents.grading.sheet import COLUMNS

HOSTILE = "=1+1 <script> \x1b[2J"


@pytest.fixture
def graded_by(monkeypatch):
    hand_in({"ann.py": "", "José.py": "", ".DS_Store": ""})
    return lambda function: monkeypatch.setattr("ttt_agents.grading.classroom.grade_in_process", function)


def rows_of(sheet="grades.csv"):
    with Path(sheet).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_template_names_the_variant(ttt):
    assert ttt("grade", "--template").out == (ROOT / "examples" / "agent.py").read_text(encoding="utf-8")
    assert "ttt grade agent.py --variant misere" in ttt("grade", "--template", "--variant", "misere").out


def test_the_sheet_leads_with_the_verdict_and_keeps_its_order_whoever_finishes_first(ttt, graded_by):
    last_is_done = threading.Event()

    def grade(path, terms, stop):
        last_is_done.set() if path.name == "ann.py" else last_is_done.wait()
        return Grade("unbeatable", figures={"exact": True, "return_against_random": -0.5})

    graded_by(grade)
    ttt("grade", "class", "grades.csv", "--variant", "Misere", "--workers", 2)
    rows = rows_of()
    assert list(rows[0])[:3] == ["student", "verdict", "problem"]
    assert [row["student"] for row in rows] == [path.name for path in sorted(Path("class").glob("*.py"))]
    assert [rows[0][column] for column in ("exact", "return_against_random", "variant")] == ["True", "-0.5", "misere"]


def test_every_column_is_documented():
    section = (ROOT / "docs" / "formats.md").read_text(encoding="utf-8").partition("## The sheet of grades")[2]
    assert [name for name in COLUMNS if f"{name.removeprefix('first_').removeprefix('second_')}`" not in section] == []


def test_a_students_text_stays_text(ttt, graded_by):
    graded_by(lambda *_: Grade(problem=HOSTILE))
    assert "\x1b" not in ttt("grade", "class", "grades.csv").out
    assert rows_of()[0]["problem"] == "'=1+1 <script> \\x1b[2J"
    assert "=1+1 &lt;script&gt;" in Path("grades-feedback/ann.py.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(("workers", "verdict"), [(2, "unbeatable"), (1, "ungraded")])
def test_a_submission_that_lacked_time_beside_others_gets_a_turn_alone(ttt, graded_by, workers, verdict):
    grades = {"ann.py": [Grade(problem="Too slow.", lacked_time=True), Grade("unbeatable")], "José.py": [Grade()]}
    graded_by(lambda path, *_: grades[path.name].pop(0))
    ttt("grade", "class", "grades.csv", "--workers", workers)
    assert {row["student"]: row["verdict"] for row in rows_of()}["ann.py"] == verdict


def test_a_sheet_that_was_opened_during_the_grading_loses_no_grades(ttt, graded_by, monkeypatch):
    def move(source, target):
        if target.name == "grades.csv":
            raise PermissionError  # as on Windows
        source.replace(target)

    graded_by(lambda *_: Grade())
    monkeypatch.setattr("ttt_agents.storage.files._move", move)
    message = ttt("grade", "class", "grades.csv", status=2).err
    (spare,) = Path().glob("*.csv")
    assert spare.name in message
    assert len(rows_of(spare)) == 2


def test_the_sheet_and_its_pages_are_no_submissions(ttt, graded_by):
    graded_by(lambda *_: Grade())
    for _ in range(2):
        ttt("grade", "class", "class/grades.csv")
    assert len(rows_of("class/grades.csv")) == 2


@pytest.mark.parametrize(
    "arguments",
    [
        "",
        "missing",
        "class/ann.py grades.csv",
        "empty grades.csv",
        "class empty",
        "class marks.csv",
        "class marks.csv/grades.csv",
        "class grades.csv --seconds 0",
        "class grades.csv --games 29",
        "class grades.csv --variant misery",
        "--template agent.py",
    ],
)
def test_a_mistake_is_found_before_any_grading(ttt, graded_by, arguments):
    asked = []
    graded_by(lambda path, *_: asked.append(path))
    Path("empty").mkdir()
    Path("marks.csv").write_text("name,mark")
    ttt("grade", *arguments.split(), status=2)
    assert asked == []
    assert Path("marks.csv").read_text() == "name,mark"
