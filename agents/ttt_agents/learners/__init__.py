"""The learners. To add one, write a `Learner` in its own file and give it a line here."""

from ttt_agents.learners import dqn, ppo, tabular
from ttt_agents.learners.base import Learner

LEARNERS: dict[str, type[Learner]] = {
    "ppo": ppo.PPOLearner,
    "dqn": dqn.DQNLearner,
    "tabular": tabular.TabularLearner,
}
