"""The expected figures come from an independent enumeration in fractions."""

from fractions import Fraction as F
from functools import cache

import numpy as np
import pytest
import reference
from reference import VARIANTS, anyone, tally

from ttt_envs import Game, evaluate, make_policy
from ttt_envs.policies.paper import STRATEGIES


@cache
def table(name, variant):
    return reference.table(make_policy(name, variant), variant)


def any_of(name, variant):
    return {board: dict.fromkeys(cells, 1) for board, cells in table(name, variant).items()}


@pytest.mark.parametrize(
    ("name", "variant", "seat", "opening", "games"),
    [
        ("paper", "normal", 1, (), (216, 16, 0)),
        ("paper", "misere", 1, (), (168, 192, 0)),
        ("paper", "notakto", 1, (), (416, 0, 0)),
        ("paper", "normal", 1, (4, 1), (34, 0, 0)),
        ("paper", "misere", 2, (0,), (32, 0, 530)),
        ("paper", "misere", 2, (1,), (182, 0, 1094)),
        ("paper-repaired", "misere", 2, (0,), (0, 0, 294)),
        ("paper-repaired", "misere", 2, (1,), (0, 0, 214)),
        ("paper-basic", "notakto", 1, (), (888, 0, 120)),
    ],
)
def test_games_against_anyone(name, variant, seat, opening, games):
    players = [any_of(name, variant), anyone(variant)]
    assert tally(variant, *(players if seat == 1 else players[::-1]), opening) == games


@pytest.mark.parametrize(
    ("name", "variant", "chances"),
    [
        ("random", "normal", (F(737, 1260), F(8, 63), F(121, 420))),
        ("random", "misere", (F(121, 420), F(8, 63), F(737, 1260))),
        ("random", "notakto", (F(61, 126), 0, F(65, 126))),
        ("paper", "normal", (F(95, 96), F(1, 96), 0)),
        ("paper", "misere", (F(1, 2), F(1, 2), 0)),
        ("paper", "notakto", (1, 0, 0)),
        ("paper-basic", "notakto", (F(11, 12), 0, F(1, 12))),
    ],
)
def test_first_seat_against_random(name, variant, chances):
    score = evaluate(name, variant, "random", "first")
    assert (score.win, score.draw, score.loss) == pytest.approx([*map(float, chances)], abs=1e-12)
    assert tally(variant, table(name, variant), table("random", variant)) == chances


@pytest.mark.parametrize(
    ("variant", "worst_cases", "best_against_random"),
    [
        ("normal", (0, -59 / 64), (191 / 192, 874 / 945)),
        ("misere", (0, -1), (27 / 32, 944 / 945)),
        ("notakto", (1, -1), (1, 311 / 315)),
    ],
)
def test_worst_cases_and_best_returns(variant, worst_cases, best_against_random):
    scores = [evaluate("paper", variant, "random", seat) for seat in ("first", "second")]
    assert [score.worst_case for score in scores] == pytest.approx(worst_cases, abs=1e-12)
    assert [score.expected_return + score.regret for score in scores] == pytest.approx(best_against_random, abs=1e-12)


@pytest.mark.parametrize(("variant", "shown", "of"), [("normal", 57, 2097), ("misere", 61, 2097), ("notakto", 17, 113)])
def test_the_paper_shows_few_second_seat_positions(variant, shown, of):
    paper, layer, seen = table("paper", variant), {reference.EMPTY}, set()
    while layer := {board for board in layer if board in paper}:
        seen |= {board for board in layer if reference.to_move(board) == 2}
        moves = {board: reference.empty_cells(board) if board in seen else paper[board] for board in layer}
        layer = {reference.play(variant, board, cell) for board in layer for cell in moves[board]}
    assert (len(seen), len(reference.unfinished(variant, 2))) == (shown, of)


@pytest.mark.parametrize(
    ("name", "variant", "moves", "player", "since"),
    [
        ("paper", "misere", [0, 5, 1, 3, 6, 8, 7, 2], 2, 0),
        ("paper", "misere", [1, 3, 0, 5, 6, 8, 7, 2], 2, 0),
        ("paper-basic", "notakto", [4, 0, 1, 3, 2], 1, 0),
        ("paper", "normal", [4, 0, 1, 7, 2, 6, 3, 8], 1, 3),
    ],
)
def test_known_lost_games(name, variant, moves, player, since):
    game = Game(variant)
    for index in range(since, len(moves)):
        position = game.position(moves[:index])
        assert position.to_move != player or moves[index] in table(name, variant)[position.board]
    assert game.position(moves).result == (-1 if player == 1 else 1)


@pytest.mark.parametrize(
    ("variant", "moves", "module", "cells"),
    [
        ("normal", [], "centre", [4]),
        ("normal", [4, 1], "good choice", [0, 2]),
        ("normal", [4, 0], "good choice", [2, 6]),
        ("normal", [0, 4], "clever choice", [1, 2, 3, 6]),
        ("normal", [0, 3, 1, 4], "emergency", [2]),
        ("normal", [0, 4, 1], "emergency", [2]),
        ("misere", [4, 0], "mirror", [8]),
        ("misere", [1], "labelled graph", [3, 5, 6, 8]),
        ("notakto", [4, 1], "keep distance", [6, 8]),
        ("notakto", [2, 4], "keep distance", [3, 7]),
        ("notakto", [4, 1, 6], "safe cell", [0, 3, 5, 8]),
    ],
)
def test_which_module_decides(variant, moves, module, cells):
    assert STRATEGIES["paper"][variant].decide(Game(variant).position(moves)) == (module, cells)


@pytest.mark.parametrize("variant", VARIANTS)
def test_baselines_in_every_position(variant):
    def reward(board, cell):
        return (reference.result(variant, reference.play(variant, board, cell)) or 0) * (
            3 - 2 * reference.to_move(board)
        )

    def foresight(board, cell):
        after = reference.play(variant, board, cell)
        replies = reference.empty_cells(after) if reference.result(variant, after) is None else []
        return reward(board, cell), not any(reward(after, reply) > 0 for reply in replies)

    for board in reference.unfinished(variant):
        empty = reference.empty_cells(board)
        ranks = {
            "random": dict.fromkeys(empty, 0),
            "perfect": reference.move_values(variant, board),
            "lookahead": {cell: foresight(board, cell) for cell in empty},
        }
        for name, rank in ranks.items():
            best = [cell for cell in empty if rank[cell] == max(rank.values())]
            assert table(name, variant)[board] == dict.fromkeys(best, F(1, len(best)))
        assert set(table("paper", variant)[board]) <= set(empty)


OTHER_LABELS = {
    "the largest count on one open line": lambda lines: max(
        (line.count("O") for line in lines if "X" not in line), default=0
    ),
    "open lines": lambda lines: sum("X" not in line for line in lines),
    "open lines with a mark": lambda lines: sum("X" not in line and "O" in line for line in lines),
    "marks on all lines": lambda lines: sum(line.count("O") for line in lines),
}


@pytest.mark.parametrize("label", OTHER_LABELS.values(), ids=OTHER_LABELS)
def test_the_docs_other_readings_of_the_labelled_graph_lose_too(label):
    def smallest(board):
        empty = reference.empty_cells(board)
        safe = [cell for cell in empty if reference.result("misere", reference.play("misere", board, cell)) != 1]
        labels = {
            cell: label([[board[each] for each in line] for line in reference.LINES if cell in line])
            for cell in safe or empty
        }
        return {cell: 1 for cell in labels if labels[cell] == min(labels.values())}

    second = {board: smallest(board) for board in reference.unfinished("misere", 2)}
    for opening in (0, 1):
        first_player_wins, _, _ = tally("misere", anyone("misere"), second, [opening])
        assert first_player_wins


def test_noise_spreads_over_the_legal_moves():
    (row,) = reference.ask(make_policy("paper", "misere", noise=0.7), "misere", ["X...O...."])
    assert row == pytest.approx([0, 0.1, 0.1, 0.1, 0, 0.1, 0.1, 0.1, 0.4])


def test_a_batch_may_hold_finished_games_but_not_impossible_ones():
    paper, boards = make_policy("paper"), [reference.observation("normal", board) for board in ("OOOXX....", "." * 9)]
    assert paper(np.array(boards), np.ones((2, 9), dtype=np.int8)) == pytest.approx(
        np.array([[1 / 9] * 9, np.eye(9)[4]])
    )
    with pytest.raises(ValueError, match="impossible"):
        reference.ask(paper, "normal", ["OO.O.O..."])
    with pytest.raises(ValueError, match=r"ttt_envs\.act"):
        paper(boards[1], np.ones(9))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("papr", "normal"), "Did you mean 'paper'"),
        (("paper-basic", "normal"), "notakto only"),
        (("paper-repaired", "notakto"), "misere only"),
        (("paper", Game("normal", 3, 4)), "use 'perfect'"),
        (("paper", Game("normal", 3, 3, 2)), "use 'perfect'"),
        (("random", "normal", 1.5), "from 0 to 1"),
        (("random", "normal", float("nan")), "from 0 to 1"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(ValueError, match=message):
        make_policy(*arguments)
