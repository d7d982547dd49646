"""`ttt grade` with real processes."""

import csv
import shutil
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import psutil
import pytest
import reference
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


def test_a_students_own_check_finds_the_files_beside_the_script_and_shows_the_flag(ttt):
    Path("cell.txt").write_text("4")
    script = "import pathlib, ttt_envs\nttt_envs.Game().solution()\nCELL = int(pathlib.Path('cell.txt').read_text())\n"
    Path("agent.py").write_text(f"{script}LAYOUT = 'xo'\ndef move(board):\n    return CELL")
    printed = " ".join(ttt("grade", "agent.py").out.split())
    assert '"can be beaten in both seats"' in printed
    assert "the solver at agent.py, line 2" in printed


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
    assert "EOFError" in rows["asks.py"]["problem"]
    assert "helper.py, line 2" in rows["moodle"]["problem"]
    assert "ttt-grade-" not in Path("grades-feedback/moodle.html").read_text(encoding="utf-8")


KEEPS_A_TABLE = """import json, os
LAYOUT = 'xo'
if not os.path.exists('q_table.json'):
    with open('q_table.json', 'w') as file:
        json.dump({cell}, file)
CELL = json.load(open('q_table.json'))
def move(board):
    return CELL
"""
RUNAWAY = "LAYOUT = 'xo'\ndef move(board):\n    boards = []\n    while True:\n        boards.append(board * 1000)"


@pytest.mark.slow
def test_a_grade_depends_on_no_other_submission_nor_on_the_order_or_the_workers(ttt):
    ann, bob = KEEPS_A_TABLE.format(cell=0), KEEPS_A_TABLE.format(cell=4)
    hand_in({"ann.py": ann, "bob.py": bob})
    ttt("grade", "class", "few.csv", "--workers", 1, "--memory", 300)
    hand_in({"a_bob.py": bob, "a_runaway.py": RUNAWAY})
    ttt("grade", "class", "all.csv", "--workers", 4, "--memory", 300)
    few, everybody = rows_of("few.csv"), rows_of("all.csv")
    assert "more than 300 MB" in everybody["a_runaway.py"]["problem"]
    assert few == {student: everybody[student] for student in few}
    assert few["ann.py"]["first_refutation"] != few["bob.py"]["first_refutation"]
    assert everybody["a_bob.py"]["first_refutation"] == few["bob.py"]["first_refutation"]
    assert len(list(Path("class").iterdir())) == 4


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_an_interruption_ends_every_process_and_loses_no_finished_grade(ttt, tmp_path, name):
    log, pids = tmp_path / "log", tmp_path / "pids"
    quick = KEEPS_A_TABLE.format(cell=4)
    waits_once = f"""import os, pathlib, subprocess, sys
if not os.path.exists({str(pids)!r}):
    child = subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(100)'], start_new_session=True)
    pathlib.Path({str(pids)!r}).write_text(f'{{os.getpid()}} {{child.pid}}')
    child.wait()
"""
    hand_in(
        {"ann.py": f"print('ran', file=open({str(log)!r}, 'a'), flush=True)\n{quick}", "bob.py": waits_once + quick}
    )
    command = [*TTT, "grade", "class", "grades.csv", "--workers", "1"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as grader:
        wait_for(lambda: pids.exists() and pids.read_text())
        grader.send_signal(getattr(signal, name))
        assert "Traceback" not in grader.communicate()[1]
    wait_for(lambda: all(has_ended(int(pid)) for pid in pids.read_text().split()))
    ttt("grade", "class", "grades.csv")
    assert [row["verdict"] for row in rows_of("grades.csv").values()] == ["can be beaten in both seats"] * 2
    assert log.read_text() == "ran\n"
