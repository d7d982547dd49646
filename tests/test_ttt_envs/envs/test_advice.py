"""Advice in an error works when it is followed."""

import re

import gymnasium as gym
import pytest

import ttt_agents
import ttt_envs
from ttt_envs import Game, InputError


def of_a_board(board):
    return board.tolist().index(0)


def of_a_board_and_player(board, player):
    return board.tolist().index(0)


@pytest.mark.parametrize("function", [of_a_board, of_a_board_and_player])
@pytest.mark.parametrize(
    "start",
    [
        lambda **options: gym.make("ttt_envs/Misere-v0", **options).reset(),
        lambda **options: gym.make_vec("ttt_envs/Normal-v0", 2, cols=4, **options).reset(),
        lambda **options: ttt_envs.env("notakto", **options).reset(),
        lambda **options: ttt_agents.make_vec_env("normal", 2, **options).reset(),
    ],
    ids=["Gymnasium", "vector", "AEC", "SB3"],
)
def test_an_opponent_of_one_board_is_sent_to_as_policy(start, function):
    with pytest.raises(InputError, match="layout= is the learner's") as error:
        start(layout="signed", opponent=function)
    advised = re.search(r"opponent=(.*layout=)\.\.\.", str(error.value))[1] + "'signed')"
    start(layout="signed", opponent=eval(advised))


@pytest.mark.parametrize("mistake", [[4, 0], "X...O....", Game().replay([4]), None])
def test_move_values_asks_for_a_position(mistake):
    game = Game()
    with pytest.raises(InputError) as error:
        game.move_values(mistake)
    assert set(game.move_values(eval(re.search(r"game\.position\(.*?\)", error.value.advice)[0])).values()) == {0}
