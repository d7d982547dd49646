"""From a policy to its verdict and its figures.

Begin with `judge.py`, which gives each seat one result, the `SeatResult` of `seat.py`. A built-in policy or a plain
network is simply asked for a table of its moves. A user's code may keep state or roll dice, so it takes the walk of
`walk.py`, which asks only copies (`asking.py`, `copying/`) and throws their dice itself (`dice.py`).

The arithmetic over all games is in `exact/`. `score.py` holds the exact figures, and `sampling.py` the estimates from
real games. `assessment.py` gathers all that `ttt evaluate` shows, `checks.py` scores a policy while it learns, and
`claims.py` checks the paper.
"""
