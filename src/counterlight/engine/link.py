"""A planned linear run between two grids."""

from dataclasses import replace
from functools import cached_property
from math import hypot, prod

import jax
import numpy as np

from counterlight.engine.chains import AxisChains
from counterlight.engine.compaction import compacted
from counterlight.engine.fusion import alone, fuse
from counterlight.engine.imaging import Imaging
from counterlight.engine.light import Light
from counterlight.engine.operators import LinearMap, Operator
from counterlight.engine.phase_space import length
from counterlight.engine.rays_check import coarsest_pitch, refuse_steep_light
from counterlight.engine.route import Route, Router
from counterlight.engine.run import Parts, Run, planning
from counterlight.engine.shortcuts import Convolution, ExactShortcut, Shortcut
from counterlight.engine.survey import Survey
from counterlight.engine.waypoint import Waypoint
from counterlight.errors import TooLargeError
from counterlight.optics.angular_spectrum import STEEPEST_SINE, KeptWindow, Transfer, Truncation
from counterlight.optics.arrays import Scalar, refuse_if
from counterlight.optics.element import Element, Plate, Window, power_fringes
from counterlight.optics.grid import DIRECTIONS, MAX_SAMPLES, Axis, Direction, Grid, round_size
from counterlight.optics.plates import PhasePlate
from counterlight.optics.quadrature import pixel_points


class Link:
    """The routes along both axes of a run. Build one with `plan_link`.

    With `apart`, hard edges stay on their own planes even where they are imaged to others.

    Attributes:
        largest: The most points on any plane that is held in two dimensions.
        coarse_end: Why the last grid cannot launch light backwards, if it cannot.
    """

    def __init__(self, run: Run, apart: bool = False) -> None:
        assert run.end is not None
        self.run, self.start, self.end, self.labels = run, run.start, run.end, run.labels
        self.routes: dict[Direction, Route] = {}
        self.shortcuts: dict[Direction, Shortcut | None] = {}
        self.truncations: dict[int, Truncation] = {}
        self.coarse_end, self.largest = "", max(prod(run.start.shape), prod(run.end.shape))
        self.exact = ExactShortcut.find(run)
        self._imaging = None if apart else Imaging.find(run)
        if self._imaging:
            light = Light(run)
            for direction in DIRECTIONS:
                refuse_steep_light(light, direction)
            run = self._imaging.gathered
        if self.exact or (run.end == run.start and run.reading != "irradiance" and _is_empty(run)):
            return
        survey = Survey(run)
        self.truncations = survey.bands.truncations
        for direction in DIRECTIONS:
            refuse_steep_light(survey, direction)
            route = self.routes[direction] = Router(survey, direction).route()
            self.shortcuts[direction] = Shortcut.find(run, route, direction)
            if pitch := coarsest_pitch(survey, route, direction):
                self.coarse_end = (
                    f"The grid at {run.labels[1]} is too coarse to launch light backwards. Use a "
                    f"pitch of at most {pitch * 1e6:.3g} µm along {direction}, or give it a fill."
                )
        self._refuse_large_plates(run.parts)

    @property
    def areas(self) -> np.ndarray:
        """The area that each value at the end stands for."""
        if self.run.reading != "irradiance":
            return np.asarray(self.end.sample_area)
        return np.outer(
            *(pixel_points(self.end[d], self.routes[d][-1].count)[1] for d in DIRECTIONS)
        )

    def bind(self, parts: Parts, wavelength: Scalar, many: bool = False) -> LinearMap:
        """The operators for the parts' values. For `many` fields, more is multiplied out."""
        if self._imaging:
            if not self._imaging.holds_for(parts):
                return self._apart.bind(parts, wavelength, many)
            parts = self._imaging.gather(parts)
        parts = tuple(self._prepared(index, part, wavelength) for index, part in enumerate(parts))

        def chains(direction: Direction) -> AxisChains:
            every_point = self.run.reading == "irradiance"
            return AxisChains(self.routes[direction], parts, direction, wavelength, every_point)

        steps: list[Operator] = []
        if self.exact:
            steps.append(self.exact.bind(parts, wavelength))
        elif any(self.shortcuts.values()):
            for direction, shortcut in self.shortcuts.items():
                steps += (
                    [shortcut.bind(parts, wavelength)] if shortcut else alone(chains(direction))
                )
            # Rows are contiguous, so a convolution along x goes first.
            steps.sort(
                key=lambda step: not (isinstance(step, Convolution) and step.direction == "x")
            )
        elif self.routes:
            steps += fuse(chains("y"), chains("x"), wavelength, self.run.accuracy)
        if many:
            steps = list(compacted(tuple(steps), self.start.shape, self.run.accuracy.negligible))
        steps = (self._imaging.first_steps if self._imaging else []) + steps
        amplitude = prod(part.amplitude() for part in parts)
        ratio = (self.start.sample_area / self.areas) ** 0.5
        return LinearMap(tuple(steps), amplitude * ratio, amplitude / ratio)

    @cached_property
    def _apart(self) -> "Link":
        """For a relay whose lengths are traced, or have changed, and so may be out of focus."""
        try:
            with planning():
                return Link(self.run, apart=True)
        except TooLargeError as refusal:
            raise TooLargeError(
                f"Hard edges are imaged on to others by optics that may move. {refusal.cause}",
                "Keep the lenses and gaps between them as the plain numbers that were planned "
                "(equinox.filter_jit does), or put a stop in their Fourier plane.",
            ) from None

    def _prepared(self, index: int, part: Element, wavelength: Scalar) -> Element:
        """A part as this plan uses it. A plate's arrays are free, so its slope is checked here."""
        if isinstance(part, Transfer):
            return replace(part, truncation=self.truncations.get(index))
        if not isinstance(part, PhasePlate) or not any(map(np.ndim, jax.tree.leaves(part))):
            return part
        stops: dict[Direction, Waypoint] = {
            d: w for d, route in self.routes.items() for w in route if index in w.screens
        }
        if len(stops) < 2:  # It is read point by point.
            return part
        window: Window = {direction: stop.interval for direction, stop in stops.items()}
        for direction, stop in stops.items():
            allowed = 1.1 * stop.band + 0.5 / length(stop.interval)
            part = refuse_if(
                part.spread(direction, window, wavelength) > allowed,
                part,
                f"The plate at {stop.label} bends light further along {direction} than the planned "
                "one did. Make a new plan, or list a train with the strongest plate in `covering`.",
            )
        return part

    def _refuse_large_plates(self, parts: Parts) -> None:
        sizes = [
            {
                i: w.smooth_count or w.size
                for w in route
                for i in w.screens
                if not w.imaged or route[-1].kind == "cells"
            }
            for route in self.routes.values()
        ]
        for index, part in enumerate(parts):
            if isinstance(part, Plate):
                shape = [each.get(index, n) for each, n in zip(sizes, self.end.shape, strict=True)]
                self.largest = max(self.largest, prod(shape))
                if prod(shape) > MAX_SAMPLES * self.run.accuracy.refinement:
                    raise TooLargeError(
                        f"The plane {part.label} needs {shape[0]} × {shape[1]} points, past the "
                        f"limit of {MAX_SAMPLES}."
                    )


def plan_link(run: Run) -> Link:
    """Plan a run. Without a last grid, choose one that holds all but `tolerance` of the power."""
    if run.end is not None:
        return Link(run)
    acting = [part for part in run.parts if not part.passive]
    if not acting or isinstance(acting[-1], KeptWindow):
        return Link(replace(run, end=acting[-1].grid if acting else run.start))
    run = replace(run, end=_holding_grid(run))
    # Points cannot sum the power on the plane of a hard edge, nor be had cheaply just behind one.
    try:
        link = Link(run)
        if not any(_images_edges(route) for route in link.routes.values()):
            link.coarse_end = ""
            return link
    except TooLargeError:
        pass
    return Link(replace(run, reading="band"))


def _is_empty(run: Run) -> bool:
    return all(part.passive for part in run.parts)


def _images_edges(route: Route) -> bool:
    return route[0].imaged or any(image.hard for image in route[-1].images)


def _holding_grid(run: Run) -> Grid:
    survey, accuracy = Survey(run), run.accuracy
    fringes = power_fringes(accuracy.tolerance / accuracy.refinement**2)
    light = {direction: survey.arriving(direction, fringes) for direction in DIRECTIONS}
    fix = "Give that plane a grid that covers the part you need."
    for index, part in enumerate(run.parts):
        if isinstance(part, Transfer):
            spectra = (light[d][survey.place_of(d, index)].positions for d in DIRECTIONS)
            if hypot(*(max(map(abs, sines)) for sines in spectra)) > STEEPEST_SINE:
                raise TooLargeError(f"Light leaves for {run.labels[1]} at grazing angles.", fix)

    def axis(direction: Direction) -> Axis:
        region = light[direction][-1]
        low, high = region.positions
        pitch = accuracy.wavelength / (2 * region.steepest * accuracy.refinement)
        # The spare tenth lets an edge at the rim move, as it does in a gradient.
        return Axis(round_size(1.1 * (high - low) / pitch), pitch, (low + high) / 2)

    y, x = axis("y"), axis("x")
    if y.size * x.size > MAX_SAMPLES / 4 or max(y.size, x.size) > 8192:
        raise TooLargeError(
            f"All the light at {run.labels[1]} would take {y.size} × {x.size} samples.", fix
        )
    return Grid(y, x)
