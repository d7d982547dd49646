"""The error raised for a caller's mistake, and the checks that many modules share."""

from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Integral, Real


class InputError(ValueError):
    """The caller's mistake. Its message names the cause and the fix."""


class NotExactError(InputError):
    """A policy works, but has no exact score. `reason` says why."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.reason} So it has no exact score. Use ttt_envs.estimate, which plays real games."


def unknown(kind: str, value: object, choices: Iterable[str]) -> str:
    """Say that `value` is no known `kind`, with the nearest choice and all the others."""
    choices = list(choices)
    nearest = get_close_matches(str(value).lower(), choices, n=1)
    hint = f"Did you mean {nearest[0]!r}? " if nearest else ""
    return f"Unknown {kind} {value!r}. {hint}Choose from: {', '.join(choices)}."


def one_of(kind: str, value: object, choices: Iterable[str]) -> str:
    choices = list(choices)
    if not isinstance(value, str) or value not in choices:
        raise InputError(unknown(kind, value, choices))
    return value


def chance(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise InputError(f"{name} is a chance from 0 to 1, not {value!r}.")
    return float(value)


def whole_number(name: str, value: object, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} is a whole number, at least {least}, not {value!r}.")
    return int(value)
