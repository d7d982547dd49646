import random
import sys
from pathlib import Path

import pytest
from helpers import lowest_cell, replay
from reference import VARIANTS

from ttt_envs import Game, InputError, as_policy, play_against, play_game
from ttt_envs.play.window import Window


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_game_is_what_replay_gives_and_the_environment_agrees(variant):
    games = [play_game("random", "lookahead", variant, seed) for seed in range(20)]
    for game in games:
        assert game.over and game == Game(variant).replay(game.moves)
        assert replay(variant, game.moves)["player_1"] == game.reward(0)
    assert len({game.moves for game in games}) > 10 and games[3] == play_game("random", "lookahead", variant, 3)


def test_each_player_has_its_own_seat_and_layout():
    def highest_cell(board):
        return max(cell for cell, mark in enumerate(board) if mark == 0)

    assert play_game(lowest_cell, as_policy(highest_cell, layout="signed"), "normal").moves == (0, 8, 1, 7, 2)
    assert play_game(highest_cell, "perfect", Game("misere", 3, 4), layout="signed").moves[0] == 11


def test_a_seed_repeats_a_players_own_dice_and_leaves_the_generator_as_it_was():
    def dice(position):
        return random.choice(position.legal_moves)

    state = random.getstate()
    assert len({play_game(dice, dice, "normal", 5, layout="position") for _ in range(3)}) == 1
    assert random.getstate() == state


def test_a_taken_cell_forfeits():
    game = play_game("paper", lambda board: 4, "normal", layout="signed")
    assert game.forfeited and game.winner == 1 and game == Game().replay([4, 4])


def test_a_player_with_state_starts_afresh_in_each_seat_and_game():
    def new_player():
        turns = []

        def move(position):
            turns.append(position)
            return position.legal_moves[0 if len(turns) > 1 else -1]

        return move

    player = as_policy(new_player, layout="position", per_game=True)
    assert [play_game(player, player).moves[:4] for _ in range(2)] == [(8, 7, 0, 1)] * 2


def test_playing_as_text(monkeypatch, capsys):
    typed = iter(["4", "2", "6", "q"])
    monkeypatch.setattr("builtins.input", lambda prompt: next(typed))
    assert play_against(lowest_cell, "normal", "first", text=True) is None
    assert "lowest_cell chose cell 0" in (out := capsys.readouterr().out) and "You win" in out
    assert "You play first, as O" in out


def test_a_seed_repeats_an_opponents_own_dice_in_python_and_in_the_commands(monkeypatch, ttt):
    Path("dice.py").write_text("import random\nmove = lambda position: random.choice(position.legal_moves)")
    monkeypatch.setattr("builtins.input", lambda prompt: "q")
    common = ["dice.py:move", "--layout", "position", "--seed", 1]
    assert len({ttt("play", *common, "--text").out for _ in range(4)}) == 1
    assert len({ttt("watch", *common, "--out", "a.png") and Path("a.png").read_bytes() for _ in range(3)}) == 1
    said = []
    monkeypatch.setattr("ttt_envs.play.terminal.say", said.append)
    for _ in range(4):
        play_against(lambda position: random.choice(position.legal_moves), text=True, seed=1, layout="position")
    assert len({line for line in said if "chose cell" in line}) == 1


def test_playing_in_the_window(monkeypatch):
    opened = []
    monkeypatch.setattr(Window, "run", lambda window: opened.append(window.session))
    play_against(lowest_cell, "misere")
    assert [player.name for player in opened[0].match.players] == ["lowest_cell", "You"]
    assert opened[0].match.game == Game("misere")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_mistakes_get_advice(monkeypatch):
    for name in ("SDL_VIDEODRIVER", "DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(InputError, match="text=True"):
        play_against("paper")
    with pytest.raises(InputError, match="first, second"):
        play_against("paper", seat="both")
    with pytest.raises(InputError, match="seed"):
        play_game("paper", "paper", seed=-1)
