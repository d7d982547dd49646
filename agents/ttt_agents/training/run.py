"""`train`, which takes a config to a finished run folder, and the `Run` that it returns."""

import os
import re
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from os import PathLike
from pathlib import Path

from ttt_agents.learners.base import Learner
from ttt_agents.learners.registry import LEARNERS
from ttt_agents.policies.saved_policy import policy_of
from ttt_agents.policies.snapshot import Snapshot
from ttt_agents.runs.folder import RunFolder
from ttt_agents.runs.score_file import Ending
from ttt_agents.runs.tracks import track_of
from ttt_agents.settings.raw import Override, RawConfig, Source
from ttt_agents.storage.files import shell_word, sole_writer
from ttt_agents.training.advice import config_warnings, notes_on_scores
from ttt_agents.training.config import USERS_SECTION, Config
from ttt_agents.training.config_reader import read_config
from ttt_agents.training.generators import isolated
from ttt_agents.training.interrupts import Interrupts
from ttt_agents.training.on_check import Answer, OnCheck, ask
from ttt_agents.training.plan import Plan, class_name
from ttt_agents.training.progress_bar import progress_bar
from ttt_agents.training.resuming import store_plan, with_kept_symmetries
from ttt_agents.training.trainer import Trainer
from ttt_envs.api import evaluate
from ttt_envs.errors import InputError
from ttt_envs.game.seats import SEATS
from ttt_envs.policies.protocol import GamePolicy
from ttt_envs.scoring.checks import Check
from ttt_envs.scoring.score import Score, score_row

# Learners draw from global generators, so two runs in one process would disturb each other.
ONE_AT_A_TIME = threading.RLock()
_SMALLER = "Lower batch_size, hidden, buffer_size or games, and train into another --out."


@dataclass(frozen=True)
class Run:
    """A training run that has ended, as `train` returns it. A run can be passed wherever its folder is expected.

    >>> import ttt_agents
    >>> run = ttt_agents.train({"variant": "notakto", "algo": "tabular"}, "runs/mine")
    >>> run.folder.name, run.track, run.scores["first"].certified
    ('mine', 'assisted', True)

    :param folder: the folder in which the run is saved, as docs/formats.md describes
    :param policy: the policy of the best `Check`. `load` can give the last policy instead
    :param goal: what the run aimed for: "certified", "optimal" or "budget"
    :param stopped: why training ended: the name of the goal that was reached, "on_check" or "budget"
    :param steps: the number of moves that the learner made
    :param seconds: the time spent training and checking
    :param scores: the policy's `Score` against the default opponent, under "first" and "second"
    :param track: "self-play" if a built-in learner had only the rules and its own play, and otherwise "assisted"
    :param certified_at_end: whether the last check was certified; None unless training went on after a certificate
    :param later_checks_certified: the share of checks after the first certificate that were certified, or None
    :param notes: sentences that a reader should know beside the scores
    """

    folder: Path
    policy: GamePolicy
    goal: str
    stopped: str
    steps: int
    seconds: float
    scores: dict[str, Score]
    track: str | None = None
    certified_at_end: bool | None = None
    later_checks_certified: float | None = None
    notes: tuple[str, ...] = ()

    def __fspath__(self) -> str:
        return str(self.folder)


def train(
    config: Source = None,
    out: str | PathLike[str] | None = None,
    *,
    resume: bool = False,
    progress: bool = False,
    learner: type[Learner] | None = None,
    trust: bool = False,
    on_check: OnCheck | None = None,
) -> Run:
    """Train a policy, and save it in a run folder. docs/training.md is the guide.

    >>> import ttt_agents
    >>> run = ttt_agents.train({"variant": "notakto", "algo": "tabular"})
    >>> run.stopped
    'certified'

    :param config: a YAML file, a dict of the settings in docs/settings.md, or None for the defaults. An earlier run's
        folder gives that run's settings, but not what the run learned
    :param out: the run folder; by default a new one, such as `runs/normal` or `runs/normal-2`. An earlier run is never
        overwritten, and a lock keeps a second process out
    :param resume: whether the run in `out` goes on from its last checkpoint, which also restores any missing or damaged
        file. Only `steps`, `goal` and `checkpoint_seconds` may change, and the result is the run that the new settings
        would have given from the start. A run that has reached its goal stays as it is, unless the goal changes
    :param progress: whether to show a progress bar. It fills as the policy's losing positions fall to zero
    :param learner: your own subclass of `Learner`, in place of the config's `algo`
    :param trust: whether the config may run the code that it names, such as `algo: file.py:Class`
    :param on_check: a function that is called with each `Check`. It may return a dict of numbers to log, or False to
        stop the run, which can be resumed. Pass the function again when you resume. Its time counts in the run's
        seconds, but drawing from the global random generators does not change the run
    :return: the `Run`, with its best policy and that policy's scores

    Ctrl-C and SIGTERM save a checkpoint after the current update, and then raise KeyboardInterrupt. Settings that
    cannot fit in memory are refused beforehand. If training runs out of memory or reaches NaN, it raises
    `ttt_envs.InputError` and keeps its last checkpoint.
    """
    plan, folder = make_plan(config, None if out is None else Path(out), resume, (), trust, learner)
    return run_training(plan, folder, resume, progress, on_check=on_check)


def make_plan(
    source: Source,
    out: Path | None,
    resume: bool,
    overrides: Sequence[Override] = (),
    trust: bool = False,
    learner: type[Learner] | None = None,
) -> tuple[Plan, Path | None]:
    """Turn the arguments of `train` into a plan and the run's folder. None stands for a new folder under `runs/`."""
    earlier_run = Path(source) if isinstance(source, str | PathLike) and Path(source).is_dir() else None
    if earlier_run is not None and resume:
        out = out or earlier_run
    if resume and out is None:
        raise InputError("Say which run to resume: ttt train --resume --out FOLDER.")
    stored_in = earlier_run or (out if resume and source is None else None)
    raw = RawConfig.of(source) if stored_in is None else RunFolder(stored_in).settings()
    if raw is None and earlier_run is not None:
        raise InputError(f"The folder {earlier_run} holds no run. Give a YAML file, or the folder of one run.")
    if raw is None and not overrides:
        raise InputError(f"{out} holds no run to resume. Check the name, or leave out --resume.")
    if raw is None or (source is None and stored_in is None and overrides):
        raw = RawConfig(origins={(): "The command's settings"})
    if {"base", "grid", "seeds"} & set(raw.data):
        raise InputError(
            f"{raw.origin(())} describes a sweep, which is many runs. Use ttt sweep in place of ttt train."
        )
    config = read_config(raw, overrides, trust, learner)
    if resume and out is not None:
        config = with_kept_symmetries({out: config})[out]
    for key, _, origin in overrides:
        if key.partition(".")[0] in {*LEARNERS, USERS_SECTION} - {config.section}:
            warnings.warn(f"{origin} has no effect, because the learner is {config.algo}.", stacklevel=2)
    if earlier_run is not None and not resume and not any(key == "init" for key, _, _ in overrides):
        warnings.warn(
            f"Training starts afresh, with the settings of {earlier_run} but nothing that the run learned. To build "
            f"on what it learned, add --init {shell_word(earlier_run)} (init in a config).",
            stacklevel=3,
        )
    return Plan.of(config, trust), out


def run_training(
    plan: Plan,
    out: Path | None,
    resume: bool,
    progress: bool,
    should_stop: Callable[[], bool] | None = None,
    on_check: OnCheck | None = None,
) -> Run:
    """Carry out a plan in the folder `out`. A run that is already finished is read back, and not trained again.

    :param should_stop: returns True to save and stop, as Ctrl-C does. A sweep's threads need it, as they get no signals
    """
    _refuse_if_too_large(plan.config)
    folder, interrupts = RunFolder(out) if out else RunFolder.fresh(plan.config.game), Interrupts(should_stop)
    folder.refuse_if_taken(plan.files, resume)
    advice = f"Go on with: {folder.resume_command}"
    if plan.trust:
        advice += " --trust"
    if plan.config.algo.startswith("__main__:"):
        advice = f"Go on with: train(out={str(folder.path)!r}, resume=True, learner={class_name(plan.config.algo)})"
    with ONE_AT_A_TIME, sole_writer(folder.path), interrupts.caught(advice):
        # Check again, because another process may have used the folder before this one held the lock.
        folder.refuse_if_taken(plan.files, resume)
        if resume and not folder.holds_a_run:
            warnings.warn(f"{folder.path} holds no run to resume, so a new one begins.", stacklevel=3)
        plan = store_plan(folder, plan)
        if not folder.is_finished:
            return _as_run(plan.config, folder, *_learn(plan, folder, interrupts, progress, on_check))
    stored = folder.read_score()
    return _as_run(plan.config, folder, stored.ending, stored.scores)


def _as_run(config: Config, folder: RunFolder, ending: Ending, scores: dict[str, Score]) -> Run:
    policy = policy_of(Snapshot.read(folder.policy), str(folder.path))
    return Run(
        folder.path,
        policy,
        ending.goal,
        ending.stopped,
        ending.steps,
        ending.seconds,
        scores,
        track_of(config.resolved()),  # not the stored track, in which a user's learner may count as self-play
        ending.certified_at_end,
        ending.later_checks_certified,
        notes_on_scores(config),
    )


def _learn(
    plan: Plan, folder: RunFolder, interrupts: Interrupts, progress: bool, on_check: OnCheck | None
) -> tuple[Ending, dict[str, Score]]:
    """Train and score the best policy. If `on_check` stops the run, no score file is written, so it can be resumed."""
    config, game = plan.config, plan.config.game
    for warning in config_warnings(config):
        warnings.warn(warning, stacklevel=4)
    learner = config.learner_class  # imported now, because `isolated` seeds torch only if torch is already loaded
    with isolated(config.seed, config.threads), _explaining_failures(folder):
        with progress_bar(config, progress) as show:

            def after_check(check: Check) -> Answer:
                show(check)
                return ask(on_check, check, config.seed) if on_check else Answer()

            trainer = Trainer(plan, learner, folder)
            with interrupts.held():
                trainer.run(interrupts.wants_stop, after_check)
        policy, best, last = policy_of(trainer.best_snapshot), trainer.checker.best, trainer.log.summary.last
        last_policy = trainer.snapshot()
        scores = {seat: evaluate(policy, game, seat=seat) for seat in SEATS}
    assert best is not None
    if best.meets(config.goal):
        stopped = config.goal
    elif trainer.is_finished:
        stopped = "budget"
    else:
        stopped = "on_check"
    ending = Ending(
        config.goal, stopped, last["steps"], last["moves"], last["seconds"], best.steps, track_of(config.resolved())
    )
    if (summary := trainer.log.summary).later_checks:
        share = summary.later_certificates / summary.later_checks
        ending = replace(ending, certified_at_end=bool(last["certified"]), later_checks_certified=share)
    if trainer.is_finished:
        rows = [score_row(score, folder.policy.name, game) for score in scores.values()]
        checks = {"best": asdict(best), "last": {name: last.get(name) for name in asdict(best)}}
        folder.finish(ending, rows, checks, last_policy.to_bytes())
    return ending, scores


def _refuse_if_too_large(config: Config) -> None:
    """Refuse settings that cannot fit in memory, since the system might later kill the process without a message."""
    if config.algo in LEARNERS:
        needed, installed = config.learner_settings.least_bytes(config.games, config.game.cells), _memory()
        if needed > installed:
            raise InputError(
                f"These settings need at least {needed / 1e9:,.1f} GB of memory, and this machine has "
                f"{installed / 1e9:,.1f} GB. {_SMALLER}"
            )


@contextmanager
def _explaining_failures(folder: RunFolder) -> Iterator[None]:
    """Turn divergence and lack of memory into errors that say what was saved and which setting to change."""

    def kept() -> str:
        return (
            f"The last checkpoint in {folder.path} is kept." if folder.checkpoint.exists() else "Nothing was saved yet."
        )

    try:
        yield
    except FloatingPointError as error:
        raise InputError(
            f"Training diverged: {error}. {kept()}\nLower the learning rate, and train into another --out."
        ) from error
    except (MemoryError, RuntimeError) as error:
        if not isinstance(error, MemoryError) and not re.search("allocate memory|enough memory|bad_alloc", str(error)):
            raise
        raise InputError(f"Training ran out of memory. {kept()}\n{_SMALLER}") from error


def _memory() -> float:
    """The bytes of memory that this machine or container has, or infinity if the amount is unknown."""
    limits = [float("inf")]
    with suppress(AttributeError, ValueError, OSError):  # Windows has no sysconf
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    with suppress(ValueError, OSError):  # this file holds a container's limit, if there is one
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(limits)
