# The settings of a ttt-envs run.
format: 1
variant: notakto
rows: 3
cols: 3
line: 3
algo: tabular
label: against=noisy-paper
seed: 0
goal: budget
steps: 256
seat: random
games: 16
exploring_starts: 0.5
symmetries: true
opponents:
- name: paper
  weight: 1.0
  noise: 0.3
  temperature: 0.2
  refresh_every: null
init: null
check_every: 128
checkpoint_seconds: 10.0
threads: 1
tabular:
  exploration_steps: 50000
  final_epsilon: 0.2
  initial_epsilon: 1.0
  learning_rate: 0.5
  gamma: 1.0
