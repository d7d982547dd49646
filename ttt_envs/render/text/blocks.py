"""The parts from which a report on an agent is made. The terminal and a notebook each lay them out in their own way."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from ttt_envs.game.history import History


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1  # the first columns, which hold words and are aligned left
    title: str = ""


@dataclass(frozen=True)
class LostGame:
    title: str
    history: History
    call: str  # what the agent was handed at its losing move and what it answered, or "" for a built-in policy


# A string is a paragraph. Any indented lines in it are code to copy.
Block: TypeAlias = str | Table | LostGame
