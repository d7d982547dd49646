"""Running a sweep: lay out its run folders, then finish those that are not finished."""

import warnings
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from ttt_agents.runs.folder import RunFolder
from ttt_agents.settings.raw import Override, RawConfig
from ttt_agents.settings.yaml_text import dump_yaml
from ttt_agents.storage.files import (
    FORMAT,
    DamagedFileError,
    begins_with,
    contents,
    set_aside,
    shell_word,
    sole_writer,
    write_atomically,
)
from ttt_agents.sweeps.cluster import run_on_cluster
from ttt_agents.sweeps.grid import SWEEP, SWEEP_HEADING, earlier_sweeps, expand, read_sweep
from ttt_agents.sweeps.jobs import Job
from ttt_agents.sweeps.local import run_locally
from ttt_agents.training.advice import config_warnings
from ttt_agents.training.config import Config
from ttt_agents.training.interrupts import Interrupts
from ttt_agents.training.plan import Plan
from ttt_agents.training.resuming import begin_again, store_plan, with_kept_symmetries
from ttt_envs.errors import InputError
from ttt_envs.game.console import say

_ENDINGS = {"certified": "proved unbeatable", "optimal": "right in every position", "budget": "reached its step limit"}


def run_sweep(
    path: Path,
    out: Path,
    scheduler: str | None = None,
    workers: int | None = None,
    overrides: Iterable[Override] = (),
    trust: bool = False,
) -> list[Path]:
    """Train the unfinished runs, printing a line as each ends. Returns the folders of the runs that failed."""
    raw = read_sweep(path, overrides)
    configs = with_kept_symmetries({out / name: config for name, config in expand(raw, trust).items()})
    # Runs that differ only in their seed share one plan, so the files that their config names are loaded once.
    plans = {
        folder: Plan.of(config, trust)
        for folder, config in {path.parent: each for path, each in configs.items()}.items()
    }
    runs = {folder: plans[folder.parent].with_seed(config.seed) for folder, config in configs.items()}
    if contents(out) and not begins_with(out / SWEEP, SWEEP_HEADING):
        raise InputError(f"{out} is in use for something else. Choose a new or empty folder as --out.")
    failed = []
    with sole_writer(out), Interrupts().caught("Run the same command again to go on."):
        if not (out / SWEEP).exists():
            _store(raw, out)
        _warn(plan.config for plan in plans.values())
        unfinished = [Job.of(folder, plan) for folder, plan in runs.items() if _lay_out(RunFolder(folder), plan)]
        # An earlier sweep.yaml is replaced only now, when the new settings are known to fit the existing runs.
        _store(raw, out)
        say(f"Runs left to train in {out}: {len(unfinished)} of {len(runs)}.")
        results = (
            run_on_cluster(unfinished, scheduler) if scheduler and unfinished else run_locally(unfinished, workers)
        )
        with closing(results):
            for count, (folder, failure) in enumerate(results, 1):
                if failure:
                    failed.append(folder)
                    RunFolder(folder).write_failure(failure)
                news = f"FAILED. {failure}" if failure else _summary(folder)
                say(f"[{count}/{len(unfinished)}] {folder.relative_to(out)}: {news}")
    say(f"{len(runs) - len(failed)} finished, {len(failed)} failed. Next: ttt report {shell_word(out)}")
    return failed


def _store(raw: RawConfig, out: Path) -> None:
    """Write sweep.yaml. The settings that the file held are kept under `earlier`, if some runs have no others."""
    settings = {"format": FORMAT} | {key: value for key, value in raw.data.items() if key not in ("format", "earlier")}
    try:
        if (out / SWEEP).exists() and (earlier := earlier_sweeps(out, raw)):
            settings["earlier"] = earlier
    except InputError:
        set_aside(out / SWEEP)
    write_atomically(out / SWEEP, f"{SWEEP_HEADING}\n{dump_yaml(settings)}")


def _warn(configs: Iterable[Config]) -> None:
    labels_by_settings: dict[str, str | None] = {}
    for config in configs:
        label = config.label
        for warning in config_warnings(config):
            warnings.warn(f"{label or 'The sweep'}: {warning}", stacklevel=2)
        twin = labels_by_settings.setdefault(repr(config.resolved() | {"label": None}), label)
        if twin != label:
            warnings.warn(f"{label} gives the same runs as {twin}.", stacklevel=2)


def _lay_out(folder: RunFolder, plan: Plan) -> bool:
    """Create a run's folder, or prepare an existing one for resuming. Returns whether the run has work left."""
    with sole_writer(folder.path):
        folder.write_failure(None)
        try:
            store_plan(folder, plan)
        except DamagedFileError as error:
            warnings.warn(f"{error.cause} The run therefore begins again.", stacklevel=1)
            begin_again(folder, plan)
    return not folder.is_finished


def _summary(folder: Path) -> str:
    ending = RunFolder(folder).read_score().ending
    reason = _ENDINGS.get(ending.stopped, ending.stopped)
    return f"{reason} after {ending.steps:,} steps and {ending.seconds:.1f} s"
