"""What training needs from a learner, ours or anyone's."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from ttt_agents.learners.games import Games
from ttt_agents.policies.snapshot import Snapshot


class Learner(ABC):
    """A learning method for `ttt train`, which supplies the games, opponents, checks, logs and checkpoints.

    A subclass may have a dataclass `Settings`, whose fields become the config's `learner` section. If it sets
    `both_seats`, there are no opponents: it makes every move, and each reward is for the move just made.
    To resume exactly, draw from `self.rng` or from the global generators, which are all saved for you.

    :param settings: an instance of `Settings`, or None if there is no such class
    :param games: the games to learn from
    :param seed: the run's seed
    """

    Settings: ClassVar[type[Any] | None] = None
    both_seats: ClassVar[bool] = False

    def __init__(self, settings: Any, games: Games, seed: int) -> None:
        self.settings, self.games, self.game = settings, games, games.game
        self.rng = np.random.default_rng([seed, 1])  # not the games' own stream

    @abstractmethod
    def learn(self) -> Mapping[str, float] | None:
        """Step the games at least once, and learn from that. Any figures that it returns are logged.

        Checks and checkpoints come between calls, so a call should take well under a second.
        """

    @abstractmethod
    def policy(self) -> Any:
        """How it would play now: anything that `ttt_envs.as_policy` takes or gives."""

    @abstractmethod
    def state(self) -> Mapping[str, Any]:
        """All that it has learned, and needs in order to go on.

        It may hold arrays, tensors, numbers, strings and None, in nested dicts, lists and tuples: so torch's state
        dicts fit.
        """

    @abstractmethod
    def restore(self, state: dict[str, Any]) -> None:
        """Go on from what `state` gave.

        :param state: as it was given, with any tensors on the CPU
        """

    def start_from(self, policy: Snapshot, state: dict[str, Any]) -> None:
        """Begin a new run from the earlier one that a config's `init` names. By default, this restores its state.

        :param policy: that run's saved policy
        :param state: its learner's last state, if that was of this class; else nothing
        """
        self.restore(state)
