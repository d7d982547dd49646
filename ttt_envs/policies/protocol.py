"""What a policy is, and `GamePolicy`, the form in which the rest of the package holds one.

A position is passed as its key, the integer that `game/rules.py` defines. Side 0 moves first and side 1 second. An
answer is either a cell or a row with a probability for each cell.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np

from ttt_envs.errors import InputError
from ttt_envs.game.game import Game
from ttt_envs.game.history import History
from ttt_envs.game.position import MARKS, key_of
from ttt_envs.game.rules import Array
from ttt_envs.game.turns import MoveLists, Turns

# policy(observations, masks) -> (n,) cells, (n, 2) rows and columns, or (n, cells) probabilities
Policy: TypeAlias = Callable[[Array, Array], Any]
# Given some turns, a player returns its checked answers, and its replies as the user's code gave them.
Player: TypeAlias = Callable[[Turns], tuple[Array, Any]]


@dataclass(frozen=True, eq=False)
class Traits:
    """The facts about a policy that decide how it is asked, checked and described.

    :param layout: the name of the layout in which the agent sees a board; None for built-in and saved policies
    :param marks: the first player's mark and the second's, as the agent knows them. Its games are drawn in these
    :param notes: what a reader of the policy's score should know about how the agent was adapted
    :param masked: illegal moves are taken away from the agent, so it cannot forfeit
    :param kept_legal: the user asked for that mask, so an illegal answer is replaced by a legal one
    :param samples: whether a model samples its move (True) or plays its likeliest (False); None for other policies
    :param batched: the policy answers many positions in one call
    :param remembers: a move depends on the order of play, so each question must come with the moves so far
    :param per_game: each game has a player of its own, which is asked that game's turns in order
    :param immutable: the policy is built in or saved and can never change, so its answers may be cached
    :param plain_network: all the network's layers are known to use no randomness and to treat each board of a batch
        separately, so one question for each position is enough
    :param starts_over: the policy replays the game from a reset for each question, so earlier ones cannot matter
    :param agent: the user's own object, of which only copies may be judged
    """

    layout: str | None = None
    marks: str = MARKS
    notes: tuple[str, ...] = ()
    masked: bool = False
    kept_legal: bool = False
    samples: bool | None = None
    batched: bool = True
    remembers: bool = False
    per_game: bool = False
    immutable: bool = False
    plain_network: bool = False
    starts_over: bool = False
    agent: object = None

    @property
    def may_change(self) -> bool:
        """Whether asking the policy runs a user's code, which may change what the user holds."""
        return self.agent is not None and not self.plain_network


class GamePolicy(ABC):
    """A policy bound to one game. Its `traits` are fixed when it is made; `with_traits` gives a changed copy."""

    def __init__(self, game: Game, name: str, traits: Traits) -> None:
        self.game, self.name, self.traits = game, name, traits

    def with_traits(self, **changes: Any) -> Self:
        """A copy of this policy in which the named fields of `Traits` have new values."""
        # `copy.copy` would follow a class's rules for pickling, by which a built-in policy is its own copy.
        changed = object.__new__(type(self))
        vars(changed).update(vars(self), traits=replace(self.traits, **changes))
        return changed

    # The four traits that describe a policy to its user can also be read directly.

    @property
    def layout(self) -> str | None:
        return self.traits.layout

    @property
    def notes(self) -> tuple[str, ...]:
        return self.traits.notes

    @property
    def masked(self) -> bool:
        return self.traits.masked

    @property
    def samples(self) -> bool | None:
        return self.traits.samples

    @abstractmethod
    def __call__(self, observations: Array, masks: Array) -> Array: ...

    @abstractmethod
    def answer(self, keys: Array, move_lists: MoveLists = None) -> Array:
        """An answer for each unfinished position in `keys`. `move_lists` holds the moves that led to each."""

    def new_player(self, side: int) -> Player:
        """A player of this side. With the trait `per_game`, it must be asked the turns of one game, in order."""
        return lambda turns: (self.answer(turns.keys, turns.move_lists), None)

    def probabilities(self, keys: Array, move_lists: MoveLists = None) -> Array:
        return as_probabilities(self.answer(keys, move_lists), self.game.cells)

    def move(self, history: History, rng: np.random.Generator, noise: float = 0.0) -> int:
        """The cell that the policy plays next in one game or, with chance `noise`, a random empty cell."""
        if noise and rng.random() < noise:
            return int(rng.choice(history.position.legal_moves))
        return int(sample(self.answer(np.array([key_of(history.position)]), [history.moves]), rng)[0])

    def in_seat(self, side: int) -> "GamePolicy":
        """The policy that plays `side`: this policy itself, unless it is a pair with an agent for each seat."""
        return self

    def sampling(self) -> "GamePolicy":
        """A policy that samples its moves, as with SB3's `deterministic=False`. Only a model is changed."""
        return self

    def masking(self) -> "GamePolicy":
        """The policy with its illegal moves taken away. A built-in policy makes none, so it is returned unchanged."""
        return self

    def copy(self) -> "GamePolicy":
        """A policy that can be asked without changing the user's own object."""
        return self

    def afresh(self) -> "GamePolicy":
        """A policy that begins each game with a new copy of the user's object, as that object is now."""
        return self

    def doubt(self, sides: Sequence[int]) -> str:
        """Why the agent may have been misread, as in a wrong layout, and what would settle that; otherwise "".

        `sides` are the sides on which the agent was refuted. Only poor play there counts as evidence.
        """
        return ""

    def call_at(self, moves: Sequence[int], cell: int, replies: Any) -> str:
        """What a user's agent is handed after `moves`, where it played `cell` by giving `replies`.

        Any lines after the first draw the planes of the board. Built-in and saved policies give "".
        """
        return ""

    def _as_batch(self, observations: Array, masks: Array) -> tuple[Array, Array]:
        """Checks the shapes of a batch, and returns copies, because a user's code may write to its input."""
        rules = self.game.rules
        observations, masks = np.array(observations, dtype=np.int8), np.array(masks, dtype=np.int8)
        if observations.shape[1:] != rules.observation_shape or masks.shape != (len(observations), rules.cells):
            raise InputError(
                f"A policy for {self.game} is called with n boards at once: observations of shape "
                f"(n, {rules.rows}, {rules.cols}, 2) and masks of shape (n, {rules.cells}), not {observations.shape} "
                f"and {masks.shape}. For one observation use ttt_envs.act."
            )
        return observations, masks

    def __repr__(self) -> str:
        return f"<policy {self.name} for {self.game}>"


def as_probabilities(answers: Array, cells: int) -> Array:
    return answers if answers.ndim == 2 else np.eye(cells).take(answers, axis=0)


def joined(answers: Sequence[Array], cells: int) -> Array:
    """Several batches of answers as one: cells if all are cells, and else probabilities."""
    if any(each.ndim == 2 for each in answers):
        answers = [as_probabilities(each, cells) for each in answers]
    return np.concatenate(answers)


def uniform(flags: Array) -> Array:
    """Equal chances for each row's flagged cells."""
    weights = flags.astype(np.float64)
    return weights / row_sums(weights)[:, None]


def with_noise(probabilities: Array, masks: Array, noise: float) -> Array:
    return (1 - noise) * probabilities + noise * uniform(masks) if noise else probabilities


def sample(answers: Array, rng: np.random.Generator) -> Array:
    """A cell for each answer: the answer itself if it is a cell, and otherwise one drawn by its probabilities."""
    if answers.ndim == 1:
        return answers
    running = answers.cumsum(axis=1)
    return np.asarray((running > rng.random((len(answers), 1)) * running[:, -1:]).argmax(axis=1))


def row_sums(rows: Array) -> Array:
    """The sum of each row. On short rows this is several times faster than `sum(axis=1)`."""
    return np.asarray(np.einsum("ij->i", rows))
