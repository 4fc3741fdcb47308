"""Sweeps on real Dask processes, which listen on loopback alone."""

import os
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from sweep_cases import QUICK_TO_COMPILE, SMALL, assert_same_points

from counterlight import CounterlightError, sweep
from counterlight.analysis.sweeps import cluster, measuring
from counterlight.results import notes_of

distributed = pytest.importorskip("distributed")

LOOPBACK = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"


class Processes:
    """A `dask scheduler`, and any number of `dask worker`s by name."""

    def __init__(self, stack, folder):
        self.stack, self.folder, self.workers = stack, folder, {}
        contact = str(folder / "scheduler.json")
        self.scheduler = self.start("scheduler", "--port", "0", "--scheduler-file", contact)
        self.client = distributed.Client(scheduler_file=contact, timeout=120, set_as_default=False)
        stack.callback(self.client.close, timeout=5)
        self.address = self.client.scheduler.address

    def start(self, *arguments):
        line = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
        environment = os.environ | QUICK_TO_COMPILE | {"DASK_TEMPORARY_DIRECTORY": str(self.folder)}
        process = self.stack.enter_context(subprocess.Popen(line, env=environment))
        self.stack.callback(process.kill)
        return process

    def add_workers(self, count):
        started = [
            self.start("worker", self.address, "--no-nanny", "--nthreads", "1")
            for _ in range(count)
        ]
        self.client.wait_for_workers(count, timeout=120)
        by_id = {process.pid: process for process in started}
        self.workers = {address: by_id[id_] for address, id_ in self.client.run(os.getpid).items()}


@pytest.fixture
def dask(tmp_path):
    with ExitStack() as stack:
        yield Processes(stack, tmp_path)


@pytest.mark.slow
def test_nothing_is_lost_or_counted_twice_when_a_worker_is_killed(dask, tmp_path):
    dask.add_workers(2)
    vary, counts, killed = {"laser.drive": "20uW:40uW:5"}, [], []

    def kill_a_busy_worker(done, total):
        counts.append(done)
        if done == 1:
            processing = dask.client.processing()
            victim = max(processing, key=lambda address: len(processing[address]))
            dask.workers[victim].kill()
            killed.extend(processing[victim])

    options = {"overrides": SMALL, "folder": tmp_path}
    found = sweep("paper", vary, scheduler=dask.address, progress=kill_a_busy_worker, **options)
    assert killed and len(dask.client.nthreads()) == 1
    assert counts == list(range(6))
    assert len(list((tmp_path / "points").iterdir())) == found.attrs["computed"] == 5
    assert_same_points(found, sweep("paper", vary, overrides=SMALL))
    assert sweep("paper", vary, **options).attrs["reused"] == 5

    options = {"overrides": SMALL, "measure": "characterize"}
    assert_same_points(
        sweep("paper", {}, scheduler=dask.address, **options), sweep("paper", {}, **options)
    )


def test_other_code_a_fatal_point_and_a_lost_scheduler_are_explained(dask, monkeypatch):
    dask.add_workers(1)
    with monkeypatch.context() as patch:
        patch.setattr(cluster, "code_version", lambda: "another")
        with pytest.raises(CounterlightError, match="Install the same"):
            sweep("paper", {}, overrides=SMALL, scheduler=dask.address)

    dask.client.run_on_scheduler(
        lambda dask_scheduler: setattr(dask_scheduler, "allowed_failures", 0)
    )
    dask.client.run(lambda: setattr(measuring.Setup, "for_training", lambda *_, **__: os._exit(1)))
    assert "died" in sweep("paper", {}, overrides=SMALL, scheduler=dask.address).error.item()

    def lose_the_scheduler(client, points, batch):
        dask.scheduler.kill()
        return 1

    monkeypatch.setattr(cluster, "_job_size", lose_the_scheduler)
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 2)
    with pytest.raises(CounterlightError, match="was lost"):
        sweep("paper", {}, overrides=SMALL, scheduler=dask.address)


def test_an_absent_scheduler_or_a_missing_dask_is_explained(monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.5)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        for wrong in (address, address.replace("tcp", "typo"), "127.0.0.1"):
            with pytest.raises(CounterlightError, match="no Dask scheduler answers"):
                sweep("clean", {}, scheduler=wrong)
        monkeypatch.setitem(sys.modules, "distributed", None)
        with pytest.raises(CounterlightError, match=r"counterlight\[cluster\]"):
            sweep("clean", {}, scheduler=address)


@pytest.mark.skipif(not os.path.exists("/proc/self/cwd"), reason="needs Linux's /proc")
@pytest.mark.slow
def test_workers_need_not_see_the_files(dask, tmp_path, monkeypatch):
    dask.add_workers(1)
    # Each process finds its own folder at this path, and only the client's holds the files.
    monkeypatch.chdir(tmp_path)
    data, response = "/proc/self/cwd/points.csv", "/proc/self/cwd/lut.csv"
    rows = (f"{n},{n % 7 / 7},{n % 5 / 5},{'ab'[n % 2]}" for n in range(60))
    Path(data).write_text("\n".join(["id,x1,x2,label", *rows]))
    Path(response).write_text("grey,phase (waves)\n0,0\n255,1\n")
    assert not any(dask.client.run(os.path.exists, data).values())
    overrides = SMALL | {"training.dataset": data, "training.validation_points": "none"}
    vary = {"slm1.response": [response, "/proc/self/cwd/short.csv"]}
    Path(vary["slm1.response"][1]).write_text("grey,phase (waves)\n0,0\n255,0.1\n")
    found = sweep("paper", vary, overrides=overrides, scheduler=dask.address)
    assert found["error"].values.flat[0] == "" and found["loss"].values.flat[0] > 0
    assert found["error"].values.flat[1].startswith("/proc/self/cwd/short.csv, read in waves")
    assert notes_of(found)[0] == f"{data}: column 1 (id) is left out, as it identifies the rows."
