"""Agents that print, or that replace `sys.stdout` or `sys.stderr`."""

import json
import sys
from pathlib import Path

import pytest
from helpers import TTT, run

import ttt_agents

PRELUDE = '''
import codecs, functools, io, os, sys

LAYOUT = "xo"

class Stripper:
    """Like colorama's stream: it wraps another, and passes on what it does not know."""

    def __init__(self, wrapped):
        self.wrapped, self.is_terminal = wrapped, wrapped.isatty()

    def __getattr__(self, name):
        return getattr(self.wrapped, name)

def init():
    sys.stdout, sys.stderr = Stripper(sys.stdout), Stripper(sys.stderr)

def choose(board):
    return next(cell for cell in (4, 0, 2, 6, 8, 1, 3, 5, 7) if board[cell] == " ")

def change():
    {change}
    print("from the agent")
'''
PLACES = {
    "on loading": "change()\ndef move(board):\n    return choose(board)",
    "in the first move": "once = functools.cache(change)\ndef move(board):\n    once()\n    return choose(board)",
}
CHANGES = {
    "wraps the buffer": "sys.stdout = io.TextIOWrapper(sys.stdout.buffer)",
    "wraps both buffers": "sys.stdout, sys.stderr = map(io.TextIOWrapper, (sys.stdout.buffer, sys.stderr.buffer))",
    "detaches": "sys.stdout = codecs.getwriter('utf-8')(sys.stdout.detach())",
    "silences": "sys.stdout = open(os.devnull, 'w')",
    "merges": "sys.stderr = sys.stdout",
    "as colorama": "init()",
    "wraps twice": "sys.stdout = io.TextIOWrapper(sys.stdout.buffer); init()",
    "takes the original": "sys.stdout = sys.__stdout__",
}
TRAIN = ["train", "--algo", "tabular", "--steps", 1, "--set", "games=16", "--set", "opponents=agent.py"]


def write_agent(change, place="on loading"):
    Path("agent.py").write_text(PRELUDE.format(change=change) + PLACES[place])


def certificates_in(printed):
    return [row["certified"] for row in json.loads(printed)["scores"]]


def test_the_library_leaves_the_streams_alone(capsys):
    write_agent("pass")
    ttt_agents.load("agent.py")
    assert capsys.readouterr() == ("from the agent\n", "")


@pytest.mark.parametrize("change", CHANGES)
def test_the_command_prints_clean_json_and_gets_its_streams_back(change, ttt):
    write_agent(CHANGES[change])
    streams = sys.stdout, sys.stderr
    # The second loading meets whatever the first left behind.
    printed = ttt("evaluate", "agent.py", "--opponent", "agent.py", "--json")
    assert (sys.stdout, sys.stderr) == streams
    assert set(certificates_in(printed.out)) == {False}
    assert "assumes the normal game" in printed.err


@pytest.mark.parametrize("command", [["evaluate", "agent.py"], ["watch", "agent.py", "--out", "game.png"], TRAIN])
@pytest.mark.parametrize("place", PLACES)
def test_what_an_agent_prints_stays_out_of_a_report(command, place, ttt):
    write_agent("os.write(1, b'from the agent')", place)
    printed = ttt(*command)
    assert printed.out and "from the agent" not in printed.out and "from the agent" in printed.err


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "place"),
    [
        ("sys.stdout, sys.stderr = (os.fdopen(each.fileno(), 'w') for each in (sys.stdout, sys.stderr))", "on loading"),
        ("sys.stdout = os.fdopen(sys.stdout.fileno(), 'w'); init()", "on loading"),
        *((CHANGES["takes the original"], place) for place in PLACES),
    ],
)
def test_a_real_process_prints_clean_json(change, place):
    write_agent(change, place)
    done = run(*TTT, "evaluate", "agent.py", "--json", timeout=120)
    assert set(certificates_in(done.stdout)) == {False}
    assert "assumes the normal game" in done.stderr
