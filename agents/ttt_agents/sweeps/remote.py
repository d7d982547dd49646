"""What happens on a Dask worker."""

import hashlib
import tempfile
from collections import defaultdict
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

from ttt_agents.runs.folder import Files, RunFolder
from ttt_agents.sweeps.jobs import Job, train_in_folder
from ttt_agents.sweeps.sent_code import using_copies
from ttt_agents.training.run import ONE_AT_A_TIME
from ttt_envs import errors

_stopped: set[str] = set()  # the ids of the sweeps that have asked this worker to stop
_begun: defaultdict[str, set[str]] = defaultdict(set)  # by sweep, the keys of the tasks that this worker took up


@cache
def release() -> str:
    """The version and a digest of the source code, because different commits can share a version number."""
    packages = Path(errors.__file__).parent, Path(__file__).parents[1]
    sources = (
        path.read_text(encoding="utf-8")
        for package in packages
        for path in sorted(package.rglob("*.py"), key=Path.as_posix)
    )
    return f"{version('ttt-envs')} ({hashlib.sha256(''.join(sources).encode()).hexdigest()[:8]})"


def train_from_files(sweep: str, files: Files, code: Files, trust: bool) -> tuple[Files, str | None]:
    """Train one run in a temporary folder, and return the folder's files with the reason for any failure.

    The run's files and the user's code are sent as bytes, so that a worker needs no shared disk.
    """
    from distributed import get_worker

    worker = get_worker()
    key = worker.get_current_task()
    _begun[sweep].add(str(key))

    def should_stop() -> bool:
        """True once the sweep has asked to stop, or was killed, in which case Dask marks its tasks as cancelled."""
        return sweep in _stopped or getattr(worker.state.tasks.get(key), "state", "cancelled") == "cancelled"

    with (
        ONE_AT_A_TIME,
        tempfile.TemporaryDirectory(prefix="ttt-") as scratch,
        using_copies(code, Path(scratch, "code")),
    ):
        if should_stop():
            return {}, None
        folder, failure = Path(scratch, "run"), None
        RunFolder(folder).unpack(files)
        with suppress(KeyboardInterrupt):  # a stopped run has saved its checkpoint, which is sent back below
            failure = train_in_folder(Job(folder, trust, []), should_stop)
        return RunFolder(folder).pack(), failure


def stop_runs(sweep: str) -> list[str]:
    """Ask this worker's runs of a sweep to stop. Returns the keys of the tasks begun, which may have files to send."""
    _stopped.add(sweep)
    return list(_begun[sweep])
