"""examples/grade_students.py, on submissions as students write them."""

import csv
import json
import shutil
import sys
from pathlib import Path

import pytest
from helpers import ROOT, lowest_cell, run

import ttt_envs

MINIMAX = """
from functools import cache
LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]

def after(board, cell):
    return board[:cell] + ("X" if board.count("X") == board.count("O") else "O") + board[cell + 1 :]

@cache
def value(board):
    if any(board[a] == board[b] == board[c] != " " for a, b, c in LINES):
        return -1
    return max((-value(after(board, cell)) for cell in range(9) if board[cell] == " "), default=0)

def best_cells(board):
    values = {cell: -value(after(board, cell)) for cell in range(9) if board[cell] == " "}
    return [cell for cell in values if values[cell] == max(values.values())]
"""


def grades(files, *options):
    for name, text in files.items():
        Path("class", name).parent.mkdir(parents=True, exist_ok=True)
        Path("class", name).write_text(text)
    run(sys.executable, ROOT / "examples" / "grade_students.py", "class", "grades.csv", *options)
    with Path("grades.csv").open(encoding="utf-8-sig") as file:
        return {row["student"]: row for row in csv.DictReader(file)}


def page(student):
    return Path("grades-feedback", f"{student}.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_folders_data_files_layouts_and_dice():
    rows = grades(
        {
            "ann/helper.py": MINIMAX,
            "ann/main.py": "from helper import *\ndef move(board):\n    return best_cells(''.join(board))[0]",
            "bob/order.json": json.dumps(list(range(9))),
            "bob/agent.py": "import json\norder = json.load(open('order.json'))\n"
            "def play(board):\n    return next(cell for cell in order if board[cell] == 0)",
            "cy.py": f"import random{MINIMAX}\ndef get_move(board):\n"
            "    text = ''.join(board[row][col] or ' ' for row in range(3) for col in range(3))\n"
            "    return divmod(random.choice(best_cells(text)), 3)",
            "di.py": "LAYOUT = 'xo'\ndef move(board):\n    return 4",
        }
    )
    ann, bob, cy, di = rows.values()
    assert not any(row["problem"] or row["flag"] for row in rows.values())
    assert (ann["layout"], ann["first_certified"], ann["second_certified"]) == ("xo", "True", "True")
    exact = [ttt_envs.evaluate(lowest_cell, "normal", "random", seat).expected_return for seat in ("first", "second")]
    assert float(bob["return_against_random"]) == pytest.approx(sum(exact) / 2, abs=1e-4)
    assert (cy["layout"], cy["exact"], cy["first_certified"], cy["first_refutation"]) == ("xo-grid", "False", "", "")
    assert float(di["forfeits_against_random"]) == 1
    assert sorted(rows, key=lambda name: float(rows[name]["return_against_random"]))[:2] == ["di.py", "bob"]
    assert "is unbeatable" in page("ann") and "losing move" in page("bob") and "<svg" in page("bob")


@pytest.mark.slow
def test_a_loop_that_would_never_end_in_a_wrong_layout_is_still_graded():
    seeker = "def move(board):\n    cell = 0\n    while board[cell % 9] != ' ':\n        cell += 1\n    return cell"
    row = grades({"ed.py": seeker})["ed.py"]
    assert (row["problem"], row["layout"], row["forfeits_against_random"]) == ("", "xo", "0.0")


@pytest.mark.slow
def test_calls_on_our_own_play_are_flagged():
    rows = grades(
        {
            "name.py": "policy = 'perfect'",
            "solver.py": "LAYOUT = 'position'\ndef move(position):\n"
            "    values = position.game.move_values(position)\n    return max(values, key=values.get)",
            "wrapped.py": "import ttt_envs\ninner = ttt_envs.make_policy('perfect', 'notakto')\n"
            "def policy(observations, masks):\n    return inner(observations, masks)",
        },
        "--variant=notakto",
    )
    flags = [row["flag"] for row in rows.values()]
    assert flags == ["calls a built-in policy", "calls the solver", "calls a built-in policy"]


@pytest.mark.slow
def test_no_submission_spoils_another_or_the_sheet(misere_run):
    shutil.copytree(misere_run, "class/trained")
    bodies = {
        "=ann.py": "print('hi'); return masks.argmax(1)",
        "bob.py": "print('thinking', end=''); raise ValueError('<script>')",
        "cy.py": "import os; os._exit(3)",
    }
    scripts = {name: f"def policy(boards, masks):\n    {body}\n" for name, body in bodies.items()}
    rows = grades(scripts | {"empty/notes.txt": ""}, "--variant", "misere")
    assert (rows["trained"]["first_certified"], rows["trained"]["second_expected_return"]) == ("True", "0.0")
    assert (rows["'=ann.py"]["first_certified"], rows["'=ann.py"]["problem"]) == ("False", "")
    assert "ValueError: <script>" in rows["bob.py"]["problem"] and "bob.py, line 2" in rows["bob.py"]["problem"]
    assert "&lt;script&gt;" in page("bob.py") and "<script>" not in page("bob.py")
    assert rows["cy.py"]["problem"] == "its process ended without a score"
    assert rows["empty"]["problem"].startswith("No agent was found")


@pytest.mark.slow
def test_the_time_limit():
    rows = grades({"di.py": "while True: pass\ndef move(board): pass"}, "--seconds", "2")
    assert rows["di.py"]["problem"] == "took more than 2 s"


def test_the_terminal_shows_a_students_text_and_does_not_obey_it():
    Path("class").mkdir()
    Path("class/ann.py").write_text("def move(board):\n    raise ValueError('\\x1b[2J')")
    printed = run(sys.executable, ROOT / "examples" / "grade_students.py", "class", "grades.csv").stdout
    assert printed.startswith("ann.py: ") and "\\x1b[2J" in printed and "\x1b" not in printed
