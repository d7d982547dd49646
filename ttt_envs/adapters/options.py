"""How a user's agent is to be read."""

from dataclasses import dataclass

from ttt_envs.game.layouts import Layout, LayoutChoice, as_layout

AUTO = "auto"


@dataclass(frozen=True)
class Options:
    """The first five are as in `ttt_envs.as_policy`."""

    deterministic: bool = True
    mask: bool | None = None
    batched: bool | None = None
    layout: LayoutChoice = None
    per_game: bool = False
    name: str | None = None  # in place of the function's or the class's
    # The caller shows the policy's notes. So a model that cannot take our planes may be given the layout in which it
    # plays best, and that choice needs no warning.
    shows_notes: bool = False

    def __post_init__(self) -> None:
        _ = self.named_layout  # a mistyped one is refused at once, and even where it is not needed

    @property
    def named_layout(self) -> Layout | None:
        return None if self.layout is None or self.layout == AUTO else as_layout(self.layout)
