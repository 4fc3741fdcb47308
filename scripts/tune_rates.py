"""Score each gradient method at several learning rates, on seeds that no figure reports.

A score is the validation accuracy over the second half of the epochs, averaged over the three
tasks and the seeds. A factor multiplies each task's own learning rate.
"""

import cyclopts
import numpy as np

from counterlight import load_settings
from counterlight.learning.datasets import TASKS
from counterlight.learning.methods import METHODS
from counterlight.paper.runs import Runs

FIRST_SEED = 100


def main(
    methods: tuple[str, ...] = tuple(METHODS),
    factors: tuple[float, ...] = (1, 2, 4),
    steps: tuple[float, ...] = (0.01, 0.03, 0.1),
    seeds: int = 2,
):
    runs = Runs(load_settings("paper", {"training.seed": FIRST_SEED}), seeds, maps=False)
    variants = {
        "spsa": [{"step": step} for step in steps],
        "in-silico": [{}, {"true_slope": True}],
    }

    def score(task, method, factor, fields):
        rate = factor * TASKS[task].learning_rate
        curves = [runs.train(task, method, s, rate, **fields).result.accuracy for s in runs.seeds]
        return 100 * np.mean([curve[len(curve) // 2 :] for curve in curves])

    print("method", "factor", "score", *TASKS, sep="\t")
    for method in methods:
        for fields in variants.get(method, [{}]):
            for factor in factors:
                scores = [score(task, method, factor, fields) for task in TASKS]
                cells = (f"{value:.1f}" for value in (np.mean(scores), *scores))
                print(f"{method} {fields or ''}", factor, *cells, sep="\t", flush=True)


if __name__ == "__main__":
    cyclopts.run(main)
