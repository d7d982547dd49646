"""The one record of how to load agents, which the commands, `ttt_agents.load` and training's opponents all fill in.

The command line imports this module as it starts, so importing numpy here would slow down `ttt --help`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ttt_envs.game.layouts import LayoutChoice

WrapperChoice = Callable[[Any], Any] | str | None


@dataclass(frozen=True)
class LoadOptions:
    """How to load one agent or several. `ttt_agents.load` documents each option.

    A command may name several agents, and an option then applies only to the agents that can use it.
    `layouts`, `normalizers` and `wrappers` hold either one value for all of those agents, or one value for each.
    """

    deterministic: bool = True
    mask: bool | None = None
    batched: bool | None = None
    trust: bool = False
    layouts: Sequence[LayoutChoice] = ()
    normalizers: Sequence[Any] = ()
    wrappers: Sequence[WrapperChoice] = ()
    search: int = 0
    per_game: bool = False
    last: bool = False
    shows_notes: bool = False  # whether the caller tells the user what was assumed, such as a guessed layout
