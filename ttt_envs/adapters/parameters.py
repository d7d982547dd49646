"""What a user's function is handed besides the board, going by the names of its parameters."""

import inspect
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from inspect import Parameter
from typing import Any

import numpy as np

from ttt_envs.adapters.calls import python_name
from ttt_envs.errors import InputError
from ttt_envs.game.layouts import Layout
from ttt_envs.game.rules import Array, mover
from ttt_envs.game.turns import Turns

MARK, OTHER_MARK, CELLS, MASK = "the mover's mark", "the opponent's mark", "a list of the empty cells", "the mask"

# docs/policies.md shows this table. A parameter with any other name keeps its default.
NAMES = {
    MARK: ("player", "mark", "symbol", "letter", "current_player", "ai_player", "my_mark"),
    OTHER_MARK: ("opponent", "opponent_mark", "human_player"),
    CELLS: ("legal_moves", "legal_actions", "valid_moves", "valid_actions", "available_moves", "empty_cells"),
    MASK: ("mask", "masks", "action_mask", "action_masks"),
}
MEANINGS = {name: meaning for meaning, names in NAMES.items() for name in names}

_POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
_VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
_WRAP_IT = """\
The board comes first. Give each other parameter a default value, or add a function like this to your file, such as
agent.py, and score it with the file's layout, as in agent.py:wrapped --layout xo:
    def wrapped(board, player, opponent, legal_moves, mask):  # these names are filled in for you
        return move(board, player, opponent)  # call yours as your game does"""


@dataclass(frozen=True)
class Argument:
    name: str
    meaning: str
    by_keyword: bool = False

    def values(self, layout: Layout, turns: Turns) -> Sequence[Any] | Array:
        """This argument's value in each turn."""
        if self.meaning == MASK:
            return turns.masks.copy()
        if self.meaning == CELLS:
            return [np.flatnonzero(mask).tolist() for mask in turns.masks]
        mark_of = layout.mark if self.meaning == MARK else layout.other_mark
        return [mark_of(turns.game, mover(key)) for key in turns.keys.tolist()]


def arguments_after_board(function: Any, has_layout: bool) -> list[Argument]:
    """What to pass to `function` after the board.

    Without a layout, a function of two arguments has the standard form `policy(observations, masks)`, unless its second
    parameter's name asks for something else.
    """
    parameters = parameters_of(function)
    if parameters is None:
        return [] if has_layout else [Argument("masks", MASK)]
    if not parameters or parameters[0].kind not in (*_POSITIONAL, Parameter.VAR_POSITIONAL):
        raise InputError(
            f"The function {python_name(function)} takes no board.",
            "Give it the board as its first parameter, as in move(board). If its job is to make a new player for "
            "each game, pass per_game=True (--per-game).",
        )
    if not has_layout and _has_standard_form(function, parameters):
        return [Argument("masks", MASK)]
    chosen_by_user = function.keywords if isinstance(function, partial) else {}
    others = [each for each in parameters[1:] if each.kind not in _VARIADIC and each.name not in chosen_by_user]
    if unknown := [each.name for each in others if each.default is each.empty and each.name not in MEANINGS]:
        raise InputError(
            f"The function {python_name(function)} has parameters for which no value is known: {', '.join(unknown)}.",
            _WRAP_IT,
        )
    return [
        Argument(each.name, MEANINGS[each.name], by_keyword=not _goes_by_position(each))
        for each in others
        if each.name in MEANINGS
    ]


def marks_kept_by(function: Any) -> dict[str, str]:
    """The parameters that keep "X" or "O" as their default, because the table does not list their names."""
    return {
        each.name: each.default
        for each in (parameters_of(function) or [])[1:]
        if each.name not in MEANINGS and isinstance(each.default, str) and each.default in ("X", "O")
    }


def parameters_of(function: Any) -> list[Parameter] | None:
    """The function's parameters, or None for a compiled function that does not declare them."""
    options: dict[str, Any] = {}
    if sys.version_info >= (3, 14):  # by default 3.14 evaluates annotations, whose names may be undefined
        from annotationlib import Format

        options["annotation_format"] = Format.FORWARDREF
    try:
        return list(inspect.signature(function, **options).parameters.values())
    except ValueError:
        return None


def can_take(function: Any, count: int) -> bool:
    try:
        inspect.Signature(parameters_of(function)).bind(*[None] * count)
    except TypeError:
        return False
    return True


def _has_standard_form(function: Any, parameters: list[Parameter]) -> bool:
    second = next((each for each in parameters[1:2] if each.kind in _POSITIONAL), None)
    if second is not None:
        has_own_default = second.default is not None and second.default is not second.empty
        if has_own_default or MEANINGS.get(second.name, MASK) != MASK:
            return False
    return can_take(function, 2)


def _goes_by_position(parameter: Parameter) -> bool:
    is_required = parameter.default is parameter.empty
    return parameter.kind is Parameter.POSITIONAL_ONLY or (is_required and parameter.kind in _POSITIONAL)
