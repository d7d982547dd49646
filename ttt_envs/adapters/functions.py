"""A user's function as a policy."""

import inspect
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ttt_envs.adapters.agent_policy import AgentPolicy, without_illegal_moves
from ttt_envs.adapters.answers import BadReplyError, read_batch, read_each
from ttt_envs.adapters.options import Options
from ttt_envs.errors import InputError
from ttt_envs.game.game import Game
from ttt_envs.game.layouts import LIST_OF_LAYOUTS, PLANES, Layout
from ttt_envs.game.rules import Array, mover
from ttt_envs.game.turns import Turns

_MASK, _MARK, _CELLS = "the mask", "the mover's mark", "the list of empty cells"
# What a function's second parameter asks for, going by its name.
_SECOND_PARAMETERS = {
    _MASK: r".*masks?",
    _MARK: r"(\w+_)?(player|mark|marker|letter|symbol|piece|sign|side|turn|colou?r|me)(_id|_?(letter|symbol|mark))?",
    _CELLS: r"(legal|valid|available|possible|empty|free)\w*",
}
_SIGNS_OF_A_WRONG_LAYOUT = (TypeError, ValueError, LookupError, AttributeError, RuntimeError, BadReplyError)


class FunctionPolicy(AgentPolicy):
    def __init__(self, game: Game, function: Any, layout: Layout | None, options: Options) -> None:
        if not callable(function) or isinstance(function, type):
            raise InputError(
                f"{function!r:.60} is not a policy.",
                "Give a name, a function, an object's method, an SB3 model or a torch module.",
            )
        self.game, self.name = game, options.name or getattr(function, "__name__", type(function).__name__)
        self.masked = bool(options.mask)
        self._function, self._layout = function, layout or PLANES
        self.layout, self.remembers = self._layout.name, self._layout.remembers
        self.batched = self._takes_batches = layout is None if options.batched is None else options.batched
        self._second = self._read_signature(in_released_form=layout is None)
        self._has_answered = self._squeezes = False
        if self._second is None and layout is None and options.batched is None:
            raise InputError(
                f"Policy {self.name} takes one board and no mask.",
                "Name its layout with layout= (--layout), or for our planes pass batched=False (--unbatched)."
                f"\n{LIST_OF_LAYOUTS}",
            )

    def _read_signature(self, in_released_form: bool) -> str | None:
        """What the function gets after the board, if anything."""
        try:
            signature = inspect.signature(self._function)
        except ValueError:  # some compiled functions have none
            return _MASK if in_released_form else None
        takes_one, takes_two = (_takes(signature, count) for count in (1, 2))
        if not takes_one and not takes_two:
            raise InputError(
                f"Policy {self.name} takes {signature}, but it gets only a board and perhaps one more argument.",
                "Write a function of the board that calls it.",
            )
        if in_released_form or not takes_two:
            return _MASK if takes_two else None
        name = [*signature.parameters, ""][1]
        words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
        named = next((what for what, pattern in _SECOND_PARAMETERS.items() if re.fullmatch(pattern, words)), None)
        second = named or (None if takes_one else _MASK)
        if second is not None and named != _MASK:
            self.notes = (f"Its parameter {name} is given {second}.",)
        return second

    def _reply(self, turns: Turns) -> Array:
        answers = self._reply_to_batch(turns) if self._takes_batches else self._reply_to_each(turns)
        self._has_answered = True
        return self._masked_if_asked(answers, turns)

    def _masked_if_asked(self, answers: Array, turns: Turns) -> Array:
        return without_illegal_moves(answers, turns.masks) if self.masked else answers

    def _reply_to_each(self, turns: Turns) -> Array:
        replies = [_kept(self._function(*arguments)) for arguments in zip(*self._arguments(turns), strict=True)]
        return read_each(replies, self.game)

    def _reply_to_batch(self, turns: Turns) -> Array:
        reply = self._function(*self._arguments(turns))
        try:
            return read_batch(reply, len(turns), self.game)
        except BadReplyError as error:
            if len(turns) > 1 or error.row is not None:
                raise
        # A function that ends in `squeeze()` drops the axis of a batch of one, but is right for a batch of two.
        if not self._squeezes:
            self._reply_to_batch(turns[np.zeros(2, dtype=np.intp)])
            self._squeezes = True
        return read_each([reply], self.game)

    def _reply_singly(self, turns: Turns) -> Array:
        if not self._takes_batches:
            return self._reply(turns)
        if len(turns) == 1 or not self._has_answered:
            return super()._reply_singly(turns)
        # The same as that, but encoding and checking all positions at once, which takes a third of the time.
        arguments = self._arguments(turns)
        replies = [_kept(self._function(*(each[row : row + 1] for each in arguments))) for row in range(len(turns))]
        return self._masked_if_asked(read_each([_only(reply) for reply in replies], self.game), turns)

    def _arguments(self, turns: Turns) -> list[Sequence[Any] | Array]:
        arguments = [self._layout.boards(turns)]
        if self._second == _MASK:
            arguments.append(turns.masks.copy())
        elif self._second == _MARK:
            arguments.append([self._layout.mark(self.game, side) for side in mover(turns.keys).tolist()])
        elif self._second == _CELLS:
            arguments.append([np.flatnonzero(mask).tolist() for mask in turns.masks])
        return arguments

    def _advice(self, turns: Turns, error: BaseException) -> str:
        if not isinstance(error, _SIGNS_OF_A_WRONG_LAYOUT):
            return ""
        if self._takes_batches and not self._has_answered and _works(self._reply_to_each, turns):
            return "It answers one board at a time, so pass batched=False (--unbatched)."
        if self._has_answered or any(_works(self._reply, turns[row : row + 1]) for row in (0, len(turns) - 1)):
            return ""
        advice = f"{error.advice} " if isinstance(error, BadReplyError) else ""
        return (
            f"{advice}It was given the layout {self.layout}; if it reads another, pass layout= (--layout).\n"
            f"{LIST_OF_LAYOUTS}"
        )


def _takes(signature: inspect.Signature, count: int) -> bool:
    try:
        signature.bind(*[None] * count)
    except TypeError:
        return False
    return True


def _works(reply: Callable[[Turns], Array], turns: Turns) -> bool:
    try:
        reply(turns[:32])
    except (Exception, SystemExit):
        return False
    return True


def _kept(reply: Any) -> Any:
    """A copy, because a function may fill and return the same buffer every time."""
    if hasattr(reply, "detach"):
        return reply.detach().clone()
    return reply.copy() if isinstance(reply, np.ndarray | list | dict) else reply


def _only(reply: Any) -> Any:
    """The answer in a batch of one. Reading an array drops its spare axes anyway."""
    return reply[0] if isinstance(reply, list | tuple) and len(reply) == 1 else reply
