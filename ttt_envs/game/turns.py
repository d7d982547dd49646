"""The positions about which a policy is asked, in every form that one might need."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Self, TypeAlias

import numpy as np

from ttt_envs.game.game import Game
from ttt_envs.game.position import MARKS, board_in_marks, position_at
from ttt_envs.game.rules import EMPTY_BOARD, Array, mover

# For each position, the cells that were played to reach it. None where the order is not known.
MoveLists: TypeAlias = Sequence[tuple[int, ...]] | None


@dataclass(frozen=True)
class Turns:
    """A batch of positions in which a policy must choose a move. Every array has one row for each position."""

    game: Game
    keys: Array
    observations: Array  # as each mover sees the board
    masks: Array
    move_lists: MoveLists = None

    @classmethod
    def at(cls, game: Game, keys: Array, move_lists: MoveLists = None) -> Self:
        return cls(game, keys, game.rules.observations(keys, mover(keys)), game.rules.masks(keys), move_lists)

    @classmethod
    def after(cls, game: Game, moves: Sequence[int]) -> Self:
        """The one turn that follows these moves."""
        return cls.at(game, np.array([reduce(game.rules.play, moves, EMPTY_BOARD)]), [tuple(moves)])

    def so_far(self) -> list["Turns"]:
        """All the mover's turns in these games, from its first up to these. The games must be of equal length."""
        assert self.move_lists is not None
        keys = [np.full(len(self), EMPTY_BOARD, dtype=np.int64)]
        for cells in np.array(self.move_lists, dtype=np.int64).T:
            keys.append(self.game.rules.play(keys[-1], cells))
        own_plies = range(len(self.move_lists[0]) % 2, len(keys), 2)
        return [Turns.at(self.game, keys[ply], [moves[:ply] for moves in self.move_lists]) for ply in own_plies]

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, rows: slice | Array) -> "Turns":
        move_lists = self.move_lists
        if move_lists is not None:
            move_lists = move_lists[rows] if isinstance(rows, slice) else [move_lists[row] for row in rows]
        return Turns(self.game, self.keys[rows], self.observations[rows], self.masks[rows], move_lists)

    def describe(self, row: int, marks: str = MARKS) -> str:
        """The position in one row, in words for an error message. `marks` are the first player's and the second's."""
        board = board_in_marks(position_at(self.game, self.keys[row]), marks)
        return f"position {board!r}{self.order_of_play(row)}"

    def order_of_play(self, row: int) -> str:
        """The moves that led to one row's position, as a remark to add to an error message, or "" if none are known."""
        moves = self.move_lists[row] if self.move_lists else ()
        return f" (after the moves {','.join(map(str, moves))})" if moves else ""
