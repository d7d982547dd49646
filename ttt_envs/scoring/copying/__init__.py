"""Faithful copies of a user's agent, so that judging never changes the user's own object.

Begin with `copies.py`. An agent is pickled once, and each copy is loaded from that pickle, which never leaves this
process. `pickler.py` says what is copied and what is shared. It has rules of its own for the user's functions, classes
and modules (`code.py`), for arrays and tensors (`arrays.py`) and for cached functions (`caches.py`). Forking the
process would copy perfectly, but works neither on Windows nor with CUDA.
"""
