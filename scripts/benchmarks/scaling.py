"""How time and gradient memory grow with the batch and with the cell's slices."""

from dataclasses import replace

import equinox as eqx
import jax
import numpy as np
from benchmarks.forward import ours
from benchmarks.timing import table

import counterlight as cl


def _gradient_bytes(bench, frames):
    silence, inputs = bench.silence(frames), np.ones((frames, 3), np.float32)

    def loss(weights, bench, inputs):
        return (bench.showing(weights, silence).forward(inputs, silence).z2 ** 2).sum()

    weights = np.ones((5, 3), np.float32), np.ones((2, 5), np.float32)
    return (
        jax.jit(jax.grad(loss))
        .lower(weights, bench, inputs)
        .compile()
        .memory_analysis()
        .temp_size_in_bytes
    )


def run():
    """Only the count of slices is changed, so the rows are timings and not other benches."""
    bench, rows = cl.Setup(cl.load_settings("clean")).bench(), []
    cell = bench.optics.train.slabs[0]
    for frames, slices in [(20, 7), (80, 7), (320, 7), (20, 28), (20, 112)]:
        sliced = replace(cell, count=slices, depth=cell.depth * cell.count / slices)
        changed = eqx.tree_at(lambda bench: bench.optics.train.slabs[0], bench, sliced)
        batch = ours(changed, frames) * frames
        memory = _gradient_bytes(changed, frames) / 1e6
        rows.append(
            (
                frames,
                slices,
                f"{batch * 1e3:.2f}",
                f"{batch / frames / slices * 1e6:.1f}",
                f"{memory:.1f}",
            )
        )
    table(
        "Scaling",
        ["Batch", "Slices", "Forward (ms)", "Per sample and slice (µs)", "Gradient memory (MB)"],
        rows,
    )
