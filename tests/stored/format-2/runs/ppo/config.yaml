# The settings of a ttt-envs run.
format: 1
variant: notakto
rows: 3
cols: 3
line: 3
algo: ppo
label: null
seed: 0
goal: budget
steps: 384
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
init: null
check_every: 256
checkpoint_seconds: 10.0
threads: 1
ppo:
  hidden:
  - 8
  activation: relu
  learning_rate: 0.01
  half_life: null
  batch_size: 32
  gamma: 1.0
  rollout_steps: 8
  epochs: 3
  entropy: 0.05
  clip_range: 0.2
  gae_lambda: 0.95
  value_hidden: null
  vf_coef: 0.5
  clip_range_vf: null
  normalize_advantage: true
  target_kl: null
  max_grad_norm: 0.5
