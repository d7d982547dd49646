"""Which move a finished game is blamed on, against the plain statement of the games."""

import pytest
import reference

from ttt_envs import Game
from ttt_envs.render.strips import lesson, losing_move_in, panels

FORGIVEN = [1, 3, 8, 0, 5, 2, 7, 4, 6]  # in misère move 1 loses, the opponent errs, and move 7 loses again


def finished_games(variant, board, moves, first_slips, seen):
    """Every way to end the game, with the index of the move to blame, or None if nobody fell short.

    `first_slips` holds, by side, the index of the first move that was worth less than the seat. Of the orders
    of moves that lead to the same board with slips by the same sides, only one goes on to a further legal move.
    """
    first_value = max(reference.move_values(variant, reference.EMPTY).values())
    result = reference.result(variant, board)
    if result is not None:
        yield moves, None if result == first_value else first_slips[0 if result < first_value else 1]
        return
    side = len(moves) % 2
    seat_value = (first_value, -first_value)[side]
    slipped = {side: len(moves)} | first_slips
    if moves:  # a forfeit, which falls short only in a seat that is not lost anyway
        yield [*moves, moves[0]], slipped[side] if seat_value > -1 else None
    if (state := (board, frozenset(first_slips))) not in seen:
        seen.add(state)
        for cell, value in reference.move_values(variant, board).items():
            after, slips = reference.play(variant, board, cell), slipped if value < seat_value else first_slips
            yield from finished_games(variant, after, [*moves, cell], slips, seen)


@pytest.mark.slow
@pytest.mark.parametrize("variant", reference.VARIANTS)
def test_a_game_through_any_move_is_blamed_on_the_first_move_that_gives_up_the_seats_value(variant):
    game = Game(variant)
    for moves, index in finished_games(variant, reference.EMPTY, [], {}, set()):
        assert losing_move_in(game.replay(moves)) == index, moves


def test_a_strip_marks_a_losing_move_that_the_opponent_forgave():
    assert [panel.number for panel in panels(Game("misere").replay(FORGIVEN)) if panel.is_losing] == [1]


@pytest.mark.parametrize(
    ("variant", "moves", "advice"),
    [
        ("misere", FORGIVEN, "O took cell 1, and cell 4 would have held the draw."),
        ("notakto", [0, 8, 1, 7, 2], "the first player took cell 0, and cell 4 would have led to a win."),
    ],
)
def test_the_lesson_names_the_only_right_opening(variant, moves, advice):
    assert lesson(Game(variant).replay(moves)) == f"Move 1 is the losing move: {advice}"
