"""The verdict comes first, and can be cut short. An agent's slowness is that of a clock which the test moves."""

import json
import time
from collections import Counter
from pathlib import Path

import pytest
from agents_as_written import best_cells, board_of_letters
from helpers import ROOT

from ttt_envs import assess, evaluate

AGENT = """
import random, time
from agents_as_written import best_cells, board_of_letters

def move(board):
    time.sleep(0.6)
    return random.choice(best_cells(board_of_letters(board)))
"""


@pytest.fixture
def waits(monkeypatch):
    seconds = []
    Path("slow.py").write_text(AGENT)
    monkeypatch.syspath_prepend(ROOT / "tests")
    monkeypatch.setattr("ttt_envs.scoring.walk._GUARD_ROUNDS", 1)  # this clock never ends the repeated questions
    monkeypatch.setattr(time, "sleep", lambda wait: seconds.append(wait))
    monkeypatch.setattr(time, "perf_counter", lambda: sum(seconds))
    return seconds


def best(board):
    return best_cells(board_of_letters(board))[0]


@pytest.mark.parametrize("more", [[], ["--full"], ["--json"]])
def test_a_slow_agent_with_dice_takes_about_a_minute_and_the_result_says_how_far_it_came(ttt, waits, more):
    output = ttt("evaluate", "slow.py:move", *more, "--layout", "xo")
    assert 40 <= sum(waits) <= 75
    assert "positions moving second" in output.err
    assert " ".join(output.out.split()).count("positions still to go") >= 2
    assert "unbeatable" not in output.out


def test_games_overrules_the_clock(ttt, waits):
    output = ttt("evaluate", "slow.py:move", "--layout", "xo", "--games", 30, "--seat", "first", "--json")
    assert [row["games"] for row in json.loads(output.out)["estimates"]] == [30] * 3


def test_a_slow_proof_is_waited_for_and_its_further_figures_are_left_out(waits):
    def move(board):
        time.sleep(0.3)
        return best(board)

    assessment = assess(move, layout="xo", full=True)
    score = assessment.seats["second"].lead
    assert (assessment.certified, score.draw, score.optimal_move_rate) == (True, 1, None)
    assert "left out" in " ".join(str(assessment).split())
    assert evaluate(move, layout="xo").optimal_move_rate == 1


def test_a_slow_question_is_asked_once_even_if_it_changes_the_agent(waits, capsys):
    nodes = 0

    def move(board):
        nonlocal nodes
        nodes += 1
        time.sleep(0.3 if board.count(" ") > 6 else 0.0)
        print("".join(board).replace(" ", "."))
        return best(board)

    assert assess(move, layout="xo").certified
    asked = Counter(capsys.readouterr().out.split())
    assert {count for board, count in asked.items() if board.count(".") > 6} == {1}
    assert len(asked) == 4520


def test_ctrl_c_gives_what_is_known(ttt):
    Path("agent.py").write_text(
        "LAYOUT = 'xo'\n"
        "def move(board):\n"
        "    if board.count(' ') % 2: raise KeyboardInterrupt\n"
        "    return board.index(' ')\n"
    )
    report = " ".join(ttt("evaluate", "agent.py", "--full", status=130).out.split())
    assert "can be beaten as second player" in report
    assert "It was not judged as first player" in report
    assert json.loads(ttt("evaluate", "agent.py", "--json", status=130).out)["policies"]
