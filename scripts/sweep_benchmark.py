"""Times a map of depth × slit width against separate `train` commands, and measures its memory.

    python scripts/sweep_benchmark.py                  # everything
    python scripts/sweep_benchmark.py --separate 16 --factor 0
    python scripts/sweep_benchmark.py --separate 0 --set training.epochs=1

Each side starts with an empty compilation cache, and the separate commands share theirs, as a
user's would. Sampling fewer of them leaves them less to share, which flatters the sweep a little.
It runs on Linux and macOS, and needs an otherwise idle machine.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np


def run(folder, *arguments):
    """One command's JSON, its seconds and its peak memory in GB. `folder` holds its cache."""
    line = [sys.executable, "-m", "counterlight", *arguments, "--json"]
    environment = os.environ | {
        "JAX_PLATFORMS": "cpu",
        "JAX_COMPILATION_CACHE_DIR": str(folder / "compiled"),
    }
    started = time.perf_counter()
    with subprocess.Popen(line, env=environment, stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"This failed: {' '.join(line)}")
    unit = 1 if sys.platform == "darwin" else 1024
    return json.loads(output), time.perf_counter() - started, usage.ru_maxrss * unit / 1e9


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("experiment", nargs="?", default="paper")
    parser.add_argument("--side", type=int, default=8, help="values along each side of the map")
    parser.add_argument("--depths", default="2:16", help="the ends of the linear range of depths")
    parser.add_argument(
        "--widths", default="15um:240um", help="the ends of the log range of widths"
    )
    parser.add_argument(
        "--separate", type=int, help="how many points to train apart; by default all"
    )
    parser.add_argument("--factor", type=int, default=10, help="times as many depths; 0 skips it")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    options = parser.parse_args()
    experiment = [options.experiment, *(f"--set={text}" for text in options.set)]

    def sweep(folder, factor):
        found, seconds, memory = run(
            folder, "sweep", *experiment, f"--out={folder}",
            f"--vary=cell.optical_depth={options.depths}:{options.side * factor}",
            f"--vary=slit.width={options.widths}:{options.side}:log",
        )  # fmt: skip
        training = sum(point["seconds"] or 0 for point in found["points"])
        print(
            f"Sweep of {found['computed']} points, {found['failed']} failed: {seconds:.1f} s "
            f"({training:.1f} s compiling and training), {memory:.2f} GB at the peak",
            flush=True,
        )
        return found["points"], seconds, memory

    with TemporaryDirectory() as temporary:
        root = Path(temporary)
        points, seconds, memory = sweep(root / "map", 1)
        chosen = sorted(np.random.default_rng(0).permutation(len(points))[: options.separate])
        times = []
        for place in chosen:
            depth, width = points[place]["settings"].values()
            changes = f"--set=cell.optical_depth={depth}", f"--set=slit.width={width}m"
            times.append(run(root, "train", *experiment, *changes, f"--out={root / str(place)}")[1])
        if times:
            total = np.mean(times) * len(points)
            print(
                f"{len(times)} separate commands: median {np.median(times):.1f} s "
                f"({min(times):.1f} to {max(times):.1f}), so {total:.0f} s for {len(points)}\n"
                f"The sweep costs {seconds / total:.0%} of that",
                flush=True,
            )
        if options.factor:
            larger = sweep(root / "larger", options.factor)[2]
            print(f"{options.factor} times the points take {larger / memory:.2f} times the memory")


if __name__ == "__main__":
    main()
