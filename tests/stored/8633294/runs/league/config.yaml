# The settings of a ttt-envs run.
format: 1
variant: notakto
rows: 3
cols: 3
line: 3
algo: tabular
label: null
seed: 1
goal: budget
steps: 384
seat: random
games: 16
exploring_starts: 0.5
symmetries: true
opponents:
- name: opponent-0.safetensors
  weight: 1.0
  noise: 0.1
  temperature: 0.2
  refresh_every: null
- name: self
  weight: 1.0
  noise: 0.0
  temperature: 0.2
  refresh_every: null
init: init.safetensors
check_every: 128
checkpoint_seconds: 10.0
threads: 1
tabular:
  exploration_steps: 50000
  final_epsilon: 0.2
  initial_epsilon: 1.0
  learning_rate: 0.5
  gamma: 1.0
