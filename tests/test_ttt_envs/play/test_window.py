import itertools
import re
import threading
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import lowest_cell, owners_after, seen_owners, slow_except, wait_for
from reference import VARIANTS

from ttt_envs import Game, as_policy, make_policy
from ttt_envs.play.sessions import PeopleSession, PlaySession, WatchSession
from ttt_envs.play.window import SIZE, Window
from ttt_envs.render.colours import INK, PLAYER_COLOURS, RESULT_COLOURS
from ttt_envs.render.match import Match, Player, Script
from ttt_envs.render.pictures import display
from ttt_envs.render.pictures.canvas import pygame


@pytest.fixture(autouse=True)
def _video(monkeypatch):
    monkeypatch.setattr("ttt_envs.play.window.MARK_SECONDS", 0)
    monkeypatch.setattr("ttt_envs.play.window.LINE_SECONDS", 0)
    assert display.has_display()
    yield
    display.close_window()


def playing(game="normal", opponent="paper", side=1, size=SIZE):
    game = Game(game) if isinstance(game, str) else game
    session = PlaySession(game, partial(as_policy, opponent), side, np.random.default_rng(0))
    session.pace = 0
    return settle(Window(session, size))


def settle(window):
    pygame.event.post(pygame.event.Event(pygame.WINDOWEXPOSED))
    window.tick()
    while window.busy:
        window.tick()
    return window


def click(window, point):
    pygame.event.post(pygame.event.Event(pygame.MOUSEBUTTONDOWN, pos=point, button=1))
    settle(window)


def press(window, *keys):
    for key in keys:
        pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=pygame.key.key_code(key)))
        settle(window)


def moves(window):
    return list(window.session.match.history.moves)


def words(window):
    return " ".join(text for text, _ in window.canvas.texts)


def assert_screen_shows_the_game(window):
    pixels = pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1)
    assert seen_owners(pixels, window.layout.cells) == owners_after(moves(window), len(window.layout.cells))


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize(("opponent", "cols"), [("paper", 3), ("perfect", 4)])
def test_whole_games_by_mouse(variant, side, opponent, cols):
    window = playing(Game(variant, 3, cols), opponent, side)
    while not (history := window.session.match.history).over:
        cell = history.position.legal_moves[1 % len(history.position.legal_moves)]
        click(window, window.layout.cells[cell].center)
        assert moves(window)[len(history.moves)] == cell
        assert_screen_shows_the_game(window)
    tally = [history.winner == side + 1, history.winner == 0, history.winner == 2 - side]
    result = ["You win", "Draw", "You lose"][tally.index(True)]
    assert result in words(window) and "Won {:d}, drawn {:d}, lost {:d}".format(*tally) in words(window)


@pytest.mark.parametrize(
    ("variant", "cells", "ending"),
    [
        ("normal", "345", "You win You completed a line"),
        ("normal", "348", "You lose lowest_cell completed a line"),
        ("misere", "345", "You lose You completed a line"),
        ("misere", "348", "You win lowest_cell completed a line"),
        ("notakto", "48", "You lose You completed a line"),
    ],
)
def test_it_says_whose_move_it_is_and_why_a_game_ended_and_offers_the_next(variant, cells, ending):
    window = playing(variant, lowest_cell, side=0)
    assert "Your move" in words(window) and "Play again" not in words(window)
    press(window, *cells)
    assert ending in words(window)
    click(window, window.buttons["play again"].center)
    assert moves(window) == [] and "Your move" in words(window)


@pytest.mark.parametrize(
    ("variant", "side", "cells", "reward"),
    [("normal", 0, "345", 1), ("normal", 0, "348", -1), ("misere", 1, "45", 1), ("normal", 1, "45", -1)],
)
def test_a_result_has_the_same_colour_in_either_seat(variant, side, cells, reward):
    window = playing(variant, lowest_cell, side)
    press(window, *cells)
    box = window.layout.status
    colours = set(map(tuple, window.canvas.pixels()[box.top : box.bottom, box.left : box.right].reshape(-1, 3)))
    assert colours & {*RESULT_COLOURS.values(), *PLAYER_COLOURS.values()} == {RESULT_COLOURS[reward]}


def test_two_people_are_named_by_colour_in_notakto():
    window = Window(PeopleSession(Game("notakto")))
    press(window, "0")
    assert "Blue to move" in words(window) and moves(window) == [0]
    press(window, "m", "1", "2", "u", "2")
    assert "Blue wins" in words(window)
    press(window, "return")
    assert moves(window) == [] and "Red to move" in words(window)


def test_hovering_previews_only_a_move_that_can_be_made():
    window = playing()

    def hover(point):
        pygame.event.post(pygame.event.Event(pygame.MOUSEMOTION, pos=point))
        return pygame.image.tobytes(settle(window).canvas.surface, "RGB")

    plain = hover((1, 1))
    assert hover(window.layout.cells[0].center) != plain and moves(window) == [4]
    assert hover(window.layout.cells[4].center) == plain


def test_a_mark_grows_and_then_its_line_is_struck_but_an_undo_is_at_once(monkeypatch):
    window = Window(PeopleSession(Game()))
    press(window, *"0314")
    clock = SimpleNamespace(monotonic=lambda: 0)
    monkeypatch.setattr("ttt_envs.play.window.time", clock)
    monkeypatch.setattr("ttt_envs.play.window.MARK_SECONDS", 1)
    monkeypatch.setattr("ttt_envs.play.window.LINE_SECONDS", 1)

    def red_and_struck(seconds):
        clock.monotonic = lambda: seconds
        window.tick()
        pixels = window.canvas.pixels().astype(int)
        box = window.layout.cells[2]
        patch = pixels[box.top : box.bottom, box.left : box.right]
        return (patch[..., 0] - patch[..., 1] > 120).sum(), (abs(pixels[box.centery, : box.right] - INK) < 8).all(
            axis=1
        ).sum()

    window.session.offer(2)
    (red, struck) = zip(*map(red_and_struck, (0, 0.3, 1, 1.3, 2)), strict=True)
    assert red[0] < red[1] < red[2]
    assert 0 == struck[2] < struck[3] < struck[4]
    assert not window.busy
    press(window, "u")
    assert_screen_shows_the_game(window)


def test_escape_leaves_fullscreen_before_it_quits():
    window = playing()
    press(window, "f")
    assert pygame.display.is_fullscreen()
    press(window, "escape")
    assert window.open and not pygame.display.is_fullscreen() and window.canvas.rect.size == SIZE


def test_clicks_on_a_taken_cell_or_off_the_board_do_nothing():
    window = playing()
    for point in (window.layout.cells[4].center, (1, 1), (window.layout.board.left - 1, 300), (-5, 9000)):
        click(window, point)
    press(window, "4", "9", "z", "return")
    assert moves(window) == [4] and not window.session.match.history.over


def test_keyboard_undo_tally_seat_and_variant():
    window = playing(opponent=lowest_cell)
    press(window, "u", "up", "right", "return")
    assert moves(window) == [0, 5, 1]
    press(window, "[8]")
    assert "lost 1" in words(window)
    press(window, "u")
    assert moves(window) == [0, 5, 1] and "lost 0" in words(window)
    press(window, "8", "n")
    assert moves(window) == [0] and "lost 1" in words(window)
    click(window, window.buttons["s"].center)
    assert moves(window) == [] and "You play first" in words(window)
    press(window, "v")
    assert "Misère 3 of your marks in a line loses" in words(window) and "lost 1" in words(window)


def test_typing_a_two_digit_cell_plays_no_other_cell():
    window = playing(Game("normal", 3, 4), "random", side=0)
    press(window, "1", "1")
    assert moves(window) == [] and "type its number" not in words(window)


def test_an_opponent_for_one_variant_gives_way_to_the_default_and_comes_back():
    mine = as_policy(lowest_cell, "notakto")
    window = playing("notakto", mine)
    press(window, "v")
    assert "lowest_cell does not know Normal, so the paper's player steps in." in words(window)
    press(window, "v", "v")
    assert "against lowest_cell." in words(window) and "steps in" not in words(window)


@pytest.mark.parametrize(
    ("game", "named", "others"),
    [
        (Game("normal"), lowest_cell, ["paper", "random", "perfect", "lookahead", "lowest_cell"]),
        (Game("misere"), "random", ["paper", "paper-repaired", "perfect", "lookahead", "random"]),
        (Game("notakto", 3, 4), "perfect", ["random", "lookahead", "perfect"]),
    ],
)
def test_the_opponent_changes_among_those_that_know_the_game(game, named, others):
    window = playing(game, named)
    for name in others:
        click(window, window.buttons["o"].center)
        assert window.session.match.players[0].policy.name == name and len(moves(window)) == 1


def test_the_caption_names_the_module():
    window = playing("misere")
    assert "The paper's player chose cell 4 to open in the centre." in words(window)
    press(window, "0")
    assert "chose cell 8 to play opposite your mark (rule: mirror)." in words(window)


@pytest.mark.parametrize(("variant", "keys"), [("normal", "lwmp"), ("misere", "lcwmp"), ("notakto", "cwmp")])
def test_each_overlay_changes_the_board_and_moves_nothing(variant, keys):
    window = playing(variant, side=0)
    for cell in {"normal": [4, 1, 0, 2], "misere": [0, 4, 1, 5], "notakto": [4, 1]}[variant]:
        window.session.match.play(cell)
    settle(window)

    def board():
        return pygame.image.tobytes(window.canvas.surface.subsurface(window.layout.board), "RGB")

    plain, buttons, texts = board(), window.buttons, window.canvas.texts
    for key in keys:
        click(window, buttons[key].center)
        assert board() != plain and window.buttons == buttons, key
        assert all(text in window.canvas.texts for text in texts), key
        press(window, key)
        assert (board(), window.canvas.texts) == (plain, texts)


def test_buttons_stay_where_they_are_in_every_variant():
    window = playing()
    places = dict(window.buttons)
    for _ in VARIANTS:
        press(window, "v")
        assert all(places.setdefault(key, box) == box for key, box in window.buttons.items())


@pytest.mark.parametrize(
    ("game", "where"),
    [
        (Game("normal"), ["Only for misère and Notakto"]),
        (Game("misere"), []),
        (Game("notakto"), ["Only for normal and misère"]),
        (Game("misere", 3, 4), ["Only for normal and misère"]),
    ],
    ids=str,
)
def test_an_overlay_that_a_game_lacks_says_which_games_have_it(game, where):
    assert re.findall(r"Only for \w+ and \w+", words(Window(PeopleSession(game)))) == where


@pytest.mark.parametrize(("variant", "names"), [("normal", ["O", "X"]), ("notakto", ["Red", "Blue"])])
def test_a_legend_names_the_player_to_move(variant, names):
    window = Window(PeopleSession(Game(variant)))
    for cell, name in enumerate(names):
        assert f"shows {name}'s result" in words(window)
        press(window, str(cell))


def test_a_given_game_says_why_it_shows_no_chances():
    script = Script([4, 0])
    window = Window(WatchSession(partial(Match, Game(), [Player("A"), Player("B")], np.random.default_rng(0), script)))
    press(window, "space", "p")
    assert "no chances are shown" in words(window)


def test_every_number_in_a_cell_says_what_it_is():
    window = playing("misere")
    press(window, *"lmp")
    in_cell = {text for text, box in window.canvas.texts if window.layout.cells[0].contains(box)}
    assert in_cell == {"cell 0", "label 1", "draw", "chance 12%"}


@pytest.mark.parametrize(
    "size", slow_except([SIZE, (480, 360), (420, 800), (700, 700), (2000, 1200), (1600, 420)], quick=[SIZE])
)
@pytest.mark.parametrize("game", [*map(Game, VARIANTS), Game("notakto", 4, 4, 4)], ids=str)
def test_no_text_is_clipped_or_overlaps(size, game):
    opponent = as_policy(lambda boards, masks: masks.argmax(axis=1), game)
    opponent.name = "runs/" + "a-very-long-folder-name/" * 3
    window = playing(game, opponent)
    pygame.display.set_mode(size, pygame.RESIZABLE)
    press(window, *"lcwmp5")
    boxes = [box for _, box in window.canvas.texts]
    assert window.canvas.rect.size == size and all(window.canvas.rect.contains(box) for box in boxes)
    assert not [pair for pair in itertools.combinations(window.canvas.texts, 2) if pair[0][1].colliderect(pair[1][1])]
    assert_screen_shows_the_game(window)


@pytest.mark.parametrize("opponent_is_thinking", [False, True])
def test_closing_is_clean_whoever_is_to_move(opponent_is_thinking):
    release = threading.Event()

    def slow(observations, masks):
        release.wait()
        return masks.argmax(axis=1)

    session = PlaySession(Game(), partial(as_policy, slow), int(opponent_is_thinking), np.random.default_rng(0))
    session.pace = 0
    window = Window(session)
    window.tick()
    assert window.busy == opponent_is_thinking == ("is thinking" in words(window))
    pygame.event.post(pygame.event.Event(pygame.QUIT))
    window.run()
    release.set()
    assert pygame.display.get_surface() is None and moves(window) == []


def test_an_agent_that_knows_only_its_own_seat_shows_no_chances_and_plays_on():
    def first_seat_only(position):
        return {1: position.legal_moves[0]}[position.to_move]

    window = playing(opponent=as_policy(first_seat_only, layout="position"))
    press(window, "m", "p", "4")
    assert "no chances are shown" in words(window) and "draw" in words(window) and moves(window) == [0, 4, 1]


def test_slow_overlays_are_announced(monkeypatch):
    release = threading.Event()
    monkeypatch.setattr("ttt_envs.play.window._PATIENCE", 0.03)
    monkeypatch.setattr(Game, "move_values", lambda game, position: release.wait() and {0: 1})
    window = playing()
    pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=pygame.K_m))
    wait_for(lambda: window.tick() or "Working out the hints" in words(window), seconds=10)
    release.set()
    assert "Working out" not in words(settle(window)) and "cell 0 win" in words(window)


def test_an_idle_window_sleeps_and_draws_nothing(monkeypatch):
    window, waits = playing(), []
    canvas = window.canvas
    monkeypatch.setattr(pygame.event, "wait", lambda ms: waits.append(ms) or pygame.event.Event(pygame.NOEVENT))
    window.tick()
    assert window.canvas is canvas and waits[0] >= 100


def test_watching_with_pause_and_step():
    players = [Player(name, make_policy(name, "misere")) for name in ("paper", "perfect")]
    session = WatchSession(partial(Match, Game("misere"), players, np.random.default_rng(0)))
    window = Window(session)
    press(window, "space")
    click(window, window.layout.cells[0].center)
    assert moves(window) == [] and "paused" in words(window)
    press(window, "right", "right", "right", "left")
    assert len(moves(window)) == 2
    assert_screen_shows_the_game(window)
    session.commands[0].run()
    session.pace = 0
    assert "Draw" in words(settle(window))
