# The settings of a ttt-envs sweep.
format: 1
base:
  variant: notakto
  algo: tabular
  games: '16'
  steps: '64'
grid:
  symmetries:
  - 'true'
  - 'false'
