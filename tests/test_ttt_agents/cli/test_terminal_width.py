"""The command in a terminal of 80 columns: nothing is cut off, and no word is split."""

import sys
import warnings

import pytest
import typer

from ttt_agents.cli import app, main, output
from ttt_envs.game.console import say
from ttt_envs.render.text.boards import wrapped

COMMANDS = typer.main.get_command(app).commands
PROSE = "Give an off-the-shelf agent --layout signed or --per-game, as the manual says, and then try once more. " * 3


@pytest.fixture
def in_terminal(monkeypatch, capfd):
    monkeypatch.setenv("COLUMNS", "80")

    def switch(is_terminal=True):
        for stream in (sys.stdout, sys.stderr):
            monkeypatch.setattr(stream, "isatty", lambda: is_terminal)

    return switch


def width(text):
    return max(map(len, text.splitlines()))


@pytest.mark.parametrize("name", COMMANDS)
def test_help_holds_every_sentence_whole(ttt, in_terminal, name):
    command, overview, text = COMMANDS[name], ttt("--help").out, ttt(name, "--help").out
    assert width(overview + text) <= 80
    assert f"{name} {command.help}" in " ".join(overview.split())
    for sentence in (command.help, *(each.help for each in command.params)):
        assert "".join(sentence.split()) in "".join(text.split())


@pytest.mark.parametrize(
    "arguments",
    ["train --algo q-learning", "evaluate nobody", "train --set ppo.entropy=x", "solve --moves 4;1;0;8;7;6;5;3"],
)
def test_an_error_breaks_between_words_in_a_terminal_and_nowhere_in_a_pipe(in_terminal, capfd, arguments):
    def error(is_terminal):
        in_terminal(is_terminal)
        with pytest.raises(SystemExit):
            main(arguments.split())
        return capfd.readouterr().err

    piped, shown = error(False), error(True)
    assert width(shown) <= 80 < width(piped) and shown.split() == piped.split()


@pytest.mark.filterwarnings("always")
def test_so_does_a_warning(ttt, in_terminal, monkeypatch):
    monkeypatch.setattr(output, "print_json", lambda record: warnings.warn(PROSE, stacklevel=1))
    in_terminal()
    shown = ttt("solve", "--json").err
    assert width(shown) <= 80 and shown.split() == ["Warning:", *PROSE.split()]


@pytest.mark.parametrize("columns", [30, 80])
def test_what_people_copy_stays_on_one_line(in_terminal, monkeypatch, capfd, columns):
    path = "/".join(["my-long-folder"] * 7)
    command, code = f"ttt train --resume --out '{path} 2'", f"    policy = load({path!r}, 'misere', last=True)"
    in_terminal()
    monkeypatch.setenv("COLUMNS", str(columns))
    say(f"{PROSE}{path} is missing. To go on: {command}\n\n{code}")
    shown = capfd.readouterr().out
    assert [line for line in shown.splitlines() if len(line) > columns] == [path, command, code]
    assert shown.count("--layout signed") == 3 and f"\n\n{code}\n" in shown
    assert path in wrapped(f"See {path} again.")


@pytest.mark.parametrize("board", ["", pytest.param("--rows 4 --cols 4", marks=pytest.mark.slow)])
def test_the_list_of_mistakes_fits(ttt, board):
    text = ttt("evaluate", "random", "--mistakes", "--seat", "first" if board else "both", *board.split()).out
    assert width(text) <= 80 and "The 20 likeliest, against random:" in " ".join(text.split())
