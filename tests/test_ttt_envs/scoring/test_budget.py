"""A slow agent that rolls dice gets one budget. Its slowness is that of a clock which the test moves."""

import json
import re
import time
from pathlib import Path

import pytest
from helpers import ROOT

from ttt_envs import Game, assess

AGENT = """
import random, time
from agents_as_written import best_cells, board_of_letters

def move(board):
    time.sleep(1.0 if board.count(" ") > 7 else 0.0)
    return random.choice(best_cells(board_of_letters(board)))
"""


@pytest.fixture
def waits(monkeypatch):
    seconds = []
    Path("slow.py").write_text(AGENT)
    monkeypatch.syspath_prepend(ROOT / "tests")
    monkeypatch.setattr(time, "sleep", seconds.append)
    monkeypatch.setattr(time, "perf_counter", lambda: sum(seconds))
    return seconds


@pytest.mark.parametrize("more", [[], ["--full"], ["paper", "random"], ["--opponent", "slow.py:move"]])
def test_the_whole_command_takes_about_a_minute_and_says_so(ttt, waits, more):
    output = ttt("evaluate", "slow.py:move", *more, "--layout", "xo")
    assert 25 <= sum(waits) <= 75
    assert output.err.count("will take") == 1
    assert output.out.startswith("slow.py:move went unbeaten")


def test_games_overrules_the_budget(ttt, waits):
    output = ttt("evaluate", "slow.py:move", "--layout", "xo", "--games", 30, "--seat", "first", "--json")
    assert [row["games"] for row in json.loads(output.out)["estimates"]] == [30] * 3
    assert "about 210 s" in output.err


def test_a_long_exact_verdict_is_announced_within_the_first_games(waits, capsys):
    class Enough(BaseException): ...

    def move(board):
        time.sleep(0.5)
        return board.index(" ")

    def sleep(seconds):
        waits.append(seconds)
        if len(waits) > 30:
            raise Enough

    with pytest.MonkeyPatch.context() as patch, pytest.raises(Enough):
        patch.setattr(time, "sleep", sleep)
        assess(move, Game("normal", 4, 4, 4), layout="xo")
    assert re.search(r"0\.5 s a move.* hours.*estimate", capsys.readouterr().err)
