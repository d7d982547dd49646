"""A game as a strip: a row of small boards, one for each move. Text, pictures and HTML all draw these strips."""

from dataclasses import dataclass

from ttt_envs.game.game import seat_value
from ttt_envs.game.history import History
from ttt_envs.scoring.exact.explain import losing_move
from ttt_envs.scoring.verdicts import move_list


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
    """Sentences that name the losing move and the right moves, or "" if the game has no losing move."""
    index = losing_move_in(history)
    if index is None:
        return ""
    game, moves = history.position.game, history.attempts
    values = game.move_values(game.position(moves[:index]))
    right = [cell for cell, value in values.items() if value == max(values.values())]
    fault = "is the losing move" if moves[index] in values else "is on a taken cell"
    better = f"The right move was {right[0]}" if len(right) == 1 else f"Right moves: {move_list(right)}"
    return f"Move {index + 1}, cell {moves[index]}, {fault}. {better}."
