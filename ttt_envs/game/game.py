"""`Game`, the public class that names a variant and a board size, and makes the positions of that game."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from numbers import Integral
from typing import Any

import numpy as np

from ttt_envs.errors import InputError, seed_or_none, whole_number
from ttt_envs.game.board_input import read_board, read_observation
from ttt_envs.game.graph import all_layers
from ttt_envs.game.history import History
from ttt_envs.game.position import Position, as_cell, key_of, position_at
from ttt_envs.game.rules import EMPTY_BOARD, MAX_CELLS, Rules
from ttt_envs.game.solution import Solution, sampled_keys, solution_at, unfinished_keys
from ttt_envs.game.solver import solve
from ttt_envs.game.variants import VARIANTS, variant_name


@dataclass(frozen=True)
class Game:
    """A variant on a board of some size. A game makes positions, and knows the best move in each.

    >>> import ttt_envs
    >>> game = ttt_envs.Game("notakto")
    >>> game.move_values(game.position(moves=[4, 1]))
    {0: -1, 2: -1, 3: -1, 5: -1, 6: 1, 7: -1, 8: 1}

    :param variant: "normal", "misere" or "notakto"
    :param rows: rows of the board, which has at most 16 cells
    :param cols: columns of the board
    :param line: how many marks in a row, column or diagonal make a line
    """

    variant: str = "normal"
    rows: int = 3
    cols: int = 3
    line: int = 3

    def __post_init__(self) -> None:
        object.__setattr__(self, "variant", variant_name(self.variant))
        for name in ("rows", "cols", "line"):
            size = getattr(self, name)
            if isinstance(size, bool) or not isinstance(size, Integral):
                raise InputError(f"{name} must be a whole number, not {size!r}.")
            object.__setattr__(self, name, int(size))
        board, longest = f"{self.rows}x{self.cols}", max(self.rows, self.cols)
        if min(self.rows, self.cols) < 1:
            raise InputError(f"A board needs at least 1 row and 1 column, not {board}.")
        if self.cells > MAX_CELLS:
            raise InputError(f"A {board} board has {self.cells} cells. The limit is {MAX_CELLS}.")
        if self.line < 2:
            raise InputError(f"A line of {self.line} is too short. The least is 2.")
        if self.line > longest:
            raise InputError(f"A line of {self.line} does not fit a {board} board. The limit is {longest}.")

    @property
    def cells(self) -> int:
        """How many cells the board has."""
        return self.rows * self.cols

    @property
    def is_classic(self) -> bool:
        """Whether this is the paper's board: 3x3 with lines of 3."""
        return self.rows == self.cols == self.line == 3

    @cached_property
    def rules(self) -> Rules:
        """The rules as they work on keys (see `rules.py`). This is for the package's own use."""
        return _shared_rules(self)

    def position(
        self, moves: Iterable[int] | None = None, board: str | None = None, observation: Any = None
    ) -> Position:
        """Make a position from one of the arguments. A position that cannot arise is refused, with the reason.

        :param moves: the cells played, in order
        :param board: the cells row by row, such as "X...O....". O moves first here, unlike in the layout "xo". A
            Notakto board has only X
        :param observation: an environment's observation in the default layout
        :return: the `Position`, which is the empty board if no argument is given
        """
        if sum(given is not None for given in (moves, board, observation)) > 1:
            raise InputError("Give only one of moves, board and observation.")
        if board is not None:
            return position_at(self, read_board(self.rules, board))
        if observation is not None:
            return position_at(self, read_observation(self.rules, observation))
        if isinstance(moves, str) or not isinstance(moves, Iterable | None):
            raise InputError(f"moves is a list of cells such as [4, 0], not {moves!r}.")
        position = position_at(self, EMPTY_BOARD)
        for cell in () if moves is None else moves:
            position = position.play(cell)
        return position

    def positions(self) -> Iterator[Position]:
        """Go through every unfinished position once, from the empty board to the fullest.

        >>> import ttt_envs
        >>> len(list(ttt_envs.Game("normal").positions()))
        4520

        :return: an iterator, which makes each `Position` only when it is needed
        """
        for layer in all_layers(self.rules):
            yield from (position_at(self, key) for key in layer[~self.rules.finished(layer)])

    def replay(self, moves: Iterable[int]) -> History:
        """Replay a list of moves. The replay prints as a row of boards with the losing move marked.

        >>> import ttt_envs
        >>> replay = ttt_envs.Game("notakto").replay([4, 1, 7])
        >>> replay.over, replay.winner
        (True, 2)

        :param moves: the cells played, such as a refutation. The last may be a taken cell, which forfeits
        :return: the replay, which a notebook draws as a picture. Its `winner` is 1 or 2, or else 0. Its `moves` are the
            legal moves, and its `attempts` also include a move that forfeited. It has the last `position` too, and says
            whether the game is `over` and whether it was `forfeited`
        """
        if isinstance(moves, str) or not isinstance(moves, Iterable):
            hint = " A refutation is None if there is none." if moves is None else ""
            raise InputError(f"moves is a list of cells such as [4, 0], not {moves!r}.{hint}")
        return History.replay(self, [as_cell(cell, self.cells) for cell in moves])[-1]

    def move_values(self, position: Position) -> dict[int, int]:
        """Ask the solver what each legal move leads to, if both players then play their best.

        :param position: a position of this game
        :return: a dict from each legal cell to the mover's result: +1, 0 or -1
        """
        if not isinstance(position, Position):
            raise InputError(
                f"move_values takes a Position, not {position!r:.40}.",
                "Make one with game.position(moves=[4, 0]), which also takes board= or observation=.",
            )
        if position.game != self:
            raise InputError(f"The position belongs to the game {position.game}, not {self}.")
        children = self.rules.play(np.array(key_of(position)), np.array(position.legal_moves, dtype=np.int64))
        values = -solve(self.rules).values_of(children)
        return dict(zip(position.legal_moves, values.tolist(), strict=True))

    def solution(self, sample: int | None = None, seed: int | None = None) -> Solution:
        """The right answers as arrays: for a supervised baseline, for held-out positions, or to test a value head.

        >>> import ttt_envs
        >>> ttt_envs.Game("normal").solution(sample=100, seed=0).move_values.shape
        (100, 9)

        :param sample: how many different positions to draw, each as likely as any other. Without a sample, the rows are
            all the unfinished positions, in the order of `Game.positions`. On 4x4 that is 9 million rows
        :param seed: repeats the sample
        :return: an object with four int8 arrays, which have a row for each position. `observations` and `masks` are as
            an environment gives them to the mover. `values` are the mover's results with best play: +1, 0 or -1.
            `move_values` are the mover's results after each move, with -2 for a taken cell
        """
        rng = np.random.default_rng(seed_or_none(seed))
        if sample is None:
            return solution_at(self.rules, unfinished_keys(self.rules))
        return solution_at(self.rules, sampled_keys(self.rules, whole_number("sample", sample, 1), rng))

    def __str__(self) -> str:
        size = "" if self.is_classic else f" {self.rows}x{self.cols} (lines of {self.line})"
        return self.variant + size

    def __reduce__(self) -> tuple[Any, ...]:
        return Game, (self.variant, self.rows, self.cols, self.line)


def as_game(game: Game | str, rows: int | None = None, cols: int | None = None, line: int | None = None) -> Game:
    """The `Game` that a `Game` or a variant's name stands for. Any size that is given replaces the game's own."""
    base = game if isinstance(game, Game) else Game(game)
    if rows is None and cols is None and line is None:
        return base
    return Game(
        base.variant,
        base.rows if rows is None else rows,
        base.cols if cols is None else cols,
        base.line if line is None else line,
    )


def seat_value(game: Game, side: int) -> int:
    """The result that this side gets from the empty board when both players play their best: +1, 0 or -1."""
    return int(solve(game.rules).values[0]) * (-1 if side else 1)


@cache
def _shared_rules(game: Game) -> Rules:
    """One `Rules` object for all equal games, so that their tables and their solution are computed only once."""
    return Rules(VARIANTS[game.variant], game.rows, game.cols, game.line)
