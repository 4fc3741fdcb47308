"""A planned linear run between two grids."""

from math import prod

import numpy as np

from counterlight.engine.fusion import AxisChains, fuse
from counterlight.engine.operators import LinearMap, Operator
from counterlight.engine.quadrature import pixel_points
from counterlight.engine.route import Router, Waypoint
from counterlight.engine.shortcuts import Convolution, Shortcut
from counterlight.engine.survey import Survey, Variants
from counterlight.errors import SamplingError
from counterlight.optics.element import Element, Plate, power_fringes
from counterlight.optics.grid import DIRECTIONS, MAX_SAMPLES, Axis, Direction, Grid, round_size


class Link:
    """The routes along both axes from `start` to `end`, which is chosen here if it is `None`.

    With `intensity`, `end` is made of pixels and the link gives the field at several points in
    each, so that a camera can integrate |E|². `exact_end` makes `end` work in both directions.
    """

    def __init__(
        self,
        variants: Variants,
        start: Grid,
        end: Grid | None,
        wavelength: float,
        tolerance: float,
        refinement: int,
        labels: tuple[str, str],
        *,
        exact_end: bool = False,
        intensity: bool = False,
    ) -> None:
        self.start, self.labels, self.intensity = start, labels, intensity
        self.wavelength, self.tolerance = wavelength, tolerance
        self.routes: dict[Direction, tuple[Waypoint, ...]] = {}
        self.shortcuts: dict[Direction, Shortcut | None] = {}
        self.coarse_end = ""
        if end in (None, start) and not intensity and all(part.passive for part in variants[0]):
            self.end = start
            return
        self.end = end or self._choose_end(variants, refinement)
        survey = Survey(variants, start, self.end, wavelength, tolerance, labels)
        for direction in DIRECTIONS:
            router = Router(survey, direction, exact_end or end is None)
            self.routes[direction] = router.route(refinement, intensity)
            self.shortcuts[direction] = Shortcut.find(
                self.routes[direction], variants, direction, wavelength
            )
            if pitch := router.finest_pitch(self.routes[direction]):
                self.coarse_end = (
                    f"The grid at {labels[1]} is too coarse to launch light backwards. "
                    f"Use a pitch of at most {pitch * 1e6:.3g} µm along {direction}."
                )
        self._refuse_large_plates(variants[0])

    @property
    def areas(self) -> np.ndarray:
        """The area that each value at the end stands for."""
        if not self.intensity:
            return np.asarray(self.end.sample_area)
        return np.outer(
            *(pixel_points(self.end[d], self.routes[d][-1].count)[1] for d in DIRECTIONS)
        )

    def bind(self, parts: tuple[Element, ...]) -> LinearMap:
        def chains(direction: Direction) -> AxisChains:
            route = self.routes[direction]
            return AxisChains(
                route, parts, direction, self.wavelength, self.tolerance, self.intensity
            )

        steps: list[Operator] = []
        if any(self.shortcuts.values()):
            for direction, shortcut in self.shortcuts.items():
                steps += (
                    [shortcut.bind(parts, self.wavelength)]
                    if shortcut
                    else chains(direction).alone()
                )
            # Rows are contiguous, so a convolution along x goes first.
            steps.sort(
                key=lambda step: not (isinstance(step, Convolution) and step.direction == "x")
            )
        elif self.routes:
            steps += fuse(chains("y"), chains("x"), self.wavelength)
        amplitude = prod(part.amplitude() for part in parts)
        ratio = (self.start.sample_area / self.areas) ** 0.5
        return LinearMap(tuple(steps), amplitude * ratio, amplitude / ratio)

    def _choose_end(self, variants: Variants, refinement: int) -> Grid:
        survey = Survey(variants, self.start, None, self.wavelength, self.tolerance, self.labels)

        def axis(direction: Direction) -> Axis:
            region = survey.arriving(direction, power_fringes(self.tolerance))[-1]
            low, high = region.positions
            pitch = self.wavelength / (2 * region.steepest * refinement)
            # The spare tenth lets an edge at the rim move, as it does in a gradient.
            return Axis(round_size(1.1 * (high - low) / pitch), pitch, (low + high) / 2)

        y, x = axis("y"), axis("x")
        if y.size * x.size > MAX_SAMPLES / 4 or max(y.size, x.size) > 8192:
            raise SamplingError(
                f"All the light at {self.labels[1]} would take {y.size} × {x.size} samples. "
                "Give that plane a grid that covers the part you need, or loosen the tolerance."
            )
        return Grid(y, x)

    def _refuse_large_plates(self, parts: tuple[Element, ...]) -> None:
        sizes = [
            {i: w.smooth_count or w.size for w in route for i in w.screens}
            for route in self.routes.values()
        ]
        for index, part in enumerate(parts):
            if isinstance(part, Plate) and sizes[0][index] * sizes[1][index] > MAX_SAMPLES:
                raise SamplingError(
                    f"The plane {part.label} needs {sizes[0][index]} × {sizes[1][index]} points, "
                    f"past the limit of {MAX_SAMPLES}. Put a smaller stop before or after it, or "
                    "loosen the tolerance."
                )
