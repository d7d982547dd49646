# The settings of a ttt-envs sweep.
format: 1
base:
  variant: notakto
  algo: tabular
  goal: budget
  steps: '256'
  games: '16'
  check_every: '128'
grid:
  against:
    random:
      opponents: random
    noisy-paper:
      opponents:
      - name: paper
        noise: '0.3'
seeds: '1'
