import numpy as np
import pytest

from ttt_envs import Game
from ttt_envs.game.position import key_of
from ttt_envs.game.turns import Turns


@pytest.mark.parametrize(
    ("variant", "marks", "board"),
    [("normal", "OX", "O..X....."), ("normal", "XO", "X..O....."), ("notakto", "XO", "X..X.....")],
)
def test_a_place_is_written_in_the_given_marks(variant, marks, board):
    game = Game(variant)
    turns = Turns.at(game, np.array([key_of(game.position([0, 3]))]))
    assert repr(board) in turns.describe(0, marks)
