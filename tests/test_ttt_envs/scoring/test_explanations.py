import pytest
import reference
from helpers import lowest_cell, replay

from ttt_envs import Game, as_policy, assess, evaluate, make_policy
from ttt_envs.scoring.claims import check_claims
from ttt_envs.scoring.exact import explain
from ttt_envs.scoring.exact.matches import Opponent
from ttt_envs.scoring.exact.tables import PolicyTable


def answers(policy, variant, side):
    return PolicyTable.everywhere(as_policy(policy, variant), side)


def test_mistakes_are_exactly_the_positions_that_lose_value_likeliest_first():
    count, listed = explain.mistakes(answers(lowest_cell, "normal", 1), Opponent(make_policy("random"), 0), 10_000)
    expected = {}
    for board in reference.unfinished("normal", 2):
        values = reference.move_values("normal", board)
        if values[min(values)] < (best := max(values.values())):
            expected[board] = [min(values)], [cell for cell in values if values[cell] == best], best
    assert {each.board: (each.plays, each.right_moves, each.value) for each in listed} == expected
    assert count == len(expected)
    assert listed[0].chance == pytest.approx(1 / 9)
    assert [each.chance for each in listed] == sorted((each.chance for each in listed), reverse=True)


@pytest.mark.parametrize(
    ("variant", "side", "moves", "index"),
    [
        ("normal", 1, [4, 1, 0, 8, 3, 5, 6], 1),
        ("normal", 1, [0, 1, 2, 4, 3, 8, 6], 1),  # the opponent forgave this move, and it erred again
        ("misere", 0, [1, 3, 8, 0, 5, 2, 7, 4, 6], 0),
        ("normal", 0, [0, 4, 0], 2),
        ("notakto", 0, [4, 1, 0, 3, 2], 2),
    ],
)
def test_the_losing_move(variant, side, moves, index):
    assert explain.losing_move(Game(variant), side, moves) == index


def test_agreement_stands_beside_its_count_and_what_perfect_play_gets():
    (perfect,) = [row for row in explain.agreement(answers("perfect", "misere", 0)) if row.module == "mirror"]
    (row,) = [row for row in explain.agreement(answers(lowest_cell, "misere", 0)) if row.module == "mirror"]
    assert row.by_perfect == perfect.agreement
    assert perfect.reached_by_perfect == perfect.reached_agreement
    lines = str(assess(lowest_cell, "misere", seat="first", full=True)).splitlines()
    counts = [int(line.split()[2]) for line in lines if line.split()[:2] == ["first", "mirror"]]
    assert counts == [row.positions, row.reached_positions]


def test_agreement_by_module():
    assert {row.agreement for row in explain.agreement(answers("paper", "misere", 0))} == {1}
    rows = {row.module: row for row in explain.agreement(answers("perfect", "notakto", 0))}
    # After an edge both winning moves are knight's moves; after a corner, two of the four.
    assert (rows["keep distance"].positions, rows["keep distance"].agreement) == (8, 0.75)
    assert rows["keep distance"].by_chance == pytest.approx(2 / 7)
    assert sum(row.positions for row in rows.values()) == 230 - 113


def test_the_noise_curve_runs_from_the_paper_to_random_play():
    curve = explain.noise_curve(answers("lookahead", "normal", 1), Opponent(make_policy("paper"), 0))
    assert (curve[0].best_return, curve[-1].best_return) == pytest.approx((0, 874 / 945))
    assert (curve[0].random_return, curve[-1].random_return) == pytest.approx((-95 / 96, 121 / 420 - 737 / 1260))
    assert curve[3].expected_return == pytest.approx(evaluate("lookahead", noise=0.3).expected_return)


def test_the_longest_defence_in_notakto():
    assert explain.longest_defence(Opponent(make_policy("paper", "notakto"), 0)) == 6


def test_the_papers_claims():
    claims = {claim.id: claim for claim in check_claims()}
    losers = {"other-choice": "player_1", "labelled-graph": "player_2", "four-colours": "player_1"}
    assert [claim.id for claim in claims.values() if not claim.holds] == ["labelled-graph"]
    assert {claim.id for claim in claims.values() if claim.counterexample} == set(losers)
    for name, loser in losers.items():
        assert replay(claims[name].variant, claims[name].counterexample)[loser] == -1
    games = {
        "normal-unbeatable": [216, 16, 0],
        "forced-win-after-edge": [4 * 34, 0, 0],
        "good-choice": [216 - 4 * 34, 16, 0],
        "mirror": [168, 192, 0],
        "labelled-graph": [4 * (530 + 1094), 0, 4 * (32 + 182)],
        "repaired-graph": [4 * (294 + 214), 0, 0],
        "four-colours": [888, 0, 120],
        "keep-distance": [416, 0, 0],
    }
    assert {name: list(claims[name].counts.values()) for name in games} == games
    assert claims["clever-choice"].counts["return with it"] == pytest.approx(95 / 96)
