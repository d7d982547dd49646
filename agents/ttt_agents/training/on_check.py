"""Calling a user's `on_check`, and reading its answer: whether training goes on, and any figures to log."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from ttt_agents.runs.events import CLOCK
from ttt_agents.storage.sheets import column_name
from ttt_envs.errors import InputError
from ttt_envs.policies.global_state import seeded_globals
from ttt_envs.scoring.checks import Check

OnCheck = Callable[[Check], object]


@dataclass(frozen=True)
class Answer:
    """What `on_check` asked for. The default stands for a run that has no `on_check`."""

    goes_on: bool = True
    figures: dict[str, float] = field(default_factory=dict)


def ask(on_check: OnCheck, check: Check, seed: int) -> Answer:
    """Call `on_check` with random numbers of its own, so that watching a run does not change the run."""
    seed_of_check = int(np.random.SeedSequence([seed, check.steps]).generate_state(1)[0])
    with seeded_globals(seed_of_check):
        returned = on_check(check)
    if isinstance(returned, Mapping):
        return Answer(figures=_figures(returned, taken={*CLOCK, *asdict(check), "format"}))
    return Answer(goes_on=returned is None or bool(returned))


def _figures(returned: Mapping[Any, Any], taken: set[str]) -> dict[str, float]:
    """The figures to log. One that a report could not read back is refused. `taken` are the log's own columns."""
    figures = {}
    for key, figure in returned.items():
        name, column = str(key), column_name(str(key))
        if not column or not name.isprintable():
            raise InputError(f"on_check returned a figure named {name!r}.", "Give it a name on one line.")
        if column in taken:
            raise InputError(
                f"on_check returned {name!r}, but progress.csv already has the column {column}.",
                "Give the figure another name.",
            )
        taken = taken | {column}
        if figure is not None:
            try:
                figures[name] = float(figure)
            except (TypeError, ValueError, RuntimeError):  # torch raises the last for a tensor of several numbers
                raise InputError(f"on_check's {name!r} must be one number, not {figure!r:.40}.") from None
    return figures
