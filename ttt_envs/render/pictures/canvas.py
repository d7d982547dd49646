"""Smooth shapes and fitted text on a pygame surface. Drawing needs no display."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Literal

import numpy as np

from ttt_envs.game.rules import Array
from ttt_envs.render.colours import BACKDROP, INK, PAPER, Colour
from ttt_envs.render.pictures.fonts import Font, pygame, rendered, wrap

__all__ = ["Canvas", "pygame"]

Point = tuple[float, float]

_OVERSAMPLING = 3  # pygame draws jagged edges, so shapes are drawn this many times larger and scaled down
_SMALLEST_FONT = 4


class Canvas:
    def __init__(self, size: tuple[int, int]) -> None:
        self.surface = pygame.Surface(size, depth=32)
        self.surface.fill(BACKDROP)
        self.rect = self.surface.get_rect()
        self.texts: list[tuple[str, pygame.Rect]] = []

    def pixels(self) -> Array:
        """The picture as a uint8 array of shape `(height, width, 3)`."""
        pixels = np.empty((self.rect.height, self.rect.width, 3), dtype=np.uint8)
        # Plain pygame, which other libraries install over pygame-ce, requires the destination (0, 0).
        pygame.image.frombuffer(pixels.data, self.rect.size, "RGB").blit(self.surface, (0, 0))
        return pixels

    def shape(self, name: str, box: pygame.Rect, colour: Colour) -> None:
        """Draws the shape that `name` has in `_SHAPES`, filling a square box."""
        self.surface.blit(_sprite(name, max(1, box.width), colour), box)

    def tile(
        self, box: pygame.Rect, radius: float, fill: Colour, outline: Colour | None = None, pen: float = 1
    ) -> None:
        """Draws a rounded rectangle, whose outline is `pen` pixels wide."""
        self.surface.blit(_tile((max(1, box.width), max(1, box.height)), radius, fill, outline or fill, pen), box)

    def stroke(self, start: Point, end: Point, width: float, colour: Colour) -> None:
        box = pygame.Rect(start, (0, 0)).union(pygame.Rect(end, (0, 0))).inflate(2 * width + 4, 2 * width + 4)
        ends = [(pygame.Vector2(point) - box.topleft) * _OVERSAMPLING for point in (start, end)]
        line = _smoothed(box.size, colour, lambda big: _bar(big, ends[0], ends[1], width * _OVERSAMPLING, colour))
        self.surface.blit(line, box)

    def text(
        self,
        words: str,
        box: pygame.Rect,
        size: float,
        colour: Colour = INK,
        *,
        bold: bool = False,
        anchor: Literal["center", "midleft", "midright", "topleft"] = "center",
    ) -> None:
        """Draws `words`, wrapped and placed at `anchor` in `box`. The font shrinks from `size` until they fit."""
        for pixels in range(max(_SMALLEST_FONT, round(size)), _SMALLEST_FONT - 1, -1):
            font = Font(pixels, bold)
            lines = wrap(words, font, box.width)
            if len(lines) * font.line_height > box.height and pixels > _SMALLEST_FONT:
                continue
            images = [rendered(line, font, colour) for line in lines]
            if all(image.get_width() <= box.width for image in images):
                break
        block = pygame.Rect(0, 0, box.width, len(lines) * font.line_height)
        setattr(block, anchor, getattr(box, anchor))
        for index, (line, image) in enumerate(zip(lines, images, strict=True)):
            row = pygame.Rect(block.left, block.top + index * font.line_height, block.width, font.line_height)
            text_area = image.get_rect(**{anchor: getattr(row, anchor)})
            self.surface.blit(image, text_area)
            self.texts.append((line, text_area))


def _smoothed(size: Sequence[int], colour: Colour, paint: Callable[[pygame.Surface], None]) -> pygame.Surface:
    big = pygame.Surface([side * _OVERSAMPLING for side in size], pygame.SRCALPHA)
    big.fill((*colour, 0))
    paint(big)
    return pygame.transform.smoothscale(big, size)


@lru_cache(64)
def _sprite(name: str, side: int, colour: Colour) -> pygame.Surface:
    return _smoothed((side, side), colour, lambda big: _SHAPES[name](big, big.get_width(), colour))


@lru_cache(64)
def _tile(size: tuple[int, int], radius: float, fill: Colour, outline: Colour, pen: float) -> pygame.Surface:
    def paint(big: pygame.Surface) -> None:
        corner, edge = round(radius * _OVERSAMPLING), round(pen * _OVERSAMPLING)
        pygame.draw.rect(big, outline, big.get_rect(), border_radius=corner)
        pygame.draw.rect(big, fill, big.get_rect().inflate(-2 * edge, -2 * edge), border_radius=max(0, corner - edge))

    return _smoothed(size, outline, paint)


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
    _bar(big, (near, near), (far, far), side * 0.05, PAPER)
    _bar(big, (near, far), (far, near), side * 0.05, PAPER)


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
