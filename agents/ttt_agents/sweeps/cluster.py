"""A sweep's runs on a Dask cluster.

A run's files come back only when the run ends or is asked to stop, so a lost worker's run starts again on another.
On equal machines the policies equal those of a local sweep, unless a user's code draws from Python's `random`, which
Dask uses too.
"""

import logging
import secrets
import time
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ttt_agents.runs.folder import RunFolder
from ttt_agents.storage.files import sole_writer
from ttt_agents.sweeps.jobs import Job
from ttt_agents.sweeps.remote import release, stop_runs
from ttt_agents.sweeps.sent_code import code_files
from ttt_envs.errors import InputError
from ttt_envs.game.console import error_console

_CONNECT_SECONDS = 10
_STOP_SECONDS = 60  # how long an interrupted sweep waits for the workers to save and send back their runs


def run_on_cluster(jobs: Sequence[Job], address: str) -> Generator[tuple[Path, str | None], None, None]:
    """Yield each run's folder as the run ends, with the reason for its failure or None.

    There is no retrying here, because Dask itself runs a lost worker's task again.
    """
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask. Install it with: pip install distributed") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address}. Start one with 'dask scheduler', and give its address."
        ) from error
    with _quiet_once_cut_off(client), client:
        try:
            yield from _run_jobs(client, jobs, address)
        except Exception as error:
            if not isinstance(error, ConnectionError) and client.status == "running":
                raise
            raise InputError(
                f"The connection to the Dask cluster at {address} was lost. The finished runs are kept.\n"
                "Start the scheduler and its workers again, and run the same command to go on."
            ) from error


@contextmanager
def _quiet_once_cut_off(client: Any) -> Iterator[None]:
    """Silence Dask's log while disconnected, since its tracebacks about reconnecting would bury the error message."""

    def is_connected(_: logging.LogRecord) -> bool:
        return bool(client.status == "running")

    logger = logging.getLogger("distributed.client")
    logger.addFilter(is_connected)
    try:
        yield
    finally:
        logger.removeFilter(is_connected)


def _run_jobs(client: Any, jobs: Sequence[Job], address: str) -> Generator[tuple[Path, str | None], None, None]:
    from distributed import as_completed

    on_worker, sweep = _worker_entry(release()), secrets.token_hex(8)
    _check_workers(client, address, on_worker)
    runs: dict[Any, Path] = {}
    try:
        for job in jobs:
            files, code = RunFolder(job.folder).pack(), code_files(job.code)
            runs[client.submit(on_worker, sweep, files, code, job.trust, pure=False)] = job.folder
        for future in as_completed(list(runs), loop=client.loop):
            # Dask cancels every task when the scheduler is lost, which is no failure of the run itself.
            was_cancelled = future.cancelled()
            failure = _bring_home(future, runs[future])
            if was_cancelled or (failure and client.status != "running"):
                raise ConnectionError(failure)
            yield runs.pop(future), failure
    finally:
        if runs and client.status == "running":
            _stop(client, sweep, runs)


def _worker_entry(expected: str) -> Callable[..., Any]:
    """The function that workers run. It compares releases, and then trains the job, if it is given one.

    The function is nested because Dask sends a nested function's code, but only the name of a top-level one. So even a
    worker that cannot import this package can run the function and report the problem.
    """

    def on_worker(*job: Any) -> tuple[dict[str, bytes], str | None]:
        try:
            from ttt_agents.sweeps import remote
        except ImportError as error:
            return {}, f"The worker cannot import this release of ttt-envs ({error})."
        if remote.release() != expected:
            return {}, f"The worker has ttt-envs {remote.release()}, and this machine has {expected}."
        return remote.train_from_files(*job) if job else ({}, None)

    return on_worker


def _check_workers(client: Any, address: str, on_worker: Callable[..., Any]) -> None:
    if not client.nthreads():
        error_console().print(f"Waiting for workers. Start them with: dask worker {address} --nworkers -1 --nthreads 1")
        while not client.nthreads():
            time.sleep(0.2)
    for worker, (_, problem) in client.run(on_worker).items():
        if problem:
            raise InputError(
                f"{worker}: {problem}\nInstall the same release there and start it again, or stop that worker."
            )
    if max(client.nthreads().values(), default=1) > 1:
        warnings.warn(
            "A worker has several threads, but a process trains one run at a time. To use every core, start workers "
            "with: --nworkers -1 --nthreads 1",
            stacklevel=1,
        )


def _bring_home(future: Any, folder: Path, timeout: float | None = None) -> str | None:
    """Write the files that a worker returns into the local run folder. Returns why the run failed, or None."""
    failure: str | None
    try:
        files, failure = future.result(timeout)
        with sole_writer(folder):
            RunFolder(folder).unpack(files)
    except Exception as error:
        failure = f"{type(error).__name__}: {' '.join(str(error).split())}"
    future.release()
    return failure


def _stop(client: Any, sweep: str, runs: dict[Any, Path]) -> None:
    """Ask the running tasks to save and return, and fetch their files so that the next sweep can resume them.

    Only the tasks that have not begun are cancelled, because Dask cannot interrupt a running task.
    """
    with suppress(OSError):  # the scheduler may be gone
        replies = client.run(stop_runs, sweep, on_error="ignore")
        running = {key for keys in replies.values() for key in keys}
        begun = [future for future in runs if future.key in running or future.done()]
        client.cancel(list(runs.keys() - begun))
        deadline = time.monotonic() + _STOP_SECONDS
        for future in begun:
            _bring_home(future, runs[future], max(0.1, deadline - time.monotonic()))
