"""Writing to the terminal: text that stays text, and a progress bar for long work."""

import random
import re
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING, TextIO, TypeVar

if TYPE_CHECKING:
    from rich.console import Console

Item = TypeVar("Item")


# Control characters, and those that reverse the direction of writing.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def as_plain(text: str) -> str:
    """Users' text with whatever a terminal would obey spelled out."""
    return _CONTROLS.sub(lambda control: ascii(control[0])[1:-1], text)


def as_line(text: str) -> str:
    return as_plain(text).replace("\n", "\\n").replace("\t", " ")


def say(text: str, file: TextIO | None = None) -> None:
    print(as_plain(text), file=file, flush=True)


@cache
def error_console() -> "Console":
    """The one console for standard error, so that bars can nest."""
    # Importing rich draws a random number, which would change seeded games and be taken for a policy's dice.
    state = random.getstate()
    from rich.console import Console

    random.setstate(state)
    return Console(stderr=True, markup=False, highlight=False, emoji=False)


def tracked(items: Iterable[Item], description: str, total: int, show: bool) -> Iterable[Item]:
    if not show or not error_console().is_terminal:
        return items
    from rich.markup import escape
    from rich.progress import track

    return track(items, escape(as_line(description)), total, console=error_console(), transient=True)
