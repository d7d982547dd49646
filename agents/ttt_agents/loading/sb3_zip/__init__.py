"""Reading what Stable-Baselines3 saves, without running code from it.

Begin with `reader.py`, which turns a model's zip into a network: `archive.py` unpacks the zip, `data.py`, `spaces.py`
and `weights.py` read its parts, and `networks.py` builds a stock policy from them. `vec_normalize.py` reads saved
statistics. `inert_pickle.py` reads every pickle as plain data. Only `trusted.py`, for `--trust`, runs a file's code.
"""
