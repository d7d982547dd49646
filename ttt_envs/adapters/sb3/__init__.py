"""A Stable-Baselines3 model as a policy.

Begin with `policy.py`, which reads a model's logits in batches wherever they give the moves of its own `predict`.
Otherwise `predict.py` asks `predict` itself, and `wrapped.py` does so through the user's wrappers. `model.py` and
`network.py` describe the model, and `evidence.py` checks a layout against the model's last observations.
"""
