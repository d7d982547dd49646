"""An agent for each seat, as PettingZoo's users train them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ttt_envs.errors import InputError
from ttt_envs.game.history import History
from ttt_envs.game.rules import Array, mover
from ttt_envs.game.seats import AGENTS, SEATS
from ttt_envs.game.turns import MoveLists
from ttt_envs.policies.protocol import GamePolicy, Traits, as_probabilities


def agents_by_side(pair: Mapping[Any, Any]) -> list[Any]:
    for names in (AGENTS, SEATS):
        if set(pair) == set(names):
            return [pair[name] for name in names]
    raise InputError(
        f"A dict with the keys {list(pair)[:3]!r:.60} is not a policy.",
        "For an agent in each seat, use the keys 'player_1' and 'player_2', or 'first' and 'second'. For a table of "
        "moves or values, give a function that looks a board up in the table and returns a cell.",
    )


class Pair(GamePolicy):
    """Passes each position to the policy of the side that is to move."""

    def __init__(self, first: GamePolicy, second: GamePolicy) -> None:
        self._policies = both = first, second
        traits = Traits(
            layout=" / ".join(dict.fromkeys(each.layout for each in both if each.layout)) or None,
            marks=first.traits.marks,
            notes=tuple(dict.fromkeys(first.notes + second.notes)),
            masked=first.masked and second.masked,
            samples=first.samples if first.samples == second.samples else None,
            remembers=first.traits.remembers or second.traits.remembers,
            immutable=first.traits.immutable and second.traits.immutable,
        )
        super().__init__(first.game, " / ".join(dict.fromkeys(each.name for each in both)), traits)

    def in_seat(self, side: int) -> GamePolicy:
        return self._policies[side]

    def __call__(self, observations: Array, masks: Array) -> Array:
        observations, masks = self._as_batch(observations, masks)
        keys = self.game.rules.keys_of(observations)
        return self._by_side(keys, lambda policy, rows: policy(observations[rows], masks[rows]))

    def answer(self, keys: Array, move_lists: MoveLists = None) -> Array:
        def ask(policy: GamePolicy, rows: Array) -> Array:
            return policy.answer(keys[rows], [move_lists[row] for row in rows] if move_lists else None)

        return self._by_side(keys, ask)

    def move(self, history: History, rng: np.random.Generator, noise: float = 0.0) -> int:
        return self.in_seat(history.position.to_move - 1).move(history, rng, noise)

    def sampling(self) -> "Pair":
        return Pair(*(policy.sampling() for policy in self._policies))

    def masking(self) -> "Pair":
        return Pair(*(policy.masking() for policy in self._policies))

    def copy(self) -> "Pair":
        return Pair(*(policy.copy() for policy in self._policies))

    def afresh(self) -> "Pair":
        return Pair(*(policy.afresh() for policy in self._policies))

    def doubt(self, sides: Sequence[int]) -> str:
        return next(filter(None, (self._policies[side].doubt([side]) for side in sides)), "")

    def _by_side(self, keys: Array, ask: Callable[[GamePolicy, Array], Array]) -> Array:
        probabilities = np.zeros((len(keys), self.game.cells))
        for side, policy in enumerate(self._policies):
            if len(rows := np.flatnonzero(mover(keys) == side)):
                probabilities[rows] = as_probabilities(ask(policy, rows), self.game.cells)
        return probabilities
