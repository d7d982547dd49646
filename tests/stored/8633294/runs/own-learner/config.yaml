# The settings of a ttt-envs run.
format: 1
variant: notakto
rows: 3
cols: 3
line: 3
algo: q_learner.py:QLearner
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
check_every: 128
checkpoint_seconds: 10.0
threads: 1
learner:
  epsilon: 0.2
