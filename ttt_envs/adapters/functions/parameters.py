"""What a user's function is handed besides the board, going by the names of its parameters."""

import inspect
import re
import sys
from dataclasses import dataclass
from enum import Enum, auto
from inspect import Parameter
from typing import Any

from ttt_envs.errors import InputError
from ttt_envs.game.game import Game
from ttt_envs.game.layouts import Layout


class Extra(Enum):
    MASK = auto()
    MARK = auto()  # the mover's
    OTHER_MARK = auto()  # the opponent's
    CELLS = auto()  # the list of empty cells


_PLAYER = r"(player|mark|marker|letter|symbol|piece|sign|side|turn|colou?r|me)(_id|_?(letter|symbol|mark))?"
_LEGAL = r"(legal|valid|available|possible|empty|free)"
_MOVERS = r"(my|own|our|current|curr?|active|moving|ai|bot|agent|computer|cpu)"
_OPPONENTS = r"(\w+_)?(opp|opponents?|other|enemy|human|rival|their|last|prev|previous)(_\w+)?"
_NEITHER = r"(first|second|start|starting|max|min|maximi[sz]ing|minimi[sz]ing|is)_\w+"
# A parameter with a default is given a value only if its name leaves no doubt, as the names below do. A required
# parameter must be given something, so it is matched against the looser `_LIKELY_NAMES`.
_PLAIN_NAMES = {
    Extra.MASK: rf"({_LEGAL}_)?((action|move)s?_)?masks?",
    Extra.MARK: rf"({_MOVERS}_)?{_PLAYER}(_to_move)?",
    Extra.CELLS: rf"legal|valid|available|{_LEGAL}_?(moves|actions|cells|squares|positions|spots|spaces)",
}
_LIKELY_NAMES = {Extra.MASK: r".*masks?", Extra.MARK: rf"(\w+_)?{_PLAYER}(_to_move)?", Extra.CELLS: rf"{_LEGAL}\w*"}
# These names ask for the list of empty cells only with a default of None: `empty=" "` says what an empty cell holds.
_CELLS_IF_NONE = rf"empties|{_LEGAL}(_list|_indices)?"
_POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
_VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
_WRAP_IT = """\
Give each a default value, or add a function like this to your file, such as agent.py, and score agent.py:wrapped:
    def wrapped(board, player):  # player is the mover's mark
        opponent = {"X": "O", "O": "X"}[player]
        return move(board, player, opponent)  # call yours as your game does"""


@dataclass(frozen=True)
class Argument:
    name: str
    extra: Extra
    by_keyword: bool = False

    @property
    def is_a_guess(self) -> bool:
        return self.extra is Extra.MASK and _named(self.name, _LIKELY_NAMES) is not Extra.MASK


def marks_in_words(game: Game, layout: Layout) -> str:
    return " or ".join(dict.fromkeys(repr(layout.mark(game, side)) for side in (0, 1)))


def is_mark(name: str) -> bool:
    return _named(name) is Extra.MARK


def is_mark_or_cells(name: str) -> bool:
    return _named(name) in (Extra.MARK, Extra.CELLS)


def signature_of(function: Any) -> inspect.Signature | None:
    """The function's signature, or None for a compiled function that does not declare one."""
    options: dict[str, Any] = {}
    if sys.version_info >= (3, 14):  # by default 3.14 evaluates annotations, whose names may be undefined
        from annotationlib import Format

        options["annotation_format"] = Format.FORWARDREF
    try:
        return inspect.signature(function, **options)
    except ValueError:
        return None


def can_take(signature: inspect.Signature, count: int) -> bool:
    try:
        signature.bind(*[None] * count)
    except TypeError:
        return False
    return True


def arguments_after_board(function: Any, game: Game, layout: Layout, is_named: bool) -> list[Argument]:
    """What to pass to `function` after the board.

    `is_named` says that the user named the layout. Otherwise a function of two arguments is taken to have the standard
    form, `policy(observations, masks)`, whatever its parameters are called.
    """
    signature = signature_of(function)
    if signature is None:
        return [] if is_named else [Argument("masks", Extra.MASK)]
    parameters = list(signature.parameters.values())
    others = parameters[1:]
    if not parameters or parameters[0].kind not in (*_POSITIONAL, Parameter.VAR_POSITIONAL):
        raise InputError(
            f"The function {python_name(function)} takes no board.",
            "Give it the board as its first parameter, as in move(board). If its job is to make a new player for "
            "each game, pass per_game=True (--per-game).",
        )
    second = others[0] if others and others[0].kind in _POSITIONAL else None
    if (
        not is_named
        and can_take(signature, 2)
        and (second is None or second.default is None or second.default is Parameter.empty)
    ):
        return [Argument("masks", Extra.MASK)]
    arguments, unknown = [], []
    for parameter in (each for each in others if each.kind not in _VARIADIC):
        is_required = parameter.default is Parameter.empty
        if is_required:
            extra = _required_extra(parameter.name, parameter is second)
        else:
            extra = _optional_extra(parameter, layout)
        if extra is None and is_required:
            unknown.append(parameter.name)
        elif extra is not None and (is_required or parameter.kind is not Parameter.POSITIONAL_ONLY):
            arguments.append(Argument(parameter.name, extra, not is_required or parameter.kind not in _POSITIONAL))
    if any(each.extra is Extra.MARK for each in arguments):
        # As in `ai_player="O", human_player="X"`: if the first is given the mover's mark, the second must be given the
        # opponent's.
        marks = [layout.mark(game, 0), layout.other_mark(game, 0)]
        arguments += [
            Argument(each.name, Extra.OTHER_MARK, by_keyword=True)
            for each in others
            if re.fullmatch(_OPPONENTS, _words(each.name))
            and isinstance(each.default, str | int)
            and each.default in marks
        ]
    if unknown:
        raise InputError(
            f"The function {python_name(function)} has parameters for which no value is known: {', '.join(unknown)}.",
            _WRAP_IT,
        )
    return arguments


def guessed_mask(function: Any, arguments: list[Argument]) -> str | None:
    """The name of the function's second parameter, if it is given the mask although the name does not ask for one."""
    signature = signature_of(function)
    if signature is None or not arguments or arguments[0].extra is not Extra.MASK or arguments[0].by_keyword:
        return None
    names = [name for name, each in signature.parameters.items() if each.kind in _POSITIONAL]
    return names[1] if len(names) > 1 and _named(names[1], _LIKELY_NAMES) is not Extra.MASK else None


def marks_left_at_default(function: Any, arguments: list[Argument]) -> list[str]:
    """The parameters that keep a mark as their default, such as `p='O'`, because the name does not say whose it is."""
    signature, given = signature_of(function), {each.name for each in arguments}
    return [
        f"{name}={each.default!r}"
        for name, each in (signature.parameters.items() if signature else ())
        if name not in given and isinstance(each.default, str) and each.default.upper() in ("X", "O")
    ]


def python_name(thing: Any) -> str:
    name = getattr(thing, "__name__", type(thing).__name__)
    return name if isinstance(name, str) and name.isidentifier() else "agent"


def _words(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()


def _named(name: str, patterns: dict[Extra, str] = _PLAIN_NAMES) -> Extra | None:
    return next((extra for extra, pattern in patterns.items() if re.fullmatch(pattern, _words(name))), None)


def _required_extra(name: str, is_second: bool) -> Extra | None:
    if re.fullmatch(f"{_OPPONENTS}|{_NEITHER}", _words(name)):
        return None
    return _named(name, _LIKELY_NAMES) or (Extra.MASK if is_second else None)


def _optional_extra(parameter: Parameter, layout: Layout) -> Extra | None:
    name = _words(parameter.name)
    if name == "empty" and layout.name == "xo-grid":  # in that layout, an empty cell holds None
        return None
    if parameter.default is None and re.fullmatch(_CELLS_IF_NONE, name):
        return Extra.CELLS
    return _named(name)
