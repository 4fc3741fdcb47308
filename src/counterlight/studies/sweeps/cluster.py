"""Measures points on Dask workers. Only the client writes, so no shared disk is needed."""

import logging
from collections import deque
from concurrent.futures import CancelledError
from math import ceil
from threading import Lock
from typing import TYPE_CHECKING, Any, cast

from counterlight.errors import CounterlightError
from counterlight.studies.sweeps import measuring
from counterlight.studies.sweeps.outcomes import Outcome
from counterlight.studies.sweeps.points import Point, code_version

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
) -> measuring.Finished:
    """Yield each point once. Dask sends the job of a worker that dies to another."""
    with _connect(address) as client:
        from distributed import KilledWorker, as_completed

        try:
            size = _job_size(client, len(points), batch)
            jobs = deque(points[start : start + size] for start in range(0, len(points), size))
            running: dict[Any, list[Point]] = {}
            ended = as_completed(loop=client.loop)
            while jobs or running:
                while jobs and len(running) < _JOBS_IN_FLIGHT:
                    job = jobs.popleft()
                    future = client.submit(_work, job, measure, batch, code_version(), pure=False)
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


def _work(job: list[Point], measure: str, batch: int | None, code: str) -> dict[str, Outcome]:
    if code != code_version():
        raise CounterlightError(
            "A Dask worker has other versions of counterlight, JAX, NumPy or optax than this "
            "machine, so its numbers could differ. Install the same ones and restart the workers."
        )
    with _one_job_at_a_time:
        finished = measuring.measure_points(job, measure, batch)
        return {point.fingerprint: outcome for point, outcome in finished}
