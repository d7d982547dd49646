# Misère on 3x4 with lines of 3, on the self-play track: the learner has only the rules and itself.
format: 1
variant: misere
rows: 3
cols: 4
line: 3
algo: alphazero
games: 512
steps: 1.5e6
check_every: 2e4
alphazero: {half_life: 3e5}
