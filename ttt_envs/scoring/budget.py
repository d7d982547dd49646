"""One allowance of time for all the real games of an assessment or a command."""

import sys
import time
from collections.abc import Sequence
from statistics import median_low

from ttt_envs.game.console import say
from ttt_envs.policies.protocol import GamePolicy
from ttt_envs.scoring.sampling import GAMES, HUNTS_PER_GAME, sample_match

SECONDS = 60.0
_WORTH_A_WORD = 10.0  # seconds; a longer wait is announced
_ROUND_NUMBERS = (GAMES, 500, 200, 100, 50, 20, 10, 5, 2)


class Budget:
    """Each job that may need real games, such as a seat, gets an equal share of what is left when its turn comes."""

    def __init__(self, jobs: int) -> None:
        self.jobs_left = jobs
        self._deadline = time.perf_counter() + SECONDS
        self._has_spoken = False

    def plan(
        self, policy: GamePolicy, side: int, opponents: Sequence[GamePolicy], games: int | None, with_hunt: bool
    ) -> tuple[int, int]:
        """How many games to play against each opponent, unless `games` says, and how many against the hunter.

        Both numbers are settled before any game counts, because stopping by the clock would favour short games.
        """
        pace, jobs = _seconds_per_game(policy, side, opponents[0]), max(1, self.jobs_left)
        hunts_per_game = HUNTS_PER_GAME if with_hunt else 0
        if games is None:
            affordable = int((self._deadline - time.perf_counter()) / jobs / pace)
            matches = len(opponents) + 1 if with_hunt else len(opponents)
            games = next((each for each in _ROUND_NUMBERS if each * matches <= affordable), 1)
            hunts = min(hunts_per_game * games, max(games, affordable - games * len(opponents)))
        else:
            hunts = hunts_per_game * games
        seconds = pace * (games * len(opponents) + hunts) * jobs
        if seconds > _WORTH_A_WORD and not self._has_spoken:
            self._has_spoken = True
            say(
                f"A sample of games with {policy.name} will take up to about {seconds:.0f} s. --games sets how many.",
                sys.stderr,
            )
        return games, hunts


def _seconds_per_game(policy: GamePolicy, side: int, opponent: GamePolicy) -> float:
    seconds: list[float] = []
    while len(seconds) < 2 or (len(seconds) < 15 and sum(seconds) < 1):
        start = time.perf_counter()
        sample_match(policy, side, opponent, 0.0, 1, seed=len(seconds))
        seconds.append(time.perf_counter() - start)
    return max(median_low(seconds), 1e-6)  # the first games may be filling a cache
