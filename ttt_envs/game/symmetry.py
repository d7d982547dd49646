"""Rotations and reflections of the board, which do not change a position's value.

An "image" is a position after one of these symmetries. To give all images of a position one canonical form, each is
written as a number, with the mover's marks above the other player's, and the "least image" has the smallest.
"""

from functools import cache, cached_property

import numpy as np

from ttt_envs.game.rules import MAX_CELLS, Array, Rules, mover, occupied, pack

_IMAGE_BITS = 3  # a board has at most eight images


class Symmetries:
    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        grid = rules.every_cell.reshape(rules.rows, rules.cols)
        images = [grid, grid[::-1], grid[:, ::-1], grid[::-1, ::-1]]
        if rules.rows == rules.cols:
            images += [image.T for image in images]
        # Image `s` shows in cell `c` what the original has in cell `sources[s, c]`.
        self.sources = np.array([image.ravel() for image in images])
        every_set = rules.unpack(np.arange(1 << rules.cells))
        self._moved = np.stack([rules.bits(every_set[:, source]) for source in self.sources], axis=1)

    def canonical(self, observations: Array) -> tuple[Array, Array]:
        """Each observation's least image, and for each cell of the image, the matching cell of the observation."""
        rules = self._rules
        planes = observations.reshape(len(observations), rules.cells, 2)
        own, other = (self._moved.take(rules.bits(planes[..., plane]), axis=0) for plane in (0, 1))
        sources = self.sources.take(((own << MAX_CELLS) | other).argmin(axis=1), axis=0)
        flat_sources = sources + rules.cells * np.arange(len(planes))[:, None]
        return planes.reshape(-1, 2).take(flat_sources, axis=0).reshape(observations.shape), sources

    def canonical_keys(self, keys: Array) -> tuple[Array, Array]:
        """As `canonical`, but for keys: the key of each least image, and the original cell for each of its cells."""
        least, images = self.least_keys(keys)
        return least, self.sources.take(images, axis=0)

    def least_keys(self, keys: Array) -> tuple[Array, Array]:
        """The key of each position's least image, and the index in `sources` of the symmetry that gives it."""
        numbers, images = self._least_images(keys)
        own, other = numbers >> MAX_CELLS, numbers & ((1 << MAX_CELLS) - 1)
        second_sees_own = (mover(keys) == 1) & (not self._rules.variant.shared_marks)
        return pack(np.where(second_sees_own, other, own), np.where(second_sees_own, own, other)), images

    def _least_images(self, keys: Array) -> tuple[Array, Array]:
        """The number of each key's least image, and the index of the symmetry that gives it."""
        own = self._rules.marks(keys, mover(keys))
        other = occupied(keys) ^ own
        least = np.full(len(keys), np.iinfo(np.int64).max)
        for own_parts, other_parts in zip(*self._parts_of_numbers, strict=True):
            np.minimum(least, own_parts.take(own) | other_parts.take(other), out=least)
        return least >> _IMAGE_BITS, least & ((1 << _IMAGE_BITS) - 1)

    def moved_back(self, cells: Array, images: Array) -> Array:
        """Map sets of cells, as bits, from images back to the original boards. `images` comes from `least_keys`."""
        return np.asarray(self._originals[images, cells])

    @cached_property
    def _parts_of_numbers(self) -> tuple[Array, Array]:
        """For each symmetry, what a set of the mover's marks, and of the other marks, adds to an image's number.

        The symmetry's index goes in the lowest bits, so that one minimum finds both the least image and its symmetry.
        """
        moved, images = np.ascontiguousarray(self._moved.T), np.arange(len(self.sources))[:, None]
        return moved << (MAX_CELLS + _IMAGE_BITS), (moved << _IMAGE_BITS) | images

    @cached_property
    def _originals(self) -> Array:
        return self._moved.T.argsort(axis=1).astype(np.uint16)


@cache
def symmetries(rules: Rules) -> Symmetries:
    return Symmetries(rules)
