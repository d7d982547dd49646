"""Lets results print themselves, although the code that draws them is in a later layer."""

from functools import singledispatch

from ttt_envs.game.console import as_plain


@singledispatch
def as_text(thing: object) -> str:
    """`ttt_envs.render` registers each kind."""
    return repr(thing)


class Displayed:
    def __str__(self) -> str:
        return as_plain(as_text(self))
