"""The PettingZoo and Gymnasium environments. docs/environments.md is their manual.

For Gymnasium, begin with `single.py`. It and `vector.py` are interfaces to `batch.py`, which steps many games as arrays
with the help of `states.py`, `starts.py` and `opponent_sampler.py`.

For PettingZoo, begin with `pettingzoo_envs.py`, which makes the environments of `aec.py` (two agents), `scripted.py`
(one agent and an opponent) and `parallel.py` (the parallel form of either).
"""
