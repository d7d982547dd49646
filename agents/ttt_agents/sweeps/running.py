"""Running a sweep: lay out its run folders, then finish those that are not finished."""

import warnings
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from ttt_agents.config.advice import futilities
from ttt_agents.config.draft import Override
from ttt_agents.config.schema import Config
from ttt_agents.interrupts import Interrupts
from ttt_agents.runs.files import contents, read_bytes, sole_writer, write_atomically
from ttt_agents.runs.folder import FAILURE, SCORE, read_score, shell_word
from ttt_agents.runs.opening import store_config
from ttt_agents.sweeps.cluster import run_on_cluster
from ttt_agents.sweeps.grid import expand
from ttt_agents.sweeps.local import run_locally
from ttt_envs.errors import InputError

_SWEEP = "sweep.yaml"


def run_sweep(
    path: Path, out: Path, scheduler: str | None = None, workers: int | None = None, overrides: Iterable[Override] = ()
) -> list[Path]:
    """Print a line for each run as it ends, and return the folders of those that failed."""
    runs = {out / name: config for name, config in expand(path, overrides).items()}
    if contents(out) and not (out / _SWEEP).exists():
        raise InputError(f"{out} is in use for something else. Choose a new or empty folder as --out.")
    failed = []
    with sole_writer(out), Interrupts().caught("Stopped. Run the same command again to go on."):
        write_atomically(out / _SWEEP, read_bytes(path))
        unfinished = _lay_out(runs)
        print(f"{len(runs)} runs in {out}, of which {len(runs) - len(unfinished)} are already finished.", flush=True)
        results = run_on_cluster(unfinished, scheduler) if scheduler else run_locally(unfinished, workers)
        with closing(results):
            for count, (folder, failure) in enumerate(results, 1):
                if failure:
                    failed.append(folder)
                    write_atomically(folder / FAILURE, f"{failure}\n")
                news = f"FAILED. {failure}" if failure else _summary(folder)
                print(f"[{count}/{len(unfinished)}] {folder.relative_to(out)}: {news}", flush=True)
    print(f"{len(runs) - len(failed)} finished, {len(failed)} failed. Next: ttt report {shell_word(out)}")
    return failed


def _lay_out(runs: dict[Path, Config]) -> list[Path]:
    for config in {config.label: config for config in runs.values()}.values():
        for futility in futilities(config):
            warnings.warn(f"{config.label or 'The sweep'}: {futility}", stacklevel=2)
    for folder, config in runs.items():
        with sole_writer(folder):
            store_config(folder, config)
            (folder / FAILURE).unlink(missing_ok=True)
    return [folder for folder in runs if not (folder / SCORE).exists()]


def _summary(folder: Path) -> str:
    ending, _ = read_score(folder)
    reason = "budget used" if ending.stopped == "budget" else ending.stopped
    return f"{reason} at {ending.steps:,} steps, {ending.seconds:.1f} s"
