"""Throws decide what every kind of generator gives, and loaded ones show an epsilon of any practical size."""

import random

import numpy as np
import pytest
import reference
import torch
from agents_as_written import best_cells, board_of_letters, random_ties
from helpers import replay

from ttt_envs import InputError, assess, estimate, refute
from ttt_envs.scoring.dice import MANY, Dice, Throw, as_die

# For each kind, a function that makes the agent's own generator, or None for a global one, and a way to draw from it.
KINDS = {
    "Python": (lambda: None, lambda _: random.random()),
    "own Python": (random.Random, lambda own: own.random()),
    "numpy": (lambda: None, lambda _: np.random.rand()),
    "own RandomState": (np.random.RandomState, lambda own: own.rand()),
    "own Generator": (np.random.default_rng, lambda own: own.random()),
    "own Twister": (lambda: np.random.Generator(np.random.MT19937()), lambda own: own.random()),
    "torch": (lambda: None, lambda _: torch.rand((), dtype=torch.float64).item()),
    "own torch": (torch.Generator, lambda own: torch.rand((), generator=own, dtype=torch.float64).item()),
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_throw_repeats_and_only_its_loaded_draw_is_extreme(kind):
    make, draw = KINDS[kind]
    own, dice = make(), Dice()

    def roll(throw, count=4):
        return dice.roll(throw, [as_die(own)] if own else [], lambda: [draw(own) for _ in range(count)])

    with dice.borrowed():
        assert roll(Throw(5)) == roll(Throw(5)) != roll(Throw(6))
        assert [roll(Throw(5), count)[1].number for count in (0, 1, 4, 400)] == [0, 1, 4, MANY]
        for index in range(4):
            for high in (False, True):
                numbers = roll(Throw(5, index, high))[0]
                assert [0 < abs(number - high) < 1e-8 for number in numbers] == [each == index for each in range(4)]


def exploring(epsilon, own, draw):
    def move(board):
        return board.index(" ") if draw(own) < epsilon else best_cells(board_of_letters(board))[0]

    return move


@pytest.mark.parametrize("kind", [*KINDS, "torch float32"])
def test_a_tiny_epsilon_is_refuted_and_none_is_certified(kind):
    make, draw = KINDS.get(kind, (lambda: None, lambda _: torch.rand(1).item()))
    assert replay("normal", refute(exploring(1e-7, make(), draw), seat="first", layout="xo"))["player_1"] == -1
    assert refute(exploring(0, make(), draw), seat="first", layout="xo") is None


@pytest.mark.parametrize(
    "make", [random.SystemRandom, lambda: np.random.Generator(np.random.Philox())], ids=["system", "Philox"]
)
def test_a_generator_that_cannot_be_loaded_gives_no_proof(make):
    with pytest.raises(InputError, match="cannot be controlled"):
        refute(exploring(1e-15, make(), lambda own: own.random()), seat="first", layout="xo")


def test_torchs_sampling_never_takes_a_cell_of_no_chance():
    def move(board):
        return torch.multinomial(torch.eye(9)[best_cells(board_of_letters(board))[0]], 1).item()

    assert assess(move, seat="first", layout="xo", games=1).seats["first"].verdict.refutation is None


@pytest.mark.slow
def test_any_single_losing_move_among_random_ties_is_found():
    reachable, rng = [reference.play("normal", reference.EMPTY, cell) for cell in range(9)], random.Random(0)
    for board in reachable:
        for after in (reference.play("normal", board, cell) for cell in best_cells(board)):
            replies = reference.empty_cells(after) if reference.result("normal", after) is None else []
            boards = (reference.play("normal", after, cell) for cell in replies)
            reachable += [each for each in boards if reference.result("normal", each) is None and each not in reachable]
    slips = [
        (board, cell)
        for board in reachable
        for cell, value in reference.move_values("normal", board).items()
        if value < 0
    ]
    for board, cell in rng.sample(slips, 12):

        def move(letters, board=board, cell=cell):
            return random.choice(best_cells(board_of_letters(letters)) + [cell] * (board_of_letters(letters) == board))

        assert replay("normal", refute(move, seat="second", layout="xo"))["player_2"] == -1


def test_the_same_seed_gives_the_same_refutation_and_no_generator_of_the_users_moves():
    own = random.Random()

    def move(board):
        return own.choice([random_ties(board)] * 9 + [board.index(" ")])

    before = own.getstate(), random.getstate()
    runs = [estimate(move, opponent="perfect", layout="xo", games=3, seed=seed) for seed in (1, 1, 2, 3)]
    assert runs[0] == runs[1]
    assert len({tuple(run.refutation) for run in runs}) > 1
    assert (own.getstate(), random.getstate()) == before


def test_a_generator_with_its_own_seed_gives_its_usual_whole_numbers_under_a_loaded_throw():
    def numbers():
        generator = random.Random(0)
        return [generator.randrange(limit) for limit in [1, 2, 3, 9, 1000, 2**32 - 1, 2**32, 2**70] * 20]

    dice = Dice()
    with dice.borrowed():
        drawn, _ = dice.roll(Throw(0, 0, high=True), [], numbers)
    assert drawn == numbers()
