"""What a worker does with one run, locally or far away."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ttt_agents.training.plan import Plan
from ttt_agents.training.run import make_plan, run_training
from ttt_envs.adapters.agent_policy import describe
from ttt_envs.errors import InputError


@dataclass(frozen=True)
class Job:
    """A run to finish. Its folder holds its config already."""

    folder: Path
    trust: bool
    code: list[str]  # the references to code in that config

    @classmethod
    def of(cls, folder: Path, plan: Plan) -> Self:
        return cls(folder, plan.trust, plan.config.code)


def train_in_place(job: Job, should_stop: Callable[[], bool] = bool) -> str | None:
    """Returns why the run failed, if it did."""
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # the sweep has shown them once
            run_training(*make_plan(None, job.folder, True, (), job.trust), True, False, should_stop)
    except Exception as error:
        return str(error) if isinstance(error, InputError) else describe(error)
    return None
