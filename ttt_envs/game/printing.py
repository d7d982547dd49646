"""How positions, games and results print themselves, and display in a notebook.

`ttt_envs.render` does the drawing, but it imports those classes, so they cannot import it in turn. Instead they call
`as_text` and `as_html`, with which `render` registers a function for each class.
"""

from functools import singledispatch
from html import escape

from ttt_envs.game.console import as_plain


@singledispatch
def as_text(thing: object) -> str:
    """`thing` as text, by the function that `ttt_envs.render` has registered for its class."""
    return repr(thing)


@singledispatch
def as_html(thing: object) -> str:
    return f"<pre>{escape(as_text(thing))}</pre>"


class Displayed:
    """A base class whose instances print through `as_text`, and display in a notebook through `as_html`."""

    def __str__(self) -> str:
        return as_plain(as_text(self))

    def _repr_html_(self) -> str:
        """The HTML that a notebook shows for this object."""
        return as_html(self)
