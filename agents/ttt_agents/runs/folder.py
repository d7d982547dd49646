"""A run folder: its files, their creation and their repair.

`checkpoint.safetensors` holds all that resuming needs. `Trainer._save` gathers its two parts:

- The arrays are the learner's state under `learner/` (see `storage/nested.py`), the best policy under `best/`, the
  frozen copy behind opponent N under `opponent/N/`, the games in progress, the global random generators, and the
  `log`. For a user's learner, `probe/` has its answers in some positions.
- The metadata has the `_CHECKPOINT_KEYS`. It also has `stopped` if `on_check` stopped the run there.

The checkpoint is written first, and the policy and the logs are written from it. So it can restore them.
"""

import itertools
import warnings
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from ttt_agents.runs import migrate
from ttt_agents.runs.facts import Facts
from ttt_agents.runs.logs import Log, Row, unpack_rows
from ttt_agents.runs.score_file import Ending, StoredScore, score_text
from ttt_agents.settings.raw import RawConfig
from ttt_agents.settings.yaml_text import decode
from ttt_agents.storage.files import (
    DamagedFileError,
    begins_with,
    checksum_of_file,
    claim_folder,
    contents,
    interpreting,
    read_bytes,
    set_aside,
    shell_word,
    write_atomically,
)
from ttt_agents.storage.tensors import Tensors, pack_tensors, read_tensors
from ttt_envs.errors import InputError
from ttt_envs.game.game import Game

Files = dict[str, bytes]

_HEADING = "# The settings of a ttt-envs run."
_CHECKPOINT_KEYS = (
    "config",
    "steps",
    "moves",
    "seconds",
    "best",
    "diagnostics",
    "code",
    "next_check",
    "frozen_at",
    "numpy_generator",
    "games_generator",
)


class RunFolder:
    """The paths of a run's files, and the operations on them. Hold `sole_writer(path)` while changing any file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / "config.yaml"
        self.facts = path / "run.json"
        self.checkpoint = path / "checkpoint.safetensors"
        self.policy = path / "policy.safetensors"
        self.last_policy = path / "last-policy.safetensors"  # written when the run finishes
        self.progress = path / "progress.csv"
        self.journal = path / "checks.jsonl"
        self.event_file = path / "events.out.tfevents.checks"
        self.score = path / "score.json"  # written last, so its presence marks a finished run
        self.failure = path / "failure.txt"

    @classmethod
    def fresh(cls, game: Game) -> Self:
        """Make a new folder named after the game: `runs/misere`, or `runs/misere-2` if that exists, and so on."""
        name = game.variant if game.is_classic else f"{game.variant}-{game.rows}x{game.cols}-line{game.line}"
        names = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
        return cls(next(filter(claim_folder, (Path("runs", each) for each in names))))

    @classmethod
    def all_under(cls, path: Path) -> list[Self]:
        """Every folder under `path` that holds a run of `ttt train`, or a `progress.csv` from any other program."""
        names = cls(path)
        ours = {found.parent for found in path.rglob(names.config.name) if cls(found.parent).has_our_config}
        return [*map(cls, sorted(ours | {found.parent for found in path.rglob(names.progress.name)}))]

    @property
    def has_our_config(self) -> bool:
        """Whether ttt-envs wrote the folder's config.yaml, which is a name that users give their files too."""
        return begins_with(self.config, _HEADING)

    @property
    def holds_a_run(self) -> bool:
        return self.has_our_config or self.checkpoint.exists()

    @property
    def is_finished(self) -> bool:
        return self.score.exists()

    @property
    def has_reached_its_goal(self) -> bool:
        with suppress(DamagedFileError):
            return self.is_finished and self.read_score().ending.stopped != "budget"
        return False

    @property
    def was_stopped(self) -> bool:
        """Whether the run is unfinished because its `on_check` stopped it, as its checkpoint records."""
        if self.is_finished or not self.checkpoint.exists():
            return False
        with suppress(DamagedFileError):
            return self.read_checkpoint()[1].get("stopped") == "on_check"
        return False

    @property
    def resume_command(self) -> str:
        return f"ttt train --resume --out {shell_word(self.path)}"

    @property
    def advice_on_config(self) -> str:
        advice = f"\nIf the run's {self.config.name} was edited or damaged, delete the file, and resuming restores it."
        return advice if self.checkpoint.exists() else ""

    # Reading

    def settings(self) -> RawConfig | None:
        """The settings for resuming: from config.yaml or, if that file is gone, from the checkpoint."""
        if not self.config.exists():
            return self.checkpoints_settings()
        try:
            return RawConfig.of(self.config)
        except InputError as error:
            raise InputError(f"{error}{self.advice_on_config}") from error

    def checkpoints_settings(self) -> RawConfig | None:
        """The settings in the checkpoint. The run really trained with these, even if config.yaml was edited since."""
        if not self.checkpoint.exists():
            return None
        return RawConfig(self.read_checkpoint()[1]["config"], {(): str(self.checkpoint)}, self.path)

    def read_checkpoint(self) -> tuple[Tensors, dict[str, Any]]:
        """The checkpoint's arrays and its metadata."""
        try:
            tensors, metadata = read_tensors(self.checkpoint, "checkpoint")
            with interpreting(self.checkpoint, "checkpoint"):
                metadata = migrate.checkpoint_metadata(metadata)
                if missing := [key for key in _CHECKPOINT_KEYS if key not in metadata]:
                    raise KeyError(missing[0])
        except DamagedFileError as error:
            raise DamagedFileError(error.cause, self._advice_to_begin_again) from error
        return tensors, metadata

    def rows_to_resume(self, tensors: Tensors, metadata: dict[str, Any]) -> Iterable[Row]:
        """The log's rows up to the checkpoint that `read_checkpoint` gave."""
        return unpack_rows(tensors["log"].tobytes()) if "log" in tensors else migrate.take_rows(self, metadata)

    def read_facts(self) -> Facts:
        if not self.facts.exists():
            return migrate.facts(self)
        try:
            return Facts.read(self.facts)
        except DamagedFileError as error:
            raise DamagedFileError(error.cause, f"Repair the file with: {self.resume_command}") from error

    def digests_of_copies(self) -> dict[str, str]:
        """The SHA-256 of the run's starting policy and of its saved opponents, by file name."""
        copies = sorted([*self.path.glob("init.safetensors"), *self.path.glob("opponent-*")])
        return {path.name: checksum_of_file(path) for path in copies if path.is_file()}

    def read_score(self) -> StoredScore:
        return StoredScore.read(self.score)

    def read_failure(self) -> str | None:
        return decode(read_bytes(self.failure), self.failure).strip() if self.failure.exists() else None

    def require_policy(self) -> Path:
        if self.policy.exists():
            return self.policy
        if self.holds_a_run:
            raise InputError(
                f"{self.path} has no {self.policy.name}.", f"To get it, finish the run: {self.resume_command}"
            )
        raise InputError(
            f"{self.path} is not a run folder: it has no {self.policy.name}.",
            "Give the folder of one training run, such as runs/normal.",
        )

    # Creation

    def refuse_if_taken(self, copies: Iterable[str], resume: bool) -> None:
        """Refuse a folder that holds unrelated files, or that holds a run when `resume` is False.

        `copies` names the input files that this run copies into its folder. They are allowed, because an earlier
        attempt may have crashed after copying them and before writing the config.
        """
        if self.holds_a_run:
            if not resume:
                raise InputError(
                    f"{self.path} already holds a run.", "Choose another --out, or add --resume to go on with that run."
                )
        elif self.path.is_file() or {path.name for path in contents(self.path)} - set(copies):
            raise InputError(f"{self.path} is in use for something else.", "Choose a new or empty folder as --out.")

    def differing_copies(self, copies: Files) -> list[str]:
        stored = (name for name in copies if (self.path / name).exists())
        return [name for name in stored if read_bytes(self.path / name) != copies[name]]

    def write_copies(self, copies: Files) -> None:
        for name, content in copies.items():
            if not (self.path / name).exists():
                write_atomically(self.path / name, content)

    def write_config(self, yaml: str) -> None:
        write_atomically(self.config, f"{_HEADING}\n{yaml}")

    def write_facts(self, facts: Facts) -> None:
        write_atomically(self.facts, facts.to_text())

    def open_log(self) -> Log:
        return Log(self.journal, self.progress, self.event_file)

    def write_checkpoint(self, tensors: Tensors, metadata: Mapping[str, Any]) -> None:
        write_atomically(self.checkpoint, pack_tensors("checkpoint", tensors, metadata))

    def write_policy(self, content: bytes) -> None:
        write_atomically(self.policy, content)

    def finish(self, ending: Ending, rows: list[dict[str, Any]], checks: dict[str, Any], last_policy: bytes) -> None:
        write_atomically(self.last_policy, last_policy)
        checksums = {path.name: checksum_of_file(path) for path in (self.policy, self.last_policy, self.progress)}
        write_atomically(self.score, score_text(ending, rows, checks, checksums))

    def write_failure(self, reason: str | None) -> None:
        if reason is None:
            self.failure.unlink(missing_ok=True)
        else:
            write_atomically(self.failure, f"{reason}\n")

    def pack(self) -> Files:
        """The folder's files by name, for sending a run to a cluster's worker or back."""
        return {path.name: read_bytes(path) for path in contents(self.path) if path.is_file() and path != self.failure}

    def unpack(self, files: Files) -> None:
        """Write the files that `pack` gave, in the order in which training writes them.

        The order is the checkpoint, the other files, and the score last. So a crash part-way leaves a folder
        that can be resumed and does not look finished.
        """
        order = {self.checkpoint.name: 0, self.score.name: 2}
        for name in sorted(files, key=lambda name: order.get(name, 1)):
            write_atomically(self.path / Path(name).name, files[name])

    # Repair

    def reopen(self, has_new_work: bool, read_policy: Callable[[Path], object]) -> None:
        """Prepare the folder for resuming: set damaged files aside, and delete the score if there is work to do.

        Afterwards score.json exists only if the run is finished and needs no repair. Otherwise training resumes, and
        writes the missing files again from the checkpoint. `has_new_work` says that the settings have changed, as with
        a larger budget. `read_policy` raises DamagedFileError for a damaged policy file.
        """
        damaged = self._damaged_files(read_policy) if self.is_finished else []
        lost_logs = self._lost_logs() if self.is_finished and not damaged else []
        if self.checkpoint.exists():
            damaged += lost_logs
        elif self.is_finished and not damaged and not has_new_work:
            lost = " and ".join(path.name for path in (self.checkpoint, *lost_logs))
            warnings.warn(
                f"{self.path} has lost its {lost}. Its policy is whole, but training cannot go on.", stacklevel=1
            )
        goes_on = has_new_work or bool(damaged) or not self.is_finished
        if goes_on and not self.checkpoint.exists() and (self.policy.exists() or self.is_finished):
            raise DamagedFileError(f"{self.path} has lost its {self.checkpoint.name}.", self._advice_to_begin_again)
        for path in damaged:
            warnings.warn(f"{path} is missing or damaged, so it is restored from the checkpoint.", stacklevel=1)
            set_aside(path)
        if goes_on:
            self.last_policy.unlink(missing_ok=True)
            self.score.unlink(missing_ok=True)

    def clear(self) -> None:
        """Set aside the results and the checkpoint of a run that cannot be resumed, so that it can begin again."""
        for path in (self.score, self.policy, self.last_policy, self.checkpoint):
            set_aside(path)

    def _damaged_files(self, read_policy: Callable[[Path], object]) -> list[Path]:
        """A finished run's missing or altered files, among those that can be restored from the checkpoint."""
        try:
            checksums = self.read_score().checksums
        except DamagedFileError:
            return [self.score]
        if missing := [
            path for path in (self.policy, self.progress, *map(self.path.joinpath, checksums)) if not path.is_file()
        ]:
            return list(dict.fromkeys(missing))
        try:
            read_policy(self.policy)
        except DamagedFileError:
            return [self.policy]
        return [
            self.path / name for name, checksum in checksums.items() if checksum_of_file(self.path / name) != checksum
        ]

    def _lost_logs(self) -> list[Path]:
        if migrate.predates_journal(self):
            return []
        return [path for path in (self.journal, self.event_file) if not path.exists()]

    @property
    def _advice_to_begin_again(self) -> str:
        if not self.config.is_file():
            return "The run cannot go on. Train again into another --out."
        return f"The run cannot go on. To train it again in a new folder: ttt train {shell_word(self.config)}"


def policy_file(path: Path) -> Path:
    """The policy file in `path` if that is a run folder, and otherwise `path` itself."""
    return RunFolder(path).require_policy() if path.is_dir() else path
