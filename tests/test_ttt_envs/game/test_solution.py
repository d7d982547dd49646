"""`Game.solution` against the reference, and its samples against the whole."""

from collections import Counter

import numpy as np
import pytest
import reference

from ttt_envs import Game, InputError


def rows_of(solution):
    return [
        (observation.tobytes(), mask.tobytes(), int(value), move_values.tobytes())
        for observation, mask, value, move_values in zip(
            solution.observations, solution.masks, solution.values, solution.move_values, strict=True
        )
    ]


@pytest.mark.parametrize("variant", reference.VARIANTS)
def test_every_row_is_the_references(variant):
    game = Game(variant)
    solution, boards = game.solution(), [position.board for position in game.positions()]
    assert sorted(boards) == sorted(reference.unfinished(variant))
    answers = [reference.move_values(variant, board) for board in boards]
    assert np.array_equal(solution.observations, [reference.observation(variant, board) for board in boards])
    assert np.array_equal(solution.masks, [reference.mask(board) for board in boards])
    assert solution.move_values.tolist() == [[each.get(cell, -2) for cell in range(9)] for each in answers]
    assert solution.values.tolist() == [max(each.values()) for each in answers]
    assert {array.dtype for array in vars(solution).values()} == {np.dtype(np.int8)}


@pytest.mark.parametrize("game", [Game("normal"), Game("notakto", 3, 4, 3), Game("misere", 2, 4, 2)], ids=str)
def test_a_sample_of_everything_has_each_position_once(game):
    whole = game.solution()
    assert sorted(rows_of(game.solution(len(whole)))) == sorted(rows_of(whole))
    with pytest.raises(InputError, match=f"only {len(whole):,}"):
        game.solution(len(whole) + 1)


def test_samples_are_even_and_a_seed_repeats_one():
    game = Game("normal", 2, 2, 2)  # 17 unfinished positions
    counts = Counter(row for seed in range(340) for row in rows_of(game.solution(5, seed)))
    assert len(counts) == 17
    assert all(70 < count < 130 for count in counts.values())
    assert rows_of(game.solution(5, 1)) == rows_of(game.solution(5, 1))


@pytest.mark.parametrize("arguments", [{"sample": 0}, {"sample": 0.5}, {"sample": True}, {"seed": -1}])
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(InputError, match="whole number"):
        Game().solution(**arguments)
