"""How a user's agent is to be read."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from ttt_envs.game.game import Game
from ttt_envs.game.layouts import Layout, LayoutChoice, NumericLayout, as_layout

AUTO = "auto"


@dataclass
class Script:
    """The moves that an environment plays after each reset, and the cells that it was sent meanwhile."""

    moves: tuple[int, ...] = ()
    received: list[int] = field(default_factory=list)

    def begin(self, moves: tuple[int, ...]) -> None:
        self.moves, self.received = moves, []


class Wrapper(Protocol):
    """A user's function of an environment, and the environment to give it. `envs/wrapped.py` makes one."""

    @property
    def function(self) -> Callable[[Any], Any]: ...

    def scripted_env(self, game: Game, layout: NumericLayout, dtype: Any) -> tuple[Any, Script]: ...


@dataclass(frozen=True)
class Options:
    """The first six are as in `ttt_envs.as_policy`."""

    deterministic: bool = True
    mask: bool | None = None
    batched: bool | None = None
    layout: LayoutChoice = None
    per_game: bool = False
    wrapper: Wrapper | None = None
    name: str | None = None  # in place of the function's or the class's
    # The caller shows the policy's notes. So a model that cannot take our planes may be given the layout in which it
    # plays best, and that choice needs no warning.
    shows_notes: bool = False
    where_options_go: str = ""  # begins any advice, if the caller itself does not take these options

    def __post_init__(self) -> None:
        _ = self.named_layout  # a mistyped one is refused at once, and even where it is not needed

    @property
    def named_layout(self) -> Layout | None:
        return None if self.layout is None or self.layout == AUTO else as_layout(self.layout)
