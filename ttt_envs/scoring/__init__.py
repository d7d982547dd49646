"""From a policy to its verdict and its figures.

Begin with `judge.py`, which turns a policy and a seat into a verdict, and `verdicts.py`, which defines a verdict and a
certificate. `score.py` holds the exact figures, and `sampling.py` the estimates from real games. `assessment.py`
gathers all that `ttt evaluate` shows, `checks.py` scores a policy while it learns, and `claims.py` checks the paper.
The arithmetic is in `exact/`. `black_box/` finds out whether a user's code keeps state or moves at random, which
decides how that code is judged.
"""
