import io
import itertools
import os
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
from helpers import lowest_cell, make, owners_after, python, seen_owners
from moviepy import VideoFileClip
from PIL import Image
from reference import VARIANTS

import ttt_agents
import ttt_envs
from ttt_envs import Game
from ttt_envs.game.history import History
from ttt_envs.render.colours import INK, LOSING_MOVE
from ttt_envs.render.match import Match, Player, Script
from ttt_envs.render.pictures.board import Geometry, Scene, picture
from ttt_envs.render.pictures.canvas import Canvas, pygame
from ttt_envs.render.pictures.overlays import OVERLAYS, annotate
from ttt_envs.render.pictures.recording import record


def cells_of(game, side=480):
    return Geometry(game, pygame.Rect(0, 0, side, side)).cells


def frame(game, moves, mode="rgb_array"):
    env = ttt_envs.env(game, render_mode=mode)
    env.reset()
    for cell in moves:
        env.step(cell)
    return env.render()


def test_action_one_is_row_zero_column_one_everywhere():
    assert Game().position([1]).observation(1)[0, 1, 0] == 1
    assert frame("normal", [1], "ansi").split()[:3] == [".", "O", "."]
    pixels = frame("normal", [1]).astype(int)
    rows, cols = np.nonzero(pixels[..., 0] - pixels[..., 2] > 140)
    assert rows.max() < 200 and cols.mean() == pytest.approx(240, abs=2)


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize(("rows", "cols"), [(3, 3), (3, 4), (4, 4), (2, 8)])
def test_pixels_match_the_board_in_both_interfaces(variant, rows, cols):
    game, moves = Game(variant, rows, cols), [0, 5, 1, 8]
    assert seen_owners(frame(game, moves), cells_of(game)) == owners_after(moves, game.cells)
    env = make(variant, rows=rows, cols=cols, opponent=lowest_cell, render_mode="rgb_array")
    env.reset()
    env.step(5)
    assert np.array_equal(env.render(), frame(game, moves[:3]))


@pytest.mark.parametrize(
    ("variant", "moves", "words"),
    [
        ("normal", [0, 3, 1, 4, 2], "First player (O) wins"),
        ("misere", [0, 3, 1, 4, 2], "Second player (X) wins"),
        ("normal", [4, 0, 2, 6, 3, 5, 1, 7, 8], "Draw"),
        ("notakto", [4, 4], "First player (X) wins by forfeit"),
    ],
)
def test_the_result_is_in_words_and_a_line_is_struck_through(variant, moves, words):
    assert frame(variant, moves, "ansi").splitlines()[-1] == words
    drawn = " ".join(text for text, _ in picture(Scene.of(Game(variant).replay(moves)), 480).texts)
    assert (words.replace("First player (X)", "Red")) in drawn
    box = cells_of(Game())[0]
    assert (tuple(frame(variant, moves)[box.centery, box.right - 15]) == INK) == (moves[-1] == 2)


def test_it_reads_without_colour():
    def dark(variant, moves, cell):
        box = cells_of(Game())[cell]
        return (frame(variant, moves)[box.top : box.bottom, box.left : box.right].mean(axis=2) < 150).sum()

    assert dark("normal", [0, 1, 4], 4) > dark("normal", [4, 1, 0], 4) + 200  # the last move's frame
    assert dark("notakto", [4, 0, 1], 4) > dark("notakto", [0, 4, 1], 4) + 200  # solid against hollow


def test_edges_are_smooth():
    box = cells_of(Game())[4]
    patch = frame("normal", [4, 0])[box.top : box.bottom, box.left : box.right]
    assert len(np.unique(patch.reshape(-1, 3), axis=0)) > 8


def test_no_display_variable_or_audio_is_needed():
    code = """
import warnings, ttt_envs
env = ttt_envs.env("normal", render_mode="rgb_array")
env.reset(); empty = env.render(); env.step(4); marked = env.render()
import pygame
print(empty.mean() > 200, (empty != marked).any(), pygame.mixer.get_init(), pygame.display.get_init())
pygame.quit(); pygame.font.init()
print((env.render() == marked).all())
"""
    bare = {name: value for name, value in os.environ.items() if "SDL" not in name and "DISPLAY" not in name}
    assert python(code, env=bare).split() == ["True", "True", "None", "False", "True"]


def test_the_human_window_shows_the_game_and_can_be_closed_twice():
    env = ttt_envs.env("normal", render_mode="human")
    env.reset(options={"moves": [1, 8]})
    shown = pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1)
    assert seen_owners(shown, cells_of(Game(), 700)) == owners_after([1, 8])
    pygame.event.post(pygame.event.Event(pygame.QUIT))
    for cell in (0, 4, 2):
        env.step(cell)
    assert not pygame.display.get_active() and env.rewards["player_1"] == 1
    env.close()
    env.close()
    assert pygame.display.get_surface() is None


def test_a_users_own_event_loop_gets_every_event():
    env = make("normal", render_mode="human")
    env.reset()
    kinds = [pygame.MOUSEBUTTONDOWN, pygame.KEYDOWN, pygame.QUIT]
    for kind in kinds:
        pygame.event.post(pygame.event.Event(kind))
        env.reset()
    assert [event.type for event in pygame.event.get() if event.type in kinds] == kinds
    env.reset()
    assert not pygame.display.get_active() and not pygame.event.peek(kinds)
    later = make("normal", render_mode="human")
    later.reset()
    assert pygame.display.get_active()
    later.close()


@pytest.mark.parametrize(
    "new_env",
    [
        lambda: make("normal", render_mode="human"),
        lambda: gym.make_vec("ttt_envs/Normal-v0", 2, render_mode="human"),
        lambda: ttt_envs.env(render_mode="human"),
        lambda: ttt_envs.parallel_env(render_mode="human", opponent="paper"),
        lambda: ttt_agents.make_vec_env("normal", 2, render_mode="human"),
    ],
    ids=["Gymnasium", "vector", "AEC", "parallel", "SB3"],
)
def test_render_fps_is_obeyed(new_env, monkeypatch):
    rates = []
    monkeypatch.setattr(pygame.time, "Clock", lambda: SimpleNamespace(tick=rates.append))
    env = new_env()
    for rate in (200, 0.5):
        env.metadata["render_fps"] = rate
        env.reset()
        assert rates[-1] == rate
    env.close()


def test_record_video():
    env = gym.wrappers.RecordVideo(
        make("normal", opponent=lowest_cell, render_mode="rgb_array"), "videos", lambda _: True
    )
    env.reset()
    env.step(3)
    env.step(4)
    env.close()
    with VideoFileClip("videos/rl-video-episode-0.mp4") as clip:
        frames = list(clip.iter_frames())
    assert len(frames) == 3 and seen_owners(frames[1], cells_of(Game())) == owners_after([0, 3, 1])


def test_a_game_of_five_moves_gives_six_frames():
    moves = [0, 3, 1, 4, 2]
    match = Match(Game(), [Player("A"), Player("B")], np.random.default_rng(0), Script(moves))
    match.play_out()
    gif, strip = (Image.open(io.BytesIO(record(match, suffix))) for suffix in (".gif", ".PNG"))
    assert (gif.n_frames, strip.width / strip.height) == (6, 6)
    for count in range(6):
        gif.seek(count)
        assert seen_owners(np.array(gif.convert("RGB")), cells_of(Game())) == owners_after(moves[:count])


@pytest.mark.parametrize(
    ("variant", "moves", "key", "field", "expected"),
    [
        ("misere", [1], "l", "label", {cell: f"label {int(cell in (0, 2, 4, 7))}" for cell in (0, *range(2, 9))}),
        ("notakto", [4, 2], "c", "prohibited", {6: True}),
        ("notakto", [4], "c", "label", {cell: f"line {name}" for cell, name in enumerate("ABCD DCBA") if cell != 4}),
        ("normal", [4, 1, 0, 8, 3], "w", "shaded_for", {5: (1,), 6: (1,)}),
        ("notakto", [4, 1], "w", "shaded_for", {6: (1,), 8: (1,)}),
        ("misere", [], "m", "value", dict.fromkeys(range(9), -1) | {4: 0}),
        ("notakto", [4, 1], "p", "chance", {0: 0, 2: 0, 3: 0, 5: 0, 6: 0.5, 7: 0, 8: 0.5}),
    ],
)
def test_overlays(variant, moves, key, field, expected):
    overlays = [overlay for overlay in OVERLAYS if overlay.key == key]
    notes = annotate(History.replay(Game(variant), moves)[-1], overlays, ttt_envs.make_policy("paper", variant))
    blank = getattr(type(notes[0]), field)
    assert {cell: getattr(note, field) for cell, note in enumerate(notes) if getattr(note, field) != blank} == expected


@pytest.mark.parametrize(
    ("variant", "moves"), [("normal", [4, 1, 0, 8, 3, 2]), ("misere", [0, 4, 1]), ("notakto", [4, 1])]
)
@pytest.mark.parametrize("keys", ["", *"lcwmp", "lcwmp"])
def test_nothing_in_a_cell_covers_anything_else(variant, moves, keys, monkeypatch):
    shapes = []
    monkeypatch.setattr(Canvas, "shape", lambda canvas, name, box, colour: shapes.append((name, box)))
    history, forfeiter = Game(variant).replay(moves), ttt_envs.as_policy(lambda board: 4, variant, layout="signed")
    notes = annotate(history, [overlay for overlay in OVERLAYS if overlay.key in keys], forfeiter)
    for hovered in history.position.legal_moves:
        shapes.clear()
        texts = picture(Scene(history, "", "", "", numbered=True, notes=notes, preview=hovered), 640).texts
        drawn = [(name, box) for name, box in shapes + texts if name != "hatching"]  # the stripes are a background
        assert [(one, other) for one, other in itertools.combinations(drawn, 2) if one[1].colliderect(other[1])] == []


def test_a_cell_that_is_full_of_notes_still_shows_the_pointer():
    history = Game("notakto").replay([4, 1])
    notes = annotate(history, OVERLAYS, ttt_envs.make_policy("paper", "notakto"))
    plain, hovered = (picture(Scene(history, "", "", "", notes=notes, preview=cell), 480) for cell in (None, 6))
    assert not np.array_equal(plain.pixels(), hovered.pixels())


def test_a_lines_stroke_does_not_cross_out_the_label_of_the_losing_move():
    canvas = picture(Scene(Game("misere").replay([1, 0, 7, 2, 4]), "", "", "", last_move_loses=True), 480)
    label = dict(canvas.texts)["losing move"]
    down_the_stroke = canvas.pixels()[label.top : label.bottom, label.centerx]
    assert LOSING_MOVE in map(tuple, down_the_stroke)


def test_the_chances_of_an_agent_that_rolls_dice_are_not_one_roll(monkeypatch):
    monkeypatch.setattr("ttt_envs.render.pictures.overlays._ASKING_SECONDS", 60)
    rng = np.random.default_rng(0)
    dice = ttt_envs.as_policy(lambda position: rng.choice([0, 0, 0, 8]), layout="position")
    chances = [note.chance for note in annotate(Game().replay([4]), OVERLAYS, dice)]
    assert (chances[0], chances[1], chances[8]) == pytest.approx((0.75, 0, 0.25), abs=0.07)


def test_a_forfeited_game_has_no_overlays():
    notes = annotate(Game().replay([4, 4]), OVERLAYS, ttt_envs.make_policy("paper"))
    assert notes == [type(notes[0])()] * 9
