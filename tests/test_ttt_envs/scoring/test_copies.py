"""A copy notices every change to itself, because an unchanged copy is asked again in other games."""

import pytest

from ttt_envs.scoring.copying.copies import Copies


class Plain:
    def __init__(self):
        self.history = []


class WithSlots:
    __slots__ = ("history",)

    def __init__(self):
        self.history = []


class InTheClass:
    history = []  # noqa: RUF012


@pytest.mark.parametrize("agent", [Plain(), WithSlots(), InTheClass])
def test_a_list_that_replaces_an_equal_one_is_a_change(agent):
    copy = Copies(agent, agent).new()
    has_changed = copy.watch()
    assert not has_changed()
    copy.thing.history = []
    assert has_changed()
