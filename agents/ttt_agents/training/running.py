"""Training from a config into a run folder."""

import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from ttt_agents.learners import LEARNERS
from ttt_agents.policies.snapshot import Snapshot
from ttt_agents.runs.folder import (
    CHECKPOINT,
    CONFIG,
    POLICY,
    SCORE,
    Ending,
    has_our_config,
    read_score,
    resume_command,
    write_score,
)
from ttt_agents.sb3.callback import Check
from ttt_agents.settings.raw import Override, RawConfig, Source
from ttt_agents.storage.files import contents, sole_writer
from ttt_agents.training.advice import config_warnings
from ttt_agents.training.config import Config, read_config
from ttt_agents.training.interrupts import Interrupts
from ttt_agents.training.opening import fresh_folder, self_contained, store_config, stored_config
from ttt_agents.training.trainer import Trainer, isolated
from ttt_envs.errors import InputError
from ttt_envs.game.progress import error_console
from ttt_envs.game.seats import SEATS
from ttt_envs.policies.named import default_opponent
from ttt_envs.policies.protocol import GamePolicy
from ttt_envs.scoring.judging import evaluate
from ttt_envs.scoring.score import Score, score_row

# SB3 draws from global generators, so two runs in one process would disturb each other.
_ONE_AT_A_TIME = threading.RLock()


@dataclass(frozen=True)
class Run:
    """A finished run. It stands for its folder wherever a path is expected."""

    folder: Path
    policy: GamePolicy
    goal: str
    stopped: str  # "certified", "optimal" or "budget"
    steps: int
    seconds: float
    scores: dict[str, Score]  # by seat, against the default opponent

    def __fspath__(self) -> str:
        return str(self.folder)


def train(
    config: Source = None, out: str | PathLike[str] | None = None, *, resume: bool = False, progress: bool = False
) -> Run:
    """Train as `config` says: a YAML file, a dict of the same settings, or None for the defaults.

    The run goes to `out`, by default a new folder under `runs/`. With `resume`, the run in `out` goes on
    from its last checkpoint. Ctrl-C and SIGTERM save, then raise KeyboardInterrupt.
    """
    return run_training(*plan(config, None if out is None else Path(out), resume), resume, progress)


def plan(
    source: Source, out: Path | None, resume: bool, overrides: Iterable[Override] = ()
) -> tuple[Config, Path | None]:
    """The config and the folder that the arguments mean."""
    if isinstance(source, str | PathLike) and Path(source).is_dir():
        out = out or (Path(source) if resume else None)
        source = Path(source) / CONFIG
    overrides = list(overrides)
    if resume and out is None:
        raise InputError("Say which run to resume: ttt train --resume --out FOLDER.")
    if resume and out is not None and source is None:
        if (out / CONFIG).exists():
            source = out / CONFIG
        elif not overrides:
            raise InputError(f"{out} holds no run to resume. Check the name, or leave out --resume.")
    raw = RawConfig.of(source)
    if {"base", "grid", "seeds"} & set(raw.data):
        raise InputError(f"{raw.origin(())} describes a sweep. Run it with ttt sweep.")
    config = read_config(raw, overrides)
    for key, _, origin in overrides:
        if key.partition(".")[0] in set(LEARNERS) - {config.algo}:
            warnings.warn(f"{origin} has no effect, because the learner is {config.algo}.", stacklevel=2)
    return config, out


def run_training(config: Config, out: Path | None, resume: bool, progress: bool) -> Run:
    copies = self_contained(config)[1]  # refuses a bad opponent before any folder is made
    folder = out or fresh_folder(config)
    _refuse_if_taken(folder, resume, copies)
    interrupts = Interrupts()
    with (
        _ONE_AT_A_TIME,
        sole_writer(folder),
        interrupts.caught(f"Go on with: {resume_command(folder)}"),
    ):
        _refuse_if_taken(folder, resume, copies)
        if resume and not (folder / CONFIG).exists():
            warnings.warn(f"{folder} holds no run to resume, so a new one begins.", stacklevel=3)
        store_config(folder, config)
        if not (folder / SCORE).exists():
            _learn(stored_config(folder), folder, interrupts, progress)
    return read_run(folder)


def read_run(folder: Path) -> Run:
    ending, scores = read_score(folder)
    policy = Snapshot.read(folder / POLICY).policy(str(folder))
    return Run(folder, policy, ending.goal, ending.stopped, ending.steps, ending.seconds, scores)


def _refuse_if_taken(folder: Path, resume: bool, our_files: Iterable[str]) -> None:
    if has_our_config(folder) or ((folder / CONFIG).exists() and (folder / CHECKPOINT).exists()):
        if not resume:
            raise InputError(f"{folder} already holds a run. Choose another --out, or add --resume.")
    elif folder.is_file() or {path.name for path in contents(folder)} - set(our_files):
        raise InputError(f"{folder} is in use for something else. Choose a new or empty folder as --out.")


def _learn(config: Config, folder: Path, interrupts: Interrupts, progress: bool) -> None:
    for warning in config_warnings(config):
        warnings.warn(warning, stacklevel=4)
    with isolated(config.threads):
        with _progress_bar(config, progress) as on_check:
            trainer = Trainer(config, folder, interrupts, on_check)
            trainer.run()
        assert trainer.best is not None
        game, policy, last = config.game, trainer.best_snapshot.policy(), trainer.rows[-1]
        rows = [
            score_row(evaluate(policy, game, seat=seat), POLICY, game, default_opponent(game), seat) for seat in SEATS
        ]
    stopped = config.goal if trainer.best.meets(config.goal) else "budget"
    ending = Ending(config.goal, stopped, last["steps"], last["moves"], last["seconds"], trainer.best.steps)
    write_score(folder, ending, rows)


@contextmanager
def _progress_bar(config: Config, shown: bool) -> Iterator[Callable[[Check], None]]:
    if not shown:
        yield lambda check: None
        return
    text = TextColumn("{task.completed:,.0f} of at most {task.total:,.0f} steps{task.fields[standing]}")
    columns = TextColumn(str(config.game)), BarColumn(16), text, TimeElapsedColumn()
    with Progress(*columns, console=error_console()) as bar:
        task = bar.add_task("", total=config.steps, standing="")
        yield lambda check: bar.update(
            task, completed=check.steps, standing=f", exploitability {check.exploitability:.2f}"
        )
