# The hardest rung with a deeper network and six times the budget: about 15 minutes a seed.
format: 1
base:
  variant: misere
  rows: 4
  cols: 4
  line: 4
  steps: 2.5e7
  exploring_starts: 0.1
  opponents:
    - {name: adversary, weight: 3}
    - {name: perfect, weight: 1, noise: 0.1}
  ppo: {hidden: [128, 128, 128], learning_rate: 3e-3, half_life: 2.5e6, entropy: 0.03}
seeds: 3
