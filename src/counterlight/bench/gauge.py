"""Measures a bench's sampling error, against the same bench with every assumption relaxed."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import equinox as eqx
import numpy as np

_DARK = 1e-6
"""A reading under this share of full scale is rounding."""

_ROUNDINGS = 4
"""A camera subtracts its reference, so any reading is out by a few roundings of full scale."""


class Trial(NamedTuple):
    """Weights to show, with inputs (frames, inputs) and errors (frames, outputs) to send.

    With no errors, no probe is sent.
    """

    weights: tuple[np.ndarray, ...]
    inputs: np.ndarray
    errors: np.ndarray | None

    def frame_by_frame(self) -> Iterator["Trial"]:
        """The same, with one frame in each. Weights that have leading axes are split too."""
        for index in np.ndindex(self.inputs.shape[:-1]):
            weights = tuple(each[index[:-1]] for each in self.weights)
            errors = None if self.errors is None else self.errors[index][None]
            yield Trial(weights, self.inputs[index][None], errors)


class Gauge:
    """A bench and its relaxed twin, which is built when it is first needed.

    A bench carries its gauge as a static field. All gauges compare equal, so that benches which
    differ in nothing else share their compiled programs.

    Attributes:
        finer: Given trials and their error, gives the same bench on grids that hold them.
        edited: Whether the train was changed in Python, so that no settings describe it.
        large: Whether the twin's media are so large that frames are sent one at a time.
    """

    def __init__(
        self,
        bench: Any,
        tolerance: float,
        make_twin: Callable[[], Any],
        finer: Callable[[Sequence[Trial], float], Any],
        edited: bool = False,
        large: bool = False,
    ) -> None:
        self._bench, self._make_twin = bench, make_twin
        self.tolerance, self.finer, self.edited, self.large = tolerance, finer, edited, large

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Gauge)

    def __hash__(self) -> int:
        return 0

    @cached_property
    def _twin(self) -> Any:
        return self._make_twin()

    def was_made_for(self, bench: Any) -> bool:
        """Whether `bench` is still as it was set up."""
        return bool(eqx.tree_equal(replace(bench, gauge=None), self._bench))

    def errors(self, trials: Sequence[Trial]) -> dict[str, float]:
        """For each reading, the RMS of its change over the trials, as a share of its own RMS."""
        return self._changes(self._read(self._bench, trials), self._read(self._twin, trials))

    def error(self, trials: Sequence[Trial]) -> float:
        """The largest of `errors`."""
        return _largest(self.errors(trials))

    def errors_of(self, others: Sequence[Any], trials: Sequence[Trial]) -> list[float]:
        """The `error` of each of several other benches, against this one's twin."""
        reference = self._read(self._twin, trials)
        return [_largest(self._changes(self._read(bench, trials), reference)) for bench in others]

    def _read(self, bench: Any, trials: Sequence[Trial]) -> dict[str, np.ndarray]:
        if self.large:
            trials = [frame for trial in trials for frame in trial.frame_by_frame()]
        # Behind a blocked probe, cameras read rounding alone, which no grid would make smaller.
        bench = replace(bench, probe_open=np.ones_like(bench.probe_open))
        found = [bench.quiet_readings(*trial) for trial in trials]
        return {name: np.concatenate([each[name].ravel() for each in found]) for name in found[0]}

    def _changes(
        self, found: dict[str, np.ndarray], reference: dict[str, np.ndarray]
    ) -> dict[str, float]:
        """Less the cameras' rounding, which no grid would make smaller."""
        bench = self._bench
        rounding = _ROUNDINGS * float(np.finfo(bench.dtype).eps) * bench.has_matrix_layers

        def change(values: np.ndarray, exact: np.ndarray) -> float:
            squared = np.maximum(np.mean(abs(values - exact) ** 2) - rounding**2, 0)
            return float(np.sqrt(squared / max(np.mean(abs(exact) ** 2), _DARK**2)))

        return {name: change(found[name], exact) for name, exact in reference.items()}


def _largest(errors: dict[str, float]) -> float:
    return float(np.max(list(errors.values())))
