"""From a policy to its verdict and its figures.

Begin with `judge.py`, which turns a policy and a seat into a verdict. `score.py` holds the exact figures, and
`sampling.py` the estimates from real games. `assessment.py` gathers all that `ttt evaluate` shows, `checks.py` scores
a policy while it learns, and `claims.py` checks the paper. The arithmetic is in `exact/`, and the tests that a user's
code must pass before a verdict are in `black_box/`.
"""
