"""Writing to the terminal: escaping users' text, wrapping long lines, and a progress bar for long work."""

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


# Control characters, and the Unicode characters that reverse the direction of writing.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# Text that must stay on one line because people copy it: a command after a colon, a flag with its value, or a short
# string in quotes, whose spaces may be a board's empty cells.
_TO_COPY = re.compile(r"(?<=: )(?:ttt|pip) .*|--[\w-]+ (?=\w)|(?<!\w)'[^']{1,40}'")
_GLUE = "\0"  # stands in for a space at which no line may end; safe, because `as_plain` escapes any real "\0"
CODE_INDENT = "    "


def as_plain(text: str) -> str:
    """`text` with its control characters escaped, so that a terminal shows them and does not obey them."""
    return _CONTROLS.sub(lambda control: ascii(control[0])[1:-1], text)


def as_line(text: str) -> str:
    """`text` as `as_plain` gives it, but on one line and without tabs."""
    return as_plain(text).replace("\n", "\\n").replace("\t", " ")


def broken_at_spaces(text: str, width: int, indent: str = "") -> list[str]:
    """Wrap `text` to `width`. A word, a path or a command is never split, so a line may still be longer."""
    glued = _TO_COPY.sub(lambda part: part[0].replace(" ", _GLUE), as_line(text))
    lines = textwrap.wrap(
        glued, width, initial_indent=indent, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )
    return [line.replace(_GLUE, " ") for line in lines]


def say(text: str, file: TextIO | None = None) -> None:
    """Print `text` with its control characters escaped.

    For a terminal, long lines are wrapped at spaces, since the terminal itself would break them inside a word. A file
    or a pipe gets each line whole, so that the output can be searched.
    """
    stream, lines = file or sys.stdout, as_plain(text).split("\n")
    if hasattr(stream, "isatty") and stream.isatty():
        width = shutil.get_terminal_size().columns
        lines = [part for line in lines for part in _fitted(line, width)]
    print("\n".join(lines), file=stream, flush=True)


def _fitted(line: str, width: int) -> list[str]:
    return [line] if len(line) <= width or line.startswith(CODE_INDENT) else broken_at_spaces(line, width)


@cache
def error_console() -> "Console":
    """The rich console for standard error. All progress bars share it, so that one can show inside another."""
    # Importing rich draws a number from Python's global generator. Put the generator back afterwards, or seeded games
    # would change, and the policy being scored would seem to have drawn the number.
    state = random.getstate()
    from rich.console import Console

    random.setstate(state)
    return Console(stderr=True, markup=False, highlight=False, emoji=False)


def tracked(items: Iterable[Item], description: str, total: int, show: bool) -> Iterable[Item]:
    """Iterate over `items`, with a progress bar if `show` is true and standard error is a terminal."""
    if not show or not error_console().is_terminal:
        return items
    from rich.markup import escape
    from rich.progress import track

    return track(items, escape(as_line(description)), total, console=error_console(), transient=True)
