"""What a policy is, and the form in which the rest of the package holds one."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from copy import copy
from typing import Any, Self, TypeAlias

import numpy as np

from ttt_envs.errors import InputError
from ttt_envs.game.game import Game
from ttt_envs.game.history import History
from ttt_envs.game.position import key_of
from ttt_envs.game.rules import Array
from ttt_envs.game.turns import MoveLists

# policy(observations, masks) -> (n,) cells, (n, 2) rows and columns, or (n, cells) probabilities
Policy: TypeAlias = Callable[[Array, Array], Any]


class GamePolicy(ABC):
    """A policy bound to one game."""

    game: Game
    name: str
    layout: str | None = None  # the name of the layout in which it sees a board; None for our own policies
    notes: tuple[str, ...] = ()  # what a reader of its score should know about how it was adapted
    immutable = False  # it is ours and can never change, so its answers may be kept
    plain_network = False  # it is made only of parts that are known to roll no dice and to treat each board apart
    batched = True  # it answers many positions in one call
    remembers = False  # its move depends on the order of play, so it needs `move_lists`
    masked = False  # illegal moves are taken away from it, so it cannot forfeit
    samples: bool | None = None  # for a model, whether it plays as it samples or by its likeliest move
    agent: object = None  # the user's own object, if that has yet to be checked for state
    per_game = False  # its user makes a new player for each game, so that real games are just as they play them
    repeats: int | None = None  # how often a certificate needs each question asked, if that is less than usual

    @abstractmethod
    def __call__(self, observations: Array, masks: Array) -> Array: ...

    @abstractmethod
    def answer(self, keys: Array, move_lists: MoveLists = None) -> Array:
        """Valid cells or probabilities for unfinished positions."""

    def answer_singly(self, keys: Array, move_lists: MoveLists = None) -> Array:
        """The same, asking about one position at a time, as real play does."""
        return self.answer(keys, move_lists)

    def probabilities(self, keys: Array, move_lists: MoveLists = None) -> Array:
        return as_probabilities(self.answer(keys, move_lists), self.game.cells)

    def move(self, history: History, rng: np.random.Generator, noise: float = 0.0) -> int:
        """The cell that it plays next in one game or, with chance `noise`, a random one."""
        if noise and rng.random() < noise:
            return int(rng.choice(history.position.legal_moves))
        return int(sample(self.answer_singly(np.array([key_of(history.position)]), [history.moves]), rng)[0])

    def in_seat(self, side: int) -> "GamePolicy":
        """Whoever plays this side. Only for a pair of agents is that another policy."""
        return self

    def with_each_player(self, change: Callable[["GamePolicy", Sequence[int]], "GamePolicy"]) -> "GamePolicy":
        """The policy after `change(player, its_sides)`. Only a pair of agents has more than one player."""
        return change(self, (0, 1))

    def sampling(self) -> "GamePolicy":
        """The policy as it plays when it samples. Only for a model does that differ."""
        return self

    def masking(self) -> "GamePolicy":
        """The policy with its illegal moves taken away. Our own make none."""
        return self

    def unbatched(self) -> Self:
        """The policy, always asked about one position at a time."""
        single = copy(self)
        single.batched = False
        return single

    def doubt(self, sides: Sequence[int]) -> str:
        """A warning, if we may have read it wrongly. Its play is evidence only on these sides, which have no proof."""
        return ""

    def call_at(self, history: History, cell: int) -> str:
        """What a user's agent is handed where it played `cell`, and what it answers. Nothing, for one of ours."""
        return ""

    def _as_batch(self, observations: Array, masks: Array) -> tuple[Array, Array]:
        """Copies, which a policy may scribble on."""
        rules = self.game.rules
        observations, masks = np.array(observations, dtype=np.int8), np.array(masks, dtype=np.int8)
        if observations.shape[1:] != rules.observation_shape or masks.shape != (len(observations), rules.cells):
            raise InputError(
                f"A policy for {self.game} takes a batch: observations (n, {rules.rows}, {rules.cols}, 2) "
                f"and masks (n, {rules.cells}), not {observations.shape} and {masks.shape}. "
                "For one observation use ttt_envs.act."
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
    """One cell for each answer."""
    if answers.ndim == 1:
        return answers
    running = answers.cumsum(axis=1)
    return np.asarray((running > rng.random((len(answers), 1)) * running[:, -1:]).argmax(axis=1))


def row_sums(rows: Array) -> Array:
    """Several times faster than `sum(axis=1)` on short rows."""
    return np.asarray(np.einsum("ij->i", rows))
