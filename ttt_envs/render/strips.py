"""A game as a strip: a row of small boards, one for each move. Text, pictures and HTML all draw these strips."""

from dataclasses import dataclass

from ttt_envs.game.game import seat_value
from ttt_envs.game.history import History
from ttt_envs.game.seats import SEATS
from ttt_envs.scoring.exact.explain import losing_move


@dataclass(frozen=True)
class Panel:
    """One board of a strip."""

    number: int  # the move's number, counted from 1
    cell: int
    after: History
    is_losing: bool


def panels(history: History) -> list[Panel]:
    game, moves, culprit = history.position.game, history.attempts, losing_move_in(history)
    steps = zip(moves, History.replay(game, moves, history.marks)[1:], strict=True)
    return [Panel(index + 1, cell, after, index == culprit) for index, (cell, after) in enumerate(steps)]


def losing_move_in(history: History) -> int | None:
    """The index of the losing move, or None if the game is unfinished or has the result that best play gives.

    In any other game, one player got a worse result than best play guarantees for their seat. The losing move is that
    player's first move after which the guaranteed result could no longer be forced.
    """
    game = history.position.game
    short = [side for side in (0, 1) if history.over and history.reward(side) < seat_value(game, side)]
    return losing_move(game, short[0], history.attempts) if short else None


def lesson(history: History) -> str:
    """A sentence that names the losing move and the right moves, or "" if the game has no losing move."""
    index = losing_move_in(history)
    if index is None:
        return ""
    game, cell, side = history.position.game, history.attempts[index], index % 2
    values = game.move_values(game.position(history.attempts[:index]))
    best = max(values.values())
    *others, last = (str(each) for each in values if values[each] == best)
    right_cells = f"{', '.join(others)} or {last}" if others else last
    player = f"the {SEATS[side]} player" if game.rules.variant.shared_marks else history.mark_of(side + 1)
    mistake = f"took cell {cell}" if cell in values else f"chose cell {cell}, which was not empty"
    result = "led to a win" if best > 0 else "held the draw"
    return f"Move {index + 1} is the losing move: {player} {mistake}, and cell {right_cells} would have {result}."
