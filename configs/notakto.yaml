# Notakto, until the first seat wins every game. The second seat is lost with best play,
# so nothing can be proved about it. All else is as in normal.yaml.
format: 1
variant: notakto
