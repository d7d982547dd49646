# Each learner against each kind of opponent in each variant: the table in docs/learners.md.
# 270 runs, about a quarter of an hour on two cores.
format: 1
base:
  steps: 5e5
grid:
  variant: [normal, misere, notakto]
  algo: [ppo, dqn, tabular]
  against:
    default-mix: {}
    adversary: {opponents: [adversary]}
    self: {opponents: [{name: self, noise: 0.2}]}
    perfect: {opponents: [perfect]}
    paper: {opponents: [paper]}
    random: {opponents: [random]}
seeds: 5
