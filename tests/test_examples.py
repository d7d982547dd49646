import csv
import re
import shutil
import sys
from pathlib import Path

import pytest
from helpers import ROOT, run


def output_of(name, *arguments):
    return run(sys.executable, ROOT / "examples" / f"{name}.py", *arguments).stdout


@pytest.mark.parametrize(
    ("name", "ending"),
    [
        ("sb3_ppo", "certified True, wins 100% against the paper"),
        ("torch_self_play", "exploitability 0.00\nCertified in both seats."),
        ("tree_search", "depth 6: unbeatable"),
    ],
)
def test_examples_that_reach_a_proof(name, ending):
    assert output_of(name).strip().endswith(ending)


@pytest.mark.parametrize("name", ["tianshou_dqn", "torchrl_reinforce"])
def test_other_libraries_learn_through_their_own_wrappers(name):
    before, after = map(float, re.search(r"(\S+) before, (\S+) after", output_of(name)).groups())
    assert after > before + 0.05


def test_grading_survives_every_kind_of_submission(misere_run):
    def grades(submissions, seconds):
        for name, body in submissions.items():
            Path("class", name).write_text(f"import os\ndef policy(boards, masks):\n    {body}\n")
        output_of("grade_students", "class", "grades.csv", "--variant", "misere", "--seconds", seconds)
        shutil.rmtree("class")
        with Path("grades.csv").open(encoding="utf-8-sig") as file:
            return {row["student"]: row for row in csv.DictReader(file)}

    shutil.copytree(misere_run, "class/trained")
    rows = grades({"=ann.py": "print('hi'); return masks.argmax(1)", "bob.py": "1 / 0", "cy.py": "os._exit(3)"}, 120)
    assert (rows["trained"]["first_certified"], rows["trained"]["second_expected_return"]) == ("True", "0.0")
    assert (rows["'=ann.py"]["first_certified"], rows["'=ann.py"]["problem"]) == ("False", "")
    assert re.search(r"ZeroDivisionError.*bob\.py, line 3", rows["bob.py"]["problem"])
    assert rows["cy.py"]["problem"] == "its process ended without a score"
    Path("class").mkdir()
    assert grades({"di.py": "while True: pass"}, 2)["di.py"]["problem"] == "took more than 2 s"
