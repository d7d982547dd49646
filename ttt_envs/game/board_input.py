"""Turning a user's board string or observation into a key, with an error for a position that cannot arise."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from ttt_envs.errors import InputError
from ttt_envs.game.rules import Rules, cells_in, pack


def read_board(rules: Rules, board: object) -> int:
    """The key of a board such as "X...O....". Spaces, slashes and bars between the cells are ignored."""
    if not isinstance(board, str):
        raise InputError(f"A board is a string such as 'X...O....', not {board!r}.")
    cells = re.sub(r"[\s/|]", "", board).upper()
    if strange := set(cells) - set("OX."):
        raise InputError(f"A board holds only O, X and '.', but {board!r} has {min(strange)!r}.")
    if len(cells) != rules.cells:
        raise InputError(f"The board {board!r} has {len(cells)} cells; this game has {rules.cells}.")
    noughts, crosses = (sum(1 << i for i, cell in enumerate(cells) if cell == mark) for mark in "OX")
    if rules.variant.shared_marks and noughts:
        raise InputError(f"{rules.variant.title} uses X only, but {board!r} has an O.")
    first, second = (crosses, 0) if rules.variant.shared_marks else (noughts, crosses)
    if reason := _why_impossible(rules, first, second):
        raise InputError(f"The board {board!r} is impossible: {reason}.")
    return int(pack(first, second))


def read_observation(rules: Rules, observation: Any) -> int:
    """The key of an observation, taken as the mover's view or, if that is impossible, as the other player's."""
    planes = np.asarray(observation["observation"] if isinstance(observation, Mapping) else observation)
    if planes.shape != rules.observation_shape:
        raise InputError(
            f"observation= takes the default layout, planes, whose shape is {rules.observation_shape}, not "
            f"{planes.shape}. For an observation in another layout, give moves= or board= instead."
        )
    if not np.isin(planes, (0, 1)).all():
        raise InputError("An observation holds only 0 and 1.")
    own, other = (int(rules.bits(planes[..., plane].ravel() != 0)) for plane in (0, 1))
    if own & other:
        raise InputError(f"The observation is impossible: both planes mark cell {cells_in(own & other)[0]}.")
    if rules.variant.shared_marks and other:
        raise InputError(f"In {rules.variant.title} plane 0 holds every mark, and plane 1 is zeros.")
    readings = [(own, other)] if rules.variant.shared_marks else [(own, other), (other, own)]
    # The first player never has fewer marks, so try first the reading that gives that player more.
    readings.sort(key=lambda marks: -marks[0].bit_count())
    for first, second in readings:
        if not _why_impossible(rules, first, second):
            return int(pack(first, second))
    raise InputError(f"The observation is impossible: {_why_impossible(rules, *readings[0])}.")


def _why_impossible(rules: Rules, first: int, second: int) -> str | None:
    """Why no game can give the two players these sets of marks, or None if a game can."""
    lead = first.bit_count() - second.bit_count()
    if not rules.variant.shared_marks and lead not in (0, 1):
        return (
            "O moves first, so it has as many marks as X or one more, "
            f"but O has {first.bit_count()} and X has {second.bit_count()}"
        )
    if not rules.can_arise(pack(first, second)):
        return "play went on after a line had ended the game"
    return None
