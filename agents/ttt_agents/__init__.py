"""Learners, run folders, sweeps and the `ttt` command.

The names in `__all__` are the whole public interface. Each is imported on first use, so that `ttt` starts fast.
To read the code, begin with `train` in `training/run.py`, `load` in `loading/load.py`, or the commands in `cli/`.
The package is not called `agents`, because so many projects own that name.

A *step* is one move by the learner, and *moves* count both players'. A *snapshot* is a learner's policy, frozen as
plain arrays. A config is resolved once on its way in, and flows one way from there:

    YAML, a dict, flags and --set
            |  settings/raw.py         plain data; each value remembers its line or flag
        RawConfig
            |  training/config_reader.py     defaults, SB3's names, validation, paths, trust
          Config
            |  training/plan.py        reads the opponents and `init`; no folder exists yet
           Plan ---- training/resuming.py, RunFolder ----> config.yaml, copies of files
            |
         Trainer ---- learn() ----> Learner ---- step() ----> Games <---- OpponentMix
            |  ^                       |                                      ^
            |  +---- Checker <---- Snapshot ----------------------------------+
            |
            +--------------------------------------------> checkpoint, policy, logs, score.json
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ttt_agents.learners.base import Learner
    from ttt_agents.learners.games import Games
    from ttt_agents.loading.load import load
    from ttt_agents.sb3.callback import ExactScoreCallback
    from ttt_agents.sb3.vec_env import TicTacToeVecEnv, make_vec_env
    from ttt_agents.training.run import Run, train
    from ttt_envs.errors import InputError
    from ttt_envs.scoring.checks import Check

__all__ = [
    "Check",
    "ExactScoreCallback",
    "Games",
    "InputError",
    "Learner",
    "Run",
    "TicTacToeVecEnv",
    "load",
    "make_vec_env",
    "train",
]

_MODULES = {
    "Check": "ttt_envs.scoring.checks",
    "ExactScoreCallback": "ttt_agents.sb3.callback",
    "Games": "ttt_agents.learners.games",
    "InputError": "ttt_envs.errors",
    "Learner": "ttt_agents.learners.base",
    "Run": "ttt_agents.training.run",
    "TicTacToeVecEnv": "ttt_agents.sb3.vec_env",
    "load": "ttt_agents.loading.load",
    "make_vec_env": "ttt_agents.sb3.vec_env",
    "train": "ttt_agents.training.run",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return __all__
