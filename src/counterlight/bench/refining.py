"""What every set-up shares: it measures its own error, and refines itself until that holds."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from math import log2
from typing import Any, Self, TypeVar

from counterlight.bench.apparatus import Apparatus
from counterlight.bench.gauge import Gauge, Trial
from counterlight.bench.optics import Edit
from counterlight.errors import SamplingError, SettingsError
from counterlight.optics.arrays import is_traced
from counterlight.settings.model import Settings

AnyBench = TypeVar("AnyBench", bound=Apparatus)

_MOST_EFFORT, _CLEARLY = 7, 0.4
_ROUNDING = 1e-4
"""Single precision alone can leave errors of about this size."""


class SelfRefining(ABC):
    """A planned and calibrated bench, whose grids are fine enough for `sampling.tolerance`.

    Args:
        edit: Changes the main train before it is planned.
        covering: Settings at the ends of the ranges over which `bench` will be given other values.
        refinement: 2 relaxes every assumption of the plan, as the error estimate does.
        calibration: An earlier one to keep, as when the bench has drifted since.
        effort: Keep to this step of the ladder of grids, which starts at 0, and measure nothing.
            By default, it is the first step at which random trials meet the tolerance.
    """

    calibration: Any

    def __init__(
        self,
        settings: Settings,
        *,
        edit: Edit | None = None,
        covering: Sequence[Settings] = (),
        refinement: int = 1,
        calibration: Any = None,
        effort: int | None = None,
    ) -> None:
        self.settings, self.edit, self.covering = settings, edit, covering
        self.refinement, self._given = refinement, calibration
        self.effort, self._finer = effort or 0, {}
        if effort is None and refinement > 1:  # Relax the grids that the bench itself settles on.
            self.effort = self._like(None, calibration, refinement=1).effort
        self._plan()
        self.calibration = calibration or self._calibrate()
        if effort is None and refinement == 1:
            vars(self).update(vars(self._holding()))

    @abstractmethod
    def _plan(self) -> None:
        """Plan and bind the optics, at the present `effort` and `refinement`."""

    @abstractmethod
    def _calibrate(self) -> Any: ...

    @abstractmethod
    def bench(self, settings: Settings | None = None) -> Apparatus:
        """The bench. Other `settings`, which may hold traced values, keep this calibration."""

    @abstractmethod
    def trials(self, few: bool = False) -> list[Trial]:
        """Random weights, inputs and errors, for when none are in use yet."""

    @cached_property
    def sampling_errors(self) -> dict[str, float]:
        """Each reading's error over the random `trials`."""
        gauge = self.bench().gauge
        assert gauge is not None
        return gauge.errors(self.trials())

    @property
    def sampling_error(self) -> float:
        return max(self.sampling_errors.values())

    def fit_to_train(self) -> Self:
        """A set-up that is unlikely to miss the tolerance. A run checks its own last weights."""
        gauge = self.bench().gauge
        assert gauge is not None
        clearly_holds = gauge.error(self.trials(few=True)) < _CLEARLY * gauge.tolerance
        return self if clearly_holds else self._holding()

    def _holding(self) -> Self:
        """This set-up if it meets the tolerance, or else the first finer one that does."""
        setup = self
        while setup.sampling_error > self.settings.sampling.tolerance:
            setup = setup.finer(setup.sampling_error)
        return setup

    def finer(self, error: float) -> Self:
        """The set-up to try next, now that this one has been found to have `error`."""
        sampling = self.settings.sampling
        effort = self.effort + max(1, int(log2(error / sampling.tolerance)))
        reason = "No finer grids are left to try."
        if effort <= _MOST_EFFORT:
            try:
                if effort not in self._finer:
                    finer = self._like(effort, self._given)
                    _ = finer._relaxed  # Its error must be measurable too.
                    self._finer[effort] = finer
                return self._finer[effort]
            except (SamplingError, SettingsError) as refusal:
                reason = f"Finer grids are refused: {refusal}"
        single = sampling.precision == "complex64" and error < _ROUNDING
        fix = "Set sampling.precision = complex128, or raise" if single else "Raise"
        raise SamplingError(
            f"sampling.tolerance = {sampling.tolerance:g}: this bench's error is {error:.2g}. "
            f"{fix} sampling.tolerance to {min(1.5 * error, 0.1):.2g}. {reason}"
        )

    def _like(self, effort: int | None, calibration: Any, refinement: int | None = None) -> Self:
        options = {"edit": self.edit, "covering": self.covering, "calibration": calibration}
        other = type(self)(
            self.settings, refinement=refinement or self.refinement, effort=effort, **options
        )
        other._given = self._given
        return other

    @cached_property
    def _relaxed(self) -> Self:
        return self._like(self.effort, self.calibration, 2 * self.refinement)

    def _gauged(self, bench: AnyBench, settings: Settings | None, **options: Any) -> AnyBench:
        """`bench`, able to measure its own error unless it is traced."""
        if is_traced(bench):
            return bench
        gauge = Gauge(
            bench,
            self.settings.sampling.tolerance,
            lambda: self._relaxed.bench(settings, **options),
            lambda error: self.finer(error).bench(settings, **options),
        )
        return replace(bench, gauge=gauge)
