"""Binds one axis of a planned route to values, as chains of matrices.

Between matrices, a value is an amplitude times the root of its point's planned weight.
"""

from functools import reduce
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from counterlight.engine.rims import Nodes
from counterlight.engine.route import Route
from counterlight.engine.run import Parts
from counterlight.engine.stations import edges_of
from counterlight.engine.waypoint import Waypoint, step_kernel, step_rays
from counterlight.optics.arrays import (
    Scalar,
    Values,
    matmul,
    namespace,
    refuse_if,
    straight_through,
)
from counterlight.optics.element import Element, Modulator, Plate, Profile, Screen, trace
from counterlight.optics.grid import Direction
from counterlight.optics.quadrature import gauss_points, interpolation

_LONG = 1000
"""Past so many points, multiplying a chain out takes longer than it can save."""


class Joint(NamedTuple):
    """Screens that couple the axes, and the points at which one axis meets them.

    `boxed` says that the plane has one cell, which only one screen's edges bound.
    """

    screens: list
    nodes: Nodes
    boxed: bool = False

    @property
    def modulator(self) -> Modulator | None:
        return self.screens[0] if isinstance(self.screens[0], Modulator) else None


class AxisChains:
    """One axis of a run: chains of matrices, with a joint between each chain and the next.

    With `every_point`, the last plane's points are not averaged over its pixels.
    """

    def __init__(
        self,
        route: Route,
        parts: Parts,
        direction: Direction,
        wavelength: Scalar,
        every_point: bool,
    ) -> None:
        self.parts, self.wavelength = parts, wavelength
        self.direction: Direction = direction
        self.chains: list[list[Values]] = [[]]
        self.joints: list[Joint] = []
        first, last = route[0], route[-1]
        if first.imaged:
            self._start_on_last_points(first, last)
        else:
            self._follow(route)
        for image in last.images:
            self._cross_image(image, last)
        if last.kind == "cells" and not every_point:
            self._end_on_pixels(last)

    def _follow(self, route: Route) -> None:
        first, last = route[0], route[-1]
        nodes, shading = self._nodes(first)
        source = self._leave(first, nodes)
        for start, end in pairwise(route):
            own, own_shading = self._nodes(end)
            smooth_end = end is last and end.smooth_count > 0
            target = _smooth_points(end) if smooth_end else (own.positions, _weights(end))
            ends = start, end
            kernel = step_kernel(
                self.parts, self.direction, ends, source[0], target[0], self.wavelength
            )
            arriving = target[1] ** 0.5 * (1 if smooth_end else own_shading)
            self.chains[-1].append(arriving[:, None] * kernel * source[1] ** 0.5)
            if smooth_end:
                self._join(Plate, end, Nodes(target[0]))
                self.chains[-1].append(own_shading[:, None] * _interpolation(end, own))
            else:
                source = self._leave(end, own)
        if first.kind == "cells":
            self._start_on_pixels(first, shading)

    def _leave(self, waypoint: Waypoint, nodes: Nodes) -> tuple[Values, Values]:
        """Pass a plane's modulator and plates. Return the points and weights that light leaves."""
        self._join(Modulator, waypoint, nodes)
        points = nodes.positions, _weights(waypoint)
        if waypoint.smooth_count:
            self.chains[-1].append(_interpolation(waypoint, nodes).T)
            points = _smooth_points(waypoint)
            nodes = Nodes(points[0])
        self._join(Plate, waypoint, nodes)
        return points

    def _join(self, kind: type, waypoint: Waypoint, nodes: Nodes) -> None:
        if screens := self._screens(waypoint, kind):
            edged = edges_of(self._screens(waypoint, Element), self.direction)
            boxed = len(edged) == 1 and nodes.cells is not None and waypoint.bounded_by_edges
            self.joints.append(Joint(screens, nodes, boxed))
            self.chains.append([])

    def _shade(self, shading: Values) -> None:
        """Multiply the light by a function of this axis alone, which may pass any joint."""
        chain = next(chain for chain in reversed(self.chains) if chain)
        chain[-1] = shading[:, None] * chain[-1]

    def _start_on_pixels(self, first: Waypoint, shading: Values) -> None:
        """Spread each of the source's pixels over its points."""
        chain = self.chains[0]
        if chain:
            chain[0] = _by_pixel(chain[0] * shading, first)
        else:
            chain.append(shading[:, None] * _pixel_shares(first).T)

    def _end_on_pixels(self, last: Waypoint) -> None:
        """Take the mean over each of the output's pixels."""
        chain = self.chains[-1]
        if chain:
            chain[-1] = _by_pixel(chain[-1].T, last).T
        else:
            chain.append(_pixel_shares(last))

    def _start_on_last_points(self, first: Waypoint, last: Waypoint) -> None:
        """The source's pixels are imaged to the output, so nothing needs to be integrated."""
        assert first.axis is not None and last.axis is not None
        rays = step_rays(self.parts, self.direction, first, last)
        if last.kind == "cells":
            nodes, shading = self._nodes(first)
            self._start_on_pixels(
                first, shading * rays.image_factor(nodes.positions, self.wavelength)
            )
            self._leave(first, nodes)
            return
        points = last.axis.coordinates
        owners = first.axis.index_at(rays.object_of(points))[:, None] == np.arange(first.axis.size)
        scale = (last.axis.pitch / first.axis.sample_width) ** 0.5
        self.chains[0].append(scale * rays.image_factor(points, self.wavelength)[:, None] * owners)
        self._cross_image(first, last)

    def _cross_image(self, image: Waypoint, last: Waypoint) -> None:
        """Apply a plane's screens at the points that are imaged to the output's."""
        assert last.axis is not None
        rays = trace(self.parts[image.index : last.index], self.direction)
        positions = refuse_if(
            namespace(rays.b).logical_not(rays.images(2 * self.wavelength)),
            rays.object_of(last.axis.coordinates),
            f"The plan took {last.label} to be an image of the edges at {image.label}, and it no "
            "longer is. Make a new plan, or list trains out of focus in the plan's `covering`.",
        )
        xp, shading = (
            namespace(positions, self._screens(image, Screen)),
            self._profile(image, positions),
        )
        for axis in image.pixels:
            shading = shading * axis.is_lit(positions)
        straight = [screen for screen in self._screens(image, Screen) if not screen.rims()]
        for low, high in edges_of(straight, self.direction):
            # A point is either lit or dark. Its gradient is that of the power in its own pitch.
            depth = xp.minimum(positions - low, high - positions) * xp.abs(rays.a) / last.axis.pitch
            inside = 1.0 * (depth > 0)
            shading = shading * straight_through(inside * xp.clip(depth, 0, 1) / 2, inside)
        self._shade(shading)
        self._join(Modulator, image, Nodes(positions))
        self._join(Plate, image, Nodes(positions))

    def _nodes(self, waypoint: Waypoint) -> tuple[Nodes, Values]:
        """A plane's points, and what multiplies the field there along this axis alone.

        Cells end at a stop's present edges, so their points move with them, and gradients with
        respect to an edge are exact.
        """
        if waypoint.kind == "samples" and waypoint.axis is not None:
            return Nodes(waypoint.axis.coordinates), np.ones(waypoint.size)
        cells = waypoint.cells.copy()  # JAX remembers the precision that it first saw an array in.
        for low, high in edges_of(self._screens(waypoint, Element), self.direction):
            xp = namespace(cells, low, high)
            cells = xp.where(cells < low, low, xp.where(cells > high, high, cells))
        positions, weights = (each.ravel() for each in _in_cells(cells, waypoint.count))
        shading = weights / _weights(waypoint) * self._profile(waypoint, positions)
        if waypoint.taper:
            shading = shading * waypoint.taper.at(positions)
        return Nodes(positions, cells, waypoint.count), shading

    def _profile(self, waypoint: Waypoint, positions: Values) -> Values:
        shading = np.ones(len(positions))
        for screen in self._screens(waypoint, Profile):
            shading = shading * screen.profile(self.direction, positions)
        return shading

    def _screens(self, waypoint: Waypoint, kind: type) -> list:
        return [self.parts[i] for i in waypoint.screens if isinstance(self.parts[i], kind)]

    def split(self, place: int) -> tuple[Values | None, Values | None]:
        """A chain as two factors that meet at its narrowest plane, or as one if that is cheaper."""
        chain = self.chains[place]
        if not chain:
            return None, None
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


def _in_cells(cells: Values, count: int) -> tuple[Values, Values]:
    return gauss_points(cells[:, :1], cells[:, 1:], count)


def _weights(waypoint: Waypoint) -> np.ndarray:
    """The weight that each point has in the plan."""
    if waypoint.kind == "samples" and waypoint.axis is not None:
        return np.full(waypoint.size, waypoint.axis.pitch)
    return _in_cells(waypoint.cells, waypoint.count)[1].ravel()


def _smooth_points(waypoint: Waypoint) -> tuple[np.ndarray, np.ndarray]:
    return gauss_points(*waypoint.interval, waypoint.smooth_count)


def _interpolation(waypoint: Waypoint, nodes: Nodes) -> Values:
    """From the smooth points to those in the cells. Plates and kernels are polynomials there."""
    matrix = interpolation(*waypoint.interval, waypoint.smooth_count, nodes.positions)
    return _weights(waypoint)[:, None] ** 0.5 * matrix / _smooth_points(waypoint)[1] ** 0.5


def _owners(waypoint: Waypoint) -> np.ndarray:
    """1 where a cell lies in one of an end's pixels, indexed [cell, pixel]."""
    assert waypoint.axis is not None
    pixels = waypoint.axis.index_at(waypoint.cells.mean(axis=1))
    return 1.0 * (pixels[:, None] == np.arange(waypoint.axis.size))


def _shares(waypoint: Waypoint) -> np.ndarray:
    assert waypoint.axis is not None
    return (_weights(waypoint) / waypoint.axis.sample_width) ** 0.5


def _pixel_shares(waypoint: Waypoint) -> np.ndarray:
    """The matrix from an end's points to its pixels."""
    return _owners(waypoint).repeat(waypoint.count, axis=0).T * _shares(waypoint)


def _by_pixel(matrix: Values, waypoint: Waypoint) -> Values:
    """Sum a matrix's columns over each of an end's pixels."""
    assert waypoint.axis is not None
    by_cell = (matrix * _shares(waypoint)).reshape(len(matrix), -1, waypoint.count).sum(axis=-1)
    pixels = waypoint.axis.index_at(waypoint.cells.mean(axis=1))
    if np.array_equal(pixels, np.arange(waypoint.axis.size)):
        return by_cell
    return matmul(by_cell, _owners(waypoint))
