"""A torch module as a policy. Torch is imported only when a user hands over a module.

Begin with `module_policy.py`, which finds out how to call the module. `outputs.py` picks the logits out of what it
returns, `signature.py` notices that it needs more than a board, and `evaluation_mode.py` switches off its dropout.
"""
