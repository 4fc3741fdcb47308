"""Measures points in this process. Benches and compiled programs are shared where they can be."""

import gc
import time
from collections.abc import Callable, Hashable, Iterable
from itertools import groupby
from typing import TYPE_CHECKING, Any

import jax
import numpy as np

from counterlight.analysis import characterisation
from counterlight.analysis.sweeps.outcomes import Finished, Outcome, Variables
from counterlight.analysis.sweeps.points import Point
from counterlight.bench.apparatus import Apparatus, precision_of
from counterlight.designs.media import peak_depth
from counterlight.designs.setup import Setup
from counterlight.learning import training
from counterlight.learning.run import Run, resolved
from counterlight.learning.trained import weights_of
from counterlight.results import notes_of
from counterlight.settings import schema

if TYPE_CHECKING:
    import xarray as xr

MAX_BATCH = 128
"""The most runs that are trained side by side, unless the user asks for more."""

KEPT_PROGRAMS = 12
"""Compiled programs are dropped once this many shapes, of about 60 MB each, have been seen."""

_WAITING_BYTES = 300e6
_DEVICE_SHARE = 0.5
_COPIES_OF_THE_LIGHT = 8

_shapes_compiled: set[Hashable] = set()
_last_set_up: dict[tuple[str, str], tuple[Setup, Apparatus]] = {}


def check_points(points: Iterable[Point], measure: str) -> None:
    """Refuse settings that only the cell or the data set can rule out."""
    for point in points:
        for name, cell in (settings := point.settings).sections(schema.Cell).items():
            peak_depth(cell, settings.laser.wavelength, name)
        if measure == "train":
            resolved(settings)


def on_accelerator() -> bool:
    return jax.default_backend() != "cpu"


def _set_up(point: Point, measure: str) -> tuple[Setup, Apparatus]:
    setup = Setup.for_training(point.settings) if measure == "train" else Setup(point.settings)
    return setup, setup.bench()


def measure_alone(point: Point, measure: str, sweep: str) -> Outcome:
    """One point, in a worker that keeps its last bench for the next point of the same `sweep`."""

    def kept(point: Point, measure: str) -> tuple[Setup, Apparatus]:
        if (key := (sweep, point.bench)) not in _last_set_up:
            _last_set_up.clear()
            _last_set_up[key] = _set_up(point, measure)
        return _last_set_up[key]

    ((_, outcome),) = measure_points([point], measure, set_up=kept)
    return outcome


def measure_points(
    points: Iterable[Point],
    measure: str,
    batch: int | None = None,
    set_up: Callable[[Point, str], tuple[Setup, Apparatus]] = _set_up,
) -> Finished:
    """Yield each point as it finishes or fails. Neighbours with the same bench set it up once."""
    queue = _Queue(batch)
    for _, neighbours in groupby(points, lambda point: point.bench):
        sharing = list(neighbours)
        try:
            setup, bench = set_up(sharing[0], measure)
        except Exception as problem:
            yield from ((point, Outcome.failure(problem)) for point in sharing)
            continue
        for point in sharing:
            try:
                if measure == "characterize":
                    yield point, _characterize(point, setup, bench)
                else:
                    queue.add(point, _run(point, bench))
            except Exception as problem:
                yield point, Outcome.failure(problem)
            yield from queue.train_ready()
    for shape in list(queue.waiting):
        yield from queue.train(shape)


def _run(point: Point, bench: Apparatus) -> Run:
    run = Run(point.settings, bench)
    run.padded = point.padded
    return run


class _Queue:
    """Runs wait here by shape, to fill a batch or to avoid pushing out a program still in use."""

    def __init__(self, batch: int | None) -> None:
        self.batch = batch
        self.waiting: dict[Hashable, list[tuple[Point, Run]]] = {}
        self.sizes: dict[Hashable, int] = {}
        self.bytes: dict[Hashable, int] = {}

    def add(self, point: Point, run: Run) -> None:
        if (shape := training.signature(run)) not in self.waiting:
            self.sizes[shape] = self.batch or batch_size(run)
            self.bytes[shape] = _bytes((run.bench, run.training, run.validation))
        self.waiting.setdefault(shape, []).append((point, run))

    def train_ready(self) -> Finished:
        for shape, runs in list(self.waiting.items()):
            if len(runs) >= self.sizes[shape] and _has_room((shape, self.sizes[shape])):
                yield from self.train(shape)
        while sum(len(runs) * self.bytes[s] for s, runs in self.waiting.items()) > _WAITING_BYTES:
            yield from self.train(max(self.waiting, key=lambda shape: len(self.waiting[shape])))

    def train(self, shape: Hashable) -> Finished:
        runs, size = self.waiting.pop(shape), self.sizes.pop(shape)
        del self.bytes[shape]
        while runs:
            batch, runs = runs[:size], runs[size:]
            yield from _train(batch)


def batch_size(run: Run) -> int:
    """On a CPU one run at a time is the fastest. Elsewhere, as many as half the memory holds."""
    if not on_accelerator():
        return 1
    memory = (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit", 0)
    return runs_within(_DEVICE_SHARE * memory, run)


def runs_within(budget: float, run: Run) -> int:
    """A generous estimate, from the operators and the light that one step leaves in the cell."""
    bench, frames = run.bench, run.settings.training.batch_size
    noise, inputs = bench.silence(frames), run.training.inputs[:frames]
    with precision_of(bench):
        light = jax.eval_shape(
            lambda b: b.showing(run.weights, noise).forward(inputs, noise), bench
        )

    each = _bytes(bench) + _COPIES_OF_THE_LIGHT * bench.cell_passes * _bytes(light)
    return int(np.clip(budget // each, 1, MAX_BATCH))


def _bytes(tree: Any) -> int:
    arrays = (leaf for leaf in jax.tree.leaves(tree) if hasattr(leaf, "dtype"))
    return sum(array.size * array.dtype.itemsize for array in arrays)


def _train(batch: list[tuple[Point, Run]]) -> Finished:
    points, runs = zip(*batch, strict=True)
    _make_room((training.signature(runs[0]), len(runs)))
    started = time.perf_counter()
    try:
        results = training.train_together(runs)
    except Exception as problem:
        if len(runs) == 1:
            yield points[0], Outcome.failure(problem)
            return
        # Halving finds the one run at fault, or a batch that fits. The runs have drawn random
        # numbers, so they start again.
        fresh = [(point, _run(point, run.bench)) for point, run in batch]
        yield from _train(fresh[: len(fresh) // 2])
        yield from _train(fresh[len(fresh) // 2 :])
        return
    seconds = (time.perf_counter() - started) / len(runs)
    for point, result in zip(points, results, strict=True):
        summary = training.summary(result)
        texts = {name: summary.pop(name) for name in ("status", "diagnosis")}
        if not np.isfinite(summary["loss"]):
            yield point, Outcome({}, texts["diagnosis"], texts=texts)
            continue
        details = {"accuracy_by_epoch": result.accuracy}
        for layer in range(1, len(weights_of(result)) + 1):
            details[f"w{layer}"] = result[f"w{layer}"]
            details[f"first_gradient{layer}"] = result[f"step_gradient{layer}"][0]
        arrays = {k: (v.dims, np.array(v, float), {"detail": "yes"}) for k, v in details.items()}
        notes = [text for text in notes_of(result) if text != texts["diagnosis"]]
        yield point, Outcome(_variables(summary, result, seconds) | arrays, "", None, notes, texts)


def _characterize(point: Point, setup: Setup, bench: Apparatus) -> Outcome:
    settings, (leaves, structure) = point.settings, jax.tree.flatten(bench)
    _make_room((structure, tuple(map(np.shape, leaves)), settings.training.batch_size))
    started = time.perf_counter()
    result = characterisation.characterize(settings, setup=setup)
    seconds = time.perf_counter() - started
    variables = _variables(characterisation.summary(result), result, seconds)
    return Outcome(variables, frames=result, notes=notes_of(result))


def _variables(summary: dict[str, Any], result: "xr.Dataset", seconds: float) -> Variables:
    """A command's summary, with each group such as `snr` spread over `snr_mvm1` and the rest."""
    variables: Variables = {}
    for name, value in summary.items():
        source = result.get(name)
        attrs = {} if source is None else dict(source.attrs)
        if isinstance(value, dict):
            for part, number in value.items():
                variables[f"{name}_{part}"] = (), np.array(number, float), attrs | {"group": name}
        else:
            dims = source.dims if source is not None and np.ndim(value) else ()
            variables[name] = dims, np.array(value, float), attrs
    return variables | {"seconds": ((), np.array(seconds), {"units": "s"})}


def _has_room(shape: Hashable) -> bool:
    return shape in _shapes_compiled or len(_shapes_compiled) < KEPT_PROGRAMS


def _make_room(shape: Hashable) -> None:
    """JAX keeps every program that it compiles, which would grow with the sweep."""
    if not _has_room(shape):
        _shapes_compiled.clear()
        jax.clear_caches()
        gc.collect()
    _shapes_compiled.add(shape)
