"""Agents whose move depends on the order of play."""

from fractions import Fraction

import numpy as np
import pytest
import reference
import torch
from agents_as_written import board_after, remembers
from helpers import lowest_cell, make, make_vec, random_legal, replay
from sb3_contrib import RecurrentPPO

import ttt_agents
from ttt_envs import Game, act, as_policy, assess, estimate, evaluate, refute


def follows_the_last_move(moves, cells=9):
    start = moves[-1] + moves[0] if moves else 3
    return next(cell % cells for cell in range(start, start + cells) if cell % cells not in moves)


def against_random(agent, variant, player, moves=()):
    """Win, draw and loss, by playing every game."""
    board = board_after(moves, variant)
    if (result := reference.result(variant, board)) is not None:
        return np.array([result * (3 - 2 * player) == each for each in (1, 0, -1)]) * Fraction(1)
    if len(moves) % 2 + 1 != player:
        cells = reference.empty_cells(board)
        return sum(against_random(agent, variant, player, (*moves, cell)) for cell in cells) / len(cells)
    cell = agent(list(moves))
    return np.array([0, 0, 1]) if cell in moves else against_random(agent, variant, player, (*moves, cell))


@pytest.mark.parametrize("variant", reference.VARIANTS)
@pytest.mark.parametrize("player", [1, 2])
def test_exact_scores_match_every_real_game(variant, player):
    seat, other_seat = ("first", "second")[:: 3 - 2 * player]
    expected = against_random(follows_the_last_move, variant, player).astype(float)
    score = evaluate(follows_the_last_move, variant, "random", seat, layout="moves")
    assert (score.win, score.draw, score.loss) == pytest.approx(expected)
    assert refute(follows_the_last_move, variant, seat, layout="moves") == score.refutation
    if moves := score.refutation:
        assert all(follows_the_last_move(moves[:n]) == moves[n] for n in range(player - 1, len(moves), 2))
        assert replay(variant, moves)[f"player_{player}"] < 1
    mirrored = evaluate("random", variant, follows_the_last_move, other_seat, layout="moves")
    assert (mirrored.loss, mirrored.draw, mirrored.win) == pytest.approx(expected)


def test_a_proof():
    assessment = assess(remembers, layout="moves", mistakes=True)
    assert assessment.certified
    assert all("move sequences" in seat.verdict.evidence for seat in assessment.seats.values())
    assert assessment.seats["second"].lead.optimal_move_rate == 1


@pytest.mark.slow
@pytest.mark.parametrize("noise", [0, 0.4])
def test_two_agents_with_a_memory_meet(noise):
    options = {"opponent": follows_the_last_move, "noise": noise, "layout": "moves"}
    exact, sampled = evaluate(remembers, **options), estimate(remembers, games=600, seed=0, **options)
    assert sampled.interval[0] - 0.02 <= exact.expected_return <= sampled.interval[1] + 0.02
    assert exact.regret >= 0


def test_a_recurrent_model_is_scored_as_it_predicts_live_and_from_a_zip():
    model = RecurrentPPO("MlpLstmPolicy", make("normal"), policy_kwargs={"lstm_hidden_size": 8}, seed=0)
    for weights in model.policy.parameters():
        torch.nn.init.normal_(weights, std=0.7)

    def predicted(moves):
        state = None
        for made in range(len(moves) % 2, len(moves) + 1, 2):
            cell, state = model.predict(reference.observation("normal", board_after(moves[:made])), state, None, True)
        return int(cell)

    model.save("model")
    for player, seat in enumerate(("first", "second"), 1):
        expected = against_random(predicted, "normal", player).astype(float)
        for policy in (model, ttt_agents.load("model.zip")):
            score = evaluate(policy, opponent="random", seat=seat)
            assert (score.win, score.draw, score.loss) == pytest.approx(expected)
    assert evaluate(as_policy(model, mask=True)).forfeit == 0


def test_too_many_games_get_an_estimate():
    game = Game("notakto", 4, 4)

    def agent(moves):
        return follows_the_last_move(moves, 16)

    with pytest.raises(ValueError, match=r"too many.*ttt_envs\.estimate"):
        evaluate(agent, game, layout="moves")
    assert assess(agent, game, layout="moves", games=10).seats["first"].lead.games == 10


@pytest.mark.parametrize("variant", ["normal", "notakto"])
def test_an_environments_opponent_gets_the_moves_of_its_own_game(variant):
    seen = []

    def watcher(moves):
        seen.append(moves)
        return follows_the_last_move(moves)

    opponent, rng = as_policy(watcher, variant, layout="moves"), np.random.default_rng(0)
    games = make_vec(variant, 32, opponent=opponent, seat="first")
    info = games.reset(seed=0)[1]
    for _ in range(20):
        info = games.step(random_legal(info["action_mask"], rng))[-1]
    assert all(follows_the_last_move(moves[:n]) == moves[n] for moves in seen for n in range(1, len(moves), 2))
    game = make(variant, opponent=opponent, seat="first")
    game.reset(options={"board": "X...O...." if variant == "normal" else "X...X...."})
    game.step(1)
    assert seen[-1] == ([4, 0, 1] if variant == "normal" else [0, 4, 1])


def test_a_board_alone_is_refused():
    observation = {"observation": reference.observation("normal", reference.EMPTY), "action_mask": np.ones(9)}
    with pytest.raises(ValueError, match="has a memory"):
        act(as_policy(remembers, layout="moves"), observation)
    assert act(lowest_cell, observation) == 0
