"""Choosing a person's seat, and running a session as text or in the window. Only the window loads pygame."""

import numpy as np

from ttt_envs.errors import InputError, one_of
from ttt_envs.game.seats import SEATS, side_of
from ttt_envs.play.sessions import Session
from ttt_envs.play.terminal import play_in_terminal
from ttt_envs.policies.global_state import seeded_globals


def persons_side(seat: str, rng: np.random.Generator) -> int:
    return int(rng.integers(2)) if one_of("seat", seat, (*SEATS, "random")) == "random" else side_of(seat)


def run(session: Session, seed: int | None, alternative: str, *, text: bool = False, fullscreen: bool = False) -> None:
    """Run a session until the person quits. If there is no display for a window, the error advises `alternative`."""
    with seeded_globals(seed):
        if text:
            play_in_terminal(session)
        else:
            _run_in_window(session, alternative, fullscreen)


def _run_in_window(session: Session, alternative: str, fullscreen: bool) -> None:
    from ttt_envs.play.window import Window
    from ttt_envs.render.pictures.display import has_display

    if not has_display():
        raise InputError("There is no display to open a window on.", alternative)
    Window(session, fullscreen=fullscreen).run()
