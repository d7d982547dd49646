# The settings of a ttt-envs run.
format: 1
variant: normal
rows: 3
cols: 3
line: 3
label: null
algo: ppo
seed: 0
goal: budget
steps: 256
seat: random
games: 16
exploring_starts: 0.5
symmetries: true
opponents:
- name: adversary
  weight: 8.0
  noise: 0.0
  temperature: 0.2
  refresh_every: null
- name: self
  weight: 1.0
  noise: 0.2
  temperature: 0.2
  refresh_every: null
- name: paper
  weight: 1.0
  noise: 0.0
  temperature: 0.2
  refresh_every: null
check_every: 128
checkpoint_seconds: 10.0
threads: 1
ppo:
  hidden:
  - 8
  activation: relu
  learning_rate: 0.01
  half_life: null
  batch_size: 64
  gamma: 1.0
  rollout_steps: 8
  epochs: 3
  entropy: 0.05
  clip_range: 0.2
  gae_lambda: 0.95
