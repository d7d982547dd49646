"""The players of a user's function, and of a function that makes a new player for each game."""

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ttt_envs.adapters.agent import MOST_GAMES_AT_ONCE, Agent, Player, Replies
from ttt_envs.adapters.answers import BadReplyError, split_batch
from ttt_envs.adapters.calls import describe_call, python_name
from ttt_envs.adapters.options import Options
from ttt_envs.adapters.parameters import (
    MARK,
    MASK,
    MEANINGS,
    arguments_after_board,
    can_take,
    marks_kept_by,
    parameters_of,
)
from ttt_envs.errors import InputError, PolicyError, describe
from ttt_envs.game.game import Game
from ttt_envs.game.layouts import LIST_OF_LAYOUTS, PLANES, Layout
from ttt_envs.game.turns import Turns
from ttt_envs.policies.global_state import seeded_globals
from ttt_envs.policies.protocol import Traits
from ttt_envs.scoring.copying.copies import Copies
from ttt_envs.scoring.copying.pickler import SharedByCopies

_NAME_A_LAYOUT = (
    "Pass layout='xo' (--layout xo) for a list of 'X', 'O' and ' ', or layout='signed' for an array of 1 (the "
    "agent's own mark), -1 and 0. For a file's move, the line LAYOUT = 'xo' in that file does the same."
)
_IF_ONE_BOARD = (
    "With no layout, an agent is handed many boards and their masks at once. If yours reads one board, give "
    f"ttt_envs.as_policy its layout, or batched=False (--unbatched) for one board in planes. {_NAME_A_LAYOUT}"
)
_GIVE_ITS_METHOD = """\
Give the method that chooses a move. Add a line like this to your file, such as agent.py, and score agent.py:move:
    move = Player().choose_move
If a player is made with its mark, make one for each seat:
    move = {"player_1": Player("X").choose_move, "player_2": Player("O").choose_move}"""


def function_agent(thing: Any, game: Game, options: Options, named_layout: Layout | None) -> Agent:
    """The agent for a function that chooses a move or, with `per_game`, for a function that makes such a function."""
    name, layout = options.name or getattr(thing, "__name__", type(thing).__name__), named_layout or PLANES
    function, games_at_once = thing, MOST_GAMES_AT_ONCE
    if options.per_game:
        function, games_at_once = _inspect_maker(thing, name, layout.mark(game, 0))
    _refuse_unless_function(function)
    takes_batches = not options.per_game and (named_layout is None if options.batched is None else options.batched)
    caller = _Caller(function, layout, takes_batches, has_named_layout=named_layout is not None or options.per_game)
    if not caller.has_named_layout and options.batched is None and caller.meanings != [MASK]:
        raise InputError(
            f"The agent {name!r} needs a layout, which is the form in which it reads a board.",
            f"{_NAME_A_LAYOUT}\n{LIST_OF_LAYOUTS}",
        )
    traits = Traits(
        layout=layout.name,
        marks=layout.marks,
        masked=bool(options.mask),
        kept_legal=bool(options.mask),
        batched=takes_batches,
        remembers=options.per_game or layout.remembers,
        per_game=options.per_game,
        agent=thing,
    )
    new_player = partial(_made_player, caller, thing, game) if options.per_game else partial(_player, caller, thing)
    agent = Agent(
        game, name, traits, new_player, show_call=caller.show, advise=caller.advise, games_at_once=games_at_once
    )
    return agent.doubting(caller.doubt_about_marks)


def _player(caller: "_Caller", function: Callable[..., Any], side: int, traits: Traits) -> Player:
    return partial(caller.replies, function, traits.batched)


def _made_player(caller: "_Caller", maker: Callable[..., Any], game: Game, side: int, traits: Traits) -> Player:
    return _player(caller, _make(maker, caller.layout.mark(game, side)), side, traits)


class _Shown(SharedByCopies):
    """What the calls so far have shown about a function."""

    has_answered = False
    drops_batch_axis = False


class _Caller:
    """Calls functions like `example`: with the board in its layout, and whatever their parameters' names ask for."""

    def __init__(self, example: Any, layout: Layout, takes_batches: bool, has_named_layout: bool) -> None:
        self.layout, self.has_named_layout, self._takes_batches = layout, has_named_layout, takes_batches
        # The kept marks are defaults such as `you="X"`, which no name in the table replaces.
        self._name, self._kept_marks = python_name(example), marks_kept_by(example)
        self._arguments = arguments_after_board(example, has_named_layout)
        self._keywords = [each.name for each in self._arguments if each.by_keyword]
        self.meanings = [each.meaning for each in self._arguments]  # what the function gets after the board
        self._shown = _Shown()

    def replies(self, function: Callable[..., Any], all_at_once: bool, turns: Turns) -> Replies:
        """The function's reply to each turn. Without `all_at_once`, a function of a batch gets batches of one."""
        columns = self._columns(turns)
        if not self._takes_batches:
            replies: Replies = [self._call(function, values) for values in zip(*columns, strict=True)]
        elif all_at_once and len(turns) > 1:
            replies = split_batch(self._call(function, columns), len(turns), turns.game)
        else:
            replies = [self._reply_to_batch_of_one(function, turns, columns, row) for row in range(len(turns))]
        self._shown.has_answered = self._shown.has_answered or all(reply is not None for reply in replies)
        return replies

    def _reply_to_batch_of_one(self, function: Callable[..., Any], turns: Turns, columns: list[Any], row: int) -> Any:
        reply = self._call(function, [column[row : row + 1] for column in columns])
        try:
            return split_batch(reply, 1, turns.game)[0]
        except BadReplyError:
            # A function that ends in `squeeze()` drops the axis of a batch of one. Unlike a function that was written
            # for one board, it answers a batch of two correctly.
            if not self._shown.drops_batch_axis:
                self.replies(function, True, turns[np.array([row, row])])
                self._shown.drops_batch_axis = True
            return reply

    def _columns(self, turns: Turns) -> list[Any]:
        """The board and then each further argument, for every turn."""
        return [self.layout.boards(turns), *(argument.values(self.layout, turns) for argument in self._arguments)]

    def _call(self, function: Callable[..., Any], values: Sequence[Any]) -> Any:
        by_position = len(values) - len(self._keywords)
        reply = function(*values[:by_position], **dict(zip(self._keywords, values[by_position:], strict=True)))
        # The reply is copied, because a function may fill and return the same buffer every time.
        if hasattr(reply, "detach"):
            return reply.detach().clone()
        return reply.copy() if isinstance(reply, np.ndarray | list | dict) else reply

    def show(self, turn: Turns) -> str:
        """One turn's call. It includes the marks that parameters keep as defaults, which may explain a bad move."""
        values = {argument.name: argument.values(self.layout, turn)[0] for argument in self._arguments}
        return describe_call(self._name, self.layout, turn, values | self._kept_marks)

    def advise(self, error: BaseException) -> str:
        """Advice on the options, unless the function has shown by an answer that they are right."""
        if isinstance(error, EOFError):
            return "If the agent calls input(), take that out: an agent must choose its move by itself."
        if self._shown.has_answered:
            return ""
        if self._takes_batches and not self.has_named_layout:
            return _IF_ONE_BOARD if isinstance(error, BadReplyError) or _may_come_of_its_input(error) else ""
        # In a wrong layout, a search for an empty cell finds none and returns None.
        if _may_come_of_its_input(error) or (isinstance(error, BadReplyError) and error.fault == "returned None"):
            return (
                f"The agent was given the layout {self.layout.name}. If it expects a board in another form, name that "
                "form as its file's LAYOUT, or with layout= (--layout)."
            )
        return ""

    def doubt_about_marks(self, agent: Agent, sides: Sequence[int]) -> str:
        """A doubt about a function like `move(board, player="O", you="X")`, which in X's seat has "X" for both."""
        filled = [each.name for each in self._arguments if each.meaning == MARK and each.by_keyword]
        marks = [self.layout.mark(agent.game, side) for side in sides]
        clashing = [name for name, default in self._kept_marks.items() if default in marks]
        if not filled or not clashing:
            return ""
        return (
            f"{agent.name} was given {filled[0]}={self._kept_marks[clashing[0]]!r}, which {clashing[0]} also keeps as "
            f"its default. If {clashing[0]} is the opponent's mark, rename it to opponent. If not, score a function "
            "of (board, player) that calls yours."
        )


def _inspect_maker(maker: Any, name: str, mark: Any) -> tuple[Any, int]:
    """One of the players that a `per_game` function makes, and how many games its players can be in at once."""
    if not callable(maker) or not (can_take(maker, 0) or can_take(maker, 1)):
        raise InputError(
            f"With per_game (--per-game), {name} must be a function that makes a player, and that takes no "
            "argument or only the player's mark.",
            "Give a function such as: lambda: Player().move",
        )
    copy = Copies(maker, maker).new()  # the user's function may count the games that it starts
    try:
        with seeded_globals(0):
            player, another = (copy.call(_make, copy.thing, mark) for _ in range(2))
    except (Exception, SystemExit) as error:
        raise PolicyError(f"Making a player with {name} raised {describe(error)}.") from error
    # A function such as `agent.reset(); return agent.move` returns the same player each time.
    return player, 1 if player == another else MOST_GAMES_AT_ONCE


def _make(maker: Callable[..., Any], mark: Any) -> Any:
    first_name = next((each.name for each in parameters_of(maker) or []), "")
    return maker(mark) if MEANINGS.get(first_name) == MARK or not can_take(maker, 0) else maker()


def _refuse_unless_function(thing: Any) -> None:
    if isinstance(thing, type):
        cause = f"{thing.__name__} is a class, and an agent must be a function or a method."
        raise InputError(cause, _GIVE_ITS_METHOD)
    if callable(thing):
        return
    if inspect.getmembers(type(thing), inspect.isfunction):  # an object whose class has methods in Python
        cause = f"This {type(thing).__name__} is an object, and an agent must be a function or a method."
        raise InputError(cause, _GIVE_ITS_METHOD)
    raise InputError(
        f"{thing!r:.60} is not a policy.",
        "Give a function that takes a board and returns a cell, a built-in policy's name such as 'random', "
        "an SB3 model or a torch module.",
    )


def _may_come_of_its_input(error: BaseException) -> bool:
    if isinstance(error, NotImplementedError | RecursionError):  # both are kinds of RuntimeError
        return False
    return isinstance(error, TypeError | ValueError | LookupError | AttributeError | RuntimeError | StopIteration)
