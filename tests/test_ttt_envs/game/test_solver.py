"""The expected figures come from an independent enumeration."""

import numpy as np
import pytest

from ttt_envs import Game
from ttt_envs.game.graph import Graph, full_graph
from ttt_envs.game.solver import solve
from ttt_envs.scoring.exact.passes import outcome


@pytest.mark.parametrize(
    ("game", "positions", "unfinished", "value"),
    [
        (Game("normal"), 5_478, 4_520, 0),
        (Game("misere"), 5_478, 4_520, 0),
        (Game("notakto"), 450, 230, 1),
        (Game("normal", 3, 4), 111_973, 79_563, 1),
        (Game("misere", 3, 4), 111_973, 79_563, -1),
        (Game("notakto", 3, 4), 2_990, 1_209, -1),
        (Game("normal", 4, 4), 6_036_001, 3_463_541, 1),
        (Game("misere", 4, 4), 6_036_001, 3_463_541, -1),
        (Game("notakto", 4, 4), 34_318, 10_732, 1),
        (Game("normal", 4, 4, 4), 9_722_011, 9_062_619, 0),
        (Game("misere", 4, 4, 4), 9_722_011, 9_062_619, 0),
        (Game("notakto", 4, 4, 4), 61_950, 38_154, -1),
    ],
    ids=str,
)
def test_counts_and_values(game, positions, unfinished, value):
    graph = full_graph(game.rules)
    assert (len(graph.keys), np.count_nonzero(~graph.finished)) == (positions, unfinished)
    assert max(game.move_values(game.position()).values()) == value


@pytest.mark.parametrize(
    ("variant", "games"),
    [("normal", (131_184, 46_080, 77_904)), ("misere", (77_904, 46_080, 131_184)), ("notakto", (12_864, 0, 10_368))],
)
def test_all_games(variant, games):
    graph = full_graph(Game(variant).rules)
    counted = outcome(graph, graph.legal, 0)
    assert (counted.win, counted.draw, counted.loss) == games


@pytest.mark.parametrize(
    ("variant", "moves", "best"),
    [
        ("normal", [], list(range(9))),
        ("misere", [], [4]),
        ("notakto", [], [4]),
        ("notakto", [4, 1], [6, 8]),
        ("notakto", [4, 2], [0, 3, 7, 8]),
    ],
)
def test_moves_that_hold_the_value(variant, moves, best):
    game = Game(variant)
    values = game.move_values(game.position(moves))
    assert [cell for cell in values if values[cell] == max(values.values())] == best


def test_a_position_from_another_game_is_refused():
    with pytest.raises(ValueError, match="belongs to the game misere"):
        Game("normal").move_values(Game("misere").position())


@pytest.mark.parametrize("variant", ["normal", "misere", "notakto"])
@pytest.mark.parametrize(
    "board", [(3, 3, 3), (3, 4, 3), (2, 5, 2), (1, 7, 3), (2, 5, 4), (1, 2, 2), (2, 6, 3)], ids=str
)
def test_the_dense_arrays_agree_with_a_plain_search_in_every_position(variant, board):
    rules = Game(variant, *board).rules
    plain, best_moves = Graph(rules), {}

    def take_best(block, move_values):
        best = move_values.max(axis=1)
        keeping = rules.bits(move_values == best[:, None]) & rules.free(block.keys)
        best_moves.update(zip(block.keys.tolist(), keeping.tolist(), strict=True))
        return best

    assert np.array_equal(full_graph(rules).keys, plain.keys)
    assert np.array_equal(solve(rules).values_of(plain.keys), plain.backward(take_best)[: len(plain.keys)])
    assert solve(rules).best_moves_of(np.array([*best_moves])).tolist() == [*best_moves.values()]


@pytest.mark.parametrize("game", [Game("misere", 4, 4, 4), Game("normal", 4, 4, 3)], ids=str)
def test_values_on_the_largest_boards_follow_from_their_children(game):
    rules, solution = game.rules, solve(game.rules)
    keys = np.random.default_rng(0).choice(full_graph(rules).keys, 50_000)
    over = rules.finished(keys)
    assert np.array_equal(solution.values_of(keys[over]), rules.results(keys[over]))
    rows, cells = np.nonzero(rules.masks(keys[~over]))
    best = np.full(np.count_nonzero(~over), -1)
    np.maximum.at(best, rows, -solution.values_of(rules.play(keys[~over][rows], cells)))
    assert np.array_equal(solution.values_of(keys[~over]), best)
