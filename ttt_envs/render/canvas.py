"""Smooth shapes and fitted text on a pygame surface. It needs no display."""

import os
from collections.abc import Callable, Sequence
from functools import lru_cache

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")

import numpy as np
import pygame

from ttt_envs.game.rules import Array
from ttt_envs.render.colours import INK, PAPER, Colour

__all__ = ["Canvas", "pygame"]

Point = tuple[float, float]

_OVERSAMPLING = 3
_SMALLEST_FONT = 5


class Canvas:
    def __init__(self, size: tuple[int, int]) -> None:
        self.surface = pygame.Surface(size, depth=32)
        self.surface.fill(PAPER)
        self.rect = self.surface.get_rect()
        self.texts: list[tuple[str, pygame.Rect]] = []

    def pixels(self) -> Array:
        """uint8 `(height, width, 3)`."""
        flat = np.frombuffer(pygame.image.tobytes(self.surface, "RGB"), dtype=np.uint8)
        return flat.reshape(self.rect.height, self.rect.width, 3).copy()

    def shape(self, name: str, box: pygame.Rect, colour: Colour) -> None:
        """One of `_SHAPES`, filling a square box."""
        self.surface.blit(_sprite(name, max(1, box.width), colour), box)

    def stroke(self, start: Point, end: Point, width: float, colour: Colour) -> None:
        box = pygame.Rect(start, (0, 0)).union(pygame.Rect(end, (0, 0))).inflate(2 * width + 4, 2 * width + 4)
        ends = [(pygame.Vector2(point) - box.topleft) * _OVERSAMPLING for point in (start, end)]
        line = _smoothed(box.size, colour, lambda big: _bar(big, ends[0], ends[1], width * _OVERSAMPLING, colour))
        self.surface.blit(line, box)

    def text(self, words: str, box: pygame.Rect, size: float, colour: Colour = INK, centred: bool = True) -> None:
        """Wrapped, and shrunk from `size` until it fits `box`."""
        points = max(_SMALLEST_FONT, int(size))
        while text_height(words, box.width, points) > box.height and points > _SMALLEST_FONT:
            points -= 1
        lines, line_height = _wrap(words, box.width, points), _line_height(points)
        top = box.centery - len(lines) * line_height // 2
        for index, line in enumerate(filter(None, lines)):
            big = _font(points).render(line, True, colour)
            image = pygame.transform.smoothscale(big, (_width(line, points), big.get_height() // _OVERSAMPLING))
            place = image.get_rect(left=box.left, top=top + index * line_height)
            if centred:
                place.centerx = box.centerx
            self.surface.blit(image, place)
            self.texts.append((line, place))


def text_height(words: str, width: int, points: int) -> float:
    """The height that wrapped text needs; infinite if a short word would have to be broken."""
    if any(_width(word, points) > width for word in words.split() if len(word) < 16):
        return float("inf")
    return len(_wrap(words, width, points)) * _line_height(points)


def _width(words: str, points: int) -> int:
    return max(1, _font(points).size(words)[0] // _OVERSAMPLING)


def _line_height(points: int) -> int:
    return round(points * 1.2)


def _wrap(words: str, width: int, points: int) -> list[str]:
    lines = [""]
    for word in words.split():
        if _width(joined := f"{lines[-1]} {word}".strip(), points) <= width:
            lines[-1] = joined
            continue
        lines += [""] * bool(lines[-1])
        for letter in word:  # a long path has to be broken somewhere
            if lines[-1] and _width(lines[-1] + letter, points) > width:
                lines.append("")
            lines[-1] += letter
    return lines


def _font(points: int) -> pygame.font.Font:
    if not pygame.font.get_init():  # also after a user's own pygame.quit(), which voids loaded fonts
        pygame.font.init()
        _load_font.cache_clear()
    try:
        _load_font(points).get_height()
    except pygame.error:
        _load_font.cache_clear()
    return _load_font(points)


@lru_cache(128)
def _load_font(points: int) -> pygame.font.Font:
    """Oversized, because at small sizes pygame spaces letters unevenly."""
    return pygame.font.Font(None, round(points * 1.4 * _OVERSAMPLING))


def _smoothed(size: Sequence[int], colour: Colour, paint: Callable[[pygame.Surface], None]) -> pygame.Surface:
    big = pygame.Surface([side * _OVERSAMPLING for side in size], pygame.SRCALPHA)
    big.fill((*colour, 0))
    paint(big)
    return pygame.transform.smoothscale(big, size)


@lru_cache(64)
def _sprite(name: str, side: int, colour: Colour) -> pygame.Surface:
    return _smoothed((side, side), colour, lambda big: _SHAPES[name](big, big.get_width(), colour))


def _bar(
    big: pygame.Surface, start: Point | pygame.Vector2, end: Point | pygame.Vector2, width: float, colour: Colour
) -> None:
    first, last = pygame.Vector2(*start), pygame.Vector2(*end)
    across = pygame.Vector2(width / 2, 0).rotate((last - first).as_polar()[1] + 90)
    pygame.draw.polygon(big, colour, [first + across, last + across, last - across, first - across])
    for point in (first, last):
        pygame.draw.circle(big, colour, point, width / 2)


def _nought(big: pygame.Surface, side: int, colour: Colour) -> None:
    pygame.draw.circle(big, colour, (side / 2, side / 2), side / 2, max(1, round(side * 0.15)))


def _cross(big: pygame.Surface, side: int, colour: Colour) -> None:
    near, far = side * 0.1, side * 0.9
    _bar(big, (near, near), (far, far), side * 0.16, colour)
    _bar(big, (near, far), (far, near), side * 0.16, colour)


def _hollow_cross(big: pygame.Surface, side: int, colour: Colour) -> None:
    _cross(big, side, colour)
    near, far = side * 0.1, side * 0.9
    _bar(big, (near, near), (far, far), side * 0.04, PAPER)
    _bar(big, (near, far), (far, near), side * 0.04, PAPER)


def _prohibition(big: pygame.Surface, side: int, colour: Colour) -> None:
    pygame.draw.circle(big, colour, (side / 2, side / 2), side / 2, max(1, round(side * 0.11)))
    _bar(big, (side * 0.2, side * 0.2), (side * 0.8, side * 0.8), side * 0.11, colour)


def _hatching(big: pygame.Surface, side: int, colour: Colour) -> None:
    for stripe in range(1, 16):
        _bar(big, (side * stripe / 8, 0), (0, side * stripe / 8), side * 0.03, colour)


_SHAPES: dict[str, Callable[[pygame.Surface, int, Colour], None]] = {
    "O": _nought,
    "X": _cross,
    "hollow X": _hollow_cross,
    "prohibition": _prohibition,
    "hatching": _hatching,
}
