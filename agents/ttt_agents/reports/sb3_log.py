"""What is particular to the CSV log of Stable-Baselines3, to which `ExactScoreCallback` adds its checks."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from ttt_envs.errors import InputError, one_of
from ttt_envs.game.game import Game
from ttt_envs.game.seats import SEATS

STEPS = "time/total_timesteps"
_PREFIX = "exact/"  # begins the name of each column that the callback adds
_GAME, _SEAT = f"{_PREFIX}game", f"{_PREFIX}seat"
_GAME_TEXT = re.compile(r"(\w+)(?: (\d{1,2})x(\d{1,2}) \(lines of (\d{1,2})\))?")  # as `str` writes a `Game`


class Subject(NamedTuple):
    """What a check judged. A field is None if the log does not say."""

    game: Game | None = None
    seat: str | None = None  # first, second or both


def is_sb3_header(names: Sequence[str]) -> bool:
    return STEPS in names and "exploitability" not in names


def as_train_columns(names: Sequence[str]) -> list[str]:
    """SB3's header, with its columns of figures named as in the log of `ttt train`."""
    special = {STEPS: "steps", _GAME: _GAME, _SEAT: _SEAT}
    return [special.get(name, name.removeprefix(_PREFIX)) for name in names]


def subject_of(cells: Mapping[str, str]) -> Subject:
    """The game and seat of the check in a row, whose `cells` are given by column."""
    filled = {name: " ".join(cell.lower().split()) for name, cell in cells.items() if cell.strip()}
    game = _game(filled[_GAME]) if _GAME in filled else None
    if _SEAT in filled:
        return Subject(game, one_of(_SEAT, filled[_SEAT], (*SEATS, "both")))
    # An older log names no seat, but has figures only for the seats that were judged.
    seats = [seat for seat in SEATS if f"exploitability_{seat}" in filled]
    return Subject(game, "both" if len(seats) == 2 else next(iter(seats), None))


def _game(text: str) -> Game:
    found = _GAME_TEXT.fullmatch(text)
    if found is None:
        raise InputError(f"{_GAME} must name a game, such as normal or misere 4x4 (lines of 3), not {text!r:.40}.")
    variant, *sizes = found.groups()
    return Game(variant, *(int(size) for size in sizes if size))


def total_steps(steps: Sequence[float]) -> list[float]:
    """The steps of each row, counted on through all calls of `learn`, each of which starts again from 0.

    A count that never rises, or that falls to anywhere but its start, comes from rows that were sorted in a
    spreadsheet. Such a count is left as it is.
    """
    falls = [after for before, after in pairwise(steps) if after < before]
    rises = any(after > before for before, after in pairwise(steps))
    if not rises or any(after not in (0, steps[0]) for after in falls):
        return list(steps)
    totals, earlier_calls = [steps[0]], 0.0
    for before, after in pairwise(steps):
        if after < before:
            earlier_calls += before
        totals.append(earlier_calls + after)
    return totals
