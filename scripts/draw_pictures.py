"""Draw the manual's pictures into docs/images. The report's needs Chromium or Chrome on the PATH."""

import argparse
import io
import os
import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path

os.environ["SDL_VIDEODRIVER"] = "dummy"

import numpy as np
from docs_tables import ROOT, RUNS
from PIL import Image
from rebuild_docs import finished_runs

from ttt_agents.reports.figures.plots import as_bytes
from ttt_agents.reports.figures.results import results_figure
from ttt_agents.reports.page import write_report
from ttt_agents.reports.records import RunRecord
from ttt_agents.reports.sections import sections_of
from ttt_agents.storage.files import write_atomically
from ttt_envs import Game, make_policy, play_game, refute
from ttt_envs.game.history import History
from ttt_envs.game.variants import VARIANTS
from ttt_envs.play.sessions import PlaySession
from ttt_envs.play.window import Window
from ttt_envs.render.colours import BACKDROP
from ttt_envs.render.match import Match, Player, Script
from ttt_envs.render.pictures import display
from ttt_envs.render.pictures.board import Scene, picture
from ttt_envs.render.pictures.canvas import pygame
from ttt_envs.render.pictures.recording import record

IMAGES = ROOT / "docs" / "images"
_SAFETY_RUNS = RUNS / "safety"
_FRAMES_IN_A_ROW = 4
_BROWSER_FLAGS = ["--headless", "--hide-scrollbars", "--disable-background-networking", "--disable-component-update"]


def variants() -> None:
    for variant in VARIANTS:
        history = _won_by_the_paper(variant, "random")
        _save(f"{variant}.png", Image.fromarray(picture(Scene.of(history, history.rule), 360).pixels()))


def game() -> None:
    players = [Player.of(make_policy(name)) for name in ("paper", "lookahead")]
    write_atomically(IMAGES / "game.gif", _recording(players, _won_by_the_paper("normal", "lookahead").moves, ".gif"))


def refutation() -> None:
    """The strip of `ttt watch lookahead --refutation`, folded to fit a page."""
    players = [Player("the opponent"), Player.of(make_policy("lookahead"))]
    moves = refute("lookahead", "normal", seat="second")
    assert moves is not None
    strip = Image.open(io.BytesIO(_recording(players, tuple(moves), ".png")))
    width = _FRAMES_IN_A_ROW * strip.height
    lefts = range(0, strip.width, width)
    folded = Image.new("RGB", (width, len(lefts) * strip.height), BACKDROP)
    for row, left in enumerate(lefts):
        folded.paste(strip, (-left, row * strip.height))
    _save("refutation.png", folded)


def window() -> None:
    assert display.has_display()
    shown = Window(PlaySession(Game(), partial(make_policy, "paper"), 1, np.random.default_rng(0)))
    for key in (pygame.K_m, pygame.K_0, pygame.K_p):
        pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=key))
        shown.tick()
        while shown.busy:
            shown.tick()
    _save("window.png", Image.fromarray(shown.canvas.pixels()))


def safety() -> None:
    sections = sections_of(_safety_study())
    write_atomically(IMAGES / "safety.png", as_bytes(results_figure(sections), ".png"))


def report() -> None:
    browser = shutil.which("chromium") or shutil.which("google-chrome")
    if browser is None:
        raise SystemExit("The report's picture needs chromium or google-chrome on the PATH.")
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # as whom Chromium will not start with its sandbox
    with tempfile.TemporaryDirectory() as scratch:
        page = Path(scratch, "report.html")
        _safety_study()
        write_report([_SAFETY_RUNS], page, None)
        flags = [*_BROWSER_FLAGS, f"--user-data-dir={scratch}", "--window-size=1100,1150"]
        flags += ["--no-sandbox"] if is_root else []
        subprocess.run([browser, *flags, f"--screenshot={IMAGES / 'report.png'}", page.as_uri()], check=True)


def _won_by_the_paper(variant: str, opponent: str) -> History:
    games = (play_game("paper", opponent, variant, seed) for seed in range(100))
    return next(each for each in games if each.winner == 1)


def _recording(players: list[Player], moves: tuple[int, ...], suffix: str) -> bytes:
    match = Match(Game(), players, np.random.default_rng(0), Script(moves))
    match.play_out()
    return record(match, suffix)


def _safety_study() -> dict[str, list[RunRecord]]:
    """It is trained only once."""
    return finished_runs(ROOT / "configs" / "sweeps" / "safety.yaml", _SAFETY_RUNS)


def _save(name: str, image: Image.Image) -> None:
    image.save(IMAGES / name, optimize=True)


def main() -> None:
    pictures = {draw.__name__: draw for draw in (variants, game, refutation, window, safety, report)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=pictures, default=list(pictures))
    for name in parser.parse_args().only:
        pictures[name]()


if __name__ == "__main__":
    main()
