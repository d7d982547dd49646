"""An agent whose answers depend on what it was asked before gets no verdict. Harmless state changes nothing."""

import random
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import reference
import torch
from agents_as_written import best_cells, board_of_letters

from ttt_envs import InputError, as_policy, assess, estimate, evaluate, refute

pytestmark = pytest.mark.usefixtures("few_repeats")
MOVES_MADE = 0


def best(board):
    return best_cells(board_of_letters(board))[0]


def opening_at_random(is_first_move, board, rng=random):
    return rng.choice([cell for cell in range(9) if board[cell] == " "]) if is_first_move else best(board)


class CountsMoves:
    def __init__(self, moves=0, rng=random):
        self.moves, self.rng = moves, rng

    def move(self, board):
        self.moves += 1
        return opening_at_random(self.moves == 1, board, self.rng)

    __call__ = move


class InSlots:
    __slots__ = ("boards",)

    def __init__(self):
        self.boards = []

    def move(self, board):
        self.boards.append(board)
        return opening_at_random(len(self.boards) == 1, board)


def in_a_closure():
    first = True

    def move(board):
        nonlocal first
        was_first, first = first, False
        return opening_at_random(was_first, board)

    return move


def in_a_global(board):
    global MOVES_MADE
    MOVES_MADE += 1
    return opening_at_random(MOVES_MADE == 1, board)


def in_an_array(board, count):
    count[0] += 1
    return opening_at_random(count[0] == 1, board)


def behind_a_lambda(player):
    return lambda board: player.inner.move(board)


class KeepsItsMark:
    mark = None

    def move(self, board):
        mover = "XO"[board.count("X") - board.count("O")]
        self.mark = self.mark or mover
        return best(board) if self.mark == mover else board.index(" ")


class KeepsTheBoard:
    def __init__(self):
        self.marks = 0

    def move(self, board):
        assert 9 - board.count(" ") - self.marks <= 1, "that is not the next board of this game"
        self.marks = 10 - board.count(" ")
        return best(board)


def from_a_book(book):
    return lambda board: cell if board[cell := next(book, 4)] == " " and cell != 4 else best(board)


class MemoOfOneSeat:
    """A minimax whose cached values are those of whichever side asked first."""

    def __init__(self):
        self.memo = {}

    def value(self, board, me):
        if board not in self.memo:
            if (result := reference.result("normal", board)) is not None:
                self.memo[board] = result if me == 1 else -result
            else:
                values = [
                    self.value(reference.play("normal", board, cell), me) for cell in reference.empty_cells(board)
                ]
                self.memo[board] = (max if reference.to_move(board) == me else min)(values)
        return self.memo[board]

    def move(self, letters):
        board = board_of_letters(letters)
        cells, me = reference.empty_cells(board), reference.to_move(board)
        return max(cells, key=lambda cell: self.value(reference.play("normal", board, cell), me))


def learns_as_it_is_asked(table):
    def move(board):
        cell, table["".join(board)] = table.get("".join(board), board.index(" ")), best(board)
        return cell

    return move


WITH_STATE = {
    "iterator": lambda: from_a_book(iter([1, 7])),
    "cache of one seat": lambda: MemoOfOneSeat().move,
    "learner": lambda: learns_as_it_is_asked({}),
    "method": lambda: CountsMoves().move,
    "callable object": CountsMoves,
    "already used": lambda: CountsMoves(moves=4).move,
    "own dice": lambda: CountsMoves(rng=np.random.default_rng(0)).move,
    "dice that cannot be pinned": lambda: CountsMoves(rng=random.SystemRandom()).move,
    "lambda": lambda: behind_a_lambda(SimpleNamespace(inner=CountsMoves())),
    "slots": lambda: InSlots().move,
    "closure": in_a_closure,
    "global": lambda: in_a_global,
    "array": lambda: partial(in_an_array, count=np.zeros(1, dtype=int)),
    "mark": lambda: KeepsItsMark().move,
    "board": lambda: KeepsTheBoard().move,
}


@pytest.mark.parametrize("kind", WITH_STATE)
def test_state_is_neither_certified_nor_refuted_however_often_it_is_judged(kind):
    agent = WITH_STATE[kind]()
    for judge, seat in ((evaluate, "second"), (refute, "second"), (refute, "first")):
        with pytest.raises(InputError) as refusal:
            judge(agent, seat=seat, layout="xo")
        assert "--per-game" in refusal.value.advice
    assessment = assess(agent, layout="xo", games=10)
    assert not assessment.certified and "--per-game" in " ".join(assessment.notes)
    assert [seat.lead.refutation for seat in assessment.seats.values()] == [None, None]


def test_its_figures_are_of_games_that_each_begin_afresh():
    with pytest.warns(UserWarning, match="--per-game"):
        figures = estimate(CountsMoves().move, layout="xo", games=300, seed=0)
    afresh = estimate(as_policy(CountsMoves, layout="xo", per_game=True), games=300, seed=0)
    assert figures.loss == afresh.loss > 0.3 and afresh.refutation and not figures.refutation


class Bookkeeper:
    """A cache, a count and a log, none of which changes a move."""

    def __init__(self, choose=min):
        self.cache, self.calls, self.log, self.choose = {}, 0, [], choose

    def move(self, board):
        self.calls += 1
        self.log.append(tuple(board))
        return self.choose(self.cache.setdefault(tuple(board), best_cells(board_of_letters(board))))


def test_harmless_state_is_certified_and_kept():
    agent = Bookkeeper()
    assert assess(agent.move, layout="xo").certified
    assert len(agent.log) >= agent.calls > len(agent.cache) == 4520


@pytest.mark.parametrize("rng", [random, random.Random(0), np.random.default_rng(0)])
def test_dice_beside_harmless_state_are_only_dice(rng):
    assessment = assess(Bookkeeper(rng.choice).move, seat="second", layout="xo", games=10)
    assert not assessment.seats["second"].verdict.withheld and "--per-game" not in " ".join(assessment.notes)


def test_each_seat_is_exact_or_estimated_on_its_own():
    seats = assess(lambda board: opening_at_random(board.count(" ") == 9, board), layout="xo", games=10).seats
    assert seats["second"].lead.certified and seats["first"].lead.games == 10


def test_a_module_that_keeps_its_memory_in_an_attribute_keeps_state():
    class Remembers(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.layer, self.memory = torch.nn.Linear(18, 9), torch.zeros(9)

        def forward(self, boards):
            logits = self.layer(boards) + self.memory
            self.memory = logits.reshape(-1, 9)[-1].roll(1).tanh()
            return logits

    torch.manual_seed(0)
    assert assess(Remembers(), seat="second", games=5).seats["second"].verdict.withheld


def test_trying_layouts_leaves_an_agent_as_it_was_handed_over():
    player = KeepsItsMark()
    assessment = assess(player.move, layout="auto", games=5)
    assert assessment.policy.layout == "xo" and player.mark is None
    assert [seat.verdict.withheld for seat in assessment.seats.values()] == [True, True]
