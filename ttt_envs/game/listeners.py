"""Telling a listener when the solver or a built-in policy is used. `ttt grade` listens, to flag a submission."""

from collections.abc import Callable
from typing import Literal

Use = Literal["solves", "makes a policy", "asks a policy"]

listeners: list[Callable[[Use], None]] = []


def announce(use: Use) -> None:
    for listener in listeners:
        listener(use)
