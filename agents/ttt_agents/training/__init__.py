"""From a config to a finished run. Begin with `train` in `run.py`, which takes these steps in order.

`config_reader.py` reads the settings into the schema in `config.py`, and `plan.py` loads the files that they name.
`resuming.py` begins or reopens the run's folder. `trainer.py` is the loop, in which a learner plays `opponents.py`.
The other files serve a run in progress: warnings, random generators, Ctrl-C, a user's `on_check` and the progress bar.
"""
