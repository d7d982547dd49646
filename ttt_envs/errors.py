"""The error raised for a caller's mistake, and the checks that many modules share."""

from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Real


class InputError(ValueError):
    """The caller's mistake. Its message names the cause and the fix."""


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
