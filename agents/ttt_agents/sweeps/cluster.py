"""A sweep's runs on a Dask cluster."""

from collections.abc import Generator, Sequence
from pathlib import Path

from ttt_agents.policies.user_code import code_files
from ttt_agents.storage.files import sole_writer
from ttt_agents.sweeps.jobs import Job, pack, train_from_files, unpack
from ttt_envs.errors import InputError
from ttt_envs.game.progress import error_console

_CONNECT_SECONDS = 10


def run_on_cluster(jobs: Sequence[Job], address: str) -> Generator[tuple[Path, str | None], None, None]:
    """Each folder as its run ends, with the reason if it failed. Dask itself reruns a lost worker's task."""
    try:
        from distributed import Client, as_completed
    except ImportError:
        raise InputError("--scheduler needs Dask. In the project's folder, run: pip install '.[cluster]'") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address}. Start one with 'dask scheduler', and give its address."
        ) from error
    with client:
        if not client.nthreads():
            error_console().print(f"Waiting for workers. Start them with: dask worker {address} --nthreads 1")
        runs = {
            client.submit(train_from_files, pack(job.folder), code_files(job.code), job.trust, pure=False): job.folder
            for job in jobs
        }
        for future in as_completed(list(runs), loop=client.loop):
            folder = runs.pop(future)
            try:
                files, failure = future.result()
                with sole_writer(folder):
                    unpack(files, folder)
            except Exception as error:
                failure = f"{type(error).__name__}: {' '.join(str(error).split())}"
            future.release()
            yield folder, failure
