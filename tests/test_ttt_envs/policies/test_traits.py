"""A policy's traits are fixed, and changing one gives another policy."""

from dataclasses import FrozenInstanceError

import pytest

from ttt_envs import as_policy, make_policy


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
