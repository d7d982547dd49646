"""No policy that can lose is ever cleared."""

import random
import warnings

import numpy as np
import pytest
import torch
from agents_as_written import epsilon_greedy, flaky, homework, only_in_batches, perfect_cells, signed
from helpers import lowest_cell, replay, slow_except
from torch import nn

from ttt_envs import as_policy, assess, evaluate, refute


def is_cleared(judge, *arguments, **options):
    try:
        result = judge(*arguments, **options)
    except ValueError as refusal:
        assert "in two ways" in str(refusal) and "ttt_envs.estimate" in str(refusal)
        return False
    return result is None or getattr(result, "certified", False)


@pytest.mark.parametrize("judge", slow_except([evaluate, refute], quick=[evaluate]))
def test_a_losing_move_one_time_in_four_in_one_position(judge):
    assert not any(is_cleared(judge, flaky(0.25, rng=np.random.default_rng(seed))) for seed in range(20))


@pytest.mark.slow
@pytest.mark.parametrize(("variant", "seat"), [("normal", "second"), ("notakto", "first")])
def test_a_random_move_one_time_in_a_thousand(variant, seat):
    for seed in range(20):
        judge = (evaluate, refute)[seed % 2]
        assert not is_cleared(judge, epsilon_greedy(0.001, seed, variant), variant, seat=seat, layout="position")


def test_one_coin_for_a_whole_batch():
    for seed in range(10):
        rng = random.Random(seed)

        def policy(observations, masks, rng=rng):
            return masks.argmax(axis=1) if rng.random() < 0.001 else perfect_cells(observations)

        assert not is_cleared(refute, policy)


@pytest.mark.parametrize("seat", ["first", "second"])
def test_a_policy_that_is_right_only_in_batches_is_judged_as_it_really_plays(seat):
    assert evaluate(only_in_batches, seat=seat) == evaluate(lowest_cell, seat=seat)


def test_batch_normalisation_that_was_left_in_training_mode_inside_a_function():
    network = nn.Sequential(nn.Flatten(), nn.Linear(18, 9), nn.BatchNorm1d(9))
    with pytest.raises(ValueError, match="more than 1 value per channel"):
        evaluate(lambda boards, masks: (network(torch.tensor(boards).float()) + 99 * torch.tensor(masks)).argmax(1))
    assert "training mode" in str(assess(network, seat="second"))


def test_a_module_with_dice_of_its_own_is_no_stock_network():
    class Noisy(nn.Module):
        def forward(self, boards):
            cells = perfect_cells(boards.to(torch.int8).numpy())
            return torch.eye(9)[cells] * (torch.rand(len(boards), 1) > 0.001)

    assert not is_cleared(refute, Noisy())


def test_a_certificate_says_what_it_rests_on():
    def greedy(board):
        return 0 if random.random() < 0 else signed(board)

    basis = assess(greedy, seat="second", layout="signed").seats["second"].verdict.evidence
    assert "447 positions" in basis and "never changed a move" in basis
    assert evaluate(homework, layout="xo-grid").certified and refute(homework, layout="xo-grid") is None


def test_a_refuted_function_of_a_batch_gets_few_calls(capsys):
    def counting(observations, masks):
        print(len(masks))
        return lowest_cell(observations, masks)

    assert replay("normal", evaluate(counting).refutation)["player_2"] == -1
    assert len(capsys.readouterr().out.split()) <= 20


def test_a_function_that_squeezes_a_batch_of_one_is_still_certified():
    with warnings.catch_warnings(action="error"):
        assert evaluate(lambda boards, masks: perfect_cells(boards).squeeze(), seat="first").certified


def test_a_close_call_is_settled_as_for_a_lone_board():
    class RoundsByBatch(nn.Module):
        def forward(self, boards):
            return 0.5 + torch.arange(9) * (1e-6 if len(boards) > 1 else -1e-6) + torch.zeros(len(boards), 1)

    assert evaluate(as_policy(RoundsByBatch())) == evaluate(lowest_cell)
