"""The interface between training and a learner, whether built in or a user's own."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from ttt_agents.learners.games import Games
from ttt_agents.policies.snapshot import Snapshot


class Learner(ABC):
    """The base class of a learning method. `train` supplies the games, opponents, checks, logs and checkpoints.

    A subclass writes `learn`, `policy`, `state` and `restore`. docs/own-learner.md builds a Q-learner. This smallest
    subclass learns nothing:

    >>> import ttt_agents
    >>> class FirstEmptyCell(ttt_agents.Learner):
    ...     def learn(self): self.games.step(self.games.masks().argmax(axis=1))
    ...     def policy(self): return lambda observations, masks: masks.argmax(axis=1)
    ...     def state(self): return {}
    ...     def restore(self, state): pass
    >>> ttt_agents.train({"variant": "notakto", "steps": 1024}, learner=FirstEmptyCell).stopped
    'budget'

    :param settings: an instance of the subclass's `Settings`, or None if it has none; kept as `self.settings`
    :param games: the `Games` to learn from; kept as `self.games`. Their `ttt_envs.Game` is `self.game`
    :param seed: the run's seed, from which the numpy generator `self.rng` is made

    A subclass may also define these:

    - `__init__(settings, games, seed)` calls `super().__init__` with the same arguments, and then builds any tables or
      networks.
    - `Settings` is a dataclass, whose fields become the config's `learner` section.
    - `both_seats = True` removes the opponents. The learner then makes every move, and each reward is for the player
      who has just moved.

    Draw random numbers from `self.rng` or from the global generators, which are seeded and saved in checkpoints. Import
    torch at the top of your file, because it is seeded only if it is loaded before training begins.
    """

    Settings: ClassVar[type[Any] | None] = None
    both_seats: ClassVar[bool] = False

    def __init__(self, settings: Any, games: Games, seed: int) -> None:
        self.settings, self.games, self.game = settings, games, games.game
        self.rng = np.random.default_rng([seed, 1])  # the 1 keeps these numbers apart from those of the games

    @abstractmethod
    def learn(self) -> Mapping[str, float] | None:
        """Call `self.games.step` at least once, and learn from the results.

        Checks and checkpoints come between calls, so a call should take well under a second.

        :return: a dict of numbers, or None. Each check logs the latest numbers, so that `loss` becomes `train/loss`
        """

    @abstractmethod
    def policy(self) -> Any:
        """Say how the learner would play now.

        What is judged and saved is a table of this policy's likeliest legal moves, so the run opens without your code.
        Past 500,000 positions, the table holds only those that the policy can reach. Elsewhere the saved policy plays
        the first empty cell.

        :return: anything that `ttt_envs.as_policy` takes or returns
        """

    @abstractmethod
    def state(self) -> Mapping[str, Any]:
        """Give everything that a checkpoint must hold for the learner to continue, such as weights and optimiser state.

        :return: a dict of arrays, tensors, numbers, strings and None, which may be nested in dicts, lists and tuples.
            Torch's state dicts can go in as they are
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
