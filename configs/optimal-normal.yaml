# A network with a value-keeping move in every unfinished position, from rewards alone.
# Against an opponent that never errs, a move's return is its true value, and DQN learns
# the return of every move, even in positions that good play never reaches.
format: 1
variant: normal
algo: dqn
goal: optimal
exploring_starts: 1
opponents: [perfect]
