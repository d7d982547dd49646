# The settings of a ttt-envs run.
format: 1
variant: notakto
rows: 3
cols: 3
line: 3
algo: alphazero
label: null
seed: 0
goal: budget
steps: 384
seat: random
games: 16
exploring_starts: 0.0
symmetries: true
opponents: []
init: null
check_every: 128
checkpoint_seconds: 10.0
threads: 1
alphazero:
  hidden:
  - 8
  activation: relu
  learning_rate: 0.005
  half_life: null
  batch_size: 16
  buffer_size: 64
  gradient_steps: 1
  simulations: 4
  inertia: 0.9
  sharpness: 3.0
  logit_range: 4.0
  averaging: 0.1
  hunt_every: 4
  hunt_width: 16
  safe_straying: true
