"""Turns and reflections of the board, which change nothing about a game."""

from functools import cache

import numpy as np

from ttt_envs.game.rules import MAX_CELLS, Array, Rules, mover, occupied, pack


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
        """Each observation's least image, and for each cell of that image the original's cell."""
        rules = self._rules
        planes = observations.reshape(len(observations), rules.cells, 2)
        own, other = (self._moved.take(rules.bits(planes[..., plane]), axis=0) for plane in (0, 1))
        sources = self.sources.take(((own << MAX_CELLS) | other).argmin(axis=1), axis=0)
        flat_sources = sources + rules.cells * np.arange(len(planes))[:, None]
        return planes.reshape(-1, 2).take(flat_sources, axis=0).reshape(observations.shape), sources

    def canonical_keys(self, keys: Array) -> tuple[Array, Array]:
        """The same for keys, as their movers see them."""
        first = self._rules.marks(keys, 0)
        firsts, seconds = (self._moved.take(marks, axis=0) for marks in (first, occupied(keys) ^ first))
        second_sees_own = (self._rules.marks(keys, mover(keys)) != first)[:, None]
        own, other = np.where(second_sees_own, seconds, firsts), np.where(second_sees_own, firsts, seconds)
        least, rows = ((own << MAX_CELLS) | other).argmin(axis=1), np.arange(len(keys))
        return pack(firsts[rows, least], seconds[rows, least]), self.sources.take(least, axis=0)


@cache
def symmetries(rules: Rules) -> Symmetries:
    return Symmetries(rules)
