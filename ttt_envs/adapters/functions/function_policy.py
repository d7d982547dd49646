"""A user's function as a policy."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ttt_envs.adapters.agent_policy import AgentPolicy, as_code, turn_after, without_illegal_moves
from ttt_envs.adapters.answers import BadReplyError, read_batch, read_each
from ttt_envs.adapters.functions.parameters import (
    Extra,
    arguments_after_board,
    guessed_mask,
    marks_left_at_default,
    python_name,
)
from ttt_envs.adapters.options import Options
from ttt_envs.errors import InputError
from ttt_envs.game.game import Game
from ttt_envs.game.history import History
from ttt_envs.game.layouts import LIST_OF_LAYOUTS, PLANES, Layout
from ttt_envs.game.rules import Array, mover
from ttt_envs.game.turns import Turns
from ttt_envs.policies.protocol import Traits

_LONGEST_CALL, _LONGEST_REPLY = 160, 60  # characters
_GIVE_ITS_METHOD = """\
Give the method that chooses its move. Add a line like this to its file, such as agent.py, and score agent.py:move:
    move = Player().choose_move
If a player is made with its mark, make one for each seat:
    move = {"player_1": Player("X").choose_move, "player_2": Player("O").choose_move}"""


class FunctionPolicy(AgentPolicy):
    """Calls a function with the board in its layout, and with whatever else its parameters' names ask for."""

    def __init__(
        self, game: Game, function: Any, layout: Layout | None, options: Options, traits: Traits | None = None
    ) -> None:
        """A subclass may give `traits`, to which the traits that follow from the function and its options are added."""
        if not callable(function) or isinstance(function, type):
            raise _not_a_function(function)
        self._function, self._layout = function, layout or PLANES
        self._takes_batches = layout is None if options.batched is None else options.batched
        self._arguments = arguments_after_board(function, game, self._layout, is_named=layout is not None)
        self._keywords = [each.name for each in self._arguments if each.by_keyword]
        traits = traits or Traits(agent=function)
        traits = replace(
            traits,
            layout=self._layout.name,
            marks=self._layout.marks,
            masked=bool(options.mask),
            batched=self._takes_batches,
            remembers=traits.remembers or self._layout.remembers,
        )
        super().__init__(game, options.name or getattr(function, "__name__", type(function).__name__), traits)
        self._where_options_go = options.where_options_go
        self._has_answered = self._squeezes = False
        self._has_named_layout = layout is not None
        if Extra.MASK not in (each.extra for each in self._arguments) and layout is None and options.batched is None:
            raise InputError(
                f"Policy {self.name} takes one board and no mask.",
                "Name its layout with layout= (--layout), or for our planes pass batched=False (--unbatched)."
                f"\n{LIST_OF_LAYOUTS}",
            )

    def doubt(self, sides: Sequence[int]) -> str:
        if not sides:
            return ""
        if guessed := [each.name for each in self._arguments if each.is_a_guess]:
            return f"{self.name} was given the mask as {guessed[0]}. If that means something else, give it a default."
        if kept := marks_left_at_default(self._function, self._arguments):
            return f"{self.name} kept its default {kept[0]} at every move. If that is its own mark, name it player."
        return ""

    def call_at(self, history: History, cell: int) -> str:
        turn = turn_after(history)
        call = self._call_as_code(turn)
        if not self.probabilities(turn.keys, turn.move_lists)[0, cell]:  # a random agent chose another move this time
            return f"{call} played {cell}"
        reply = _cut(as_code(self._latest_reply), _LONGEST_REPLY)
        return f"{call} returned {reply}" + ("" if reply == str(cell) else f", which we read as cell {cell}")

    def _question(self, turn: Turns) -> str:
        return f"in the call {self._call_as_code(turn)}"

    def _call_as_code(self, turn: Turns) -> str:
        board, *others = (as_code(column if self._takes_batches else column[0]) for column in self._columns(turn))
        named = (f"{argument.name}={value}" for argument, value in zip(self._arguments, others, strict=True))
        return f"{python_name(self._function)}({_cut(', '.join([board, *named]), _LONGEST_CALL)})"

    def _reply(self, turns: Turns) -> Array:
        answers = self._reply_to_batch(turns) if self._takes_batches else self._reply_to_each(turns)
        self._has_answered = True
        return self._masked_if_asked(answers, turns)

    def _masked_if_asked(self, answers: Array, turns: Turns) -> Array:
        return without_illegal_moves(answers, turns.masks) if self.masked else answers

    def _reply_to_each(self, turns: Turns) -> Array:
        replies = [self._call(self._function, arguments) for arguments in zip(*self._columns(turns), strict=True)]
        return read_each(replies, self.game)

    def _reply_to_batch(self, turns: Turns) -> Array:
        reply = self._call(self._function, self._columns(turns))
        try:
            return read_batch(reply, len(turns), self.game)
        except BadReplyError as error:
            if len(turns) > 1 or error.row is not None:
                raise
        # A function that ends in `squeeze()` drops the batch axis when the batch has one board. Such a reply is
        # accepted once the function has answered a batch of two correctly.
        if not self._squeezes:
            self._reply_to_batch(turns[np.zeros(2, dtype=np.intp)])
            self._squeezes = True
        return read_each([reply], self.game)

    def _reply_singly(self, turns: Turns) -> Array:
        if not self._takes_batches:
            return self._reply(turns)
        if len(turns) == 1 or not self._has_answered:
            return super()._reply_singly(turns)
        # The function still gets one position a call, as in the base class. Encoding and checking all the positions
        # together takes a third of the time.
        columns = self._columns(turns)
        replies = [self._call(self._function, [each[row : row + 1] for each in columns]) for row in range(len(turns))]
        return self._masked_if_asked(read_each([_only(reply) for reply in replies], self.game), turns)

    def _columns(self, turns: Turns) -> list[Sequence[Any] | Array]:
        """The board and then each further argument, for every turn."""
        columns = [self._layout.boards(turns)]
        for argument in self._arguments:
            if argument.extra is Extra.MASK:
                columns.append(turns.masks.copy())
            elif argument.extra is Extra.MARK:
                columns.append([self._layout.mark(self.game, side) for side in mover(turns.keys).tolist()])
            elif argument.extra is Extra.OTHER_MARK:
                columns.append([self._layout.other_mark(self.game, side) for side in mover(turns.keys).tolist()])
            else:
                columns.append([np.flatnonzero(mask).tolist() for mask in turns.masks])
        return columns

    def _call(self, function: Callable[..., Any], values: Sequence[Any]) -> Any:
        by_position = len(values) - len(self._keywords)
        keywords = dict(zip(self._keywords, values[by_position:], strict=True))
        self._latest_reply = reply = _kept(function(*values[:by_position], **keywords))
        return reply

    def _advice(self, turns: Turns, error: BaseException) -> str:
        on_options = self._advice_on_options(turns, error)
        if on_options:
            on_options = f"{self._where_options_go} {on_options}".strip()
        name = guessed_mask(self._function, self._arguments)
        if name is None or isinstance(error, BadReplyError):
            return on_options
        on_mask = f"Its parameter {name} was given the mask of legal moves."
        if self._has_named_layout:
            return f"{on_mask} If it means something else, give it a default."
        return f"{on_mask} {on_options}".strip()  # with no layout, even a parameter named player gets the mask

    def _advice_on_options(self, turns: Turns, error: BaseException) -> str:
        """Advice on `layout=` or `batched=`, if a wrong option may have caused the failure.

        Once a function has given a valid answer, its options are taken to be right, and no advice is given.
        """
        is_bad_reply = isinstance(error, BadReplyError)
        if self._has_answered or not (is_bad_reply or _may_come_of_its_input(error)):
            return ""
        if self._takes_batches and _works(self._reply_to_each, turns):
            return "It answers one board at a time, so pass batched=False (--unbatched)."
        layout = f"It was given the layout {self.layout}; if it reads another, pass layout= (--layout)."
        if isinstance(error, BadReplyError):
            # In a wrong layout, a search for an empty cell finds none and returns None.
            return f"{error.advice} {layout}" if error.fault == "returned None" else ""
        return layout


def _not_a_function(thing: Any) -> InputError:
    if isinstance(thing, type):
        return InputError(f"{thing.__name__} is a class.", _GIVE_ITS_METHOD)
    if inspect.getmembers(type(thing), inspect.isfunction):  # an object whose class has methods in Python
        return InputError(f"This {type(thing).__name__} is no function.", _GIVE_ITS_METHOD)
    advice = "Give a name, a function, an object's method, an SB3 model or a torch module."
    return InputError(f"{thing!r:.60} is not a policy.", advice)


def _cut(code: str, length: int) -> str:
    """Unlike `textwrap.shorten`, this keeps runs of spaces, which are empty cells in a string."""
    return code if len(code) <= length else f"{code[:length]}..."


def _may_come_of_its_input(error: BaseException) -> bool:
    if isinstance(error, NotImplementedError | RecursionError):  # both are kinds of RuntimeError
        return False
    return isinstance(error, TypeError | ValueError | LookupError | AttributeError | RuntimeError)


def _works(reply: Callable[[Turns], Array], turns: Turns) -> bool:
    try:
        reply(turns[:32])
    except (Exception, SystemExit):
        return False
    return True


def _kept(reply: Any) -> Any:
    """A copy of the reply, because a function may fill and return the same buffer every time."""
    if hasattr(reply, "detach"):
        return reply.detach().clone()
    return reply.copy() if isinstance(reply, np.ndarray | list | dict) else reply


def _only(reply: Any) -> Any:
    """The single answer in a list or tuple of one. An array is left alone, since `read_each` drops its spare axes."""
    return reply[0] if isinstance(reply, list | tuple) and len(reply) == 1 else reply
