"""Agents that replace `sys.stdout` or `sys.stderr`."""

import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from tempfile import TemporaryFile

import pytest
from helpers import TTT, certified_by_seat, run

import ttt_agents
import ttt_envs

PRELUDE = '''
import codecs, functools, io, os, sys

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
}


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("change", CHANGES)
def test_it_is_scored_and_printing_works_afterwards(change, place, few_repeats):
    Path("agent.py").write_text(PRELUDE.format(change=CHANGES[change]) + PLACES[place])
    with TemporaryFile("w+") as out, TemporaryFile("w+") as err, redirect_stdout(out), redirect_stderr(err):
        for _ in range(2):  # the second loading meets whatever the first left behind
            score = ttt_envs.evaluate(ttt_agents.load("agent.py:move", layout="xo"))
        print("out")
        print("err", file=sys.stderr)
        assert score.certified is False
        assert lines_of(out) == {"out"}
        assert lines_of(err) - {"from the agent"} == {"err"}


def lines_of(file):
    file.seek(0)
    return set(file.read().splitlines())


@pytest.mark.slow
def test_the_command_prints_clean_json_after_an_agent_reopens_its_descriptor():
    change = "sys.stdout = os.fdopen(sys.stdout.fileno(), 'w'); init()"
    Path("agent.py").write_text(PRELUDE.format(change=change) + PLACES["on loading"])
    done = run(*TTT, "evaluate", "agent.py:move", "--layout", "xo", "--json", timeout=120)
    assert certified_by_seat(done.stdout) == {"first": False, "second": False}
