"""Judge the engine on random trains against brute force, and print the tally.

    python scripts/judge_engine.py --count 1000 --first 0

Seeds are consecutive. Those that brute force cannot settle are counted, and left out. It exits with
an error if any answer is at fault, or if more than 5% are refused.
"""

import os
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import cyclopts
import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from random_trains.judging import Verdict, judge


def judged(seed):
    """An exception is a fault like any other, and must not end the run."""
    try:
        return judge(seed)
    except Exception as problem:
        return Verdict(seed, crash=repr(problem))


def main(*, count: int = 1000, first: int = 0, workers: int = os.cpu_count() or 1):
    """Go through the seeds from `first` until `count` trains have been judged."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    verdicts, seeds = [], range(first, first)
    with ProcessPoolExecutor(workers, get_context("spawn")) as pool:
        while len(verdicts) < count:
            seeds = range(seeds.stop, seeds.stop + count - len(verdicts))
            for verdict in filter(None, pool.map(judged, seeds)):
                verdicts.append(verdict)
                if verdict.faults or verdict.refusal or verdict.second_look:
                    print(verdict, verdict.faults, flush=True)
                if len(verdicts) % 50 == 0:
                    print(f"{len(verdicts)} judged, up to seed {verdict.seed}.", flush=True)
    errors, stated = np.array([(each.error, each.stated) for each in verdicts]).T
    refused = sum(bool(each.refusal) for each in verdicts)
    faults = Counter(fault for each in verdicts for fault in each.faults)
    visible = errors > 0.1
    print(
        f"Seeds {first} to {seeds.stop - 1}: {len(verdicts)} judged, of which {refused} were "
        f"refused. Brute force could not settle {seeds.stop - first - len(verdicts)}.",
        f"Error over tolerance: median {np.median(errors):.1g}, 99th percentile "
        f"{np.quantile(errors, 0.99):.2g}, largest {errors.max():.2g}.",
        f"Stated over true error, for the {visible.sum()} past a tenth of the tolerance: "
        f"{np.sort(stated[visible] / errors[visible]).round(2)}",
        f"Faults: {dict(faults) or 'none'}.",
        sep="\n",
    )
    sys.exit(bool(faults) or refused > 0.05 * len(verdicts))


if __name__ == "__main__":
    cyclopts.run(main)
