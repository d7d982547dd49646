"""`ttt grade` with real processes."""

import csv
import shutil
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import reference
from filelock import FileLock
from helpers import TTT, lowest_cell, make, wait_for
from submissions import MINIMAX, PERFECT, hand_in, win_or_block


def rows_of(sheet):
    with Path(sheet).open(encoding="utf-8-sig") as file:
        return {row["student"]: row for row in csv.DictReader(file)}


def test_a_student_sees_what_they_printed_as_text_and_then_their_result(ttt):
    template = ttt("grade", "--template").out
    Path("agent.py").write_text(template.replace("    return", "    print('thinking \\x1b[2J')\n    return"))
    printed = ttt("grade", "agent.py").out
    assert printed.count("thinking \\x1b[2J") == 20
    assert '"can be beaten in both seats"' in printed
    assert [path.name for path in Path().iterdir()] == ["agent.py"]


@pytest.mark.slow
def test_a_class_gets_true_verdicts_and_figures(ttt):
    hand_in(
        {
            "helper/search.py": MINIMAX,
            "helper/main.py": "from search import *\ndef move(board):\n    return best_cells(''.join(board))[0]",
            "digits.py": win_or_block(1, 2, 0),
            "dice.py": f"import random{MINIMAX}\ndef get_move(board):\n"
            "    text = ''.join(board[row][col] or ' ' for row in range(3) for col in range(3))\n"
            "    return divmod(random.choice(best_cells(text)), 3)",
            "forfeits.py": "LAYOUT = 'xo'\ndef move(board):\n    return 4",
            "batch.py": "def policy(observations, masks):\n    return masks.argmax(axis=1)",
            "solver.py": "LAYOUT = 'position'\ndef move(position):\n"
            "    values = position.game.move_values(position)\n    return max(values, key=values.get)",
        }
    )
    handed_in = sorted(Path("class").rglob("*"))
    ttt("grade", "class", "grades.csv")
    assert sorted(Path("class").rglob("*")) == handed_in
    rows = rows_of("grades.csv")
    assert [row["problem"] for row in rows.values()] == [""] * 6
    assert {student for student, row in rows.items() if row["verdict"] == "unbeatable"} == {"helper", "solver.py"}
    assert [student for student, row in rows.items() if row["flag"]] == ["solver.py"]
    weak = reference.table(lowest_cell, "normal")
    random = {board: dict.fromkeys(cells, 1 / len(cells)) for board, cells in reference.anyone("normal").items()}
    wins_first, _, losses_first = reference.tally("normal", weak, random)
    losses_second, _, wins_second = reference.tally("normal", random, weak)
    mean_return = (wins_first - losses_first + wins_second - losses_second) / 2
    assert float(rows["batch.py"]["return_against_random"]) == pytest.approx(mean_return, abs=1e-4)
    assert "<svg" in Path("grades-feedback/batch.py.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_whatever_is_handed_in_gets_a_row_and_spoils_no_other(ttt, misere_run):
    from stable_baselines3 import PPO

    shutil.copytree(misere_run, "class/trained")
    PPO("MlpPolicy", make("misere", layout="signed")).save("class/model.zip")
    hand_in({"notebook.ipynb": "{}", "exits.py": "import os\nos._exit(3)\n" + PERFECT, "asks.py": PERFECT + "input()"})
    Path("class/moodle").mkdir()
    with zipfile.ZipFile("class/moodle/work.zip", "w") as archive:
        archive.writestr("work/agent.py", "from helper import go\nLAYOUT = 'xo'\ndef move(board):\n    go(board)")
        archive.writestr("work/helper.py", "def go(board):\n    raise ValueError(__file__)")
    ttt("grade", "class", "grades.csv", "--variant", "misere")
    rows = rows_of("grades.csv")
    assert rows.pop("trained")["verdict"] == "unbeatable"
    assert rows.pop("model.zip")["layout"] == "signed"
    assert [row["verdict"] for row in rows.values()] == ["ungraded"] * 4
    assert rows["asks.py"]["problem"].startswith("EOFError")
    assert "helper.py, line 2" in rows["moodle"]["problem"]
    assert "ttt-grade-" not in Path("grades-feedback/moodle.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_the_time_limit(ttt):
    hand_in({"di.py": "while True: pass\ndef move(board): pass"})
    ttt("grade", "class", "grades.csv", "--seconds", 2)
    assert "more than 2 s" in rows_of("grades.csv")["di.py"]["problem"]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_ends_the_submissions_and_keeps_the_earlier_sheet():
    holds_a_lock = "import filelock, time\nlock = filelock.FileLock('../lock')\nlock.acquire()\nopen('../began', 'w')\n"
    hand_in({"ann.py": f"{holds_a_lock}time.sleep(100)\n{PERFECT}"})
    Path("grades.csv").write_text("student\nearlier\n")
    with subprocess.Popen([*TTT, "grade", "class", "grades.csv"], stderr=subprocess.PIPE, text=True) as grader:
        wait_for(Path("began").exists)
        grader.send_signal(signal.SIGINT)
        assert "Traceback" not in grader.communicate()[1]
    assert grader.returncode == 128 + signal.SIGINT
    assert Path("grades.csv").read_text() == "student\nearlier\n"
    with FileLock("lock", timeout=0) as lock:  # free only if the submission's process has ended
        assert lock.is_locked
