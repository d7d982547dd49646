"""Seating a person, and starting a session in the window. pygame is loaded only when one opens."""

import numpy as np

from ttt_envs.errors import InputError, one_of
from ttt_envs.game.seats import SEATS, side_of
from ttt_envs.play.sessions import Session


def persons_side(seat: str, rng: np.random.Generator) -> int:
    return int(rng.integers(2)) if one_of("seat", seat, (*SEATS, "random")) == "random" else side_of(seat)


def run_in_window(session: Session, alternative: str, fullscreen: bool = False) -> None:
    """`alternative` is the advice for someone with no display."""
    from ttt_envs.play.window import Window
    from ttt_envs.render.display import has_display

    if not has_display():
        raise InputError("There is no display to open a window on.", alternative)
    Window(session, fullscreen=fullscreen).run()
