# The settings of a ttt-envs run.
format: 1
variant: notakto
rows: 3
cols: 3
line: 3
label: null
algo: dqn
seed: 0
goal: budget
steps: 256
seat: random
games: 16
exploring_starts: 0.5
symmetries: false
opponents:
- name: opponent-0.safetensors
  weight: 1.0
  noise: 0.0
  temperature: 0.2
  refresh_every: null
- name: self
  weight: 1.0
  noise: 0.0
  temperature: 0.2
  refresh_every: null
check_every: 128
checkpoint_seconds: 10.0
threads: 1
dqn:
  exploration_steps: 50000
  final_epsilon: 0.2
  hidden:
  - 8
  activation: tanh
  learning_rate: 0.003
  half_life: null
  batch_size: 16
  gamma: 1.0
  buffer_size: 64
  gradient_steps: 1
  target_update_steps: 2048
