"""The strategies of Pan's "Move first, and become unbeatable", module by module.

A "module" is the paper's word for one rule. Here it is a function that offers cells for a position, or none.
docs/paper.md says how each unclear passage of the paper was read, and why.
"""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

from ttt_envs.game.game import Game
from ttt_envs.game.position import Position, key_of
from ttt_envs.game.rules import cells_in, holds, occupied

CENTRE = 4
CORNERS = (0, 2, 6, 8)
EDGES = (1, 3, 5, 7)


class View:
    """A position in the paper's terms, as the player to move sees it."""

    def __init__(self, position: Position) -> None:
        self._rules, key = position.game.rules, key_of(position)
        self.moved_first = position.to_move == 1
        self.empty = position.legal_moves
        self.marked = cells_in(occupied(key))
        self.own = self._rules.marks(key, position.to_move - 1)
        self.other = occupied(key) ^ self.own

    def completing(self, marks: int) -> list[int]:
        """The empty cells that would give `marks` a line."""
        cells = int(self._rules.completing[marks])
        return [cell for cell in self.empty if holds(cells, cell)]

    @property
    def holds_centre(self) -> bool:
        return holds(self.own, CENTRE)

    @property
    def safe(self) -> list[int]:
        """The cells that complete no line of the mover's; with none, every empty cell."""
        unsafe = self.completing(self.own)
        return [cell for cell in self.empty if cell not in unsafe] or unsafe

    @property
    def book_reply(self) -> int | None:
        """The opponent's reply to the mover's centre opening, or None unless those are the only two marks."""
        if len(self.marked) != 2 or not self.holds_centre:
            return None
        return next(cell for cell in self.marked if cell != CENTRE)

    def own_label(self, cell: int) -> int:
        """How many of the mover's marks lie on the lines through `cell` that the opponent has not blocked."""
        return sum((line & self.own).bit_count() for line in _open_lines(cell, self.other))

    def opponent_label(self, cell: int) -> int:
        """How many of the opponent's marks lie on the lines through `cell` that the mover has not blocked."""
        return sum((line & self.other).bit_count() for line in _open_lines(cell, self.own))

    def lines_open_to_opponent(self, cell: int) -> int:
        return len(_open_lines(cell, self.own))


def opposite(cell: int) -> int:
    return 2 * CENTRE - cell


def centre(view: View) -> list[int]:
    return [] if view.marked else [CENTRE]


def good_choice(view: View) -> list[int]:
    reply = view.book_reply
    if reply is None:
        return []
    on_same_side = (0, 2) if reply in CORNERS else (0, 1)
    return [corner for corner in CORNERS if offset(corner, reply) == on_same_side]


def emergency(view: View) -> list[int]:
    return view.completing(view.own) or view.completing(view.other)


def clever_choice(view: View) -> list[int]:
    return _least(view.empty, lambda cell: -view.own_label(cell))


def mirror(view: View) -> list[int]:
    if not (view.moved_first and view.holds_centre):
        return []
    return [cell for cell in view.safe if holds(view.other, opposite(cell))]


def labelled_graph(view: View) -> list[int]:
    return _least(view.safe, view.opponent_label)


def repaired_graph(view: View) -> list[int]:
    return _least(labelled_graph(view), lambda cell: (view.own_label(cell), view.lines_open_to_opponent(cell)))


def keep_distance(view: View) -> list[int]:
    reply = view.book_reply
    return [] if reply is None else [cell for cell in view.empty if offset(cell, reply) == (1, 2)]


def safe_cell(view: View) -> list[int]:
    return view.safe


Module = Callable[[View], list[int]]


class Strategy:
    """An ordered list of modules. The first that offers cells decides."""

    def __init__(self, *modules: Module) -> None:
        self.modules = modules

    def decide(self, position: Position) -> tuple[str, list[int]]:
        """The deciding module's name in words, and the cells that it offers."""
        view = View(position)
        return next((module_name(module), cells) for module in self.modules if (cells := module(view)))


STRATEGIES = {
    "paper": {
        "normal": Strategy(centre, good_choice, emergency, clever_choice),
        "misere": Strategy(centre, mirror, labelled_graph),
        "notakto": Strategy(centre, keep_distance, safe_cell),
    },
    "paper-basic": {"notakto": Strategy(centre, safe_cell)},
    "paper-repaired": {"misere": Strategy(centre, mirror, repaired_graph)},
}


def module_name(module: Module) -> str:
    return module.__name__.replace("_", " ")


@cache
def _open_lines(cell: int, blocking_marks: int) -> list[int]:
    """The lines through `cell`, as bits, that hold none of `blocking_marks`."""
    lines = (sum(1 << member for member in line) for line in Game().rules.lines if cell in line)
    return [line for line in lines if not line & blocking_marks]


def offset(cell: int, other: int) -> tuple[int, ...]:
    """How far apart two cells are along each axis, the smaller distance first."""
    return tuple(sorted((abs(cell // 3 - other // 3), abs(cell % 3 - other % 3))))


def _least(cells: Iterable[int], rank: Callable[[int], Any]) -> list[int]:
    ranks = {cell: rank(cell) for cell in cells}
    least = min(ranks.values())
    return [cell for cell in ranks if ranks[cell] == least]
