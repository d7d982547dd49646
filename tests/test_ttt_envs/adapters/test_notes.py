"""A note is kept for an assumption that could be wrong, and that no call shown to the user reveals."""

import pytest

from ttt_envs import as_policy


def first_empty(board):
    return board.index(" ")


@pytest.mark.parametrize("parameters", ["player", "player='O'", "legal_moves", "mask", "player, legal_moves"])
def test_what_the_call_shows_needs_no_note(parameters):
    assert as_policy(eval(f"lambda board, {parameters}: 0"), "normal", layout="xo").notes == ()


def test_a_maker_that_asks_for_its_mark_needs_no_note():
    assert as_policy(lambda mark: first_empty, "normal", layout="xo", per_game=True).notes == ()


def test_a_mark_that_is_handed_to_a_parameter_of_another_name_is_noted():
    (note,) = as_policy(lambda depth: first_empty, "normal", layout="xo", per_game=True).notes
    assert "depth" in note
