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


def test_no_formula_begins_after_a_semicolon(ttt, graded_by):
    graded_by(lambda *_: Grade(problem='bad;=1+1;x; "@a;-b'))
    ttt("grade", "class", "grades.csv")
    pieces = Path("grades.csv").read_text(encoding="utf-8").split(";")
    assert [piece for piece in pieces if piece.lstrip(' "').startswith(tuple("=+-@"))] == []


@pytest.fixture
def regrade(ttt, graded_by):
    """Runs the command, and returns the submissions that it had to grade."""

    def run(*options, grade=Grade("unbeatable"), status=0):  # noqa: B008 (a grade is frozen)
        asked = []
        graded_by(lambda path, *_: asked.append(path.name) or grade)
        ttt("grade", "class", "grades.csv", *options, status=status)
        return sorted(asked)

    return run


def test_only_what_is_new_or_changed_is_graded_again(regrade):
    assert regrade() == ["José.py", "ann.py"]
    sheet = Path("grades.csv").read_bytes()
    assert regrade("--workers", 1) == []
    assert Path("grades.csv").read_bytes() == sheet
    hand_in({"ann.py": "# mended", "late/agent.py": ""})
    assert regrade() == ["ann.py", "late"]
    hand_in({"late/data/q.json": "{}"})
    assert regrade() == ["late"]
    assert len(regrade("--variant", "misere")) == 3


def test_a_damaged_record_and_a_fault_of_the_machine_are_graded_again(regrade):
    regrade(grade=Grade(is_final=False))
    assert len(regrade()) == 2
    record = Path(".grades-records/grades/ann.py")
    record.write_text(record.read_text().replace("unbeatable", "beatable"))
    assert regrade() == ["ann.py"]


@pytest.mark.parametrize("file", ["grades.csv", "grades-feedback/ann.py.html"])
def test_what_a_teacher_edited_is_refused_before_any_grading(regrade, file):
    regrade()
    edited = Path(file).read_bytes() + b"well done"
    Path(file).write_bytes(edited)
    hand_in({"late.py": ""})
    assert regrade(status=2) == []
    assert Path(file).read_bytes() == edited
    Path(file).rename("mine")
    assert regrade() == ["late.py"]


def test_a_sheet_that_is_saved_during_the_grading_is_kept_and_so_are_the_grades(ttt, graded_by, regrade):
    graded_by(lambda *_: Path("grades.csv").write_text("marks") and Grade())
    ttt("grade", "class", "grades.csv", status=2)
    assert Path("grades.csv").rename("mine").read_text() == "marks"
    assert regrade() == []
    assert len(rows_of()) == 2


def test_a_removed_students_page_goes_unless_it_was_edited(regrade):
    hand_in({"bob.py": ""})
    regrade()
    Path("grades-feedback/bob.py.html").write_text("my remarks")
    for name in ("ann.py", "bob.py"):
        Path("class", name).unlink()
    regrade()
    assert {page.name for page in Path("grades-feedback").iterdir()} == {"José.py.html", "bob.py.html"}
    assert len(rows_of()) == 1


def test_a_gradescope_export_gives_the_names(regrade):
    names = "submission_41:\n  :submitters:\n  - :name: Zoë Lee\n    :sid: '7'\n  - :name: No\n  :score: 0.0\n"
    hand_in({"submission_41/agent.py": "", "submission_metadata.yml": f"---\n{names}"})
    assert len(regrade()) == 3
    assert {row["submission"]: row["student"] for row in rows_of()}["submission_41"] == "Zoë Lee & No"
    hand_in({"submission_metadata.yml": "- cut off"})
    assert regrade(status=2) == []


def test_moodles_text_box_gives_a_row_only_to_a_student_without_a_file(regrade):
    folders = ["Al_1_assignsubmission_file_", "Bo_2_assignsubmission_onlinetext_", "Al_1_assignsubmission_onlinetext_"]
    hand_in({f"{folder}/work": "" for folder in folders})
    assert regrade() == [*folders[:2], "José.py", "ann.py"]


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
        "class grades.csv --memory 0",
        "class grades.csv --games 29",
        "class grades.csv --variant misery",
        "--template agent.py",
    ],
)
def test_a_mistake_is_found_before_any_grading(ttt, graded_by, arguments):
    asked = []
    graded_by(lambda path, *_: asked.append(path))
    Path("empty").mkdir()
    Path("marks.csv").write_text("student_id,midterm")
    ttt("grade", *arguments.split(), status=2)
    assert asked == []
    assert Path("marks.csv").read_text() == "student_id,midterm"
