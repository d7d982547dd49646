"""Agents with state, of which each game gets a new player."""

import random

import numpy as np
import pytest
from agents_as_written import best_cells, board_of_letters
from helpers import make_vec, random_legal

from ttt_envs import InputError, as_policy, estimate, evaluate


class Player:
    """A player that knows its mark, and fails unless it is shown one game from its start."""

    def __init__(self, mark):
        self.mark, self.played = mark, []

    def announce(self):
        print(self.mark)

    def choose_move(self, board):
        assert [cell for cell in range(9) if board[cell] == self.mark] == sorted(self.played)
        self.played.append(self.pick(best_cells(board_of_letters(board))))
        return self.played[-1]

    def pick(self, cells):
        return cells[sum(self.played) % len(cells)]


class Dice(Player):
    def pick(self, cells):
        return random.choice(cells)


def per_game(kind):
    return as_policy(lambda mark: kind(mark).choose_move, layout="xo", per_game=True)


def test_its_exact_score_is_that_of_the_same_rule_on_the_moves_so_far():
    def on_moves(moves):
        board = [" " if cell not in moves else "XO"[moves.index(cell) % 2] for cell in range(9)]
        cells = best_cells(board_of_letters(board))
        return cells[sum(moves[len(moves) % 2 :: 2]) % len(cells)]

    score = evaluate(per_game(Player), opponent="random", seat="first")
    assert score.certified
    assert score == evaluate(on_moves, opponent="random", seat="first", layout="moves")


def test_one_player_plays_each_real_game_to_its_end(few_throws):
    assert estimate(per_game(Dice), opponent="random", games=50, seed=0).loss == 0
    games, rng = make_vec("normal", 16, opponent=per_game(Player), seat="random"), np.random.default_rng(0)
    info = games.reset(seed=0)[1]
    for _ in range(20):
        _, rewards, *_, info = games.step(random_legal(info["action_mask"], rng))
        assert rewards.max() <= 0


@pytest.mark.parametrize("thing", [7, lambda a, b: 0, lambda: 7, lambda: 1 / 0])
def test_what_makes_no_player_is_refused(thing):
    with pytest.raises(InputError):
        as_policy(thing, layout="xo", per_game=True)


def test_one_object_that_is_reset_for_each_game_is_scored_as_new_ones_are():
    player = Player("X")

    def reset(mark="X"):
        player.__init__(mark)
        return player.choose_move

    for seat in ("first", "second"):
        assert evaluate(as_policy(reset, layout="xo", per_game=True), "normal", "random", seat) == evaluate(
            per_game(Player), "normal", "random", seat
        )
