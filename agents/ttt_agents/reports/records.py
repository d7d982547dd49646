"""Reading runs for a report: those of `ttt train`, and any folder in which a user's script wrote a `progress.csv`."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from statistics import fmean
from typing import Any

from ttt_agents.policies.snapshot import Snapshot
from ttt_agents.reports.progress_file import Point, Progress, is_certified, read_progress
from ttt_agents.reports.sb3_log import Subject
from ttt_agents.runs import migrate
from ttt_agents.runs.facts import Facts
from ttt_agents.runs.folder import RunFolder
from ttt_agents.runs.tracks import track_of
from ttt_agents.sweeps.grid import axis_names, choices_in
from ttt_envs.errors import InputError
from ttt_envs.game.game import Game
from ttt_envs.game.seats import SEATS
from ttt_envs.scoring.checks import rank

RETURNS = ("return_against_perfect", "expected_return")  # the columns that are a mean return over the judged seats
_DIGITS = 10  # how many digits of a digest are kept


@dataclass(frozen=True)
class RunRecord:
    """What a report knows about one run. `ttt train` made it, or a user's own script did."""

    folder: Path
    settings: dict[str, Any]  # as the run recorded them; empty for a run of a user's own script
    points: list[Point]
    status: str  # finished, stopped (by `on_check`), unfinished, failed or unreadable
    problem: str = ""
    axes: dict[str, str] = field(default_factory=dict)  # in a sweep, the run's value on each axis of the grid
    # For a finished run of `ttt train`, the check of the saved policy, with `mean_length` added from score.json.
    saved: Point | None = None
    columns: list[str] = field(default_factory=list)  # the header of the run's progress.csv
    subject: Subject = field(default_factory=Subject)  # the game and seat that the run or its log recorded
    # The digests of the starting policy, the saved opponents and the user's code.
    digests: dict[str, str] = field(default_factory=dict)

    @property
    def game(self) -> Game | None:
        """The game that the run trained on, or None if its log does not say."""
        return self.subject.game

    @cached_property
    def experiment(self) -> str:
        """A key that runs share exactly if they differ in nothing but the seed."""
        if not self.settings:
            return repr((_without_seed(self.folder), self.subject))
        return json.dumps([self.settings | {"seed": None}, self.digests], sort_keys=True, default=repr)

    @cached_property
    def nothing_to_prove(self) -> bool:
        """Whether the run's seat is lost with best play, so that no policy can be certified.

        The log shows this: in any other seat, a check with an exploitability of 0 would be a certificate.
        """
        is_judged = bool(self.subject.seat and self.checks)
        return is_judged and not self.certificate and all(p.get("exploitability") == 0 for p in self.checks)

    @cached_property
    def won_seat(self) -> str | None:
        """The seat that wins with best play, if there is one and the run was judged in both seats.

        The log shows this without solving the game: a policy that loses games in a seat, and yet has an exploitability
        of 0 there, is in a lost seat.
        """
        for seat, other in (SEATS, SEATS[::-1]):
            for check in self.checks:
                is_lost = check.get(f"exploitability_{other}") == 0 and check.get(f"return_{other}", 0) < 0
                if is_lost and f"return_{seat}" in check:
                    return seat
        return None

    @property
    def track(self) -> str | None:
        return track_of(self.settings) if self.settings else None

    @property
    def learner(self) -> str:
        return str(self.settings.get("algo", "ppo")) if self.settings else ""

    @property
    def name(self) -> str:
        """The name that the run shares with the other seeds of its setting."""
        if not self.settings:
            seat = f", seat={self.subject.seat}" if self.subject.seat in SEATS else ""
            return _without_seed(self.folder).name + seat
        size = "{}x{}, lines of {}".format(*(self.settings.get(key, "3") for key in ("rows", "cols", "line")))
        board = "" if size == "3x3, lines of 3" else f" {size}"
        variant = self.settings.get("variant", "normal")
        return str(self.settings.get("label") or f"{self.learner} on {variant}{board}")

    @cached_property
    def checks(self) -> list[Point]:
        """The rows of the log from which one can tell whether the policy was certified."""
        return [point for point in self.points if "exploitability" in point or "certified" in point]

    @cached_property
    def certificate(self) -> Point | None:
        """The first check at which the policy was certified, if any."""
        return next(filter(is_certified, self.points), None)

    @cached_property
    def later_checks(self) -> list[bool]:
        """Whether each check after the first certificate was certified too. Further training can undo a proof."""
        flags = [is_certified(point) for point in self.checks]
        return flags[flags.index(True) + 1 :] if True in flags else []

    @property
    def ends_certified(self) -> bool:
        return bool(self.checks) and is_certified(self.checks[-1])

    @cached_property
    def best(self) -> Point:
        """The check of the saved policy or, for a run without a score.json, the check that training would rank best."""
        if self.saved is not None:
            return self.saved
        goal = self.settings.get("goal")
        return max(
            reversed(self.checks), key=lambda point: rank(point | {"certified": is_certified(point)}, goal), default={}
        )

    @property
    def last(self) -> Point:
        return self.checks[-1] if self.checks else {}

    def seat_return(self, point: Point, column: str, seat: str) -> float | None:
        """One seat's part in one of the `RETURNS`, for a run that has a `won_seat`."""
        if column == "expected_return":
            return point.get(f"return_{seat}")
        if column not in point:
            return None
        # The lost seat loses every game against `perfect`, so the won seat's return follows from the seats' mean.
        return 2 * point[column] + 1 if seat == self.won_seat else -1

    def plotted(self, point: Point, column: str) -> float | None:
        """The figure that a plot shows for `column`. A return is that of the `won_seat`, if the run has one."""
        if self.won_seat and column in RETURNS:
            return self.seat_return(point, column, self.won_seat)
        return point.get(column)


def clock_of(runs: Iterable[RunRecord]) -> str:
    """The column by which the runs are compared: "moves" or, if some log counts none, as SB3's does not, "steps"."""
    lacking = {clock: run for run in runs for clock in ("moves", "steps") if any(clock not in p for p in run.points)}
    if len(lacking) == 2:
        raise InputError(
            f"{lacking['moves'].folder} counts only steps and {lacking['steps'].folder} counts moves, so they cannot "
            "be compared.",
            f"Fill in a column steps in {RunFolder(lacking['steps'].folder).progress}, or report on them separately.",
        )
    return "steps" if "moves" in lacking else "moves"


def find_records(folders: Iterable[Path], metrics: Sequence[str] = ()) -> list[RunRecord]:
    """Read every run under `folders`. `metrics` are further columns to read, each of which some run must have."""
    found: dict[Path, Path] = {}
    for folder in folders:
        runs = [run.path for run in RunFolder.all_under(folder)]
        if not runs:
            raise InputError(
                f"{folder} holds no progress.csv, which is the log of a training run.",
                "Give a folder that ttt train or ttt sweep saved.",
            )
        found |= {run.resolve(): run for run in runs}
    axes_of_sweep = cache(axis_names)
    records = [
        replace(record, axes=choices_in(str(record.settings.get("label")), axes_of_sweep(resolved.parent.parent)))
        for resolved, run in found.items()
        for record in _read(run, metrics)
    ]
    if all(record.status == "unreadable" for record in records):
        raise InputError(records[0].problem)
    _require_metrics(records, metrics)
    counted = _by_seed(records)
    return [_noting_repeat(record, counted[_seed_key(record)]) for record in records]


def one_for_each_seed(runs: Sequence[RunRecord]) -> list[RunRecord]:
    """The runs without repeats. The same experiment with the same seed gives the same run, which is no new evidence."""
    return list(_by_seed(runs).values())


def _by_seed(runs: Sequence[RunRecord]) -> dict[tuple[str, str], RunRecord]:
    """For each seed of each experiment, the run that came furthest."""
    repeats: dict[tuple[str, str], list[RunRecord]] = {}
    for run in runs:
        repeats.setdefault(_seed_key(run), []).append(run)
    return {
        key: max(same, key=lambda run: (run.status == "finished", len(run.points))) for key, same in repeats.items()
    }


def _seed_key(run: RunRecord) -> tuple[str, str]:
    """A run of a user's own script records no seed, so each folder counts as one."""
    return run.experiment, str(run.settings.get("seed", run.folder))


def _noting_repeat(run: RunRecord, counted: RunRecord) -> RunRecord:
    if run is counted:
        return run
    note = f"{run.folder} has the settings and the seed of {counted.folder}, so the two count as one seed."
    return replace(run, problem=f"{run.problem} {note}".strip())


def group(records: Sequence[RunRecord]) -> dict[str, list[RunRecord]]:
    """Runs that differ only in their seed, under a name for each such group."""
    groups: dict[str, list[RunRecord]] = {}
    for record in records:
        groups.setdefault(record.experiment, []).append(record)
    names = [members[0].name for members in groups.values()]
    return {
        name if names.count(name) == 1 else f"{name} ({_origin(members[0])})": members
        for name, members in zip(names, groups.values(), strict=True)
    }


def _origin(record: RunRecord) -> str:
    """The run's folder and, since one log of SB3's may judge several games, the game that such a log names."""
    return f"{record.folder}, {record.game}" if record.game and not record.settings else str(record.folder)


def _require_metrics(records: Sequence[RunRecord], metrics: Sequence[str]) -> None:
    columns = sorted({column for record in records for column in record.columns if column})
    for metric in metrics:
        if not any(metric in point for record in records for point in record.points):
            problems = [record.problem for record in records if record.status == "unreadable"]
            others = ", ".join(column for column in columns if column != metric)
            raise InputError(f"No run has figures for --metric {metric}.", *problems[:1] or [f"Choose from: {others}."])


def _read(folder: Path, metrics: Sequence[str]) -> list[RunRecord]:
    """The run in `folder`. SB3's log gives a record for each game and seat that a callback judged."""
    run, record, seats = RunFolder(folder), RunRecord(folder, {}, [], "finished"), []
    try:
        if ours := run.has_our_config:
            facts = run.read_facts()
            seats = facts.seats
            subject = Subject(facts.game, seats[0] if len(seats) == 1 else "both")
            record = replace(record, settings=facts.settings, subject=subject, digests=_short_digests(facts))
        is_finished = run.is_finished if ours else True
        progress = read_progress(run.progress, not is_finished, metrics) if run.progress.exists() else Progress()
        remarks = " ".join(progress.remarks[:3])
        record = replace(record, points=progress.points, problem=remarks, columns=progress.columns)
        if progress.by_subject and not ours:
            return [replace(record, points=points, subject=subject) for subject, points in progress.by_subject.items()]
        if record.game:
            migrate.complete_figures(record.game, record.points)
        if ours and is_finished:
            record = _with_its_score(record, seats)
        elif (failure := run.read_failure()) is not None:
            return [replace(record, status="failed", problem=failure)]
        elif ours and run.was_stopped:
            return [replace(record, status="stopped")]
        return [record if is_finished and record.points else replace(record, status="unfinished")]
    except InputError as error:
        return [replace(record, points=[], columns=[], status="unreadable", problem=str(error))]


def _short_digests(facts: Facts) -> dict[str, str]:
    """The digests under names such as `init` and `code`, cut to a length that can stand in the name of a row."""
    digests = {name.removesuffix(".safetensors"): digest[:_DIGITS] for name, digest in facts.copies.items()}
    if facts.code:
        digests["code"] = "+".join(digest[:_DIGITS] for digest in facts.code)
    return digests


def _with_its_score(record: RunRecord, seats: Sequence[str]) -> RunRecord:
    """Add the figures from score.json, and refuse a progress.csv that contradicts them.

    The log's checksum is not used, because saving the file in a spreadsheet changes its bytes but not its figures.
    """
    run = RunFolder(record.folder)
    stored = run.read_score()
    ending, scores = stored.ending, stored.scores
    Snapshot.read(run.require_policy())
    verdicts = {scores[seat].certified for seat in seats} - {None}
    advice = f"Repair the file with: {run.resume_command}"
    if ending.moves != (record.points[-1].get("moves") if record.points else None):
        raise InputError(f"{run.progress} is cut off: it ends before the run did. {advice}")
    if (record.certificate is not None) != (verdicts == {True}):
        raise InputError(f"{run.progress} and {run.score.name} disagree about a certificate. {advice}")
    saved = next((point for point in reversed(record.checks) if point.get("steps") == ending.policy_steps), None)
    if saved is None:
        raise InputError(
            f"{run.progress} lacks the check of the saved policy, at {ending.policy_steps} steps. {advice}"
        )
    mean_length = fmean(scores[seat].mean_length for seat in seats)
    return replace(record, saved=saved | {"mean_length": mean_length})


def _without_seed(folder: Path) -> Path:
    folder = folder.resolve()
    stem = re.sub(r"[-_ ]?seed[-_ =]?\d+$", "", folder.name)
    return folder.with_name(stem) if stem else folder.parent
