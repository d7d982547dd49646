"""A bar that shows how near a run is to its goal."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ttt_agents.training.config import Config
from ttt_envs.game.console import error_console
from ttt_envs.scoring.checks import Check


@contextmanager
def progress_bar(config: Config, shown: bool) -> Iterator[Callable[[Check], None]]:
    """Yield a function that updates the bar from a `Check`. The function does nothing unless `shown`."""
    if not shown:
        yield lambda check: None
        return
    console = error_console()
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    most_losing = 1

    def show(check: Check) -> None:
        nonlocal most_losing
        share, standing = check.steps / config.steps, f"a budget of {config.steps:,}"
        if config.goal == "optimal" and check.optimal_move_rate is not None:
            share = check.optimal_move_rate
            standing = f"{math.floor(1000 * share) / 10}% optimal moves"
        elif config.goal == "certified" and (losing := check.losing_positions) is not None:
            # The number of losing positions falls roughly exponentially, so a logarithmic bar advances steadily.
            most_losing = max(most_losing, losing)
            share = 1 - math.log1p(losing) / math.log1p(most_losing)
            noun = "position" if losing == 1 else "positions"
            standing = f"{losing:,} losing {noun} left" if losing else "proved"
        bar.update(task, completed=share, standing=f"{check.steps:,} steps, {standing}")

    columns = TextColumn(str(config.game)), BarColumn(16), TextColumn("{task.fields[standing]}"), TimeElapsedColumn()
    with Progress(*columns, console=console) as bar:
        task = bar.add_task("", total=1, standing="starting")
        yield show
