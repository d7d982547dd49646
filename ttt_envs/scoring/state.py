"""Whether an agent's answers depend on what it was asked before, and real games for one whose answers do.

Exact scores ask about positions in an order that no game has, so they would be of a stand-in for such an agent.
"""

import time
from contextlib import suppress

import numpy as np

from ttt_envs.errors import NotExactError, PolicyError
from ttt_envs.game.history import History
from ttt_envs.game.position import key_of
from ttt_envs.game.rules import Array
from ttt_envs.game.turns import MoveLists
from ttt_envs.policies.global_state import seeded_globals
from ttt_envs.policies.protocol import GamePolicy
from ttt_envs.scoring.variables import Variables

_ADVICE = "For a verdict, give a function that makes a new player for each game, with --per-game (per_game=True)."
_GAMES, _SECONDS = 64, 1.5
_ROUNDING = 1e-4


class KeepsStateError(NotExactError):
    """A policy's answers depend on what it was asked before."""


def refuse_if_it_keeps_state(policy: GamePolicy, side: int, handed_over: Variables) -> None:
    """After it has been asked, if that changed any variable. One that is refused is left as it was handed over."""
    if handed_over.hold_an_iterator:
        handed_over.restore()
        raise KeepsStateError(f"Policy {policy.name} keeps state: it holds an iterator.", _ADVICE)
    if handed_over.have_changed() and handed_over.rolled_dice():
        # A search draws more numbers from an empty cache than from a full one, so pinned dice would fall otherwise.
        handed_over = handed_over.without_tables()
    if not handed_over.have_changed():
        return
    used = handed_over.now()
    keeps_state = False
    try:
        keeps_state = _answers_differ(policy, side, handed_over, used)
    finally:
        (handed_over if keeps_state else used).restore()
        used.restore_dice()
    if keeps_state:
        raise KeepsStateError(
            f"Policy {policy.name} keeps state: its answers depend on what it was asked before.",
            _ADVICE,
        )


class RestartingPolicy(GamePolicy):
    """For real games only. Each begins with the agent's variables as they are now, and leaves them so."""

    def __init__(self, policy: GamePolicy) -> None:
        self.game, self.name, self._policy = policy.game, policy.name, policy
        self._start = self._in_game = Variables.of(policy.agent)

    def move(self, history: History, rng: np.random.Generator, noise: float = 0.0) -> int:
        if len(history.moves) >= 2:
            self._in_game.restore()
        try:
            return self._policy.move(history, rng, noise)
        finally:
            self._in_game = self._start.now()
            self._start.restore()

    def __call__(self, observations: Array, masks: Array) -> Array:
        return self._policy(observations, masks)

    def answer(self, keys: Array, move_lists: MoveLists = None) -> Array:
        return self._policy.answer(keys, move_lists)


def _answers_differ(policy: GamePolicy, side: int, handed_over: Variables, used: Variables) -> bool:
    """Plays real games from the state in which it came, and asks the same questions again from other states."""

    def ask(history: History) -> Array:
        """With its dice pinned, so that they explain no difference."""
        handed_over.restore_dice()
        with seeded_globals(hash(history.moves) % (1 << 32)):
            keys = np.array([key_of(history.position)])
            return np.asarray(policy.probabilities(keys, [history.moves])[0])

    def differs(questions: list[tuple[History, Array]]) -> bool:
        return any(not np.allclose(ask(history), answer, atol=_ROUNDING) for history, answer in questions)

    rng, deadline = np.random.default_rng(0), time.perf_counter() + _SECONDS
    blank = handed_over.blank(used)
    for _ in range(_GAMES):
        handed_over.restore()
        questions, history = [], History(policy.game.position())
        try:
            while not history.over:
                if history.position.to_move - 1 == side:
                    questions.append((history, ask(history)))
                    history = history.after(int(questions[-1][1].argmax()))
                else:
                    history = history.after(int(rng.choice(history.position.legal_moves)))
        except PolicyError:
            return False  # it fails in a real game too, and that is the error to show
        used.restore()
        try:
            if differs(questions[::-1]):
                return True
        except PolicyError:
            return True
        # It may have come with a counter already running, or may settle on its mark at the first question. An error
        # here shows nothing, because these states are of our making.
        with suppress(PolicyError):
            blank.restore()
            if differs(questions):
                return True
        with suppress(PolicyError):
            handed_over.restore()
            ask(_last_turn_of(1 - side, history))
            if differs(questions):
                return True
        if time.perf_counter() > deadline:
            break
    return False


def _last_turn_of(side: int, history: History) -> History:
    """A late one, because a search is slow at an early one."""
    turns = History.replay(history.position.game, history.attempts)[:-1]
    return turns[side::2][-1]
