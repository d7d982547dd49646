"""What we assumed about an agent is shown."""

import re
import warnings

import pytest
import torch
from agents_as_written import best_cells, board_of_letters
from torch import nn

from ttt_envs import assess, estimate, evaluate, refute

TABLE = {"[0. 0. 0. 0. 0. 0. 0. 0. 0.]": 4}


def column_first(board, player):
    return divmod(best_cells(board_of_letters(board))[0], 3)[::-1]


def keys_never_match(board):
    return TABLE.get(str(board), board.tolist().index(0))


def test_the_call_that_is_shown_gives_the_answer_that_is_shown():
    assessment = assess(column_first, layout="xo")
    for seat in assessment.seats.values():
        call, _, answer = seat.losing_call.partition(" returned ")
        row, col = eval(call)
        assert answer == f"{(row, col)}, which we read as cell {3 * row + col}"
        assert 3 * row + col in seat.lead.refutation
    assert assessment.seats["second"].losing_call in re.sub(r"\n +", " ", str(assessment))
    assert "column_first([" in assessment._repr_html_()


@pytest.mark.parametrize(
    ("agent", "layout"),
    [
        (keys_never_match, "signed"),
        (lambda observation: observation["action_mask"].argmax(), "pettingzoo"),
        (lambda board: board.rindex(" "), "xo-string"),
    ],
)
def test_blind_play_is_called_a_possible_misreading_within_one_screen(agent, layout):
    assessment = assess(agent, layout=layout)
    assert ["misread" in warning for warning in assessment.warnings] == [True]
    lines = str(assessment).splitlines()
    assert len(lines) <= 22
    assert max(map(len, lines)) <= 80
    for judge in (evaluate, refute):
        with pytest.warns(UserWarning, match="may misread the board"):
            judge(agent, layout=layout)


def test_our_own_policies_and_agents_that_are_merely_weak_get_no_such_warning():
    with warnings.catch_warnings(action="error"):
        assert evaluate("random").refutation
        assert evaluate(lambda board, mask: mask / mask.sum(), layout="xo").refutation
    assert not assess("lookahead").seats["second"].losing_call


def test_a_network_shows_its_board():
    torch.manual_seed(0)
    seat = assess(nn.Linear(9, 9), layout="signed", seat="second").seats["second"]
    assert "array([" in seat.losing_call and "-1" in seat.losing_call


def test_a_network_shows_the_board_of_its_own_layout_function_even_under_one_of_our_names():
    def signed(position):
        return [7] * 9

    seat = assess(nn.Linear(9, 9), layout=signed, seat="second").seats["second"]
    assert seat.losing_call.startswith(f"Linear({[7] * 9})")


def test_a_printed_result_names_its_seat_and_opponent():
    for result in (
        evaluate("paper", opponent="lookahead", seat="first"),
        estimate("paper", "normal", "lookahead", "first", games=2),
    ):
        assert (result.seat, result.opponent) == ("first", "lookahead")
        assert all(
            "as first player" in text and "against lookahead" in text for text in (str(result), result._repr_html_())
        )
