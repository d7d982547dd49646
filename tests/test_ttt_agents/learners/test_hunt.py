"""The hunt, tried on stand-in networks that are built from the tests' own reference implementation of the game."""

import numpy as np
import pytest
import reference
from helpers import outcome_of

import ttt_agents
from ttt_agents.learners.hunt import hunt
from ttt_envs import Game
from ttt_envs.game.position import position_at


def network_of(variant, blunders=(), sees_values=False):
    """A stand-in network that plays perfectly, except that it makes a worst move on the boards in `blunders`."""

    def network(keys):
        boards = [position_at(Game(variant), key).board for key in keys.tolist()]
        values = [reference.move_values(variant, board) for board in boards]
        logits = np.array([[each.get(cell, 0) for cell in range(9)] for each in values], dtype=float)
        logits[[board in blunders for board in boards]] *= -1
        knows = [sees_values or board == reference.EMPTY for board in boards]
        return logits, np.array([max(each.values()) for each in values]) * knows

    return network


def hunted(variant, network, width=8192):
    """The boards that six seeded hunts blame, and the counts of positions that the hunts visit."""
    results = [hunt(Game(variant).rules, network, width, False, np.random.default_rng(seed)) for seed in range(6)]
    boards = {position_at(Game(variant), key).board for blamed, _ in results for key in blamed.tolist()}
    return boards, {visited for _, visited in results}


def reachable(variant, player):
    boards = {reference.EMPTY}
    for board in filter(lambda board: board in boards, reference.unfinished(variant)):
        values = reference.move_values(variant, board)
        cells = [max(values, key=values.get)] if reference.to_move(board) == player else values
        boards |= {reference.play(variant, board, cell) for cell in cells}
    return boards & set(reference.unfinished(variant))


@pytest.mark.parametrize("variant", reference.VARIANTS)
def test_it_visits_all_of_a_perfect_networks_games_and_blames_nothing(variant):
    players = [1] if variant == "notakto" else [1, 2]
    assert hunted(variant, network_of(variant, sees_values=True)) == (
        set(),
        {len(reachable(variant, each)) for each in players},
    )


@pytest.mark.parametrize("sees_values", [False, True], ids=["by the result", "by its own value"])
def test_it_blames_a_blunder(sees_values):
    board = "OO..X...."
    blamed, _ = hunted("normal", network_of("normal", [board], sees_values))
    assert board in blamed
    assert len(blamed) < 40


def test_its_width_bounds_each_ply():
    assert max(hunted("normal", network_of("normal"), width=3)[1]) <= 1 + 3 * 8


def test_the_positions_that_it_visits_are_logged_beside_the_steps():
    run = ttt_agents.train(
        {"algo": "alphazero", "goal": "budget", "games": 16, "steps": 64, "alphazero": {"hunt_every": 2}}
    )
    last = outcome_of(run.folder)[0][-1]
    assert float(last["hunt/visited"]) > float(last["hunt/searched"]) > 0
    assert last["steps"] == "64"
