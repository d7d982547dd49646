"""`Agent`, the one class that asks a user's player, checks its answers and reports its errors."""

from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NoReturn, Self

from ttt_envs.adapters.answers import BadReplyError, read_answers, without_illegal_moves
from ttt_envs.adapters.calls import describe_reply
from ttt_envs.errors import InputError, PolicyError, describe
from ttt_envs.game.game import Game
from ttt_envs.game.rules import Array
from ttt_envs.game.turns import MoveLists, Turns
from ttt_envs.policies.protocol import GamePolicy, Traits, joined
from ttt_envs.policies.protocol import Player as CheckedPlayer
from ttt_envs.scoring.copying.copies import Copies, Copy

Replies = Sequence[Any] | Array  # what the user's code returned for each turn, not yet checked
Player = Callable[[Turns], Replies]
# Makes a player for a side. The player takes any number of turns, and follows the traits: it hands the user's code one
# turn at a time unless `batched` is set.
NewPlayer = Callable[[int, Traits], Player]
# Given an agent and the sides on which it was refuted, says why the agent may have been misread, or else gives "".
Doubt = Callable[["Agent", Sequence[int]], str]

MOST_GAMES_AT_ONCE = 4096
_LONGEST_CALL = 110  # characters; an error names the position in place of a longer call


@dataclass(frozen=True, eq=False)
class _PausedGame:
    """A player that answered the turn after `moves`, and waits for its next turn."""

    moves: tuple[int, ...]
    answer: Array
    player: Player

    def leads_to(self, moves: tuple[int, ...]) -> bool:
        """Whether `moves` go on from here, with a move that this player may have made and then the opponent's."""
        if self.moves != moves[:-2] or len(moves) < 2:
            return False
        return bool(self.answer[moves[-2]] > 0 if self.answer.ndim else self.answer == moves[-2])


class Agent(GamePolicy):
    """A user's agent of any kind.

    :param new_player: makes a player. With the trait `per_game`, each game gets a player of its own
    :param show_call: what the user's code is handed in one turn, written as a call
    :param advise: advice on an error that the user's code raised or caused, or ""
    :param games_at_once: how many players may be in the middle of a game
    """

    def __init__(
        self,
        game: Game,
        name: str,
        traits: Traits,
        new_player: NewPlayer,
        *,
        show_call: Callable[[Turns], str] | None = None,
        advise: Callable[[BaseException], str] | None = None,
        games_at_once: int = MOST_GAMES_AT_ONCE,
    ) -> None:
        super().__init__(game, name, traits)
        self._new_player, self._show_call, self._advise = new_player, show_call, advise
        self._paused: deque[_PausedGame] = deque(maxlen=games_at_once)
        self._doubts: tuple[Doubt | str, ...] = ()

    # Asking

    def __call__(self, observations: Array, masks: Array) -> Array:
        observations, masks = self._as_batch(observations, masks)
        return self._answer(Turns(self.game, self.game.rules.keys_of(observations), observations, masks))

    def answer(self, keys: Array, move_lists: MoveLists = None) -> Array:
        return self._answer(Turns.at(self.game, keys, move_lists if self.traits.remembers else None))

    def new_player(self, side: int) -> CheckedPlayer:
        return partial(self._ask, self._make_player(side))

    def _answer(self, turns: Turns) -> Array:
        if self.traits.remembers and turns.move_lists is None:
            raise InputError(
                f"The agent {self.name!r} has a memory, so it needs the moves so far and not a board alone.",
                "Make the agent an environment's opponent, or score it with ttt_envs.evaluate.",
            )
        if self.traits.per_game:
            answers = [self._answer_in_its_game(turns[row : row + 1]) for row in range(len(turns))]
            return joined(answers, self.game.cells)
        return self._ask(self._make_player(0), turns)[0]  # without `per_game`, one player serves both sides

    def _answer_in_its_game(self, turn: Turns) -> Array:
        """Asks a player that has seen the earlier turns of this game and no others, and keeps it for the next turn."""
        assert turn.move_lists is not None
        player = self._player_for(turn)
        answer = self._ask(player, turn)[0]
        self._paused.append(_PausedGame(turn.move_lists[0], answer[0], player))
        return answer

    def _player_for(self, turn: Turns) -> Player:
        """The player that waits for this turn or, if none does, a new one that is first asked its earlier turns."""
        assert turn.move_lists is not None
        moves = turn.move_lists[0]
        for paused in reversed(self._paused.copy()):
            if paused.leads_to(moves):
                with suppress(ValueError):  # another thread has taken this player
                    self._paused.remove(paused)
                    return paused.player
        player = self._make_player(len(moves) % 2)
        for earlier_turn in turn.so_far()[:-1]:
            self._ask(player, earlier_turn)
        return player

    def _make_player(self, side: int) -> Player:
        try:
            return self._new_player(side, self.traits)
        except (Exception, SystemExit) as error:
            raise PolicyError(f"Making a player with {self.name} raised {describe(error)}.") from error

    def _ask(self, player: Player, turns: Turns) -> tuple[Array, Replies]:
        """The player's checked answers, cells or rows of probabilities, and its replies as they came."""
        try:
            replies = player(turns)
            answers = read_answers(replies, self.game)
        except (Exception, SystemExit) as error:
            self._report(player, turns, error)
        return without_illegal_moves(answers, turns.masks) if self.traits.kept_legal else answers, replies

    # Explaining

    def _report(self, player: Player, turns: Turns, error: BaseException) -> NoReturn:
        """Raises a PolicyError that says what went wrong, and in which turn."""
        advice = self._advise(error) if self._advise else ""
        where = self._describe_turns(self._failing_turns(player, turns, error))
        if isinstance(error, BadReplyError):
            advice = f"{error.advice} {advice}".strip()
            raise PolicyError(f"The agent {self.name!r} {error.fault} {where}.", advice) from None
        raise PolicyError(f"The agent {self.name!r} raised {describe(error)}, {where}.", advice) from error

    def _failing_turns(self, player: Player, turns: Turns, error: BaseException) -> Turns:
        """The one turn that fails, found by halving the batch, or else the smallest batch that fails."""
        if isinstance(error, BadReplyError) and error.row is not None:
            return turns[error.row : error.row + 1]
        middle = len(turns) // 2
        for half in (turns[:middle], turns[middle:]) if middle else ():
            try:
                read_answers(player(half), self.game)
            except (Exception, SystemExit) as narrower:
                return self._failing_turns(player, half, narrower)
        return turns

    def _describe_turns(self, turns: Turns) -> str:
        """The call that was made, if that is easy to read, or else the position in the agent's own marks."""
        position, call = turns.describe(0, self.traits.marks), ""
        if len(turns) > 1:
            return f"when it was handed {len(turns)} boards at once, starting with {position}"
        with suppress(Exception, SystemExit):  # the layout may be the user's own function, and the very code that fails
            call = self._show_call(turns) if self._show_call else ""
        is_readable = 0 < len(call) <= _LONGEST_CALL and "\n" not in call and " object at 0x" not in call
        return f"in the call {call}{turns.order_of_play(0)}" if is_readable else f"in {position}"

    def call_at(self, moves: Sequence[int], cell: int, replies: Replies | None) -> str:
        if self._show_call is None:
            return ""
        call, newline, boards = self._show_call(Turns.after(self.game, moves)).partition("\n")
        is_model = self.traits.samples is not None  # it gives scores, from which we chose the cell
        outcome = f"chose {cell}" if is_model or replies is None else describe_reply(replies[0], cell)
        return f"{call} {outcome}{newline}{boards}"

    def doubt(self, sides: Sequence[int]) -> str:
        reasons = (doubt if isinstance(doubt, str) else doubt(self, sides) for doubt in self._doubts if sides)
        return next(filter(None, reasons), "")

    # Changed forms of the agent

    def doubting(self, doubt: Doubt | str) -> Self:
        """This agent with one more reason to think it misread. A string is a reason that needs no evidence."""
        doubted = self.with_traits()
        doubted._doubts = (*self._doubts, doubt)
        return doubted

    def sampling(self) -> Self:
        return self if self.traits.samples is None else self.with_traits(samples=True)

    def masking(self) -> Self:
        return self.with_traits(masked=True, kept_legal=True)

    def copy(self) -> Self:
        if not self.traits.may_change:
            return self
        copied = self.with_traits(agent=None)
        copied._new_player = partial(_player_of_copy, Copies[Agent](self, self.traits.agent).new_with_fair_dice())
        return copied

    def afresh(self) -> Self:
        if not self.traits.may_change:
            return self
        fresh = self.with_traits(agent=None, remembers=True, per_game=True, batched=False)
        fresh._new_player = partial(_player_of_new_copy, Copies(self, self.traits.agent))
        fresh._paused = deque(maxlen=2)  # one for each seat of a game, since each player holds a whole copy
        return fresh

    def with_traits(self, **changes: Any) -> Self:
        changed = object.__new__(type(self))
        vars(changed).update(self.__getstate__(), traits=replace(self.traits, **changes))
        return changed

    def __getstate__(self) -> dict[str, Any]:
        """A copy leaves out the games in progress, whose players belong to the original."""
        return vars(self) | {"_paused": deque(maxlen=self._paused.maxlen)}


def _player_of_copy(copy: Copy[Agent], side: int, traits: Traits) -> Player:
    return partial(copy.call, copy.call(copy.thing._new_player, side, traits))


def _player_of_new_copy(copies: Copies[Agent], side: int, traits: Traits) -> Player:
    return _player_of_copy(copies.new_with_fair_dice(), side, traits)
