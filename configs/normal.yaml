# The normal game, until neither seat can be refuted. Every value here is the default,
# so this is a good file to copy and change. docs/settings.md lists all settings.
format: 1
variant: normal
algo: ppo              # or dqn, tabular
seed: 0
goal: certified        # or optimal, budget
steps: 3e6             # the budget, in the learner's moves
games: 1024            # played side by side
seat: random           # one network for both seats
exploring_starts: 0.5  # the share of games that begin in a random position
symmetries: true       # turned and mirrored boards count as one
opponents:             # they share the games by weight
  - {name: adversary, weight: 8}          # exploits the learner as it is now
  - {name: self, weight: 1, noise: 0.2}   # a frozen copy of the learner
  - {name: paper, weight: 1}
ppo:
  hidden: [64, 64]
  learning_rate: 1e-2
  entropy: 0.05
