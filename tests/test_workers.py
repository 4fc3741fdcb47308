"""Work on several cores: nothing is lost or doubled, whatever dies."""

import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from counterlight.analysis.workers import WorkerDied, in_workers

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGKILL")


def test_each_item_comes_back_once_and_only_a_fatal_one_is_given_up(tmp_path):
    def job(item):
        if item == 7 or (item == 1 and not (tmp_path / "died").exists()):
            (tmp_path / "died").touch(exist_ok=True) if item == 1 else None
            os.kill(os.getpid(), signal.SIGKILL)
        return item**2, os.getpid()

    found = list(in_workers(job, range(9), 2))
    assert sorted(place for place, _ in found) == list(range(9))
    values = dict(found)
    assert isinstance(values.pop(7), WorkerDied)
    assert all(square == item**2 and pid != os.getpid() for item, (square, pid) in values.items())


def test_a_worker_is_kept_as_its_memory_grows():
    def job(item):
        vars(sys).setdefault("held", []).append(b"x" * (item % 3 == 1) * 400_000_000)
        time.sleep(1.1 * (item % 3 == 1))
        return os.getpid()

    assert len({pid for _, pid in in_workers(job, range(6), 2)}) == 2
    list(in_workers(lambda _: vars(sys).pop("held", []).clear(), range(2), 2))


def test_an_error_in_a_worker_is_raised_here():
    with pytest.raises(ZeroDivisionError):
        list(in_workers(lambda item: 1 / item, [1, 0, 2], 2))


def test_workers_need_no_guard_in_a_script_and_end_when_it_is_killed(tmp_path):
    (script := tmp_path / "script.py").write_text(
        "import os, signal\n"
        "from counterlight.analysis.workers import in_workers\n"
        "print(*{pid for _, pid in in_workers(lambda _: os.getpid(), range(4), 2)}, flush=True)\n"
        "os.kill(os.getpid(), signal.SIGKILL)\n"
    )
    pids = subprocess.run([sys.executable, script], capture_output=True, timeout=60).stdout.split()
    assert len(pids) == 2
    time.sleep(0.2)
    left = (p for p in psutil.process_iter(["status"]) if str(p.pid).encode() in pids)
    assert all(p.info["status"] == psutil.STATUS_ZOMBIE for p in left)
