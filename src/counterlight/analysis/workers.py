"""Spreads work over this machine's cores, in processes that stay warm from one call to the next.

A small network's step is too short for XLA to share among cores, so each process gets its own.
"""

import gc
import logging
import os
import signal
import time
import warnings
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import suppress
from functools import cache
from multiprocessing import parent_process
from tempfile import TemporaryDirectory
from threading import Thread
from typing import Any

import loky
import psutil

from counterlight.errors import CounterlightError
from counterlight.results import code_version
from counterlight.settings.model import Settings

_BYTES_EACH = 3e9
_IDLE_SECONDS = 120
_CACHE = "JAX_COMPILATION_CACHE_DIR"

_idle: list[tuple[int, loky.ProcessPoolExecutor]] = []
"""Workers that earlier calls have left, each with its number of threads."""


class WorkerDied(CounterlightError):
    def __init__(self) -> None:
        super().__init__("Its process died, even with no other running. It may need more memory.")


def worker_count(settings: Settings, jobs: int, asked: int | None = None) -> int:
    """One for each core that the memory allows, unless a number was `asked` for.

    It is 1, which means this process, on a GPU, for kinds of table that only it knows, and if it
    is a worker itself.
    """
    import jax

    own_kinds = (
        type(part).__module__.startswith("counterlight.") for part in settings.parts.values()
    )
    if not all(own_kinds) or parent_process() or jax.default_backend() != "cpu":
        return 1
    fitting = len(_idle) + int(psutil.virtual_memory().available // _BYTES_EACH)
    return max(min(asked or min(loky.cpu_count(), fitting), jobs), 1)


def in_workers[Item, Value](
    function: Callable[[Item], Value], items: Sequence[Item], count: int
) -> Generator[tuple[int, Value | WorkerDied]]:
    """Yield each item's place with its value, as soon as it is done.

    Each worker starts on its own stretch of the items, so that neighbours share what it has set up
    and compiled. One that runs out takes half of the longest stretch. One that dies, as for lack of
    memory, is not replaced until none is left; only then is its item given up.
    """
    if count == 1:
        yield from enumerate(map(function, items))
        return
    threads = max(loky.cpu_count() // count, 1)
    stretches = [
        deque(range(len(items) * n // count, len(items) * (n + 1) // count)) for n in range(count)
    ]
    running: dict[Future, tuple[loky.ProcessPoolExecutor, deque[int], int, bool]] = {}

    def start(worker: loky.ProcessPoolExecutor, own: deque[int], alone: bool) -> None:
        if not own:
            longest = max(stretches, key=len)
            own.extendleft([longest.pop() for _ in range((len(longest) + 1) // 2)])
        if own:
            place = own.popleft()
            future = worker.submit(_call, function, items[place], code_version())
            running[future] = worker, own, place, alone
        else:
            _idle.append((threads, worker))

    try:
        for stretch in stretches:
            start(_worker(threads), stretch, alone=False)
        while running:
            future = next(iter(wait(running, return_when=FIRST_COMPLETED).done))
            died = isinstance(future.exception(), BrokenExecutor)
            value = WorkerDied() if died else future.result()
            worker, own, place, alone = running.pop(future)
            if died and not alone:
                own.appendleft(place)
            if not died:
                start(worker, own, alone=not running)
            elif not running:
                start(_worker(threads), own, alone=True)
            if alone or not died:
                yield place, value
    finally:
        for worker, *_ in running.values():
            worker.shutdown(kill_workers=True)


def _worker(threads: int) -> loky.ProcessPoolExecutor:
    while _idle:
        its_threads, worker = _idle.pop()
        with suppress(BrokenExecutor):  # It may have been killed while it was idle.
            if its_threads == threads and worker.submit(os.getpid).result():
                return worker
        worker.shutdown(kill_workers=True)
    environment = {
        **dict.fromkeys(("PJRT_NPROC", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"), str(threads)),
        "JAX_PLATFORMS": "cpu",
        "XLA_FLAGS": f"--xla_cpu_prefer_vector_width=512 {os.environ.get('XLA_FLAGS', '')}",
        _CACHE: os.environ.get(_CACHE) or _compilations().name,
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0.1",
        # Otherwise loky takes compiled programs for a leak, and restarts the worker without them.
        "LOKY_MAX_MEMORY_LEAK_SIZE": str(psutil.virtual_memory().total),
        # Otherwise glibc hands every large array back to the system, and each new one faults.
        "MALLOC_MMAP_THRESHOLD_": str(2**25),
        "MALLOC_TRIM_THRESHOLD_": str(2**28),
    }
    return loky.ProcessPoolExecutor(
        1, timeout=_IDLE_SECONDS, initializer=_prepare, initargs=(os.getpid(),), env=environment
    )


@cache
def _compilations() -> TemporaryDirectory:
    """Lets each worker use the programs that the others have compiled."""
    return TemporaryDirectory(prefix="counterlight-", ignore_cleanup_errors=True)


def _prepare(parent: int) -> None:
    def end_with_the_parent() -> None:
        with suppress(psutil.Error):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    Thread(target=end_with_the_parent, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent hears it too, and ends its workers.
    logging.getLogger("counterlight").disabled = True  # Notes go back with the results.
    warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation cache")
    gc.set_threshold(100_000)


def _call(function: Callable[[Any], Any], item: Any, code: str) -> Any:
    if code != code_version():
        raise CounterlightError(
            "counterlight, JAX, NumPy or optax has changed since this program started. Restart it."
        )
    return function(item)
