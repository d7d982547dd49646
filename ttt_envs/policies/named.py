"""The built-in policies, by name."""

from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

import numpy as np

from ttt_envs.errors import InputError, chance, one_of
from ttt_envs.game.board_input import read_observation
from ttt_envs.game.game import Game, as_game
from ttt_envs.game.graph import full_graph
from ttt_envs.game.listeners import announce
from ttt_envs.game.position import position_at
from ttt_envs.game.rules import Array, Rules, mover, occupied, ply
from ttt_envs.game.turns import MoveLists
from ttt_envs.policies import baselines
from ttt_envs.policies.paper import STRATEGIES, Strategy
from ttt_envs.policies.protocol import GamePolicy, Traits, uniform, with_noise

Offers = Callable[[Game, Array], Array]

_BASELINES: dict[str, Offers] = {
    "random": baselines.random,
    "perfect": baselines.perfect,
    "lookahead": baselines.lookahead,
}
NAMES = (*STRATEGIES, *_BASELINES)


class KeyedPolicy(GamePolicy):
    """A policy of this package, which answers from the keys of positions and needs no layout."""

    def __init__(self, game: Game, name: str) -> None:
        super().__init__(game, name, Traits(immutable=True, masked=True))

    def __call__(self, observations: Array, masks: Array) -> Array:
        rules = self.game.rules
        observations, masks = self._as_batch(observations, masks)
        keys = rules.keys_of(observations)
        playing = _awaits_move(rules, keys) & masks.any(axis=1)
        for observation in observations[~playing & ~rules.finished(keys)]:
            read_observation(rules, observation)  # refuses impossible boards
        # A batch may hold finished games and waiting players. Their moves are ignored, so any move will do.
        probabilities = uniform((masks != 0) | ~masks.any(axis=1, keepdims=True))
        probabilities[playing] = self.answer(keys[playing])
        return probabilities


class RulePolicy(KeyedPolicy):
    """Chooses evenly among the cells that a rule offers or, with chance `noise`, among all empty cells."""

    def __init__(self, game: Game, name: str, rule: Strategy | Offers, noise: float = 0.0) -> None:
        super().__init__(game, name)
        self.noise = noise
        self.strategy = rule if isinstance(rule, Strategy) else None
        self._rule = rule

    @property
    def is_strong(self) -> bool:
        return self._rule is not baselines.random

    def answer(self, keys: Array, move_lists: MoveLists = None) -> Array:
        if self.is_strong:
            announce("asks a policy")
        rules = self.game.rules
        if rules.tabulated:
            chances = _table(self._rule, self.game).take(full_graph(rules).nodes_of(keys), axis=0)
        else:
            chances = uniform(rules.unpack(self.offers(keys)))
        return with_noise(chances, rules.masks(keys), self.noise) if self.noise else chances

    def offers(self, keys: Array) -> Array:
        """For each position, a bit mask of the cells among which the policy chooses when there is no noise."""
        return _offers(self._rule, self.game, keys)

    def offers_for_one_key(self) -> Callable[[int], int]:
        """A function like `offers` for a single key. Random play avoids numpy, which is slow for one number."""
        if self._rule is baselines.random:
            return self.game.rules.free
        return lambda key: int(self.offers(np.array([key]))[0])

    def __reduce__(self) -> tuple[Any, ...]:
        return make_policy, (self.name, self.game, self.noise)


def make_policy(name: str, game: Game | str = "normal", noise: float = 0.0) -> RulePolicy:
    """Make one of the built-in policies, which docs/policies.md#built-in-policies describes.

    >>> import ttt_envs
    >>> careless = ttt_envs.make_policy("perfect", "normal", noise=0.1)
    >>> ttt_envs.evaluate(careless, "normal").certified
    False

    :param name: "paper", "paper-basic", "paper-repaired", "random", "lookahead" or "perfect"
    :param game: a `Game`, or a variant's name
    :param noise: the chance that the policy plays a random move instead of its own
    :return: a policy, which can play either seat
    """
    game, noise = as_game(game), chance("noise", noise)
    policy = _make_policy(one_of("policy", name, NAMES), game, noise)
    if policy.is_strong:
        announce("makes a policy")
    return policy


def default_opponent(game: Game) -> str:
    return "paper" if game.is_classic else "perfect"


def default_policy(game: Game) -> RulePolicy:
    return make_policy(default_opponent(game), game)


def opponent_or_default(thing: Any, game: Game) -> Any:
    """The user's opponent, or the default for None. A name is checked here, so that the error says "opponent"."""
    if isinstance(thing, str) and thing.replace("-", "").isalnum():
        one_of("opponent", thing, NAMES)
    return default_opponent(game) if thing is None else thing


@lru_cache(256)
def _make_policy(name: str, game: Game, noise: float) -> RulePolicy:
    if name in _BASELINES:
        return RulePolicy(game, name, _BASELINES[name], noise)
    if not game.is_classic:
        raise InputError(f"The policy {name!r} is for 3x3 boards with lines of 3. For {game} use 'perfect'.")
    if game.variant not in STRATEGIES[name]:
        raise InputError(f"The policy {name!r} is for {', '.join(STRATEGIES[name])} only. For {game} use 'paper'.")
    return RulePolicy(game, name, STRATEGIES[name][game.variant], noise)


@cache
def _table(rule: Strategy | Offers, game: Game) -> Array:
    graph = full_graph(game.rules)
    unfinished = np.flatnonzero(~graph.finished)
    table = np.zeros((len(graph.keys), game.cells))
    table[unfinished] = uniform(game.rules.unpack(_offers(rule, game, graph.keys[unfinished])))
    return table


def _offers(rule: Strategy | Offers, game: Game, keys: Array) -> Array:
    if not isinstance(rule, Strategy):
        return rule(game, keys)
    offered = (rule.decide(position_at(game, key))[1] for key in keys.tolist())
    return np.array([sum(1 << cell for cell in cells) for cells in offered], dtype=np.int64)


def _awaits_move(rules: Rules, keys: Array) -> Array:
    """Whether each key is a position that can arise, with the game still open."""
    first, second = rules.marks(keys, 0), rules.marks(keys, 1)
    if rules.variant.shared_marks:
        marks_fit = first == occupied(keys)
    else:
        marks_fit = ((first & second) == 0) & (np.bitwise_count(first) == ply(keys) // 2 + mover(keys))
    return np.asarray(marks_fit & ~rules.has_line[first] & ~rules.finished(keys))
