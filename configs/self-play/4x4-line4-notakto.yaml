# Notakto on 4x4 with lines of 4, on the self-play track: the learner has only the rules and itself.
format: 1
variant: notakto
rows: 4
cols: 4
line: 4
algo: alphazero
games: 512
steps: 3e6
check_every: 2e4
alphazero:  # docs/self-play.md explains these
  half_life: 3.2e5
  buffer_size: 4e5
  hunt_every: 4
  inertia: 1
  sharpness: 6
  logit_range: 8
  averaging: 0.05
  safe_straying: true
