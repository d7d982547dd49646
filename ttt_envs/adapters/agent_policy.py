"""A user's agent as a policy, whose every answer is checked."""

import sysconfig
import traceback
from abc import abstractmethod
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn, Self

import numpy as np

from ttt_envs.adapters.answers import BadReplyError
from ttt_envs.errors import InputError, PolicyError
from ttt_envs.game.history import History
from ttt_envs.game.position import key_of
from ttt_envs.game.rules import Array
from ttt_envs.game.turns import MoveLists, Turns
from ttt_envs.policies.global_state import prints_to_stderr
from ttt_envs.policies.protocol import GamePolicy, as_probabilities, joined, uniform

_LONGEST_QUESTION = 110  # characters; an error names the position in place of anything longer


class AgentPolicy(GamePolicy):
    """The base of all adapters. A failure of the user's code is reported with the input that caused it."""

    def __call__(self, observations: Array, masks: Array) -> Array:
        observations, masks = self._as_batch(observations, masks)
        turns = Turns(self.game, self.game.rules.keys_of(observations), observations, masks)
        return self._ask(self._reply if self.traits.batched else self._reply_singly, turns)

    def answer(self, keys: Array, move_lists: MoveLists = None) -> Array:
        return self._ask(self._reply if self.traits.batched else self._reply_singly, self._turns(keys, move_lists))

    def answer_singly(self, keys: Array, move_lists: MoveLists = None) -> Array:
        return self._ask(self._reply_singly, self._turns(keys, move_lists))

    def masking(self) -> Self:
        return self.with_traits(masked=True)

    @abstractmethod
    def _reply(self, turns: Turns) -> Array:
        """The agent's checked answers. Raises BadReplyError for an invalid one, and lets the agent's errors through."""

    def _reply_singly(self, turns: Turns) -> Array:
        return joined([self._reply(turns[row : row + 1]) for row in range(len(turns))], self.game.cells)

    def _advice(self, turns: Turns, error: BaseException) -> str:
        """Advice for the user on how to mend this failure, or "" if the adapter has none."""
        return ""

    def _question(self, turn: Turns) -> str:
        """What the agent is handed in one turn, as the end of a sentence, or "" if the adapter cannot show it."""
        return ""

    def _turns(self, keys: Array, move_lists: MoveLists) -> Turns:
        return Turns.at(self.game, keys, move_lists if self.traits.remembers else None)

    def _ask(self, reply: Callable[[Turns], Array], turns: Turns) -> Array:
        if self.traits.remembers and turns.move_lists is None:
            raise InputError(
                f"The agent {self.name!r} has a memory, so it needs the moves so far and not a board alone.",
                "Make the agent an environment's opponent, or score it with ttt_envs.evaluate.",
            )
        with prints_to_stderr():
            try:
                return reply(turns)
            except (Exception, SystemExit) as error:
                self._report(reply, turns, error)

    def _report(self, reply: Callable[[Turns], Array], turns: Turns, error: BaseException) -> NoReturn:
        """Raises a PolicyError that names the failing position, which is found by halving the batch repeatedly."""
        advice = self._advice(turns, error)
        while len(turns) > 1 and getattr(error, "row", None) is None:
            for half in (turns[: len(turns) // 2], turns[len(turns) // 2 :]):
                try:
                    reply(half)
                except (Exception, SystemExit) as narrower:
                    turns, error = half, narrower
                    break
            else:
                break
        where = self._where(turns, error.row if isinstance(error, BadReplyError) else None)
        if isinstance(error, BadReplyError):
            raise PolicyError(f"The agent {self.name!r} {error.fault} {where}.", advice or error.advice) from None
        raise PolicyError(f"The agent {self.name!r} raised {describe(error)}, {where}.", advice) from error

    def _where(self, turns: Turns, row: int | None) -> str:
        """Where the agent failed: what it was handed if that is easy to read, or else the position in its own marks."""
        if row is None and len(turns) > 1:
            return f"when it was handed {len(turns)} boards at once, starting with {turns.place(0, self.traits.marks)}"
        turn, question = turns[row or 0 :][:1], ""
        with suppress(Exception, SystemExit):  # the layout may be the user's own function, and the very code that fails
            question = self._question(turn)
        if not question or len(question) > _LONGEST_QUESTION or " object at 0x" in question:
            return f"in {turn.place(0, self.traits.marks)}"
        return question + turn.order_of_play(0)


def turn_after(history: History) -> Turns:
    return Turns.at(history.position.game, np.array([key_of(history.position)]), [history.moves])


def as_code(value: Any) -> str:
    """A value as one line of Python, with arrays written as lists, so that a user can paste it into a call."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{as_code(key)}: {as_code(each)}" for key, each in value.items()) + "}"
    if isinstance(value, tuple | list):
        items = ", ".join(map(as_code, value))
        return f"[{items}]" if isinstance(value, list) else f"({items})"
    if hasattr(value, "tolist") and np.ndim(plain := value.tolist()):
        return f"{'array' if isinstance(value, np.ndarray) else 'tensor'}({as_code(plain).replace(', ', ',')})"
    value = value.tolist() if hasattr(value, "tolist") else value
    return f"{value:.3g}" if isinstance(value, float) else repr(value).replace("\n", " ")


def without_illegal_moves(answers: Array, masks: Array) -> Array:
    """The answers as probabilities over legal moves. An answer with only illegal moves becomes a random legal move."""
    legal = as_probabilities(answers, masks.shape[1]) * masks
    return uniform(np.where(legal.any(axis=1, keepdims=True), legal, masks))


def describe(error: BaseException) -> str:
    """An exception as one line of text, with the innermost file and line that belong to the user's own code."""
    text = f"{type(error).__name__}: {' '.join(line.strip() for line in str(error).splitlines())}".rstrip(":. ")
    if isinstance(error, SyntaxError):
        return f"SyntaxError: {error.msg} at {error.filename}, line {error.lineno}"
    libraries = (sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"), str(Path(__file__).parents[1]))
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if not frame.filename.startswith((*libraries, "<frozen"))]
    frame = (own or frames)[-1]
    return f"{text} at {frame.filename}, line {frame.lineno}"
