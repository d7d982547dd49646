"""How long one judging may take, and a word to the user while it takes long."""

import math
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from ttt_envs.errors import NotExactError
from ttt_envs.game.console import say

SECONDS = 60.0  # the time for work that cannot end in a proof: following dice, further figures and real games
PROOF_SECONDS = 600.0  # the time for a walk that could still end in a proof
_WALKS_SHARE = 2 / 3  # the walk's share of SECONDS; the rest is left for real games
_FIRST_MESSAGE = 10.0  # seconds until the first message on progress; the next comes at 1.5 times the time elapsed


class OutOfTimeError(NotExactError):
    """The clock left no time for the further questions that some figures need."""

    def __init__(self, name: str) -> None:
        super().__init__(f"There was no time to ask {name} about every position.")


class Clock:
    """The verdict comes first, so the figures get only the time that it leaves.

    :param seconds: the time for all that cannot end in a proof
    :param proof_seconds: the time for a walk that could still end in one
    :param exact_seconds: the time for the further questions that exact figures need; by default `seconds`
    :param quiet: whether to say nothing during a long wait
    :ivar was_interrupted: whether Ctrl-C has ended all the time that was left
    """

    def __init__(
        self,
        seconds: float = SECONDS,
        proof_seconds: float = PROOF_SECONDS,
        exact_seconds: float | None = None,
        quiet: bool = False,
    ) -> None:
        self._start, self.was_interrupted = time.perf_counter(), False
        self._seconds, self._proof_seconds = seconds, proof_seconds
        self._exact_seconds = seconds if exact_seconds is None else exact_seconds
        self._next_message = math.inf if quiet else _FIRST_MESSAGE

    @classmethod
    def patient(cls) -> "Clock":
        """For a caller that has nothing to return but a proof or an exact figure, and so waits for it."""
        return cls(proof_seconds=math.inf, exact_seconds=math.inf)

    @property
    def elapsed(self) -> float:
        return time.perf_counter() - self._start

    def allows_walk(self, could_prove: bool) -> bool:
        return self._is_before(max(self._proof_seconds if could_prove else 0, _WALKS_SHARE * self._seconds))

    def allows_exact_figures(self) -> bool:
        return self._is_before(self._exact_seconds)

    def share_for_games(self, matches_left: int) -> float:
        """The seconds for the next match of real games, which is an equal share of those that are left."""
        return 0.0 if self.was_interrupted else max(0.0, self._seconds - self.elapsed) / max(1, matches_left)

    @property
    def is_time_for_a_word(self) -> bool:
        return self.elapsed >= self._next_message

    def say(self, progress: str) -> None:
        self._next_message = 1.5 * self.elapsed
        say(f"After {self.elapsed:.0f} s: {progress}", sys.stderr)

    @contextmanager
    def until_interrupted(self) -> Iterator[None]:
        """Lets Ctrl-C end the block and all the time that is left, so that what is known can still be given."""
        try:
            yield
        except KeyboardInterrupt:
            self.was_interrupted = True

    def raise_if_interrupted(self) -> None:
        """For a caller that has no way to give a partial result."""
        if self.was_interrupted:
            raise KeyboardInterrupt

    def _is_before(self, seconds: float) -> bool:
        return not self.was_interrupted and self.elapsed < seconds
