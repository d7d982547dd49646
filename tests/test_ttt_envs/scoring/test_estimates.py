import math
import random

import numpy as np
import pytest
from agents_as_written import best_cells, epsilon_greedy, flaky, random_ties
from helpers import always_zero, replay

from ttt_envs import Game, assess, estimate, evaluate
from ttt_envs.scoring.sampling import return_interval


@pytest.mark.slow
def test_random_ties_get_an_estimate_with_no_losses_and_no_certificate():
    figures = estimate(random_ties, opponent="random", layout="xo", seed=0)
    exact = evaluate("perfect", opponent="random")
    assert (figures.games, figures.loss, figures.refutation) == (1000, 0, None)
    assert figures.interval[0] < exact.expected_return < figures.interval[1]
    assert figures.mean_length == pytest.approx(exact.mean_length, abs=0.2)
    assert not hasattr(figures, "certified")
    with pytest.raises(ValueError, match=r"ttt_envs\.estimate"):
        evaluate(random_ties, layout="xo")


def test_a_seed_repeats_the_games_and_leaves_the_global_generators_alone():
    def dice(position):
        return random.choice([np.random.choice(position.legal_moves), position.legal_moves[0]])

    before = random.getstate(), np.random.get_state()[1].tolist()
    runs = [estimate(dice, "misere", "random", layout="position", games=60, seed=seed) for seed in (1, 1, 2)]
    assert runs[0] == runs[1] != runs[2]
    assert (random.getstate(), np.random.get_state()[1].tolist()) == before


@pytest.mark.parametrize(("win", "loss"), [(0.6, 0.3), (0.9, 0), (0, 0.02), (0.01, 0.01), (0, 0.97), (0.5, 0.5)])
@pytest.mark.parametrize("games", [20, 100])
def test_intervals_cover_about_as_often_as_they_claim(win, loss, games):
    covered = 0
    for wins in range(games + 1):
        for losses in range(games + 1 - wins):
            ways = math.comb(games, wins) * math.comb(games - wins, losses)
            chance = ways * win**wins * loss**losses * (1 - win - loss) ** (games - wins - losses)
            if chance > 1e-9:
                low, high = return_interval(wins, losses, games)
                covered += chance * (low <= win - loss <= high)
    assert 0.93 <= covered <= (0.98 if min(win, loss) > 0.1 else 1 + 1e-9)


@pytest.mark.slow
def test_intervals_of_real_games_cover_the_exact_value():
    exact = evaluate("lookahead", "misere", "random", "first", 0.2).expected_return
    runs = [estimate("lookahead", "misere", "random", "first", 0.2, games=40, seed=seed) for seed in range(200)]
    assert 0.9 <= np.mean([run.interval[0] <= exact <= run.interval[1] for run in runs]) <= 0.99


def test_the_hunt_finds_a_fault_that_the_opponent_never_meets():
    figures = estimate(flaky(0.25), games=100, seed=0)
    assert figures.loss == 0 and figures.refutation[:2] == [0, 1]
    assert replay("normal", figures.refutation)["player_2"] == -1


@pytest.mark.parametrize("variant", ["normal", "misere", "notakto"])
def test_the_hunt_finds_rare_random_moves(variant):
    seat = "first" if variant == "notakto" else "second"
    moves = estimate(epsilon_greedy(0.002, 0, variant), variant, seat=seat, layout="position", seed=0).refutation
    assert replay(variant, moves)["player_1" if seat == "first" else "player_2"] == -1


def test_forfeits_are_counted_and_shown():
    figures = estimate(always_zero, opponent="random", seat="first", games=5, seed=0)
    assert (figures.forfeit, figures.loss, figures.mean_length, figures.refutation[2]) == (1, 1, 3, 0)
    assert estimate("random", opponent=always_zero, games=5).forfeit == 0


def test_assess_falls_back_and_says_so(few_throws):
    assessment = assess(random_ties, layout="xo", games=30)
    assert not assessment.certified and "unbeatable" not in str(assessment) and "certified" not in str(assessment)
    assert "estimates from real games" in " ".join(assessment.notes)


def test_an_opponent_with_dice_does_not_cost_a_policy_its_proof():
    assessment = assess("perfect", opponent=random_ties, layout="xo", games=30)
    assert assessment.certified and assessment.seats["first"].lead.games == 30


def test_assess_takes_a_table_that_lacks_positions_that_it_never_reaches():
    table, game = {}, Game()
    queue = [game.position().play(cell) for cell in range(9)]
    for position in queue:
        table[position] = best_cells(position.board)[0]
        after = position.play(table[position])
        queue += [each for cell in after.legal_moves if (each := after.play(cell)).result is None]
    assessment = assess(table.__getitem__, seat="second", layout="position")
    assert assessment.certified and "never reaches" in " ".join(assessment.notes)
    with pytest.raises(ValueError, match="KeyError"):
        assess(table.__getitem__, layout="position")


@pytest.mark.parametrize("options", [{"games": 0}, {"games": 2.5}, {"seed": -1}])
def test_refusals(options):
    with pytest.raises(ValueError, match="whole number"):
        estimate("random", **options)
