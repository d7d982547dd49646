"""A submission's verdict, figures and problem. Each is graded in this process, which is quick."""

import io
import re
import shutil
import signal
import sys

import pytest
from helpers import lowest_cell
from submissions import MINIMAX, PERFECT, hand_in, win_or_block

import ttt_envs
from ttt_agents.grading.feedback import own_result, page_text
from ttt_agents.grading.finding import FOLLOW_THE_TEMPLATE, HAND_IN_ONE_ZIP
from ttt_agents.grading.grades import Terms
from ttt_agents.grading.template import template_text
from ttt_agents.grading.worker import grade_here

RANDOM_TIES = "import random\n" + PERFECT.replace(
    "best_cells(''.join(board))[0]", "random.choice(best_cells(''.join(board)))"
)
RANDOM_REPLY = f"""import random
LAYOUT = 'xo'{MINIMAX}
def move(board):
    cells = best_cells(''.join(board))
    return random.choice(cells) if board.count(' ') == 8 else cells[0]
"""
WEAK_SECOND = PERFECT.replace("[0]\n", "[0] if player == 'X' else board.index(' ')\n")


@pytest.fixture
def grade(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "argv", list(sys.argv))

    def graded(files, variant="normal", games=30, seconds=120):
        hand_in({"agent.py": files} if isinstance(files, str) else files)
        return grade_here(tmp_path / "class", tmp_path / "scratch", Terms(variant, seconds, 2000, games))

    return graded


@pytest.mark.parametrize(
    ("code", "variant", "verdict"),
    [
        (PERFECT, "normal", "unbeatable"),
        (PERFECT, "misere", "can be beaten in both seats"),
        (WEAK_SECOND, "normal", "can be beaten moving second"),
        (RANDOM_TIES, "normal", "not proved either way"),
        ("move = 'perfect'", "notakto", "unbeatable moving first"),
        (template_text("notakto"), "notakto", "can be beaten moving first"),
    ],
    ids=["perfect", "other variant", "one seat", "dice", "notakto won", "notakto lost"],
)
def test_the_verdict(grade, code, variant, verdict):
    assert grade(code, variant).verdict == verdict


def test_a_proof_in_one_seat_and_an_estimate_in_the_other_is_not_unbeatable(grade):
    result = grade(RANDOM_REPLY)
    assert result.verdict == "not proved either way"
    columns = ["exact", "first_certified", "first_games", "second_certified", "second_games"]
    assert [result.figures[column] for column in columns] == [False, True, None, None, 30]


def test_no_figure_comes_from_fewer_than_30_games(grade):
    result = grade(RANDOM_TIES, games=29)
    figures = {column: cell for column, cell in result.figures.items() if cell is not None}
    assert figures == {"layout": "xo", "exact": False, "first_games": 29, "second_games": 29}
    shown = re.sub(r"<.*?>", " ", page_text("ann", result)) + own_result(result)
    assert set(re.findall(r"[\d.]+%", shown)) <= {"95%"}  # which heads the column of intervals


def test_a_table_beside_the_script_is_found_and_the_figures_are_true(grade):
    script = """import json, pathlib
LAYOUT = "signed"
ORDER = json.loads(pathlib.Path(__file__).with_name("order.json").read_text())
def move(board):
    return next(cell for cell in ORDER if board[cell] == 0)
"""
    figures = grade({"agent.py": script, "order.json": str(list(range(9)))}).figures
    exact = [ttt_envs.evaluate(lowest_cell, "normal", "random", seat).expected_return for seat in ("first", "second")]
    assert figures["return_against_random"] == pytest.approx(sum(exact) / 2, abs=1e-4)


def test_a_layout_that_play_bears_out_gives_the_figures_of_a_stated_one(grade, tmp_path, monkeypatch):
    found = grade(win_or_block(1, -1, 0))
    monkeypatch.chdir(tmp_path)
    assert found.figures == grade("LAYOUT = 'signed'\n" + win_or_block(1, -1, 0)).figures
    assert found.figures["layout"] == "signed"


def test_a_layout_that_play_does_not_bear_out_gives_no_figures(grade):
    code = "def move(board):\n    return board.index(' ')"
    result = grade(code)
    assert (result.verdict, result.figures) == ("ungraded", {})
    assert result.problem.endswith(FOLLOW_THE_TEMPLATE)


def test_a_syntax_error_stands_alone(grade):
    problem = grade("LAYOUT = 'xo'\ndef move(board)\n    return 4").problem
    assert problem == "SyntaxError: expected ':' at agent.py, line 2."


@pytest.mark.parametrize("line", ["open('q.pkl')", "import my_search"])
def test_a_missing_table_or_module_asks_for_one_zip(grade, line):
    assert grade(PERFECT + line).problem.endswith(HAND_IN_ONE_ZIP)


def test_a_move_that_cannot_be_called_is_sent_to_the_template(grade):
    assert grade("LAYOUT = 'xo'\nmove = 3").problem.endswith(FOLLOW_THE_TEMPLATE)


def test_a_problem_names_the_students_line_and_none_of_the_teachers_folders(grade, tmp_path):
    problem = grade("import os\nLAYOUT = 'xo'\ndef move(board):\n    open(os.path.abspath('q.txt'))").problem
    assert "agent.py, line 4" in problem
    assert tmp_path.name not in problem


def test_the_student_is_told_which_script_was_passed_over(grade):
    result = grade({"agent.py": template_text("normal"), "mine.py": PERFECT})
    assert "mine.py" in own_result(result)
    assert "mine.py" in page_text("ann", result)


@pytest.mark.parametrize(
    ("answer", "advice"), [("9", "from 0 to 8"), ("None", "Return a cell"), ("input()", "input()")]
)
def test_a_failed_call_keeps_its_advice(grade, monkeypatch, answer, advice):
    monkeypatch.setattr(sys, "stdin", io.StringIO())
    assert advice in grade(f"LAYOUT = 'xo'\ndef move(board, player):\n    return {answer}\n").problem


def test_a_layout_holds_whatever_the_agent_is_called(grade):
    assert grade("LAYOUT = 'xo'\ndef get_move(board):\n    return board.index(' ')").figures["layout"] == "xo"


def test_a_run_of_another_game_names_the_option(grade, misere_run):
    shutil.copytree(misere_run, "class")
    assert "--variant" in grade({}).problem


def test_a_note_on_the_verdict_reaches_the_teacher(grade):
    assert "never erred" in " ".join(grade(RANDOM_REPLY).doubts)


def test_a_refutation_outlasts_a_call_that_never_returns(grade):
    code = "LAYOUT = 'xo'\ndef move(board, player):\n    while player == 'X': pass\n    return board.index('X')"
    result = grade(code, seconds=1.5)
    assert result.verdict == "can be beaten moving second"
    opening, reply = result.figures["second_refutation"]
    assert reply == opening
    assert "never returned, at agent.py, line 3" in result.cautions[0]


def test_a_slow_agent_is_told_how_far_it_came_and_no_loop_is_blamed(grade):
    result = grade("import time\n" + PERFECT.replace("player):\n", "player):\n    time.sleep(0.1)\n"), seconds=2)
    assert result.verdict == "not proved either way"
    assert "still to go" in " ".join(result.doubts)
    assert "loop" not in " ".join(result.cautions)


def test_a_script_that_sleeps_as_it_loads_runs_out_of_time(grade):
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # as in a job that a script starts in the background
    assert "agent.py, line 2" in grade("import time\ntime.sleep(100)\n" + PERFECT, seconds=0.5).problem
