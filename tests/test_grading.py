"""examples/grade_students.py, on submissions as students write them."""

import csv
import json
import runpy
import shutil
import sys
import zipfile
from pathlib import Path

import pytest
from helpers import ROOT, lowest_cell, make, run
from stable_baselines3 import PPO

import ttt_envs

GRADER, TEMPLATE = ROOT / "examples" / "grade_students.py", ROOT / "examples" / "agent.py"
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
PERFECT = f"LAYOUT = 'xo'{MINIMAX}\ndef move(board, player):\n    return best_cells(''.join(board))[0]\n"
WIN_OR_BLOCK = """
LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]

def move(board):
    # Complete a line of our own if we can, and then one of theirs. Otherwise take the centre, a corner or a side.
    for mark in (MINE, THEIRS):
        for line in LINES:
            marks = [board[cell] for cell in line]
            if marks.count(mark) == 2 and EMPTY in marks:
                return line[marks.index(EMPTY)]
    return next(cell for cell in (4, 0, 2, 6, 8, 1, 3, 5, 7) if board[cell] == EMPTY)
"""


def win_or_block(*marks):
    return f"MINE, THEIRS, EMPTY = {marks}{WIN_OR_BLOCK}"


def defines(*signatures, body="pass"):
    return "".join(f"def {signature}:\n    {body}\n\n" for signature in signatures)


def hand_in(files):
    for name, text in files.items():
        Path("class", name).parent.mkdir(parents=True, exist_ok=True)
        Path("class", name).write_bytes(text if isinstance(text, bytes) else text.encode())


def grades(files, *options):
    hand_in(files)
    run(sys.executable, GRADER, "class", "grades.csv", *options)
    with Path("grades.csv").open(encoding="utf-8-sig") as file:
        return {row["student"]: row for row in csv.DictReader(file)}


def page(student):
    return Path("grades-feedback", f"{student}.html").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def grader():
    return runpy.run_path(str(GRADER))


@pytest.mark.parametrize(
    ("files", "agent"),
    [
        ({"a.py": "LAYOUT = 'xo'\n" + defines("policy(board)", "move(board, player)")}, "a.py:move"),
        ({"a.py": defines("get_action(state)") + defines("policy(boards, masks)", body="get_action")}, "a.py:policy"),
        ({"a.PY": "\ufeff" + defines("best_move(board)", "play()", "make_move(board, cell)")}, "a.PY:best_move"),
        ({"a.py": defines("move(board, cell)", "choose_move(board)")}, "a.py:choose_move"),
        ({"a.py": defines("get_move(board)", body="best_move(board)") + defines("best_move(board)")}, "a.py:get_move"),
        ({"a.py": defines("minimax(board)", "main()", body="minimax(board)")}, "a.py:minimax"),
        ({"a.py": "policy = {}\n" + defines("move(board)", body="return policy[board]")}, "a.py:move"),
        ({"a.py": "agent = Bot()\n" + defines("get_move(board)", body="return agent.choose(board)")}, "a.py:get_move"),
        ({"agent.py": PERFECT, "old.py": defines("move(board)"), "draft.py": "def", "a.zip": ""}, "agent.py:move"),
        ({"a.py": "LAYOUT = 'xo'\nfrom b import best as move", "weak.py": defines("move(board)")}, "a.py:move"),
        ({"a.py": "LAYOUT: str = 'xo'\n" + defines("move(b)", "policy(b)", "demo(n)", body="move")}, "a.py:move"),
        ({"a.py": "LAYOUT = 'xo'\nwith open('q') as file:\n    move = load(file)"}, "a.py:move"),
        ({"a.py": PERFECT, ".ipynb_checkpoints/a-checkpoint.py": PERFECT}, "a.py:move"),
        ({"policy.safetensors": "", "opponent-0.zip": ""}, "policy.safetensors:"),
    ],
)
def test_an_agent_that_is_plain_to_see_is_found(grader, files, agent):
    hand_in(files)
    path, name = grader["find_agent"](Path("class"))
    assert f"{path.name}:{name}" == agent


@pytest.mark.parametrize(
    ("files", "problem"),
    [
        ({"a.py": defines("minimax(board)") + defines("find_best(board)", body="minimax(board)")}, "No agent"),
        ({"a.py": "class Bot:\n    def move(self, board):\n        pass\nagent_1 = Bot()"}, "No agent"),
        ({"a.py": defines("get_move(board)", "best_move(board)")}, "a.py:best_move or .*a.py:get_move"),
        ({"baseline.py": defines("move(board)"), "mine.py": defines("best_move(board)")}, "baseline.py:move or"),
        ({"v1.py": PERFECT, "v2.py": PERFECT}, "v1.py:move or .*v2.py:move"),
        ({"a.py": defines("move(board)", "play(first, second)")}, "a.py:move or .*a.py:play"),
        ({"agent.py": PERFECT, "final/Agent.py": PERFECT}, "agent.py:move or .*Agent.py:move"),
        ({"a.py": "from b import best as move", "weak.py": defines("move(board)")}, "a.py:move or"),
        ({"early.zip": "", "late.zip": ""}, "early.zip"),
    ],
)
def test_no_agent_is_guessed(grader, files, problem):
    hand_in(files)
    with pytest.raises(ttt_envs.InputError, match=problem):
        grader["find_agent"](Path("class"))


@pytest.mark.slow
def test_a_student_sees_their_own_result_and_the_template_is_graded_as_it_stands():
    shutil.copy(TEMPLATE, "agent.py")
    assert run(sys.executable, "agent.py").stdout == "1\n"
    printed = run(sys.executable, GRADER, "agent.py", "--variant", "misere").stdout
    assert printed.startswith("Graded agent.py:move. Flag: none.") and "In misere, move can be beaten" in printed
    Path("agent.py").write_text(PERFECT + "input()")
    assert run(sys.executable, GRADER, "agent.py").stdout.startswith("EOFError")
    Path("agent.py").write_text(PERFECT + "if __name__ == '__main__':\n    input()")
    assert "move is unbeatable in both seats" in run(sys.executable, GRADER, "agent.py").stdout


@pytest.mark.slow
def test_a_layout_that_is_not_stated_counts_only_if_it_is_clear():
    clear = {"signed.py": win_or_block(1, -1, 0), "digits.py": win_or_block(1, 2, 0)}
    unclear = {
        "always_o.py": win_or_block("O", "X", " "),
        "lower_case.py": win_or_block("o", "x", " "),
        "own_numbers.py": win_or_block(1, 5, 0),
        "own_name.py": PERFECT.replace("player", "p='O'").replace("[0]\n", "[0] if p == 'X' else board.index(' ')\n"),
        "minus_one.py": win_or_block(-1, 1, 0),
        "table/agent.py": "import json\nQ = json.load(open('q.json'))\n"
        "def move(board):\n    return Q.get(str(board), list(board).index(0))",
        "table/q.json": json.dumps({str([0] * 8 + [number]): 4 for number in range(50)}),
    }
    rows = grades(clear | unclear | {"stated.py": "LAYOUT = 'signed'\n" + clear["signed.py"]})
    stated = rows.pop("stated.py")
    for name in clear:
        assert rows.pop(name) == stated | {"student": name, "function": f"{name}:move", "layout": name[:-3]}
    assert len(rows) == 6 and float(stated["return_against_random"]) > 0.7
    assert all(row["problem"].startswith("It is not clear") and not row["first_certified"] for row in rows.values())


@pytest.mark.slow
def test_whatever_is_handed_in_gets_a_row_and_no_page_shows_the_teachers_paths():
    hand_in({"notebook.ipynb": "{}", "table.pkl": b"\x80", "latin.py": f"name = 'José'\n{PERFECT}".encode("cp1252")})
    with zipfile.ZipFile("class/zipped.ZIP", "w") as archive:
        archive.writestr("homework/agent.py", PERFECT)
        archive.writestr("__MACOSX/homework/._agent.py", PERFECT)
    PPO("MlpPolicy", make("normal", layout="signed")).save("class/model.zip")
    rows = grades(
        {
            "crash/agent.py": "from helper import go\nLAYOUT = 'xo'\ndef move(board):\n    return go(board)",
            "crash/helper.py": "import os\ndef go(board):\n    open(os.path.abspath('q.txt'))",
            "counts.py": "LAYOUT = 'xo'\ncalls = []\ndef move(board):\n    calls.append(1)\n"
            "    empty = [cell for cell in range(9) if board[cell] == ' ']\n    return empty[len(calls) % len(empty)]",
        }
    )
    assert not any(Path.cwd().name in page(name) + str(row) for name, row in rows.items())
    zipped, model = rows.pop("zipped.ZIP"), rows.pop("model.zip")
    assert (zipped["function"], zipped["second_certified"]) == ("agent.py:move", "True")
    assert (model["function"], model["layout"], model["problem"]) == ("model.zip", "signed", "")
    with_state = rows.pop("counts.py")
    assert (with_state["problem"], with_state["second_certified"]) == ("", "False")
    assert "helper.py, line 3" in rows["crash"]["problem"]
    assert len(rows) == 4
    assert all("Follow the template" in row["problem"] and not row["return_against_random"] for row in rows.values())


@pytest.mark.slow
def test_training_against_our_opponents_and_scoring_oneself_are_not_flagged():
    habits = {
        "gym.py": "import gymnasium\nenv = gymnasium.make('ttt_envs/Normal-v0', opponent='perfect', seat='second')\n"
        "env.step(int(env.reset()[1]['action_mask'].argmax()))",
        "zoo.py": "env = ttt_envs.env()\nenv.reset()\nttt_envs.act(ttt_envs.make_policy('paper'), env.last()[0])",
        "scores.py": "print(ttt_envs.evaluate(move, layout='xo'), ttt_envs.assess(move, layout='xo', full=True))",
    }
    start = "import ttt_envs\nLAYOUT = 'xo'\ndef move(board):\n    return board.index(' ')\n"
    rows = grades({name: start + code for name, code in habits.items()})
    assert [row["problem"] + row["flag"] for row in rows.values()] == ["", "", ""]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:lowest_cell always")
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
            "acts.py": "import ttt_envs\nLAYOUT = 'pettingzoo'\ndef move(observation):\n"
            "    return ttt_envs.act(ttt_envs.make_policy('perfect', 'notakto'), observation)",
            "best.py": "import ttt_envs\npolicy_1 = ttt_envs.best_response('perfect', 'notakto', temperature=0)\n"
            "def policy(observations, masks):\n    return policy_1(observations, masks)",
            "name.py": "policy = 'perfect'",
            "solver.py": "LAYOUT = 'position'\ndef move(position):\n"
            "    values = position.game.move_values(position)\n    return max(values, key=values.get)",
            "wrapped.py": "import ttt_envs\ninner = ttt_envs.make_policy('perfect', 'notakto')\n"
            "def policy(observations, masks):\n    return inner(observations, masks)",
        },
        "--variant=notakto",
    )
    flags = [row["flag"] for row in rows.values()]
    assert flags == [
        "calls a built-in policy at acts.py, line 4",
        "calls best_response at best.py, line 4",
        "calls a built-in policy",
        "calls the solver at solver.py, line 3",
        "calls a built-in policy at wrapped.py, line 4",
    ]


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
    assert rows["di.py"]["problem"].startswith("It took more than 2 s.")


def test_the_terminal_shows_a_students_text_and_does_not_obey_it():
    Path("class").mkdir()
    Path("class/ann.py").write_text("def move(board):\n    raise ValueError('\\x1b[2J')")
    printed = run(sys.executable, GRADER, "class", "grades.csv").stdout
    assert printed.startswith("ann.py: ") and "\\x1b[2J" in printed and "\x1b" not in printed
