"""What the help pages list."""

import re

from helpers import python

from ttt_envs.game.layouts import LAYOUTS


def test_help_names_every_layout(ttt):
    text = re.sub(r"(?<=-)\n +", "", ttt("evaluate", "--help").out)  # a line may break after a hyphen
    words = set(re.findall(r"[\w-]+", text))
    for layout in LAYOUTS:
        assert any(layout == f"{stem}{ending}" for stem in words for ending in ["", *words]), layout


def test_help_does_not_wait_for_numpy():
    code = "import sys\nfrom ttt_agents.cli import main\ntry: main(['play', '--help'])\nfinally: print(*sys.modules)"
    assert "numpy" not in python(code).split()
