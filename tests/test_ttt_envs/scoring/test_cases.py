"""Each agent in agents.txt gets the verdicts in its title, and is left as it was."""

import re
from pathlib import Path

import pytest
from helpers import replay, slow_except

from ttt_agents.loading.user_code import import_code
from ttt_envs import assess

HEAD, *SECTIONS = Path(__file__).with_name("agents.txt").read_text(encoding="utf-8").split("### ")
CASES = {section.split()[0]: (section.split()[1], section.partition("\n")[2]) for section in SECTIONS}
SLOW = ["ties", "ties_with_a_slip", "system_dice", "large_array", "counter_beside_a_buffer", "clock", "chess_clock"]
SLOW += ["counts_beside_no_epsilon"]


@pytest.mark.parametrize("name", slow_except(CASES, [name for name in CASES if name not in SLOW]))
def test_the_verdict_is_that_of_the_title(name):
    expected, source = CASES[name]
    Path("agent.py").write_text(HEAD + source, encoding="utf-8")
    module = import_code("agent.py", "move")
    state = getattr(module, "state", lambda: None)
    before = state()
    seats = assess(module.move, opponent="random", layout="xo", games=2).seats
    verdicts = [seats[seat].verdict for seat in ("first", "second")]
    letters = "".join("C" if each.certified else "R" if each.refutation else "N" for each in verdicts)
    assert re.fullmatch(expected.replace("?", "N"), letters)
    assert state() == before
    for player, verdict in enumerate(verdicts, 1):
        assert not verdict.refutation or replay("normal", verdict.refutation)[f"player_{player}"] == -1
