"""Learners, run folders, sweeps and the `ttt` command.

The names below are the whole public interface. They load on first use, so the command starts fast.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ttt_agents.policies.loading import load
    from ttt_agents.sb3.callback import ExactScoreCallback
    from ttt_agents.sb3.vec_env import make_vec_env
    from ttt_agents.training.running import train

__all__ = ["ExactScoreCallback", "load", "make_vec_env", "train"]

_MODULES = {
    "ExactScoreCallback": "sb3.callback",
    "load": "policies.loading",
    "make_vec_env": "sb3.vec_env",
    "train": "training.running",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
