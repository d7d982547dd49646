"""The interface between training and a learner, whether built in or a user's own."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from ttt_agents.learners.games import Games
from ttt_agents.policies.snapshot import Snapshot


class Learner(ABC):
    """A learning method for `ttt train`, which supplies the games, opponents, checks, logs and checkpoints.

    A subclass may have a dataclass `Settings`, whose fields become the config's `learner` section. If the subclass
    sets `both_seats`, there are no opponents: the learner makes every move, and each reward is for the move just made.
    Draw random numbers from `self.rng` or from the global generators. Checkpoints save all of these, so a resumed
    run continues exactly as an unbroken one would.

    :param settings: an instance of `Settings`, or None if there is no such class
    :param games: the games to learn from
    :param seed: the run's seed
    """

    Settings: ClassVar[type[Any] | None] = None
    both_seats: ClassVar[bool] = False

    def __init__(self, settings: Any, games: Games, seed: int) -> None:
        self.settings, self.games, self.game = settings, games, games.game
        self.rng = np.random.default_rng([seed, 1])  # the 1 keeps these numbers apart from those of the games

    @abstractmethod
    def learn(self) -> Mapping[str, float] | None:
        """Call `self.games.step` at least once, and learn from the results. Any figures returned are logged.

        Checks and checkpoints come between calls, so a call should take well under a second.
        """

    @abstractmethod
    def policy(self) -> Any:
        """The learner's current way of playing: anything that `ttt_envs.as_policy` takes or returns."""

    @abstractmethod
    def state(self) -> Mapping[str, Any]:
        """Everything that a checkpoint must hold for the learner to continue, such as weights and optimiser state.

        The dict may hold arrays, tensors, numbers, strings and None, in nested dicts, lists and tuples. So torch's
        state dicts can go in as they are.
        """

    @abstractmethod
    def restore(self, state: dict[str, Any]) -> None:
        """Continue from a checkpoint.

        :param state: what the method `state` returned, with any tensors on the CPU
        """

    def start_from(self, policy: Snapshot, state: dict[str, Any]) -> None:
        """Begin a new run from the earlier run that the config's `init` names. By default this calls `restore`.

        :param policy: the earlier run's saved policy
        :param state: the last state of the earlier run's learner if that learner was of this class, and otherwise empty
        """
        self.restore(state)
