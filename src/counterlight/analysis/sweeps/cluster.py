"""Measures points on Dask workers. The client sends the files and writes the results."""

import logging
import warnings
from collections import deque
from concurrent.futures import CancelledError
from math import ceil
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any, cast

from counterlight.analysis.sweeps import measuring
from counterlight.analysis.sweeps.copies import local_copies
from counterlight.analysis.sweeps.outcomes import Finished, Outcome
from counterlight.analysis.sweeps.points import Point
from counterlight.errors import CounterlightError
from counterlight.results import code_version

if TYPE_CHECKING:
    from distributed import Client

log = logging.getLogger(__name__)

_CONNECT_SECONDS = 10
_JOBS_IN_FLIGHT = 512
_JOBS_PER_WORKER = 4
_POINTS_PER_CPU_JOB = 8

# JAX spreads one job over all of a worker's cores, and a GPU's budget is for one batch.
_one_job_at_a_time = Lock()


def measure_on_cluster(
    address: str, points: list[Point], measure: str, batch: int | None
) -> Finished:
    """Yield each point once. Dask sends the job of a worker that dies to another."""
    with _connect(address) as client:
        from distributed import KilledWorker, as_completed

        try:
            size = _job_size(client, len(points), batch)
            jobs = deque(points[start : start + size] for start in range(0, len(points), size))
            sent: dict[Path, Any] = {}
            running: dict[Any, list[Point]] = {}
            ended = as_completed(loop=client.loop)
            while jobs or running:
                while jobs and len(running) < _JOBS_IN_FLIGHT:
                    job = jobs.popleft()
                    files = _sent_files(client, job, sent)
                    task = job, files, measure, batch, code_version()
                    future = client.submit(_work, *task, pure=False)
                    running[future] = job
                    ended.add(future)
                job = running.pop(future := next(ended))
                try:
                    outcomes = future.result()
                except KilledWorker:
                    if len(job) > 1:
                        jobs.extend([point] for point in job)
                    else:
                        reason = "Workers died while they held this point. Give them more memory."
                        yield job[0], Outcome({}, reason)
                    continue
                yield from ((point, outcomes[point.fingerprint]) for point in job)
        except (CancelledError, OSError) as problem:
            raise CounterlightError(
                f"The scheduler at {address} was lost. Start it again, and repeat the sweep: "
                "points kept in its folder are reused."
            ) from problem


def _connect(address: str) -> "Client":
    try:
        from distributed import Client
        from distributed.comm.addressing import resolve_address
    except ImportError:
        raise CounterlightError(
            f"scheduler = {address} needs Dask: pip install 'counterlight[cluster]'"
        ) from None
    try:
        resolve_address(address)  # A client that is given a malformed one hangs on exit.
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as problem:
        raise CounterlightError(
            f"scheduler = {address}: no Dask scheduler answers there. Start `dask scheduler`, "
            "and give the address that it prints, as in tcp://127.0.0.1:8786."
        ) from problem


def _job_size(client: "Client", points: int, batch: int | None) -> int:
    """Large enough to share a bench or fill a GPU, and small enough to keep every worker busy."""
    if not client.nthreads():
        log.warning("Waiting for a Dask worker to join.")
    accelerated = client.submit(measuring.on_accelerator, pure=False).result()
    workers = max(len(cast(dict, client.nthreads())), 1)
    if accelerated or batch:
        return min(batch or measuring.MAX_BATCH, ceil(points / workers))
    return min(_POINTS_PER_CPU_JOB, ceil(points / (workers * _JOBS_PER_WORKER)))


def _sent_files(client: "Client", job: list[Point], sent: dict[Path, Any]) -> dict[str, Any]:
    """The contents of a job's files, as futures. Each is added to those `sent` only once.

    They are tasks, and not scattered, so that the scheduler still has them if a worker dies.
    """
    paths = {path for point in job for path in point.settings.files()}
    for path in paths - sent.keys():
        try:
            contents = path.read_bytes()
        except OSError as problem:
            raise CounterlightError(f"{path} cannot be read: {problem.strerror}.") from None
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            sent[path] = client.submit(bytes, contents, pure=False)
    return {str(path): sent[path] for path in paths}


def _work(
    job: list[Point], files: dict[str, bytes], measure: str, batch: int | None, code: str
) -> dict[str, Outcome]:
    if code != code_version():
        raise CounterlightError(
            "A Dask worker has other versions of counterlight, JAX, NumPy or optax than this "
            "machine, so its numbers could differ. Install the same ones and restart the workers."
        )
    with _one_job_at_a_time, local_copies(files) as copies:
        finished = measuring.measure_points(map(copies.point, job), measure, batch)
        return {point.fingerprint: copies.outcome(outcome) for point, outcome in finished}
