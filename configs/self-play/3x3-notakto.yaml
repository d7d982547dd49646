# Notakto on 3x3 with lines of 3, on the self-play track: the learner has only the rules and itself.
format: 1
variant: notakto
rows: 3
cols: 3
line: 3
algo: alphazero
games: 512
steps: 4e5
alphazero: {half_life: 1e5}
