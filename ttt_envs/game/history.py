"""A game in progress or finished: its position, and as many of its moves as are known."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import TYPE_CHECKING

from ttt_envs.errors import InputError
from ttt_envs.game.forfeits import forfeits, winners
from ttt_envs.game.position import MARKS, Position, board_in_marks, key_of
from ttt_envs.game.printing import Displayed
from ttt_envs.game.rules import cells_in, holds, ply
from ttt_envs.game.seats import SEATS

if TYPE_CHECKING:
    from ttt_envs.game.game import Game


@dataclass(frozen=True)
class History(Displayed):
    """A position and the moves that led to it. It prints as a row of boards."""

    position: Position
    moves: tuple[int, ...] = ()  # the latest legal moves; all of them, unless play began from a board
    forfeited: bool = False  # the player to move chose a taken cell
    taken_cell: int | None = None  # the taken cell that the player chose, if it is known
    marks: str = field(default=MARKS, repr=False, compare=False)  # the first player's and the second's, when drawn

    @classmethod
    def replay(cls, game: Game, moves: Iterable[int], marks: str = MARKS) -> list[History]:
        """The empty board, then the history after each move. The last move may be a forfeit."""
        histories = [cls(game.position(), marks=marks)]
        for cell in moves:
            histories.append(histories[-1].after(cell))
        return histories

    def after(self, cell: int) -> History:
        """The history after the mover chooses `cell`. A taken cell forfeits the game."""
        position = self.position
        if self.forfeited:
            raise InputError(f"The game ended by forfeit, so cell {cell} cannot be played.")
        is_cell = cell in range(position.game.cells)
        if is_cell and not self.over and forfeits(position.game.rules, key_of(position), int(cell)):
            return History(position, self.moves, forfeited=True, taken_cell=cell, marks=self.marks)
        return History(position.play(cell), (*self.moves, cell), marks=self.marks)

    def completed(self) -> History:
        """This history with a move for every mark, as a policy that reads the order of play needs.

        If the game began from a board, the true order of the marks on that board is unknown. Each player's marks then
        count as played from the lowest cell to the highest.
        """
        rules, key = self.position.game.rules, key_of(self.position)
        unknown = ply(key) - len(self.moves)
        if not unknown:
            return self
        first, second = (
            [cell for cell in cells_in(rules.marks(key, side)) if cell not in self.moves] for side in (0, 1)
        )
        earlier = (
            first if rules.variant.shared_marks else [(first, second)[made % 2][made // 2] for made in range(unknown)]
        )
        return replace(self, moves=(*earlier, *self.moves))

    @property
    def board(self) -> str:
        """The cells row by row, in the marks in which this game is drawn. An empty cell is a dot."""
        return board_in_marks(self.position, self.marks)

    @property
    def over(self) -> bool:
        return self.forfeited or self.position.result is not None

    @property
    def winner(self) -> int:
        """The winner: 1 or 2, or 0 in a draw or an unfinished game."""
        return _winner(self.position, self.forfeited)

    def reward(self, side: int) -> int:
        return 0 if not self.winner else 1 if self.winner == side + 1 else -1

    @property
    def attempts(self) -> tuple[int, ...]:
        """The legal moves, followed by the move that forfeited if there was one."""
        return self.moves if self.taken_cell is None else (*self.moves, self.taken_cell)

    @property
    def completed_lines(self) -> list[tuple[int, ...]]:
        rules = self.position.game.rules
        marks = rules.marks(key_of(self.position), 2 - self.position.to_move)
        return [line for line in rules.lines if all(holds(marks, cell) for cell in line)]

    def owner(self, cell: int) -> int | None:
        """The player, 1 or 2, who marked `cell`, or None. In Notakto both play X, so only `moves` can tell."""
        if not self.position.game.rules.variant.shared_marks:
            return {"O": 1, "X": 2}.get(self.position.board[cell])
        if cell not in self.moves:
            return None
        moves_ago = len(self.moves) - self.moves.index(cell)
        return (self.position.to_move - 1 + moves_ago) % 2 + 1

    @property
    def rule(self) -> str:
        game = self.position.game
        return f"{game.rules.variant.title}: {game.rules.variant.rule.format(line=game.line)}"

    def mark_of(self, player: int) -> str:
        return "X" if self.position.game.rules.variant.shared_marks else self.marks[player - 1]

    def player_name(self, player: int) -> str:
        return f"{SEATS[player - 1].capitalize()} player ({self.mark_of(player)})"

    @property
    def status(self) -> str:
        """Whose move it is, or the result, in words."""
        return self.status_with(self.player_name)

    def status_with(self, name_of: Callable[[int], str]) -> str:
        """Whose move it is, or the result, where `name_of` gives the name of player 1 or 2."""
        if not self.over:
            return f"{name_of(self.position.to_move)} to move"
        if not self.winner:
            return "Draw"
        return f"{name_of(self.winner)} wins{' by forfeit' if self.forfeited else ''}"


@lru_cache(1 << 13)
def _winner(position: Position, forfeited: bool) -> int:
    return int(winners(position.game.rules, key_of(position), forfeited))
