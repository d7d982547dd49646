# Notakto on 4x4 with lines of 4. The second player wins, so only that seat is trained.
# docs/ladder.md explains the settings after `steps`.
format: 1
variant: notakto
rows: 4
cols: 4
line: 4
seat: second
steps: 4e6
exploring_starts: 0.1
opponents:
  - {name: adversary, weight: 3}
  - {name: perfect, weight: 1, noise: 0.1}
ppo: {hidden: [128, 128], learning_rate: 5e-3, half_life: 6e5, entropy: 0.03}
dqn: {half_life: 6e5, batch_size: 1024, gradient_steps: 4, buffer_size: 5e5, final_epsilon: 0.1}
