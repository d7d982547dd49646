"""An agent is shown with the mark that it is handed."""

from pathlib import Path

import numpy as np
import pytest
from helpers import lowest_cell
from PIL import Image

from ttt_envs import Game, as_policy, make_policy, play_against, play_game
from ttt_envs.render.match import YOU, Match, Player
from ttt_envs.render.pictures.board import Geometry
from ttt_envs.render.pictures.canvas import pygame


def first_empty(board):
    return board.index(" ")


@pytest.mark.parametrize("variant", ["normal", "misere", "notakto"])
@pytest.mark.parametrize("side", [0, 1])
def test_a_match_shows_the_boards_that_the_agent_is_handed(variant, side, capsys):
    def move(board, player):
        print("".join(board).replace(" ", "."), player)
        return board.index(" ")

    players = [Player.of(make_policy("random", variant))]
    players.insert(side, Player.of(as_policy(move, variant, layout="xo")))
    match = Match(Game(variant), players, np.random.default_rng(0))
    match.play_out()
    handed = [tuple(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert [(history.board, history.mark_of(side + 1)) for history, _ in match.frames[side:-1:2]] == handed


@pytest.mark.parametrize(("side", "marks"), [(0, "OX"), (1, "XO")])
def test_of_a_pair_only_the_agent_that_plays_decides_the_marks(side, marks):
    players = [YOU]
    players.insert(side, Player.of(as_policy({"first": lowest_cell, "second": as_policy(first_empty, layout="xo")})))
    assert Match(Game(), players, np.random.default_rng(0)).history.marks == marks


@pytest.mark.parametrize(
    ("agent", "layout", "own", "other"), [(first_empty, "xo", "X", "O"), (lowest_cell, None, "O", "X")]
)
def test_the_terminal_shows_the_agents_marks(monkeypatch, capsys, agent, layout, own, other):
    typed = iter("45q")
    monkeypatch.setattr("builtins.input", lambda prompt: next(typed))
    play_against(agent, text=True, layout=layout)
    rows = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert rows[rows.index([own] * 3) + 1] == [".", other, other]


def test_play_game_has_the_agents_marks_and_the_usual_position():
    game = play_game(first_empty, first_empty, layout="xo")
    assert (game.board, game.position.board) == ("XOXOXOX..", "OXOXOXO..")
    assert play_game("paper", "random", seed=0).marks == "OX"


@pytest.mark.parametrize("suffix", ["png", "gif"])
def test_a_recorded_refutation_shows_the_agents_marks(ttt, suffix):
    Path("agent.py").write_text("def move(board):\n    return board.index(' ')")
    said = ttt("watch", "agent.py:move", "--layout", "xo", "--refutation", "--out", f"lost.{suffix}").out
    assert "First player (X) wins. X completed a line" in said
    with Image.open(f"lost.{suffix}") as image:
        side = image.height
        image.seek(1 if suffix == "gif" else 0)
        after_one_move = np.array(image.convert("RGB"), dtype=int)[:, 0 if suffix == "gif" else side :]
    middles = [
        after_one_move[box.centery, box.centerx] for box in Geometry(Game(), pygame.Rect(0, 0, side, side)).cells
    ]
    assert sum(red - blue > 140 for red, _, blue in middles) == 1  # an X covers the middle of its cell, unlike an O
