"""The players of a Stable-Baselines3 model.

Begin with `players.py`. `model.py` holds what we know of a model, `network.py` asks its network, `encoders.py` fits a
board to its observation space and checks that against its training, and `wrappers.py` deals with its wrappers.
"""
