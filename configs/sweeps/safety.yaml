# Does training against the paper's player make an agent safe, and does noise in that player help?
# The study in docs/sweeps.md: 36 runs, about two minutes on one core.
format: 1
base:
  goal: budget
  steps: 60000
  seat: second
  exploring_starts: 0
  symmetries: false
  games: 256
  opponents: [{name: paper, noise: 0}]
grid:
  variant: [normal, misere, notakto]
  opponents.0.noise: [0, 0.1, 0.3, 1.0]
seeds: 3
