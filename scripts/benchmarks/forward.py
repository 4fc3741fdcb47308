"""Forward passes: the uniform-grid baseline, the expert's version and ours."""

from importlib.util import find_spec

import jax
import jax.numpy as jnp
import numpy as np
from benchmarks import baseline, expert
from benchmarks.problem import FRAMES, INPUTS, SETTINGS, WEIGHTS, leaving_cell
from benchmarks.timing import difference, seconds, table

import counterlight as cl

_BATCHES = 50


def ours(bench, frames=FRAMES, cell_only=False):
    """Seconds for each sample, with new weights on the SLMs for every batch."""
    rng, silence = np.random.default_rng(0), bench.silence(frames)
    inputs, hidden, outputs = bench.layers
    shapes = (hidden, inputs), (outputs, hidden), (frames, inputs)
    batches = [jnp.asarray(rng.uniform(0, 1, (_BATCHES, *shape)), "float32") for shape in shapes]

    @jax.jit
    def run(bench, batches):
        def forward(batch):
            found = bench.showing(batch[:2], silence).forward(batch[2], silence)
            return found.light.entering[1] if cell_only else (found.a1, found.z2)

        return jax.lax.map(forward, batches)

    bench = jax.device_put(bench)
    return seconds(lambda: run(bench, batches)) / (_BATCHES * frames)


def _experts(mirrors, converged):
    weights = WEIGHTS.astype(np.float32)
    if find_spec("hcipy"):
        m = expert.matrices(expert.hcipy_kernel)
        error = difference(expert.leaving(m, expert.last_slice(m, weights, mirrors, np)), converged)
        yield (
            "Expert, HCIPy and NumPy",
            error,
            seconds(lambda: expert.last_slice(m, weights, mirrors, np)) / FRAMES,
        )
    if find_spec("dLux"):
        m = jax.device_put(expert.matrices(expert.dlux_kernel))
        run = jax.jit(
            lambda m, batches: jax.lax.map(lambda b: expert.last_slice(m, *b, jnp), batches)
        )
        batches = [jnp.asarray(np.stack([each] * _BATCHES)) for each in (weights, mirrors)]
        error = difference(expert.leaving(m, run(m, batches)[0]), converged)
        yield "Expert, dLux and JAX", error, seconds(lambda: run(m, batches)) / (_BATCHES * FRAMES)


def run():
    """Print the table, and return the seconds of one baseline sample."""
    bench = cl.Setup(SETTINGS).bench()
    amplitude = float(bench.pump_amplitude)
    mirrors = (amplitude * bench.source.field(INPUTS))[:, 0].astype(np.complex64)
    arguments = baseline.launched(mirrors[0]), baseline.stages()
    on_device, rows = jax.device_put(arguments), []
    converged = leaving_cell(amplitude, baseline.WINDOW, refinement=3)[0]
    for name, call in (
        ("SciPy", lambda: baseline.by_scipy(*arguments)),
        ("JAX", lambda: baseline.by_jax(*on_device)),
    ):
        rows.append((f"Baseline, {name}", difference(call(), converged), seconds(call)))
    sample = min(row[2] for row in rows)
    converged = leaving_cell(amplitude, expert.GRID, refinement=3)
    rows += _experts(mirrors, converged)
    error = difference(leaving_cell(amplitude, expert.GRID), converged)
    rows.append(("Ours", error, ours(bench, cell_only=True)))
    rows.append(("Ours, with the second layer and cameras", error, ours(bench)))
    table(
        "Forward passes",
        [
            "First layer and cell",
            "Field error at the cell's exit",
            "Time per sample",
            "Against the baseline",
        ],
        [
            (
                name,
                f"{e:.2%}",
                f"{t * 1e6:,.1f} µs",
                f"{sample / t:,.0f}×" if sample > 10 * t else f"{sample / t:.2f}×",
            )
            for name, e, t in rows
        ],
    )
    return sample
