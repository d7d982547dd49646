"""The error raised for a caller's mistake, and the checks that many modules share."""

import sysconfig
import traceback
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from numbers import Integral, Real
from pathlib import Path
from typing import Any

_ESTIMATE_IT = "So the agent has no exact score. Use ttt_envs.estimate, which plays real games."


class InputError(ValueError):
    """A mistake in what the caller gave. The message names the cause and the fix.

    >>> import ttt_envs
    >>> try:
    ...     ttt_envs.make_policy("perfekt")
    ... except ttt_envs.InputError as error:
    ...     print(error)
    Unknown policy 'perfekt'. Did you mean 'perfect'? Choose from: ...

    :param cause: what is wrong, in whole sentences
    :param advice: what to do about it, where the cause does not already say

    An agent that raises an exception or gives an invalid answer also causes this error, which then shows the call that
    failed. Probabilities are invalid if any is negative or NaN, or if their sum misses 1 by more than 1e-5
    (0.02 in float16).
    """

    _BEFORE_ADVICE = " "

    def __init__(self, cause: str = "", advice: str = "") -> None:
        super().__init__(f"{cause}{self._BEFORE_ADVICE}{advice}" if advice else cause)
        self.cause, self.advice = cause, advice

    def __reduce__(self) -> tuple[Any, ...]:
        """Keep `cause` and `advice` apart when the error is pickled or copied."""
        return type(self), (self.cause, self.advice), vars(self)


class PolicyError(InputError):
    """A user's policy raised an exception or gave no valid answer."""


class NotExactError(InputError):
    """A policy plays valid games, but its score can only be estimated."""

    def __init__(self, cause: str, advice: str = _ESTIMATE_IT) -> None:
        super().__init__(cause, advice)


def describe(error: BaseException) -> str:
    """An exception as one line of text, with the innermost file and line that belong to the user's own code."""
    if isinstance(error, SyntaxError):
        return f"SyntaxError: {error.msg} at {error.filename}, line {error.lineno}"
    text = f"{type(error).__name__}: {' '.join(line.strip() for line in str(error).splitlines())}".rstrip(":. ")
    libraries = (sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"), str(Path(__file__).parent))
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if not frame.filename.startswith((*libraries, "<frozen"))]
    frame = (own or frames)[-1]
    return f"{text} at {frame.filename}, line {frame.lineno}"


def unknown(kind: str, value: object, choices: Iterable[str], other_names: Mapping[str, str] | None = None) -> str:
    """The message for a value that is not among the choices, such as "Unknown seat 'frist'. Did you mean ..."."""
    return f"Unknown {kind} {value!r}. {choices_for(value, choices, other_names)}"


def choices_for(value: object, choices: Iterable[str], other_names: Mapping[str, str] | None = None) -> str:
    """Sentences that suggest the choice nearest to a mistyped value, and then list all the choices.

    `other_names` maps other spellings to the choice that each one means, so that those can be suggested too.
    """
    choices = list(choices)
    meanings = {choice: choice for choice in choices} | dict(other_names or {})
    nearest = get_close_matches(str(value).lower(), meanings, n=1)
    hint = f"Did you mean {meanings[nearest[0]]!r}? " if nearest else ""
    return f"{hint}Choose from: {', '.join(choices)}."


def one_of(kind: str, value: object, choices: Iterable[str]) -> str:
    """Return `value` if it is among `choices`, or else raise an InputError. `kind` names it in the message."""
    choices = list(choices)
    if not isinstance(value, str) or value not in choices:
        raise InputError(unknown(kind, value, choices))
    return value


def chance(name: str, value: object) -> float:
    """Return `value` as a probability, or raise an InputError that names the argument."""
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise InputError(f"{name} is a chance from 0 to 1, not {value!r}.")
    return float(value)


def seed_or_none(seed: object) -> int | None:
    return None if seed is None else whole_number("seed", seed, 0)


def whole_number(name: str, value: object, least: int) -> int:
    """Return `value` as an int of at least `least`, or raise an InputError that names the argument."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} is a whole number, at least {least}, not {value!r}.")
    return int(value)
