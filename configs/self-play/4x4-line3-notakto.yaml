# Notakto on 4x4 with lines of 3, on the self-play track: the learner has only the rules and itself.
format: 1
variant: notakto
rows: 4
cols: 4
line: 3
algo: alphazero
games: 512
steps: 1.5e6
alphazero: {half_life: 3e5}
