# Does paying for a draw make an agent safer? The study in docs/learners.md: 30 runs, under a minute on one core.
format: 1
base:
  goal: budget
  steps: 100000
  seat: second
  opponents: [random]
  exploring_starts: 0
  symmetries: false
grid:
  algo: [ppo, tabular]
  rewards.draw: [0, 0.5, 1]
seeds: 5
