"""The learning methods of `ttt train`.

Begin with `Learner` in `base.py` and the `Games` that it plays in `games.py`; `tabular.py` is the simplest example.
`ppo.py` and `dqn.py` run SB3's algorithms through `sb3_adapter.py`. `alphazero.py` learns by self-play, with the help
of `hunt.py` and `replay.py`.

To add a built-in learner, write a `Learner` in a file with the learner's name, declare its config section in
`settings.py`, and add a line to `LEARNERS` in `registry.py`.
"""
