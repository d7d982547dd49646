"""Lets results print themselves, although the code that draws them is in a later layer."""

from functools import singledispatch
from html import escape

from ttt_envs.game.console import as_plain


@singledispatch
def as_text(thing: object) -> str:
    """`ttt_envs.render` registers each kind."""
    return repr(thing)


@singledispatch
def as_html(thing: object) -> str:
    return f"<pre>{escape(as_text(thing))}</pre>"


class Displayed:
    def __str__(self) -> str:
        return as_plain(as_text(self))

    def _repr_html_(self) -> str:
        """What a notebook shows."""
        return as_html(self)
