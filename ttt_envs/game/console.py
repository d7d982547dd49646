"""Writing to the terminal: text that stays text, and a progress bar for long work."""

import random
import re
import shutil
import sys
import textwrap
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING, TextIO, TypeVar

if TYPE_CHECKING:
    from rich.console import Console

Item = TypeVar("Item")


# Control characters, and those that reverse the direction of writing.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# What people copy: a command that ends a line after a colon, a flag with its value, or a short string
# in quotes, whose spaces may be a board's empty cells.
_TO_COPY = re.compile(r"(?<=: )(?:ttt|pip) .*|--[\w-]+ (?=\w)|(?<!\w)'[^']{1,40}'")
_GLUE = "\0"  # stands for a space at which no line may end; `as_plain` leaves none in the text
CODE_INDENT = "    "


def as_plain(text: str) -> str:
    """Users' text with whatever a terminal would obey spelled out."""
    return _CONTROLS.sub(lambda control: ascii(control[0])[1:-1], text)


def as_line(text: str) -> str:
    return as_plain(text).replace("\n", "\\n").replace("\t", " ")


def broken_at_spaces(text: str, width: int, indent: str = "") -> list[str]:
    """Lines of at most `width`, but that a word, a path or anything else that people copy is never split."""
    glued = _TO_COPY.sub(lambda part: part[0].replace(" ", _GLUE), as_line(text))
    lines = textwrap.wrap(
        glued, width, initial_indent=indent, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )
    return [line.replace(_GLUE, " ") for line in lines]


def say(text: str, file: TextIO | None = None) -> None:
    """A terminal would break a long line inside a word. A file or a pipe gets it whole, so that it can be searched."""
    stream, lines = file or sys.stdout, as_plain(text).split("\n")
    if hasattr(stream, "isatty") and stream.isatty():
        width = shutil.get_terminal_size().columns
        lines = [part for line in lines for part in _fitted(line, width)]
    print("\n".join(lines), file=stream, flush=True)


def _fitted(line: str, width: int) -> list[str]:
    return [line] if len(line) <= width or line.startswith(CODE_INDENT) else broken_at_spaces(line, width)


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
