"""Plans and calibrates a network, measures its error, and refines its grids until that holds."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import cache, cached_property
from typing import Any, Self

import numpy as np

from counterlight.bench.bench import Bench
from counterlight.bench.calibration import Calibration
from counterlight.bench.frames import Frames
from counterlight.bench.gauge import Gauge, Trial
from counterlight.bench.ladder import WORTHWHILE, longer_efforts, next_efforts, worth
from counterlight.bench.mounting import Workshop
from counterlight.bench.network import Network
from counterlight.bench.planning import BenchPlan
from counterlight.engine.run import Effort
from counterlight.errors import SamplingError, SettingsError
from counterlight.optics.arrays import cast, is_traced

MAX_CELL_POINTS = 2_000_000
"""The most samples of one frame, over every slice of every medium."""

MAX_ROW_POINTS = 11_000_000
"""The same for matrix layers, and on any one of their planes: calibration sends 24 frames."""

_CLEARLY = 0.4
_MATRICES, _FRAMES = 6, 4
_LARGE = 250_000
"""Points in the media, for one frame. The relaxed twin has 18 times as many."""

_ROUNDING = 1e-4
"""Single precision alone can leave errors of about this size."""


class Assembly:
    """A planned and calibrated network, whose grids are fine enough for its tolerance.

    Args:
        network: What to assemble.
        covering: Networks at the ends of the ranges over which `bench` will be given other values.
        refinement: 2 relaxes every assumption of the plan, as the error estimate does.
        calibration: An earlier one to keep, as when the bench has drifted since.
        effort: Keep to these grids, and measure nothing: 0 for the first guess, more for finer
            ones, or another set-up's `effort`. By default, they are refined until random trials
            meet the tolerance.

    Attributes:
        design: The network.
        plan: Its grids. `plan.train.planes` names the planes that can be looked at.
        calibration: What its calibration steps have set.
    """

    edited = False

    def __init__(
        self,
        network: Network,
        *,
        covering: Sequence[Network] = (),
        refinement: int = 1,
        calibration: Calibration | None = None,
        effort: int | Effort | None = None,
    ) -> None:
        self.design, self._covering, self._given = network, covering, calibration
        if effort is None:  # A relaxed one relaxes the grids that the bench itself settles on.
            self._assemble(network.first_effort, 1, calibration)
            self.__dict__ = vars(self._holding()).copy()
        if effort is not None or refinement > 1:
            self._assemble(self.effort if effort is None else effort, refinement, calibration)

    def bench(self, variant: Any = None, *, cell: bool = True) -> Bench:
        """The bench, in its own precision.

        Args:
            variant: Other values within the planned range, which may be traced. They keep this
                calibration, as a bench does that has drifted.
            cell: With `False`, the media are taken out.
        """
        network = self.design if variant is None else self._drifted(variant)
        workshop = self._workshop if variant is None else self._workshop_for(network)
        bench = cast(workshop.bench(self.calibration, cell), np.dtype(network.precision))
        if is_traced(bench):
            return bench

        def bench_of(setup: Self) -> Bench:
            return setup.bench(variant, cell=cell)

        gauge = Gauge(
            bench,
            self.design.tolerance,
            lambda: bench_of(self._relaxed),
            lambda trials, error: bench_of(self._refined(trials, error, bench_of)),
            self.edited,
            self._large,
        )
        return replace(bench, gauge=gauge)

    def recalibrated(self, variant: Any) -> Self:
        """The set-up as a lab would find it with other values: calibrated afresh.

        The plan is kept, so they must lie in its range. They may be traced, and derivatives then
        pass through the calibration too.
        """
        other = self._copy()
        other.design = self._network(variant)
        other._workshop = self._workshop_for(other.design)
        other.calibration = other._workshop.calibrate()
        return other

    @property
    def plan_without_cell(self) -> BenchPlan:
        """The grids of the train with its media taken out."""
        return self._bare_plan()

    @property
    def exposures(self) -> dict[str, float]:
        """Each detector's exposure in seconds. Calibration shortens one whose well would fill."""
        return {each.name: float(each.exposure) for each in self.bench().detectors}

    def trials(self, few: bool = False) -> list[Trial]:
        """Random weights, inputs and errors, for when none are in use yet.

        Masks are tried over a third, two thirds and all of their range.
        """
        rng, bench = np.random.default_rng(0), self._workshop.bench(self.calibration)
        if bench.has_matrix_layers:
            frames = 1 if few or self._large else _FRAMES
            return [Trial(*Frames.random(rng, bench.layers, _MATRICES, frames))]
        return [
            Trial(
                tuple(rng.uniform(-share, share, display.shape) for display in bench.displays),
                rng.uniform(0, 1, (_FRAMES, bench.layers[0])),
                rng.uniform(-1, 1, (_FRAMES, bench.layers[-1])),
            )
            for share in ((1,) if few else (1 / 3, 2 / 3, 1))
        ]

    @cached_property
    def sampling_errors(self) -> dict[str, float]:
        """Each reading's relative error over the random `trials`."""
        return _gauge_of(self.bench()).errors(self.trials())

    @property
    def sampling_error(self) -> float:
        """The largest of `sampling_errors`."""
        return max(self.sampling_errors.values())

    def fit_to_train(self) -> Self:
        """A set-up that is unlikely to miss the tolerance. A run checks its own last weights."""
        setup, tolerance = self, self.design.tolerance
        if _gauge_of(self.bench()).error(self.trials(few=True)) < _CLEARLY * tolerance:
            return self
        # Training focuses the light, which about doubles the error of grids that no rule has set.
        while setup.effort.overall < 0 and (error := setup.sampling_error) > tolerance / 2:
            setup = setup._first_of(next_efforts(setup.effort, error, tolerance)[:1], error)
        return setup._holding()

    @property
    def _large(self) -> bool:
        return self.plan.cell_points > _LARGE

    def _network(self, variant: Any) -> Network:
        """The network that a variant describes."""
        return variant

    def _drifted(self, variant: Any) -> Network:
        """The same, but for what is only adjusted when a bench is set up."""
        return self._network(variant)

    def _assemble(
        self, effort: int | Effort, refinement: int, calibration: Calibration | None
    ) -> None:
        network, covering = self.design, self._covering
        self._forget()
        self.effort, self.refinement = Effort.of(effort), refinement
        self.plan = BenchPlan(network, covering, refinement, effort)
        if refinement == 1:
            _refuse_large_cells(network, self.plan)
            _refuse_large_plates(network, self.plan)

        @cache
        def bare_plan() -> BenchPlan:
            bare = [other.without_media() for other in covering]
            return BenchPlan(network.without_media(), bare, refinement, effort)

        self._bare_plan = bare_plan
        self._workshop = self._workshop_for(network)
        self.calibration = calibration or self._workshop.calibrate()

    def _workshop_for(self, network: Network) -> Workshop:
        return Workshop(network, self.plan, self._bare_plan)

    def _holding(self) -> Self:
        """This set-up if it meets the tolerance, or else the first finer one that does."""
        return self._refined(self.trials(), self.sampling_error, lambda setup: setup.bench())

    def _refined(
        self, trials: Sequence[Trial], error: float, bench_of: Callable[[Self], Bench]
    ) -> Self:
        """A set-up whose bench meets the tolerance on `trials`, on which this one has `error`."""
        setup, tolerance = self, self.design.tolerance
        while error > tolerance:
            efforts = next_efforts(setup.effort, error, tolerance)
            if setup.plan.cell_points:
                # The error does not fall evenly, so two steps may help where one does not.
                tries = efforts, longer_efforts(setup.effort, error, tolerance)
                ranked = (setup._best_first(each, trials, error, bench_of) for each in tries)
                best = next(filter(None, ranked), [])
                # The overall step stays in the list, since it also acts outside the media.
                efforts = best + [each for each in efforts if each.overall > setup.effort.overall]
            setup = setup._first_of(efforts, error)
            error = _gauge_of(bench_of(setup)).error(trials)
        return setup

    def _best_first(
        self,
        efforts: list[Effort],
        trials: Sequence[Trial],
        error: float,
        bench_of: Callable[[Self], Bench],
    ) -> list[Effort]:
        """Those that help, by how much of the error each removes for the points that it adds."""
        planned, worths = [], dict.fromkeys(efforts, 0.0)
        for effort in efforts:
            with suppress(SamplingError, SettingsError):
                planned.append(self._like(effort, self.refinement, self.calibration))
        errors = _gauge_of(bench_of(self)).errors_of([bench_of(each) for each in planned], trials)
        for each, left in zip(planned, errors, strict=True):
            growth = each.plan.cell_points / self.plan.cell_points
            worths[each.effort] = worth(error, max(left, self.design.tolerance / 2), growth)
        useful = (each for each in efforts if worths[each] > WORTHWHILE)
        return sorted(useful, key=lambda each: -worths[each])

    def _first_of(self, efforts: list[Effort], error: float) -> Self:
        """The set-up at the first of these efforts that is not refused, calibrated afresh."""
        reason = "No finer grids are left to try."
        for effort in efforts:
            try:
                if effort not in self._finer:
                    finer = self._like(effort, self.refinement, self._given)
                    _ = finer._relaxed  # Its error must be measurable too.
                    self._finer[effort] = finer
                return self._finer[effort]
            except (SamplingError, SettingsError) as refusal:
                reason = f"Finer grids are refused: {refusal}"
        single = self.design.precision == "complex64" and error < _ROUNDING
        fix = "Set sampling.precision = complex128, or raise" if single else "Raise"
        raise SamplingError(
            f"sampling.tolerance = {self.design.tolerance:g}: this bench's error is {error:.2g}. "
            f"{fix} sampling.tolerance to {min(1.5 * error, 0.1):.2g}. {reason}"
        )

    @cached_property
    def _relaxed(self) -> Self:
        return self._like(self.effort, 2 * self.refinement, self.calibration)

    def _like(self, effort: int | Effort, refinement: int, calibration: Calibration | None) -> Self:
        other = self._copy()
        other._assemble(effort, refinement, calibration)
        return other

    def _copy(self) -> Self:
        other = copy(self)
        other._forget()
        return other

    def _forget(self) -> None:
        self._finer: dict[Effort, Self] = {}
        for measured in ("sampling_errors", "_relaxed"):
            vars(self).pop(measured, None)


def _gauge_of(bench: Bench) -> Gauge:
    assert bench.gauge is not None
    return bench.gauge


def _refuse_large_cells(network: Network, plan: BenchPlan) -> None:
    """A cell's grid grows quickly with the beam's brightness and its detail."""
    most = MAX_ROW_POINTS if network.probe.source else MAX_CELL_POINTS
    if (points := plan.cell_points) > most:
        raise SettingsError(
            f"The cells need {points:,} points over all their slices, past the limit of "
            f"{most:,}. Lower the laser's power (laser.drive, or the source's power), "
            "raise the pitches or sampling.tolerance, or put a stop before "
            f"{' and '.join(medium.name for medium in network.media)}."
        )


def _refuse_large_plates(network: Network, plan: BenchPlan) -> None:
    link = max(plan.main.links, key=lambda each: each.largest)
    if network.probe.source and link.largest > MAX_ROW_POINTS:
        raise SettingsError(
            f"A plane between {link.labels[0]} and {link.labels[1]} needs {link.largest:,} points, "
            f"past the limit of {MAX_ROW_POINTS:,}. Weaken the aberrations there, starting with "
            "those of the highest order."
        )
