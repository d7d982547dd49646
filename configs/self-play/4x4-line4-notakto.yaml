# Notakto on 4x4 with lines of 4, on the self-play track: the learner has only the rules and itself.
format: 1
variant: notakto
rows: 4
cols: 4
line: 4
algo: alphazero
games: 512
steps: 3e6
check_every: 3e4
alphazero: {half_life: 4e5, buffer_size: 2e5}
