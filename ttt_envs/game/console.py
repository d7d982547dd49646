"""A progress bar for passes over millions of positions."""

import random
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.console import Console

Item = TypeVar("Item")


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
    from rich.progress import track

    return track(items, description, total, console=error_console(), transient=True)
