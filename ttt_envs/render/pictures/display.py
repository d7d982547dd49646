"""The operating system's window. Only video is started: audio is slow to start and never needed."""

import os
import sys

from ttt_envs.render.pictures.canvas import Canvas, pygame

_UNSEEN_DRIVERS = ("offscreen", "dummy")


def has_display() -> bool:
    """Start video, and say whether a window would be visible. A driver set in SDL_VIDEODRIVER counts as visible."""
    chosen = bool(os.environ.get("SDL_VIDEODRIVER"))
    if sys.platform == "linux" and not (chosen or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        return False
    try:
        pygame.display.init()
    except pygame.error:
        return False
    return chosen or pygame.display.get_driver() not in _UNSEEN_DRIVERS


def open_window(size: tuple[int, int], fullscreen: bool = False) -> None:
    pygame.display.set_caption("ttt-envs")
    if fullscreen:
        pygame.display.set_mode(pygame.display.get_desktop_sizes()[0], pygame.FULLSCREEN)
    else:
        pygame.display.set_mode(size, pygame.RESIZABLE | pygame.SHOWN)
    pygame.event.clear(pygame.QUIT)  # an earlier window's QUIT event would close the new window at once


def window_size() -> tuple[int, int] | None:
    """The window's width and height in pixels, or None while no window is open."""
    surface = pygame.display.get_surface()
    return None if surface is None else surface.get_size()


def show(canvas: Canvas) -> None:
    if (surface := pygame.display.get_surface()) is not None:
        surface.blit(canvas.surface, (0, 0))
        pygame.display.flip()


def hide_window() -> None:
    pygame.display.set_mode(pygame.display.get_window_size(), pygame.HIDDEN)


def close_window() -> None:
    pygame.display.quit()
