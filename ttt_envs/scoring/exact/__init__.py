"""The arithmetic over all possible games.

Begin with `tables.py`, which gathers a policy's answers. `passes.py` turns those answers into figures, `matches.py`
sets two policies against each other, and `explain.py` finds a policy's mistakes.
"""
