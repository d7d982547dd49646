import itertools

import numpy as np
import pytest
import reference
from agents_as_written import encoded
from helpers import slow_except
from reference import VARIANTS

from ttt_envs import Game, as_policy, env
from ttt_envs.game.layouts import LAYOUTS
from ttt_envs.game.position import key_of

NAMED = [
    *(f"{kind}{fixed}" for kind in ("planes", "channels", "one-hot") for fixed in ("", "-fixed")),
    *map("".join, itertools.product(("signed", "digits"), ("", "-fixed"), ("", "-grid"))),
    "xo",
    "xo-grid",
]


def seen_by_a_function(game, positions, layout, **options):
    seen = []

    def look(board):
        seen.append(board)
        return [0] * len(board) if options else 0

    as_policy(look, game, layout=layout, **options).answer(np.array([*map(key_of, positions)]))
    return seen[0] if options else seen


def test_the_list_is_whole():
    assert set(LAYOUTS) == {*NAMED, "position", "moves", "xo-string", "pettingzoo"}


@pytest.mark.parametrize(
    "game",
    slow_except(
        [*map(Game, VARIANTS), Game("misere", 2, 4), Game("notakto", 4, 3)],
        quick=[Game("notakto"), Game("misere", 2, 4)],
    ),
    ids=str,
)
def test_every_layout_matches_an_independent_encoder_in_every_position(game):
    positions = list(game.positions())
    for layout in NAMED:
        expected = [encoded(layout, game.variant, each.board, (game.rows, game.cols)) for each in positions]
        for options in ({}, {"batched": True}):
            seen = seen_by_a_function(game, positions, layout, **options)
            assert [board if "xo" in layout else board.tolist() for board in seen] == expected, layout
    assert seen_by_a_function(game, positions, "xo-string") == [
        *map("".join, seen_by_a_function(game, positions, "xo"))
    ]
    assert seen_by_a_function(game, positions, "position") == positions
    assert seen_by_a_function(game, positions, lambda position: position.board) == [each.board for each in positions]


@pytest.mark.parametrize("variant", VARIANTS)
def test_positions_lists_each_unfinished_position_once(variant):
    assert sorted(position.board for position in Game(variant).positions()) == sorted(reference.unfinished(variant))


def test_the_layout_pettingzoo_is_what_our_own_environment_gives():
    environment = env("misere")
    for position in list(Game("misere").positions())[::40]:
        environment.reset(options={"board": position.board})
        np.testing.assert_equal(seen_by_a_function(position.game, [position], "pettingzoo"), [environment.last()[0]])


def test_positions_are_found_as_they_are_asked_for():
    assert sum(1 for _ in Game("normal", 3, 4).positions()) == 79_563
    first = list(itertools.islice(Game("normal", 4, 4, 4).positions(), 18))
    assert [16 - position.board.count(".") for position in first] == [0] + [1] * 16 + [2]


def test_an_unknown_layout_lists_the_known():
    with pytest.raises(ValueError, match=r"Did you mean 'signed'.*xo-grid"):
        as_policy(print, layout="singed")
