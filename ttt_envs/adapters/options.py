"""The options that say how a user's agent is to be adapted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from ttt_envs.errors import InputError
from ttt_envs.game.layouts import Layout, LayoutChoice, as_layout

AUTO = "auto"


@dataclass(frozen=True)
class Options:
    """The first six fields are the arguments that `ttt_envs.as_policy` documents. The rest are for internal callers."""

    deterministic: bool = True
    mask: bool | None = None
    batched: bool | None = None
    layout: LayoutChoice = None
    per_game: bool = False
    wrapper: Callable[[Any], Any] | None = None
    name: str | None = None  # the policy's name, if not that of the function or the class
    # True if the caller shows the policy's notes to the user. A model that cannot take planes may then be given the
    # layout in which it plays best, because a note reports the choice.
    shows_notes: bool = False
    # True if the options were given for several agents at once. An agent that recorded its layout then keeps that.
    is_shared: bool = False

    def __post_init__(self) -> None:
        _ = self.named_layout  # refuses a mistyped layout at once, even if the agent needs no layout
        if self.wrapper is not None and not callable(self.wrapper):
            raise InputError(f"wrapper is a function from an environment to a wrapped one, not {self.wrapper!r:.60}.")

    @property
    def named_layout(self) -> Layout | None:
        return None if self.layout is None or self.layout == AUTO else as_layout(self.layout)

    def shared_by(self, recorded_layouts: Sequence[str | None]) -> Self:
        """These options for some of the user's agents, of which each has recorded the name of a layout, or None."""
        if len(recorded_layouts) < 2:
            return self
        if (named := self.named_layout) and None not in recorded_layouts and named.name not in recorded_layouts:
            raise InputError(
                f"The layout {named.name} was given for agents that all have their own: {list(recorded_layouts)}.",
                "Leave it out, or give each agent its layout: with as_policy, or by repeating --layout.",
            )
        return replace(self, is_shared=True)
