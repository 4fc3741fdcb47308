"""Joins the two axes of a run into operators, contracting each modulator with its neighbours."""

from functools import reduce
from itertools import pairwise

import numpy as np

from counterlight.engine.chains import AxisChains, Joint
from counterlight.engine.operators import AxisMatrix, Operator, Pointwise, Sandwich
from counterlight.engine.rims import inscribed_share, open_share
from counterlight.engine.run import Accuracy
from counterlight.errors import TooLargeError
from counterlight.optics.arrays import Scalar, Values, contract, is_traced, namespace
from counterlight.optics.element import Modulator
from counterlight.optics.grid import MAX_SAMPLES, Direction
from counterlight.optics.unknowns import known_part

SMALL_TENSOR = 4_000_000


def alone(axis: AxisChains) -> list[Operator]:
    """The operators of an axis that nothing couples to the other."""
    return [AxisMatrix(factor, axis.direction) for factor in axis.split(0) if factor is not None]


def fuse(
    rows: AxisChains, columns: AxisChains, wavelength: Scalar, accuracy: Accuracy
) -> tuple[Operator, ...]:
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
            steps.append(_plates(following[0], following[1], wavelength, accuracy.negligible))
    return tuple(steps)


def _plates(rows: Joint, columns: Joint, wavelength: Scalar, tolerance: float) -> Pointwise:
    """The product of the plates and round stops on one plane."""
    y, x = rows.nodes.positions[:, None], columns.nodes.positions[None, :]
    stops = [screen for screen in rows.screens if screen.rims()]
    plates = [screen for screen in rows.screens if not screen.rims()]
    mask, unknown = np.ones((len(y), x.size)), None
    for plate in plates:
        mask = mask * plate.transmission(y, x, wavelength)
    # A traced formula that turns NaN shows as NaN in the result, and needs no watching.
    tabulated = any(plate.tabulated for plate in plates)
    if tabulated or not is_traced(mask):
        mask, unknown = known_part(mask)
    if unknown is not None:
        unknown = reduce(
            lambda rest, stop: rest * stop.transmission(y, x, wavelength), stops, unknown
        )
    rims = [rim for stop in stops for rim in stop.rims()]
    if rows.boxed and columns.boxed and len(rims) == 1 and stops[0].edges("x") is not None:
        mask = mask * inscribed_share(rows.nodes.count, columns.nodes.count).copy()
    elif rims:
        mask = mask * open_share(rims, rows.nodes, columns.nodes, tolerance)
    return Pointwise(mask, unknown, smooth=not rims and not tabulated)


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
        positions, pixels = joint.nodes.positions, modulator.pixels(direction)
        assert pixels is not None
        count = len(positions)
        self.direction: Direction = direction
        self.arriving, self.leaving = arriving, leaving
        self.factors = modulator.factors(direction, pixels.index_at(positions), positions)
        before = count if arriving is None else arriving.shape[1]
        after = count if leaving is None else len(leaving)
        self.terms = self.factors.shape[0] * self.factors.shape[1]
        self.before, self.count, self.after = before, count, after
        self.contracts = self.terms * before * after <= max(SMALL_TENSOR, count * (before + after))

    @property
    def points(self) -> int:
        return self.after if self.contracts else self.count

    def loose(self, matrix: Values | None) -> list[Operator]:
        return [] if self.contracts or matrix is None else [AxisMatrix(matrix, self.direction)]

    def tensor(self) -> Values:
        """The factors, `contracted` with the matrices on either side if that pays."""
        if not self.contracts:
            return self.factors
        count = self.factors.shape[-1]
        into, out = (np.eye(count) if m is None else m for m in (self.arriving, self.leaving))
        return contracted(out, self.factors, into)


def contracted(out: Values, factors: Values, into: Values) -> Values:
    """T[m, i, p, q] = Σ out[p, n] factors[m, i, n] into[n, q]."""
    if namespace(factors) is not np:
        return contract("pn,min,nq->mipq", out, factors, into)

    def block(terms: np.ndarray) -> Values:
        lit = np.flatnonzero(terms.any(axis=0))
        return contract("pn,mn,nq->mpq", out[:, lit], terms[:, lit], into[lit])

    # Each factor is zero outside its own block, which saves all but a sliver of the work.
    blocks = [block(terms) for terms in factors.swapaxes(0, 1)]
    return namespace(blocks).stack(blocks, axis=1)


def _is_quicker_point_by_point(rows: _Side, columns: _Side) -> bool:
    """Whether forming the modulator's plane takes fewer products than summing its terms."""

    def by_terms(first: _Side, second: _Side) -> int:
        mixing = first.terms * second.terms / len(first.factors)
        return (
            first.after
            * second.before
            * (first.terms * first.before + mixing + second.terms * second.after)
        )

    there = rows.count * columns.before * (rows.before + columns.count)
    back = rows.after * columns.count * (rows.count + columns.after)
    return there + back < min(by_terms(rows, columns), by_terms(columns, rows))


def _sandwiched(modulator: Modulator, rows: _Side, columns: _Side) -> list[Operator]:
    if _is_quicker_point_by_point(rows, columns):
        rows.contracts = columns.contracts = False
    if rows.points * columns.points > MAX_SAMPLES:
        raise TooLargeError(
            f"{modulator.label} needs {rows.points} × {columns.points} points, past the limit of "
            f"{MAX_SAMPLES}."
        )
    return [
        *rows.loose(rows.arriving),
        *columns.loose(columns.arriving),
        Sandwich(modulator.coefficients(), rows.tensor(), columns.tensor(), modulator.name),
        *columns.loose(columns.leaving),
        *rows.loose(rows.leaving),
    ]
