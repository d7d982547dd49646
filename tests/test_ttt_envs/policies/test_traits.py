"""A policy's traits are fixed, and changing one gives another policy."""

import re
from dataclasses import FrozenInstanceError

import numpy as np
import pytest

from ttt_envs import as_policy, make_policy
from ttt_envs.game.history import History


def first_empty(board):
    return board.index(" ")


@pytest.mark.parametrize("make", [lambda: make_policy("random"), lambda: as_policy(first_empty, layout="xo")])
def test_changing_a_trait_leaves_the_original_as_it_was(make):
    original = make()
    changed = original.with_traits(notes=("A note.",))
    assert changed.notes == ("A note.",)
    assert changed.masked == original.masked
    assert make().notes == ()
    assert original.notes == ()


def test_a_trait_cannot_be_assigned():
    with pytest.raises(FrozenInstanceError):
        make_policy("random").traits.immutable = False


@pytest.mark.parametrize("layout", ["xo", "xo-string", "xo-grid", "position"])
def test_a_policys_marks_are_those_of_the_boards_that_it_is_handed(layout):
    handed = []

    def spy(board):
        handed.append(getattr(board, "board", board))
        return 8

    policy = as_policy(spy, layout=layout)
    history = History.replay(policy.game, [0, 4, 1], policy.traits.marks)[-1]
    policy.move(history, np.random.default_rng(0))
    assert re.findall("[XO]", str(handed[-1])) == re.findall("[XO]", history.board)
