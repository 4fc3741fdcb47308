"""On a GPU: agreement with the CPU, one compiled training, and many trained together."""

import time

import jax
import numpy as np
from benchmarks.timing import difference, seconds, table

import counterlight as cl
from counterlight.learning.run import Run
from counterlight.learning.training import train_together

_TOGETHER = 256


def _largest_difference(preset):
    bench, rng = (
        cl.Setup(cl.load_settings(preset)).bench().with_ideal_sensors(),
        np.random.default_rng(0),
    )
    weights = rng.uniform(-1, 1, (5, 3)), rng.uniform(-1, 1, (2, 5))
    arguments = (
        bench,
        weights,
        rng.uniform(0, 1, (20, 3)),
        rng.uniform(-1, 1, (20, 2)),
        bench.silence(20),
    )
    cpu, gpu = (
        jax.jit(cl.Bench.measure)(*jax.device_put(arguments, jax.devices(d)[0]))
        for d in ("cpu", "gpu")
    )
    return max(map(difference, gpu, cpu, strict=True))


def run():
    settings = cl.load_settings("clean")
    bench = cl.Setup(settings).bench()

    def train(count):
        return train_together(
            [Run(settings.with_values({"training.seed": s}), bench) for s in range(count)]
        )

    rows = [
        (f"Largest difference from the CPU, `{p}`", f"{_largest_difference(p):.1e}")
        for p in ("clean", "paper")
    ]
    rows.append(("One Rings training, compiled", f"{seconds(lambda: train(1)):.3f} s"))
    train(_TOGETHER)
    start = time.perf_counter()
    accuracy = np.median([result.accuracy[-1] for result in train(_TOGETHER)])
    each = (time.perf_counter() - start) / _TOGETHER
    rows.append(
        (f"Each of {_TOGETHER} together (median accuracy {accuracy:.1%})", f"{each * 1e3:.1f} ms")
    )
    table(jax.devices()[0].device_kind, ["Measure", "Result"], rows)
