# A warning, not a recipe: train against the paper's first player and no one else.
# The agent learns to draw every game against it, which is the best result possible.
# But that player shows it only 57 of its seat's 2,097 positions, so others still beat it.
format: 1
variant: normal
seat: second
opponents: [paper]
exploring_starts: 0
goal: budget
steps: 3e4  # much longer, with every game drawn and nothing left to learn, and PPO drifts into losing again
