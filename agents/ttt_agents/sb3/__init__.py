"""Tools for your own Stable-Baselines3 script.

Begin with `make_vec_env` in `vec_env.py`, which makes many games as one VecEnv. `callback.py` has `ExactScoreCallback`,
which logs exact scores during `model.learn`. The SB3 learners of `ttt train` are in `learners/`.
"""
