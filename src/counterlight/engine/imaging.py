"""Puts hard edges on the plane that they are imaged to, where nothing stops the light between.

An edge sends waves out at all angles, and an ideal relay brings them all together again. To follow
them would take points without end. But the image is simply the object, magnified.
"""

from dataclasses import replace
from itertools import groupby, pairwise
from math import prod

import equinox as eqx
import jax
import numpy as np

from counterlight.engine.operators import Flip, Operator
from counterlight.engine.run import Parts, Run
from counterlight.optics.angular_spectrum import KeptWindow, Transfer
from counterlight.optics.arrays import Scalar, namespace
from counterlight.optics.element import Element, Gap, Modulator, Screen, trace
from counterlight.optics.grid import DIRECTIONS, Direction, Grid
from counterlight.optics.images import Magnification, image_of
from counterlight.optics.rays import Rays

_SOURCE = -1
"""Stands for the source's flat pixels, among the indices of a run's parts."""

_FOCUS = 1e-5
"""An image is in focus to within so many wavelengths, which leaves room only for rounding."""


class Imaging:
    """The screens of a run that can move to a later plane, and the run that this leaves.

    Attributes:
        moves: The index of the part before which each screen is to stand, by its own index.
        gathered: The same optics, with those screens moved.
        first_steps: What takes values on the run's own start to those on the gathered one's.
    """

    def __init__(self, run: Run, moves: dict[int, int]) -> None:
        self.moves, self._wavelength = moves, run.accuracy.wavelength
        self._planned = {
            index: jax.tree.map(float, _between(run.parts, index, to))
            for index, to in moves.items()
        }
        self.gathered = replace(run, variants=[self.gather(parts) for parts in run.variants])
        self.first_steps: list[Operator] = []
        if _SOURCE in moves:
            sizes = dict(zip(DIRECTIONS, self._magnifications(_SOURCE), strict=True))
            light = run.light and {
                d: run.light[d].through([Rays(a=scale, d=1 / scale, height=shift)])
                for d, (scale, shift) in sizes.items()
            }
            start = Grid(*(size.axis(run.start[d]) for d, size in sizes.items()))
            self.gathered = replace(self.gathered, start=start, light=light)
            self.first_steps = [Flip(d) for d, size in sizes.items() if size.scale < 0]

    @classmethod
    def find(cls, run: Run) -> "Imaging | None":
        moves: dict[int, int] = {}
        carried: list[int] = []
        for (first, here), (last, there) in pairwise(_planes(run)):
            carried += here
            if _can_move(run, carried, there, first, last):
                moves |= dict.fromkeys(carried, last)
            else:
                carried = []
        return cls(run, moves) if moves else None

    def holds_for(self, parts: Parts) -> bool:
        """Whether the images are where they were planned. Traced ones may be on the move."""
        return all(
            _same_image(_between(parts, index, to), self._planned[index], self._wavelength)
            for index, to in self.moves.items()
        )

    def gather(self, parts: Parts) -> Parts:
        """The parts of the gathered run."""
        start = self.moves.get(_SOURCE, 0)
        gathered: list[Element] = []
        if start:
            y, x = self._planned[_SOURCE]
            optics = (part for part in parts[:start] if not isinstance(part, Screen))
            gathered.append(_Wavefront(y, x, prod(part.amplitude() for part in optics)))
        for index in range(start, len(parts) + 1):
            gathered += [
                image_of(screen, *self._magnifications(moved))
                for moved, to in self.moves.items()
                if to == index and moved != _SOURCE and isinstance(screen := parts[moved], Screen)
            ]
            gathered += parts[index : index + 1] if index not in self.moves else ()
        return tuple(gathered)

    def _magnifications(self, index: int) -> list[Magnification]:
        return [Magnification(rays.a, rays.height) for rays in self._planned[index]]


class _Wavefront(Element):
    """What imaging does to light besides magnifying it: it curves, tilts and delays it."""

    y: Rays = eqx.field(static=True)
    x: Rays = eqx.field(static=True)
    factor: Scalar

    def amplitude(self) -> Scalar:
        return self.factor * (-1j) ** sum(round(rays.gouy / np.pi) for rays in (self.y, self.x))

    def advance(self, rays: Rays, direction: Direction) -> Rays:
        own: Rays = getattr(self, direction)
        rays = rays.focus(-own.c / own.a, own.height).steer(own.slope)
        return rays._replace(path=rays.path + own.path - own.slope * own.height)


def _planes(run: Run) -> list[tuple[int, list[int]]]:
    """Each plane with screens or flat pixels: an index on it, and the indices of what it holds."""
    gaps_passed = np.cumsum([isinstance(part, Gap) for part in run.parts]).tolist()
    found = [(gaps_passed[n], n) for n, part in enumerate(run.parts) if isinstance(part, Screen)]
    if run.start.y.fill or run.start.x.fill:
        found.insert(0, (0, _SOURCE))
    groups = [[n for _, n in group] for _, group in groupby(found, lambda each: each[0])]
    planes = [(max(group[0], 0), group) for group in groups]
    has_pixels = run.end and (run.end.y.fill or run.end.x.fill) and run.reading != "irradiance"
    if has_pixels and planes and run.has_gap(planes[-1][0], len(run.parts)):
        planes.append((len(run.parts), []))
    return planes


def _can_move(run: Run, carried: list[int], there: list[int], first: int, last: int) -> bool:
    """Whether hard edges on the plane at `first` are imaged to the plane at `last`."""
    moving, met = (
        [part for n in indices if n != _SOURCE and isinstance(part := run.parts[n], Screen)]
        for indices in (carried, there)
    )
    rims = any(screen.rims() for screen in moving)
    straight = any(screen.edges(d) or screen.pixels(d) for screen in moving for d in DIRECTIONS)
    if not (rims or straight or _SOURCE in carried):
        return False
    if any(isinstance(screen, Transfer | KeptWindow) for screen in moving + met):
        return False
    if sum(isinstance(screen, Modulator) for screen in moving + met) > 1:
        return False
    start = min(first, *carried)
    (y, x), *others = (_between(parts, start, last) for parts in run.variants)
    stays_round = not rims or bool(np.isclose(abs(y.a), abs(x.a), rtol=1e-12, atol=0))
    wavelength = run.accuracy.wavelength
    return stays_round and all(_same_image(each, (y, x), wavelength) for each in [(y, x), *others])


def _between(parts: Parts, first: int, last: int) -> tuple[Rays, Rays]:
    y, x = (trace(parts[max(first, 0) : last], direction) for direction in DIRECTIONS)
    return y, x


def _same_image(found: tuple[Rays, Rays], planned: tuple[Rays, Rays], wavelength: float) -> bool:
    return namespace(found) is np and all(
        rays.images(_FOCUS * wavelength) and np.allclose(rays, same, rtol=1e-12, atol=1e-15)
        for rays, same in zip(found, planned, strict=True)
    )
