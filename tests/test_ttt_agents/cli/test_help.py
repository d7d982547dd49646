"""What the help pages list, and in which order."""

import re

import pytest
from helpers import python

from ttt_envs.game.layouts import LAYOUTS


@pytest.mark.parametrize("command", ["evaluate", "play", "watch"])
def test_help_lists_every_layout(ttt, command):
    listed = ttt(command, "--help").out.partition("Layouts:")[2].partition(".")[0]
    assert re.findall(r"[\w-]+", listed) == list(LAYOUTS)


def test_a_page_without_layouts_does_not_wait_for_numpy():
    code = "import sys\nfrom ttt_agents.cli import main\ntry: main(['train', '--help'])\nfinally: print(*sys.modules)"
    assert "numpy" not in python(code).split()


@pytest.mark.parametrize(
    ("command", "common", "specialist"), [("evaluate", "--layout", "--json"), ("train", "--resume", "--init")]
)
def test_a_beginners_flags_come_first(ttt, command, common, specialist):
    flags = re.findall(r"^  (--[\w-]+)", ttt(command, "--help").out, re.MULTILINE)
    assert flags.index(common) < flags.index("--rows") < flags.index(specialist)
