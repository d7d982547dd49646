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
    is_mark_or_cells,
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
_NAME_A_LAYOUT = (
    "Pass layout='xo' (--layout xo) for a list of 'X', 'O' and ' ', or layout='signed' for an array of 1 (the "
    "agent's own mark), -1 and 0. For a file's move, the line LAYOUT = 'xo' in that file does the same."
)
_IF_ONE_BOARD = (
    "With no layout, an agent is handed an array of many boards at once. If yours reads one board, name its layout. "
    f"{_NAME_A_LAYOUT}"
)
_MASK = "a mask (1 for each empty cell, 0 for each taken one)"
_GIVE_ITS_METHOD = """\
Give the method that chooses a move. Add a line like this to your file, such as agent.py, and score agent.py:move:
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
                f"The agent {self.name!r} needs a layout, which is the form in which it reads a board.",
                f"{_NAME_A_LAYOUT}\n{LIST_OF_LAYOUTS}",
            )

    def doubt(self, sides: Sequence[int]) -> str:
        if not sides:
            return ""
        if guessed := [each.name for each in self._arguments if each.is_a_guess]:
            return self._words_on_mask(guessed[0])
        if kept := marks_left_at_default(self._function, self._arguments):
            return (
                f"The agent {self.name!r} kept its default {kept[0]} at every move, in either seat. If that parameter "
                "is the agent's own mark, rename it to player, and it will be given the right one."
            )
        return ""

    def _words_on_mask(self, parameter: str) -> str:
        return (
            f"The agent {self.name!r} was given {_MASK} as its parameter {parameter}. If {parameter} is the agent's "
            "own mark, rename it to player. If it is anything else, give it a default value."
        )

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
        if isinstance(error, EOFError):
            return "If the agent calls input(), take that out: an agent must choose its move by itself."
        name = guessed_mask(self._function, self._arguments)
        lacks_a_layout = self._takes_batches and not self._has_named_layout
        # A function such as `move(board, player)` was most likely written for one board, whatever way it failed.
        is_for_one_board = lacks_a_layout and name is not None and is_mark_or_cells(name)
        on_options = _IF_ONE_BOARD if is_for_one_board else self._advice_on_options(turns, error, lacks_a_layout)
        if on_options:
            on_options = f"{self._where_options_go} {on_options}".strip()
        if name is None or isinstance(error, BadReplyError):
            return on_options
        if self._has_named_layout:
            return self._words_on_mask(name)
        # With no layout, even a parameter named player gets the mask.
        return f"{on_options} Without a layout, the parameter {name} is given {_MASK}.".strip()

    def _advice_on_options(self, turns: Turns, error: BaseException, lacks_a_layout: bool) -> str:
        """Advice on `layout=` or `batched=`, if a wrong option may have caused the failure.

        Once a function has given a valid answer, its options are taken to be right, and no advice is given.
        """
        is_bad_reply = isinstance(error, BadReplyError)
        if self._has_answered or not (is_bad_reply or _may_come_of_its_input(error)):
            return ""
        if self._takes_batches and _works(self._reply_to_each, turns):
            return (
                "The agent was handed many boards at once, but it answers one at a time. "
                "Pass batched=False (--unbatched)."
            )
        if lacks_a_layout:
            on_layout = _IF_ONE_BOARD
        else:
            on_layout = (
                f"The agent was given the layout {self.layout}. If it expects a board in another form, name that "
                "form as its file's LAYOUT, or with layout= (--layout)."
            )
        if not isinstance(error, BadReplyError):
            return on_layout
        # In a wrong layout, a search for an empty cell finds none and returns None.
        if error.fault == "returned None" or lacks_a_layout:
            return f"{error.advice} {on_layout}"
        return ""


def _not_a_function(thing: Any) -> InputError:
    if isinstance(thing, type):
        return InputError(
            f"{thing.__name__} is a class, and an agent must be a function or a method.", _GIVE_ITS_METHOD
        )
    if inspect.getmembers(type(thing), inspect.isfunction):  # an object whose class has methods in Python
        cause = f"This {type(thing).__name__} is an object, and an agent must be a function or a method."
        return InputError(cause, _GIVE_ITS_METHOD)
    advice = (
        "Give a function that takes a board and returns a cell, a built-in policy's name such as 'random', "
        "an SB3 model or a torch module."
    )
    return InputError(f"{thing!r:.60} is not a policy.", advice)


def _cut(code: str, length: int) -> str:
    """Unlike `textwrap.shorten`, this keeps runs of spaces, which are empty cells in a string."""
    return code if len(code) <= length else f"{code[:length]}..."


def _may_come_of_its_input(error: BaseException) -> bool:
    if isinstance(error, NotImplementedError | RecursionError):  # both are kinds of RuntimeError
        return False
    return isinstance(error, TypeError | ValueError | LookupError | AttributeError | RuntimeError | StopIteration)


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
