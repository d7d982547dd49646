import copy
import itertools
import pickle

import numpy as np
import pytest
import reference
from helpers import slow_except
from reference import VARIANTS

from ttt_envs import Game
from ttt_envs.game.symmetry import symmetries


@pytest.mark.parametrize("variant", slow_except(VARIANTS, quick=["normal", "notakto"]))
def test_every_position_matches_the_reference(variant):
    game = Game(variant)
    for board, moves in reference.boards(variant).items():
        position, result = game.position(moves), reference.result(variant, board)
        assert (position.board, position.result, position.to_move) == (board, result, reference.to_move(board))
        assert list(position.legal_moves) == (reference.empty_cells(board) if result is None else [])
        assert game.move_values(position) == (reference.move_values(variant, board) if result is None else {})
        for player in (None, 1, 2):
            assert np.array_equal(position.observation(player), reference.observation(variant, board, player))
        assert position == game.position(board=board) == game.position(observation=position.observation())
        assert position == game.position(observation=position.observation(1)) or position.to_move == 1


@pytest.mark.parametrize("variant", VARIANTS)
def test_exactly_the_boards_that_can_arise_are_accepted(variant):
    game, accepted = Game(variant), set()
    for cells in itertools.product(".OX", repeat=9):
        try:
            accepted.add(game.position(board="".join(cells)).board)
        except ValueError:
            continue
    assert accepted == set(reference.boards(variant))


@pytest.mark.parametrize(
    ("variant", "given", "reason"),
    [
        ("normal", {"board": "X........"}, "O moves first"),
        ("normal", {"board": "OOOXXX..."}, "after a line"),
        ("normal", {"board": "O"}, "1 cells; this game has 9"),
        ("normal", {"board": "0........"}, "only O, X"),
        ("notakto", {"board": "O........"}, "X only"),
        ("notakto", {"board": "XXX...XXX"}, "after a line"),
        ("normal", {"moves": [4, 4]}, "Cell 4 is taken"),
        ("normal", {"moves": [9]}, "9 is not a cell"),
        ("normal", {"moves": [True]}, "True is not a cell"),
        ("normal", {"moves": [1.0]}, "1.0 is not a cell"),
        ("normal", {"moves": "40"}, "list of cells"),
        ("notakto", {"moves": [0, 1, 2, 4]}, "is over"),
        ("normal", {"moves": [4], "board": "....O...."}, "only one"),
        ("normal", {"observation": np.zeros(18)}, "shape"),
        ("normal", {"observation": np.ones((3, 3, 2))}, "both planes"),
        ("normal", {"observation": np.full((3, 3, 2), 2)}, "only 0 and 1"),
    ],
)
def test_impossible_positions_are_refused_with_the_reason(variant, given, reason):
    with pytest.raises(ValueError, match=reason):
        Game(variant).position(**given)


def test_positions_are_immutable_values_and_arrays_are_fresh():
    position = Game("misere").position([4, 0, 8])
    same = [Game("Misère").position([8, 0, 4]), pickle.loads(pickle.dumps(position)), copy.deepcopy(position)]
    assert {position, *same} == {position} != {Game("normal").position([4, 0, 8])}
    with pytest.raises(AttributeError):
        position.result = 1
    position.observation()[:], position.mask()[:] = 0, 0
    assert (position.observation().sum(), position.mask().sum(), position.observation().dtype) == (3, 6, np.int8)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("misery",), "Did you mean 'misere'"),
        (("normal", 5, 4), "limit is 16"),
        (("normal", 10**9, 10**9), "limit is 16"),
        (("normal", 3, 3, 1), "least is 2"),
        (("normal", 3, 4, 5), "limit is 4"),
        (("normal", -3, -3), "at least 1 row"),
        (("normal", 3.5), "whole number"),
    ],
)
def test_games_that_cannot_be_played_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        Game(*arguments)


@pytest.mark.parametrize(("variant", "classes"), [("normal", 765), ("notakto", 87)])
def test_symmetries_give_the_known_number_of_distinct_boards(variant, classes):
    boards = np.array([reference.observation(variant, board) for board in reference.boards(variant)])
    images, sources = symmetries(Game(variant).rules).canonical(boards)
    turned = lambda board: (np.rot90(side, turns) for side in (board, board[::-1]) for turns in range(4))  # noqa: E731
    assert len({min(image.tobytes() for image in turned(board)) for board in boards}) == classes
    assert len({image.tobytes() for image in images}) == classes
    assert np.array_equal(np.take_along_axis(boards.reshape(-1, 9, 2), sources[..., None], 1), images.reshape(-1, 9, 2))
