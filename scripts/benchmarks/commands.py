"""Whole processes and their Python calls, on the presets and on settings that were not tuned to."""

import os
import subprocess
import sys
import tempfile
import time

from benchmarks.timing import table

import counterlight as cl
from counterlight.settings.loading import parse_assignments

CASES = [
    "train clean",
    "train paper",
    "train clean slit.width=200um",
    "train clean cell.length=40mm",
    "train clean training.batch_size=100",
    "train clean network.layers=[3,8,2]",
    "train clean slm1.aberration.coma_x=0.5waves",
    "train clean training.gradient=exact",
    "check paper",
    "view paper",
    "characterize paper",
    "characterize paper network.layers=[9,8,5]",
]


def process(arguments, cache):
    """The seconds and peak gigabytes of one command, with compiled programs kept in `cache`."""
    environment = {**os.environ, "JAX_COMPILATION_CACHE_DIR": cache}
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        # A small go-between, or the child would be charged this process's own peak memory.
        program = [
            sys.executable,
            "-S",
            "-c",
            _GO_BETWEEN,
            sys.executable,
            "-m",
            "counterlight",
            *arguments,
        ]
        done = subprocess.run(
            program, cwd=folder, env=environment, check=True, **quiet | {"stdout": subprocess.PIPE}
        )
        return time.perf_counter() - start, int(done.stdout) / 1e6


_GO_BETWEEN = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def run(sample):
    rows = []
    for case in CASES:
        command, preset, *assignments = case.split()
        arguments = [command, preset, *(f"--set={each}" for each in assignments)]
        with tempfile.TemporaryDirectory() as cache:
            (first, memory), (again, _) = process(arguments, cache), process(arguments, cache)
        for _ in range(2):
            start = time.perf_counter()
            getattr(cl, command)(preset, parse_assignments(assignments))
            call = time.perf_counter() - start
        rows.append(
            (
                f"`{case}`",
                f"{first:.1f}",
                f"{first / sample:.1f}",
                f"{memory:.2f}",
                f"{again:.1f}",
                f"{call:.1f}",
            )
        )
    rows.append(("`--help`", f"{process(['--help'], '')[0]:.2f}", "", "", "", ""))
    header = [
        "Command",
        "First run (s)",
        "In baseline samples",
        "Peak GB",
        "Run again (s)",
        "Second Python call (s)",
    ]
    table("Whole commands", header, rows)
