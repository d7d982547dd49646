"""The options that say how a user's agent is to be adapted."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from ttt_envs.game.game import Game
from ttt_envs.game.layouts import Layout, LayoutChoice, NumericLayout, as_layout

AUTO = "auto"


@dataclass
class Script:
    """The `moves` that a scripted environment replays after each reset, and the actions `received` by its `step`."""

    moves: tuple[int, ...] = ()
    received: list[int] = field(default_factory=list)

    def begin(self, moves: tuple[int, ...]) -> None:
        self.moves, self.received = moves, []


class Wrapper(Protocol):
    """The user's function that wraps an environment, and a way to make the environment for it to wrap.

    `envs/wrapped.py` implements this protocol, because the adapters may not import the environments.
    """

    @property
    def function(self) -> Callable[[Any], Any]: ...

    def scripted_env(self, game: Game, layout: NumericLayout, dtype: Any) -> tuple[Any, Script]: ...


@dataclass(frozen=True)
class Options:
    """The first six fields are the arguments that `ttt_envs.as_policy` documents. The rest are for internal callers."""

    deterministic: bool = True
    mask: bool | None = None
    batched: bool | None = None
    layout: LayoutChoice = None
    per_game: bool = False
    wrapper: Wrapper | None = None
    name: str | None = None  # the policy's name, if not that of the function or the class
    # True if the caller shows the policy's notes to the user. A model that cannot take planes may then be given the
    # layout in which it plays best without a warning, because a note reports the choice.
    shows_notes: bool = False
    # A sentence that tells the user where to pass these options, if the caller does not take them. Any advice on
    # options begins with it.
    where_options_go: str = ""

    def __post_init__(self) -> None:
        _ = self.named_layout  # refuses a mistyped layout at once, even if the agent needs no layout

    @property
    def named_layout(self) -> Layout | None:
        return None if self.layout is None or self.layout == AUTO else as_layout(self.layout)
