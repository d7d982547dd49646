# One recipe for every board, on the self-play track: the learner has only the rules and itself.
# Name the game with flags, as in: ttt train self-play/any-board --variant misere --rows 3 --cols 5
format: 1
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
