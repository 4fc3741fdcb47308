"""Binds a planned route to values, and multiplies its matrices together."""

from functools import reduce
from itertools import pairwise
from math import erfc
from typing import NamedTuple

import numpy as np

from counterlight.engine.operators import AxisMatrix, Operator, Pointwise, Sandwich
from counterlight.engine.quadrature import gauss_points, interpolation, pixel_points
from counterlight.engine.route import Waypoint, passed_angles, step_rays
from counterlight.engine.survey import edges_of, taper_steepness
from counterlight.errors import SamplingError
from counterlight.optics.arrays import Values, contract, matmul, namespace
from counterlight.optics.element import Element, Modulator, Plate, Profile
from counterlight.optics.grid import MAX_SAMPLES, Direction

Points = tuple[Values, Values]
"""Positions and their quadrature weights."""

_SMALL_TENSOR = 4_000_000
_LONG = 1000
"""Past so many points, multiplying a chain out takes longer than it can save."""


class Joint(NamedTuple):
    """Screens that couple the axes, and the points at which one axis meets them."""

    screens: list
    positions: Values
    waypoint: Waypoint

    @property
    def modulator(self) -> Modulator | None:
        return self.screens[0] if isinstance(self.screens[0], Modulator) else None


class AxisChains:
    """One axis of a run: chains of matrices, with a joint between each chain and the next."""

    def __init__(
        self,
        route: tuple[Waypoint, ...],
        parts: tuple[Element, ...],
        direction: Direction,
        wavelength: float,
        tolerance: float,
        intensity: bool,
    ) -> None:
        self.parts, self.tolerance = parts, tolerance
        self.direction: Direction = direction
        self.chains: list[list[Values]] = [[]]
        self.joints: list[Joint] = []
        first, last = route[0], route[-1]
        source = self._leave(first, self._points(first))
        for start, end in pairwise(route):
            smooth_end = end is last and end.smooth_count > 0
            target = self._smooth_points(end) if smooth_end else self._points(end)
            rays = step_rays(parts, direction, start, end)
            kernel = rays.kernel(source[0], target[0], wavelength)
            if "spectrum" not in (start.kind, end.kind) and (start.cutoff or end.cutoff):
                leaving, arriving = passed_angles(rays, start, end, source[0], target[0])
                kernel = kernel * leaving[:, None] * arriving
            self.chains[-1].append(target[1][:, None] ** 0.5 * kernel * source[1] ** 0.5)
            if smooth_end:
                self._join(Plate, end, target[0])
                self.chains[-1].append(self._interpolation(end))
            self.chains[-1][-1] = self._shading(end)[:, None] * self.chains[-1][-1]
            if end is not last:
                source = self._leave(end, target)

        self.chains[0][0] = self._by_pixel(self.chains[0][0] * self._shading(first), first)
        if not intensity:
            self.chains[-1][-1] = self._by_pixel(self.chains[-1][-1].T, last).T

    def _leave(self, waypoint: Waypoint, points: Points) -> Points:
        """Pass a plane's modulator and plates, and return the points that light leaves from."""
        self._join(Modulator, waypoint, points[0])
        if waypoint.smooth_count:
            self.chains[-1].append(self._interpolation(waypoint).T)
            points = self._smooth_points(waypoint)
        self._join(Plate, waypoint, points[0])
        return points

    def _join(self, kind: type, waypoint: Waypoint, positions: Values) -> None:
        if screens := self._screens(waypoint, kind):
            self.joints.append(Joint(screens, positions, waypoint))
            self.chains.append([])

    def _smooth_points(self, waypoint: Waypoint) -> Points:
        return gauss_points(*waypoint.interval, waypoint.smooth_count)

    def _interpolation(self, waypoint: Waypoint) -> np.ndarray:
        """Plates and the kernel beyond them are smooth, so on pixels a polynomial will do."""
        positions, weights = self._points(waypoint)
        matrix = interpolation(*waypoint.interval, waypoint.smooth_count, positions)
        return weights[:, None] ** 0.5 * matrix / self._smooth_points(waypoint)[1] ** 0.5

    def _by_pixel(self, matrix: Values, waypoint: Waypoint) -> Values:
        """Sum a matrix's columns over each flat pixel."""
        if waypoint.kind != "pixels" or waypoint.axis is None:
            return matrix
        shares = (self._points(waypoint)[1] / waypoint.axis.sample_width) ** 0.5
        return (matrix * shares).reshape(len(matrix), -1, waypoint.count).sum(axis=-1)

    def _points(self, waypoint: Waypoint) -> Points:
        if (axis := waypoint.axis) is not None:
            if waypoint.kind == "pixels":
                return pixel_points(axis, waypoint.count)
            return axis.coordinates, np.full(axis.size, axis.pitch)
        low, high = self._opening(waypoint) if waypoint.kind == "opening" else waypoint.interval
        return gauss_points(low, high, waypoint.count)

    def _screens(self, waypoint: Waypoint, kind: type) -> list:
        return [self.parts[i] for i in waypoint.screens if isinstance(self.parts[i], kind)]

    def _opening(self, waypoint: Waypoint) -> tuple[Values, Values]:
        edges = edges_of(self._screens(waypoint, Element), self.direction) or [waypoint.interval]
        xp = namespace(edges)
        lows, highs = zip(*edges, strict=True)
        return reduce(xp.maximum, lows), reduce(xp.minimum, highs)

    def _shading(self, waypoint: Waypoint) -> Values:
        """What multiplies the field along this axis alone."""
        positions, weights = self._points(waypoint)
        shading = np.ones(waypoint.size)
        for screen in self._screens(waypoint, Profile):
            shading = shading * screen.profile(self.direction, positions)
        if waypoint.kind == "window":
            low, high = waypoint.interval
            depth = np.minimum(positions - low, high - positions) / waypoint.margin
            shading = (
                shading * np.vectorize(erfc)(taper_steepness(self.tolerance) * (0.5 - depth)) / 2
            )
        if waypoint.kind == "pixels" and waypoint.axis is not None:
            # An edge that crosses a pixel passes the covered share of each point's cell.
            low, high = self._opening(waypoint)
            xp = namespace(low, high)
            within = np.cumsum(weights.reshape(-1, waypoint.count), axis=1)
            tops = (waypoint.axis.coordinates[:, None] - within[:, -1:] / 2 + within).ravel()
            covered = xp.minimum(tops, high) - xp.maximum(tops - weights, low)
            shading = shading * xp.clip(covered / weights, 0, 1)
        return shading

    def alone(self) -> list[Operator]:
        """The operators of an axis that nothing couples to the other."""
        return [
            AxisMatrix(factor, self.direction) for factor in self.split(0) if factor is not None
        ]

    def split(self, place: int) -> tuple[Values | None, Values | None]:
        """A chain as two factors that meet at its narrowest plane, or as one if that is cheaper."""
        chain = self.chains[place]
        sizes = np.array([chain[0].shape[1], *(len(matrix) for matrix in chain)], float)
        opens = place > 0 and self.joints[place - 1].modulator is not None
        closes = place < len(self.joints) and self.joints[place].modulator is not None
        cut = int(sizes.argmin())
        before, after = _product(chain[:cut], from_end=True), _product(chain[cut:], from_end=False)
        worthwhile = sizes[cut] * (sizes[0] + sizes[-1]) < sizes[0] * sizes[-1]
        if opens and not closes:
            worthwhile = 2 * sizes[cut] <= sizes[-1]
        if closes and not opens:
            worthwhile = (1.2 if sizes[0] > _LONG else 2) * sizes[cut] <= sizes[0]
        if worthwhile or (opens and closes):
            return before, after
        whole = _product([m for m in (before, after) if m is not None], from_end=False)
        return (None, whole) if closes else (whole, None)


def _product(chain: list[Values], from_end: bool) -> Values | None:
    """Multiply matrices in the order that light meets them, starting from the narrow side."""
    if not chain:
        return None
    if from_end:
        return reduce(matmul, chain[::-1])
    return reduce(lambda product, matrix: matmul(matrix, product), chain)


def fuse(rows: AxisChains, columns: AxisChains, wavelength: float) -> tuple[Operator, ...]:
    """The operators of a run, with each modulator contracted with its neighbours."""
    axes = rows, columns
    splits = [[axis.split(place) for axis in axes] for place in range(len(rows.chains))]
    joints = [None, *zip(rows.joints, columns.joints, strict=True), None]
    steps: list[Operator] = []
    for place, (previous, following) in enumerate(pairwise(joints)):
        for side, joint in enumerate((previous, following)):
            if joint is None or joint[0].modulator is None:
                loose = [
                    AxisMatrix(factors[side], axis.direction)
                    for axis, factors in zip(axes, splits[place], strict=True)
                    if factors[side] is not None
                ]
                steps += sorted(loose, key=lambda step: len(step.matrix) / step.matrix.shape[1])
        if following is None:
            break
        if (modulator := following[0].modulator) is not None:
            sides = [
                _Side(modulator, axis.direction, joint, arriving[1], leaving[0])
                for axis, joint, arriving, leaving in zip(
                    axes, following, splits[place], splits[place + 1], strict=True
                )
            ]
            steps += _sandwiched(modulator, *sides)
        else:
            y, x = following[0].positions[:, None], following[1].positions[None, :]
            masks = (plate.transmission(y, x, wavelength) for plate in following[0].screens)
            steps.append(Pointwise(reduce(lambda first, second: first * second, masks)))
    return tuple(steps)


class _Side:
    """One axis of a modulator: its factors[m, i, n], and the matrices on either side of it."""

    def __init__(
        self,
        modulator: Modulator,
        direction: Direction,
        joint: Joint,
        arriving: Values | None,
        leaving: Values | None,
    ) -> None:
        count = joint.waypoint.size
        self.direction: Direction = direction
        self.arriving, self.leaving = arriving, leaving
        self.factors = modulator.factors(
            direction, np.arange(count) // joint.waypoint.count, joint.positions
        )
        before = count if arriving is None else arriving.shape[1]
        after = count if leaving is None else len(leaving)
        size = self.factors.shape[0] * self.factors.shape[1] * before * after
        self.contracts = size <= max(_SMALL_TENSOR, count * (before + after))
        self.points = after if self.contracts else count

    def loose(self, matrix: Values | None) -> list[Operator]:
        return [] if self.contracts or matrix is None else [AxisMatrix(matrix, self.direction)]

    def tensor(self) -> Values:
        """T[m, i, out, in] = Σ leaving[out, n] factors[m, i, n] arriving[n, in], if that pays."""
        if not self.contracts:
            return self.factors
        count = self.factors.shape[-1]
        into, out = (np.eye(count) if m is None else m for m in (self.arriving, self.leaving))
        if namespace(self.factors) is not np:
            return contract("pn,min,nq->mipq", out, self.factors, into)

        def block(terms: np.ndarray) -> Values:
            lit = np.flatnonzero(terms.any(axis=0))
            return contract("pn,mn,nq->mpq", out[:, lit], terms[:, lit], into[lit])

        # Each factor is zero outside its own block, which saves all but a sliver of the work.
        blocks = [block(terms) for terms in self.factors.swapaxes(0, 1)]
        return namespace(blocks).stack(blocks, axis=1)


def _sandwiched(modulator: Modulator, rows: _Side, columns: _Side) -> list[Operator]:
    if rows.points * columns.points > MAX_SAMPLES:
        raise SamplingError(
            f"{modulator.label} needs {rows.points} × {columns.points} points, past the limit of "
            f"{MAX_SAMPLES}. Put a relay with a smaller stop before or after it."
        )
    return [
        *rows.loose(rows.arriving),
        *columns.loose(columns.arriving),
        Sandwich(modulator.coefficients(), rows.tensor(), columns.tensor(), modulator.name),
        *columns.loose(columns.leaving),
        *rows.loose(rows.leaving),
    ]
