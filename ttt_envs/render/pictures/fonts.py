"""Lines of text in DejaVu Sans, measured, wrapped and rendered."""

import math
import os
from dataclasses import dataclass
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")

import pygame

from ttt_envs.render.colours import Colour

__all__ = ["Font", "pygame", "rendered", "wrap"]

_OVERSAMPLING = 4  # at small sizes pygame spaces letters unevenly, so text is drawn large and scaled down


@dataclass(frozen=True)
class Font:
    pixels: int
    bold: bool = False

    @property
    def line_height(self) -> int:
        return math.ceil(self.pixels * 1.25)

    def width(self, line: str) -> int:
        return math.ceil(_face(self).size(line)[0] / _OVERSAMPLING)


@lru_cache(1024)
def wrap(words: str, font: Font, width: int) -> tuple[str, ...]:
    lines = [""]
    for word in words.split():
        if font.width(joined := f"{lines[-1]} {word}".strip()) <= width:
            lines[-1] = joined
        else:
            lines.append(word)
    return tuple(filter(None, lines))


@lru_cache(512)
def rendered(line: str, font: Font, colour: Colour) -> pygame.Surface:
    letters = _face(font).render(line, True, colour)
    size = pygame.Vector2(font.width(line), math.ceil(letters.get_height() / _OVERSAMPLING))
    # The letters are padded to a whole number of final pixels, so that every line is scaled by the same factor.
    padded = pygame.Surface(size * _OVERSAMPLING, pygame.SRCALPHA)
    padded.fill((*colour, 0))
    padded.blit(letters, (0, 0))
    return pygame.transform.smoothscale(padded, size)


def _face(font: Font) -> pygame.font.Font:
    """The loaded font. A user's own `pygame.quit()` makes loaded fonts unusable, so they are then loaded again."""
    if not pygame.font.get_init():
        pygame.font.init()
        _load.cache_clear()
    try:
        _load(font).get_height()
    except pygame.error:
        _load.cache_clear()
    return _load(font)


@lru_cache(128)
def _load(font: Font) -> pygame.font.Font:
    # The font files come with matplotlib, which is located without an import: importing it would slow the first frame.
    matplotlib = find_spec("matplotlib")
    assert matplotlib and matplotlib.origin
    name = "DejaVuSans-Bold.ttf" if font.bold else "DejaVuSans.ttf"
    return pygame.font.Font(Path(matplotlib.origin).parent / "mpl-data/fonts/ttf" / name, font.pixels * _OVERSAMPLING)
