"""The policies that this package's training saves, their search and their export.

Begin with `snapshot.py`, the arrays and description that a policy file holds. `inference.py` computes scores from the
arrays with numpy, and `saved_policy.py` plays from the scores. `search.py` is AlphaZero's tree search, `move_table.py`
records any policy as a table, `last_policy.py` reads a run's final policy, and `torch_export.py` makes a torch module.
"""
