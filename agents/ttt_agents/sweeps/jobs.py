"""One run of a sweep, as a local process or a Dask worker trains it."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ttt_agents.training.plan import Plan
from ttt_agents.training.run import make_plan, run_training
from ttt_envs.errors import InputError, describe


@dataclass(frozen=True)
class Job:
    """A run that is to be trained to its end. The run's config is already stored in `folder`."""

    folder: Path
    trust: bool
    code: list[str]  # the references to users' code in the config, such as `file.py:Class`

    @classmethod
    def of(cls, folder: Path, plan: Plan) -> Self:
        return cls(folder, plan.trust, plan.config.code)


def train_in_folder(job: Job, should_stop: Callable[[], bool]) -> str | None:
    """Resume the run in the job's folder, and return why it failed, or None.

    Once `should_stop` returns True, the run saves a checkpoint and raises KeyboardInterrupt.
    """
    try:
        # The sweep has already shown the config's warnings, so they are not repeated for every seed.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            run_training(*make_plan(None, job.folder, True, (), job.trust), True, False, should_stop)
    except Exception as error:
        return str(error) if isinstance(error, InputError) else describe(error)
    return None
