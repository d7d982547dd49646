import io
import json
import shutil
import sys
from pathlib import Path

import pytest
from helpers import ROOT, certified_by_seat

import ttt_envs

FILE = str(ROOT / "tests" / "agents_as_written.py")


@pytest.mark.parametrize(("name", "layout"), [("signed", "signed"), ("homework", "xo-grid"), ("remembers", "moves")])
def test_one_flag_gets_a_certificate(ttt, name, layout):
    printed = ttt("evaluate", f"{FILE}:{name}", "--layout", layout, "--json").out
    assert certified_by_seat(printed) == {"first": True, "second": True}
    (row,) = json.loads(printed)["policies"]
    assert row["layout"] == layout and "that it can reach" in row["basis"]


@pytest.mark.slow
def test_dice_get_estimates_and_no_scores(ttt, few_throws):
    command = ["evaluate", f"{FILE}:random_ties", "paper", "--layout", "xo", "--games", 50]
    record = json.loads(ttt(*command, "--json").out)
    assert {row["policy"] for row in record["scores"]} == {"paper"}
    assert [(row["games"], row["loss"], row["refutation"]) for row in record["estimates"]] == [(50, 0, None)] * 6
    assert ["games" in row for row in record["cross_table"]] == [True, True, True, False]
    (note,) = [note for note in record["policies"][0]["notes"] if "estimates" in note]
    assert note in " ".join(ttt(*command).out.split())
    assert json.loads(ttt(*command, "--json").out) == record


def test_each_agent_can_have_its_own_layout(ttt):
    Path("view.py").write_text("def cells(position):\n    return position.legal_moves\n\nfirst = min\n")
    Path("mine.py").write_text("def play(cells):\n    return cells[0]\n")
    names = ["mine.py:play", "--opponent", f"{FILE}:remembers", "--json"]
    rows = json.loads(ttt("evaluate", *names, "--layout", "view.py:cells", "--layout", "moves").out)["scores"]
    assert [row["loss"] for row in rows] == [1, 1]
    assert "once for each of the 2" in ttt("evaluate", *names, *["--layout", "xo"] * 3, status=2).err


def test_play_and_watch_take_dice_and_memory(ttt, monkeypatch):
    pair = [f"{FILE}:random_ties", f"{FILE}:remembers", "--layout", "xo", "--layout", "moves"]
    assert "Draw" in ttt("watch", *pair, "--out", "game.gif").out
    Path("dice.py").write_text("import random\nplay = lambda position: random.choice(position.legal_moves)")
    assert "wins" in ttt("watch", "dice.py:play", "--layout", "position", "--refutation", "--out", "lost.gif").out
    monkeypatch.setattr(sys, "stdin", io.StringIO("0\n"))
    assert "chose cell 4" in ttt("play", f"{FILE}:remembers", "--layout", "moves", "--text", "--seat", "first").out


def test_python_shows_what_the_command_does(ttt):
    text = ttt("evaluate", "lookahead", "--variant", "misere").out
    assert text == f"{ttt_envs.assess('lookahead', 'misere')}\n\n--full shows more.\n"


def test_a_script_finds_its_neighbours(ttt):
    Path("mine").mkdir()
    shutil.copy(FILE, "mine/brain.py")
    Path("mine/agent.py").write_text("from brain import signed as play")
    printed = ttt("evaluate", "mine/agent.py:play", "--layout", "auto", "--seat", "first", "--json").out
    assert certified_by_seat(printed) == {"first": True}
