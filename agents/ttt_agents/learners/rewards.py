"""What a learner is paid at the end of a game: the config's `rewards`."""

from typing import Annotated

import numpy as np
from pydantic import Field

from ttt_agents.settings.fields import Section
from ttt_envs.game.rules import Array

Reward = Annotated[float, Field(ge=-1e6, le=1e6)]


class Rewards(Section):
    """The learner's reward for each way in which a game can end. Checks and scores keep the true +1, 0 and -1."""

    win: Reward = 1.0
    draw: Reward = 0.0
    loss: Reward = -1.0
    forfeit: Reward | None = None  # for choosing a taken cell; None pays the same as any other loss

    @property
    def for_forfeit(self) -> float:
        return self.loss if self.forfeit is None else self.forfeit

    @property
    def is_zero_sum(self) -> bool:
        """Whether one player's reward is the negative of the other's, however the game ends."""
        return self.draw == 0 and self.loss == self.for_forfeit == -self.win

    @property
    def are_the_games_own(self) -> bool:
        """Whether these are the game's own rewards."""
        return self.is_zero_sum and self.win == 1

    def paid(self, true_rewards: Array, ended: Array, forfeited: Array) -> Array:
        """The reward of each game, given its true reward, whether it has ended, and whether the learner forfeited."""
        endings = [forfeited, true_rewards > 0, true_rewards < 0, ended]
        return np.select(endings, [self.for_forfeit, self.win, self.loss, self.draw], default=0.0)


TRUE_REWARDS = Rewards()
