"""One sampled plane of a route along one axis, and the kernel of a step between two."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import jax
import jax.scipy.special
import numpy as np
import scipy.special

from counterlight.engine.phase_space import Span
from counterlight.engine.run import Parts
from counterlight.engine.windows import Taper
from counterlight.optics.arrays import Scalar, Values, namespace
from counterlight.optics.element import Gap, trace
from counterlight.optics.grid import Axis, Direction
from counterlight.optics.rays import Rays


@dataclass(frozen=True)
class Waypoint:
    """A plane with either a grid's own `samples`, or Gauss points in `cells`.

    A cell is an interval on which everything is smooth: a whole opening or window, or the lit
    and open part of one pixel. A `spectrum` is a plane of one cell, whose positions are angles.

    Attributes:
        index: The plane lies just before this part of the run.
        screens: The indices of its screens among the parts.
        axis: The grid, at an end.
        pixels: Every set of flat pixels on the plane.
        band: The highest spatial frequency that the screens add.
        cutoff: The angle at which the band of band-limited samples ends.
        cuts: Whether the step to or from those samples has steeper rays than that.
        curvature: The power of the lens that flattens the light before its spectrum is taken.
        count: The number of points in each cell.
        smooth_count: If not zero, smooth plates lie on so many points of their own, not on cells.
        images: The planes that are imaged to this one, and use its points.
        hard: Whether the plane has any hard edge.
        bounded_by_edges: Whether nothing but its screens' hard edges bounds its one cell.
        imaged: Whether this first plane is imaged to the last one, and uses its points.
    """

    kind: Literal["samples", "cells", "spectrum"]
    index: int
    label: str
    interval: Span
    screens: tuple[int, ...] = ()
    axis: Axis | None = None
    pixels: tuple[Axis, ...] = ()
    taper: Taper | None = None
    band: float = 0.0
    cutoff: float | None = None
    hard: bool = False
    bounded_by_edges: bool = False
    cuts: bool = False
    curvature: float = 0.0
    count: int = 1
    smooth_count: int = 0
    images: tuple["Waypoint", ...] = ()
    imaged: bool = False

    @cached_property
    def cells(self) -> np.ndarray:
        """The low and high end of each cell, of shape (cells, 2)."""
        if not self.pixels:
            return np.array([self.interval])
        sides = (a.coordinates + side * a.sample_width for a in self.pixels for side in (-0.5, 0.5))
        breaks = np.unique(np.clip(np.concatenate(list(sides)), *self.interval))
        cells = np.stack([breaks[:-1], breaks[1:]], axis=1)
        kept = np.diff(breaks) > 1e-9 * min(axis.sample_width for axis in self.pixels)
        for axis in self.pixels:
            kept &= axis.is_lit(cells.mean(axis=1))
        return cells[kept]

    @property
    def size(self) -> int:
        if self.kind == "samples" and self.axis is not None:
            return self.axis.size
        return self.count * len(self.cells)


def step_rays(parts: Parts, direction: Direction, start: Waypoint, end: Waypoint) -> Rays:
    """The ray matrix from one waypoint to the next."""
    if end.kind == "spectrum":
        return Rays().focus(end.curvature, 0.0).to_spectrum()
    first = (
        Rays().to_spectrum(-1).focus(-start.curvature, 0.0) if start.kind == "spectrum" else None
    )
    return trace(parts[start.index : end.index], direction, first)


def step_kernel(
    parts: Parts,
    direction: Direction,
    ends: tuple[Waypoint, Waypoint],
    source: Values,
    target: Values,
    wavelength: Scalar,
) -> Values:
    """K[target, source], in 1/m, such that the field at a target is Σ K × field × weight."""
    start, end = ends
    rays = step_rays(parts, direction, start, end)
    on_one_plane = "spectrum" not in (start.kind, end.kind) and not any(
        isinstance(part, Gap) for part in parts[start.index : end.index]
    )
    if on_one_plane:  # One side is band-limited samples, so this is sinc interpolation.
        axis = start.axis if start.cutoff else end.axis
        assert axis is not None
        sinc = namespace(source, target).sinc((target[:, None] - source) / axis.pitch) / axis.pitch
        if start.cutoff:
            sinc = sinc + _without_ringing(axis, target) / axis.pitch
        return sinc * rays.image_factor(target[:, None] if start.cutoff else source, wavelength)
    kernel = rays.kernel(source, target, wavelength)
    for side, (stop, other) in enumerate((ends, ends[::-1])):
        # A spectrum that is the samples' own already ends where their band does.
        if stop.cuts and stop.axis is not None and (side or other.kind != "spectrum"):
            angles = rays.angles(source[None, :], target[:, None])[side]
            spreading = (rays.d if side else rays.a) / rays.b
            kernel = kernel * _within_band(angles, stop.axis, spreading, wavelength)
    return kernel


def _without_ringing(axis: Axis, positions: Values) -> Values:
    """What to add to sinc interpolation, so that a field cut off by its grid does not ring.

    The ripple is that of the samples missing beyond each rim, and falls only as 1 / distance.
    This term is zero at every sample, and for any field that has faded by the rim.
    """
    xp = namespace(positions)
    first = (positions[:, None] - axis.coordinates[0]) / axis.pitch
    depths = [xp.maximum(u + 0.5, 1e-3) for u in (first, axis.size - 1 - first)]
    inside = (1 - xp.exp(-((depths[0] / 3) ** 4))) * (1 - xp.exp(-((depths[1] / 3) ** 4)))
    ends = np.arange(axis.size) == 0, np.arange(axis.size) == axis.size - 1
    ripples = (
        xp.cos(np.pi * d) / (2 * np.pi * d) * end for d, end in zip(depths, ends, strict=True)
    )
    return inside * sum(ripples)


def _within_band(angles: Values, axis: Axis, spreading: Scalar, wavelength: Scalar) -> Values:
    """The factor by which limiting one end of a kernel to a grid's band changes it.

    A band is a slit in the spectrum, so this is a difference of two Fresnel integrals. It is 1 for
    a ray well inside the band, and 0 for one well outside, which the samples would fold back.

    Args:
        angles: The angle, at the grid, of the ray between each pair of points.
        spreading: How fast that angle changes across the grid, in radians per metre.
    """
    xp = namespace(angles, spreading, wavelength)
    fresnel = scipy.special.fresnel if xp is np else jax.scipy.special.fresnel
    edge = wavelength * axis.nyquist
    zone = xp.sqrt(xp.maximum(wavelength * xp.abs(spreading) / 2, (1e-9 * edge) ** 2))
    factor = 0j
    for side in (-1, 1):
        zones = (side * edge - angles) / zone
        sine, cosine = fresnel(xp.clip(zones, -1e5, 1e5))
        turn = xp.where(spreading > 0, -1j, 1j)
        ringing = (cosine + turn * sine) / (1 + turn)
        factor = factor + side * xp.where(xp.abs(zones) < 1e5, ringing, xp.sign(zones) / 2)
    # In a Fourier plane the factor is a step, whose gradient would be nothing but rounding.
    return (
        factor if xp is np else xp.where(zone < 1e-3 * edge, jax.lax.stop_gradient(factor), factor)
    )
