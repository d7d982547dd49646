"""What a policy is, and the built-in policies.

Begin with `protocol.py`, which defines `GamePolicy` and its `Traits`. `paper.py` holds the paper's strategies and
`baselines.py` the random, lookahead and perfect players. `named.py` lists them all by name, so a new built-in policy is
entered there. `global_state.py` seeds the global random generators while a user's code runs.
"""
