"""What a newcomer types first, and whether the answer fits a terminal."""

import re
import shlex
from importlib.metadata import version
from pathlib import Path

import pytest
from helpers import config_of
from reference import VARIANTS

from ttt_agents.cli import app

COMMANDS = [command.callback.__name__ for command in app.registered_commands]
AGENTS = """
import random
def first_empty(board): return board.index(" ")
def any_empty(board): return random.choice([cell for cell in range(9) if board[cell] == " "])
def stubborn(board): return 4
"""


def size(text):
    return max(map(len, text.splitlines())), len(text.splitlines())


@pytest.mark.parametrize("variant", [None, *VARIANTS])
@pytest.mark.parametrize(
    "policy",
    [
        "paper",
        "perfect",
        "random",
        "a.py:first_empty",
        pytest.param("a.py:any_empty", marks=pytest.mark.slow),
        "a.py:stubborn",
    ],
)
def test_a_bare_verdict_fits_80_by_24(ttt, policy, variant):
    Path("a.py").write_text(AGENTS)
    flags = ["--layout", "xo"] * (":" in policy) + ["--variant", variant] * bool(variant)
    text = ttt("evaluate", policy, *flags).out
    width, height = size(text)
    assert width <= 80 and height <= 22  # the command and the next prompt take two lines
    assert text.startswith(policy)
    assert (" losing" in text) == ("can be beaten" in " ".join(text.split()))


def test_a_verdict_on_the_largest_board_fits_too(ttt):
    width, height = size(ttt("evaluate", "random", "--variant", "notakto", "--rows", 4, "--cols", 4, "--line", 4).out)
    assert width <= 80 and height <= 22


def test_full_adds_the_tables_and_changes_no_json(ttt):
    brief, full = (ttt("evaluate", "lookahead", *flag).out for flag in ([], ["--full"]))
    for words in ("perfect", "Agreement with the paper", "as more of its moves are random", "exploitability"):
        assert words in full and words not in brief
    assert ttt("evaluate", "lookahead", "--json").out == ttt("evaluate", "lookahead", "--json", "--full").out


def test_the_paper_gets_a_line_per_claim_and_details_for_failures(ttt):
    text = ttt("paper").out
    verdicts = re.findall(r"^(holds|FAILS) .*\n( )?", text, re.MULTILINE)
    assert size(text)[0] <= 80 and len(verdicts) == 19
    assert all((verdict == "FAILS") == bool(has_details) for verdict, has_details in verdicts)
    assert ttt("paper", "--full").out.count("Section ") == 19


def test_no_value_looks_like_a_mark(ttt):
    board = ttt("solve", "--moves", "4,1").out.split("\n\n")[1]
    assert board.split() == ["+1", "X", "+1", "+1", "O", "+1", "+1", "=", "+1"]


def test_version(ttt):
    assert ttt("--version").out == f"ttt-envs {version('ttt-envs')}\n"


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples_that_use_its_own_flags(ttt, command):
    text, _, examples = ttt(command, "--help").out.partition("Examples:")
    lines = [shlex.split(line) for line in examples.strip().splitlines()]
    assert lines and all(line[:2] == ["ttt", command] for line in lines)
    assert all(word in text.split() for line in lines for word in line if word.startswith("--"))


def test_train_takes_a_variant_and_steps_and_its_bar_ends_at_the_proof(ttt):
    output = ttt("train", "Misère", "--algo", "tabular", "--steps", "1e6")
    config = config_of("runs/misere")
    assert (config["variant"], config["steps"]) == ("misere", 1_000_000)
    assert "proved" in output.err and "budget" not in output.err
    assert "--steps" in ttt("train", "--steps", "many", status=2).err
    short = ttt("train", "misere", "--algo", "tabular", "--steps", 1000, "--out", "short")
    assert re.search(r"\d losing positions left", short.err)


def test_play_takes_an_opponent_by_flag_or_a_second_person(ttt, monkeypatch):
    def play(typed, *arguments):
        lines = iter(typed)
        monkeypatch.setattr("builtins.input", lambda prompt: next(lines))
        return ttt("play", "--text", *arguments).out

    assert "against the lookahead player" in play("q", "--opponent", "lookahead")
    assert "Name the opponent once" in ttt("play", "random", "--opponent", "paper", status=2).err
    assert "First player (O) wins" in play("03142q", "human")
    assert "Second player (X) wins" in play("03142q", "human", "--variant", "misere")


def test_solve_takes_a_variant_as_train_and_play_do(ttt):
    assert ttt("solve", "Misère").out == ttt("solve", "--variant", "misere").out != ttt("solve").out
    assert "Did you mean 'misere'?" in ttt("solve", "miser", status=2).err
    assert "Name the variant once" in ttt("solve", "misere", "--variant", "notakto", status=2).err
