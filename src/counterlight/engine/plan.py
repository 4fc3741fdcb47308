"""The sampling plan of a whole train."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import cached_property
from math import prod
from typing import Any

import equinox as eqx
import jax
import numpy as np

from counterlight.engine.bound import BoundTrain, Passage
from counterlight.engine.fitting import sampling_error
from counterlight.engine.guards import (
    brightness_limits,
    refuse_gain,
    refuse_too_bright,
    refuse_unsettled,
)
from counterlight.engine.layout import Layout
from counterlight.engine.link import Link
from counterlight.engine.planner import Planner, is_wasteful
from counterlight.engine.ranges import SLACK, Ranges
from counterlight.engine.run import Accuracy, Effort, Parts, planning
from counterlight.engine.taps import Tap, light_extent
from counterlight.errors import OutgrownError, SamplingError, TooLargeError, TooSteepError
from counterlight.optics.angular_spectrum import Transfer
from counterlight.optics.arrays import Scalar, is_traced, known_values, namespace, refuse_if
from counterlight.optics.element import Sampling
from counterlight.optics.field import Field
from counterlight.optics.grid import Grid
from counterlight.optics.train import BeamSplitter, Train

_FEW_VALUES = 32


class Plan:
    """Grids for every plane of `train`, for any field on `grid` at `wavelength`.

    The answer is within `tolerance` of the continuous physics, or it is refused with a fix. The
    plan is made once, from plain numbers. Its methods then work under `jit`, `vmap` and `grad`.

    Args:
        train: The optics.
        grid: Of the fields that will be sent.
        wavelength: In metres.
        output: The last plane's grid. By default, one that holds the light.
        tolerance: The RMS error allowed in the output field, as a share of its RMS.
        covering: Trains at the ends of the ranges over which the train's scalars will vary.
        field: A field on `grid`, or a batch. The plan is then made only for light within its
            extent, band and brightness, which can be far smaller, and refuses any other.
        refinement: 2 halves every pitch, widens every window and band, doubles the slices and
            takes no shortcuts, as `error` does.
        effort: For a caller that measures the error itself, as a bench does: guess how much faint
            light matters, in place of following it all. Start at 0, and go up until it holds.
        intensity: For use with `bind`. The train ends on enough points in each of the output's
            pixels to integrate |E|², and not on the pixels' means. `links[-1].areas` weights them.
    """

    def __init__(
        self,
        train: Train,
        grid: Grid,
        wavelength: float,
        *,
        output: Grid | None = None,
        tolerance: float = 1e-3,
        covering: Sequence[Train] = (),
        field: Field | None = None,
        refinement: int = 1,
        effort: int | Effort | None = None,
        intensity: bool = False,
    ) -> None:
        self._trains, wavelength, field = known_values(([train, *covering], wavelength, field))
        if is_traced(self._trains, wavelength, field):
            raise SamplingError("Make the plan outside jit and vmap, and use it inside them.")
        if not 1e-12 <= tolerance <= 0.1 or not wavelength > 0:
            raise SamplingError(
                "A plan needs a tolerance from 1e-12 to 0.1 and a positive wavelength, "
                f"not {tolerance} and {wavelength}."
            )
        self.grid, self.wavelength = grid, float(wavelength)
        self.tolerance, self.refinement = float(tolerance), refinement
        accuracy = Accuracy(self.wavelength, self.tolerance, refinement)
        accuracy = accuracy if effort is None else accuracy.at_effort(effort)
        self._ranges = Ranges(self._trains)
        variants, reading = list(map(_parts, self._trains)), "irradiance" if intensity else "points"
        self._planner = planner = Planner(variants, grid, output, accuracy, reading)
        self._taps: dict[tuple, Tap] = {}
        self._layout: Layout | None = None
        self._latest: tuple[Any, Layout] | None = None
        if field is not None:
            self._expect(field, grid, "field")
        try:
            self._layout = planner.for_fields_like(field) if field else planner.for_any_field()
        except (TooLargeError, TooSteepError) as refusal:
            # The grid could hold light that is out of reach. The fields that come may not.
            if field or effort is not None or not planner.suits_a_smooth_beam():
                raise
            self._refusal = refusal
        self._brightest = brightness_limits(self._layout, field) if self._layout else []

    @property
    def layout(self) -> Layout:
        """The grids. A plan that can only serve the fields that it sees has none of its own."""
        if self._layout is None:
            raise TooLargeError(str(self._refusal), "Or make the plan with the `field` to be sent.")
        return self._layout

    @property
    def output(self) -> Grid:
        return self._planner.output or self.layout.output

    @property
    def links(self) -> list[Link]:
        return self.layout.links

    @property
    def samplings(self) -> list[Sampling]:
        return self.layout.samplings

    def forward(self, train: Train, field: Field, at: str = "", grid: Grid | None = None) -> Field:
        """Send a field through the train.

        Args:
            train: The planned one, or one with other values within the planned ranges.
            field: On the plan's grid. It may be a batch.
            at: The name of a plane to stop at. By default, the field that leaves the train is
                returned.
            grid: For that plane. By default, one that holds the light.
        """
        wavelength = self._expect(field, self.grid, "field")

        def send(layout: Layout) -> Field:
            parts = self.parts(train)
            passage = self._pump(layout, parts, wavelength, field)[1]
            if at:
                return self._tap(layout, at, grid, False, False).field(train, passage, wavelength)
            leaving = Field(passage.leaving, layout.output, field.wavelength)
            return refuse_gain(layout, parts, field, leaving)

        return self._on_a_layout(send, train, field)

    def backward(
        self,
        train: Train,
        probe: Field,
        pump: Field | None = None,
        at: str = "",
        grid: Grid | None = None,
    ) -> Field:
        """Send a weak probe back from the output.

        This is the transpose: Σ b · forward(a) dA = Σ a · backward(b) dA, with no conjugates.

        Args:
            train, at, grid: As for `forward`.
            probe: On the plan's `output`.
            pump: A forward field. The probe crosses each medium as this one leaves it.
        """
        if pump is not None:
            self._expect(pump, self.grid, "pump")

        def send(layout: Layout, pump: Field | None = None) -> Field:
            # A probe need not keep to what is known of the forward light.
            with planning():
                layout = self._for_any_probe if layout is self._layout else layout.returning()
            if layout.reading_link.coarse_end and self._planner.output is not None:
                raise SamplingError(layout.reading_link.coarse_end)
            parts, wavelength = self.parts(train), self._expect(probe, layout.output, "probe")
            if pump is None:
                bound, pumped = layout.bind(parts, wavelength, probe.values.dtype), None
            else:
                bound, pumped = self._pump(layout, parts, wavelength, pump, probe.values.dtype)
            passage = bound.backward(probe.values, pumped)
            if at:
                return self._tap(layout, at, grid, True, False).field(train, passage, wavelength)
            return Field(passage.leaving, self.grid, probe.wavelength)

        if pump is not None and self._planner.nonlinear:
            return self._on_a_layout(lambda layout: send(layout, pump), train, pump)
        try:
            return send(self.layout)
        except TooLargeError, TooSteepError, OutgrownError:
            if at or self._planner.nonlinear:
                raise
        # No one layout serves every probe, so this one is sent through the train turned round.
        return self._turned_round(probe).forward(_reversed(train), probe)

    def error(self, train: Train, field: Field, probe: Field | None = None) -> float:
        """An estimate of the error of `forward`, and without media of `bind`, over the RMS.

        It is the change when every assumption of the plan is relaxed: finer points, wider windows
        and bands, no stop left out and no shortcuts. It is in double precision, except with media
        at a tolerance of 0.001 or more. With a `probe`, it is the larger of that and the error of
        `backward`. It cannot be traced. Where the relaxed plan would be too large or too steep, it
        is the change at three times the tolerance.
        """
        train, field, probe = known_values((train, field, probe))
        if is_traced(train, field, probe):
            raise SamplingError("Estimate the error outside jit and vmap.")
        wavelength = self._expect(field, self.grid, "field")

        def estimate(layout: Layout) -> float:
            if layout.nonlinear:  # So that it is the layout on which `forward` would end.
                self._pump(layout, self.parts(train), wavelength, field)
            if probe is not None:
                layout = layout.returning()
                self._expect(probe, layout.output, "probe")
            sent = field.values, probe and probe.values
            try:
                other = layout.relaxed()
            except TooLargeError, TooSteepError:
                other = layout.loosened()
            parts = self.parts(train)
            return sampling_error(layout, other, parts, wavelength, *sent, cautious=True)

        with planning():
            return self._on_a_layout(estimate, train, field)

    def bind(self, train: Train, dtype: Any = np.complex64) -> BoundTrain:
        """Build the operators once, to send many fields through the same train."""
        layout, dtype = self.layout, np.result_type(dtype, np.complex64)
        bound = layout.bind(self.parts(train), self.wavelength, dtype, self._is_planned(train))
        return replace(bound, limits=layout.limits)

    def tap(
        self, name: str, grid: Grid | None = None, backward: bool = False, intensity: bool = False
    ) -> Tap:
        """Plan the branch to a named plane. It is sampled apart from the main path."""
        return self._tap(self.layout, name, grid, backward, intensity)

    def extent(self, name: str) -> Grid:
        """One pixel that covers the forward light at a named plane, out to its second fringe."""
        self._trains[0].require(name)
        with planning():
            return light_extent(self.layout, name)

    def describe(self) -> list[dict[str, Any]]:
        """The planes that are sampled, in order, with the number of points along each axis."""
        return self.layout.describe()

    def place(self, name: str) -> int:
        """The index of a named slab, in `samplings` and in a passage's states."""
        return self.layout.labels.index(name) - 1

    def parts(self, train: Train) -> Parts:
        """A train's simple elements, once it is known to lie in the planned range."""
        return _parts(_with_plain_scalars(self._ranges.checked(train)))

    def _is_planned(self, train: Train) -> bool:
        """Only then are plates cut down to a few terms, as that is not smooth in the values."""
        return not is_traced(train) and bool(eqx.tree_equal(known_values(train), self._trains[0]))

    def _on_a_layout[Result](
        self, work: Callable[[Layout], Result], train: Train, field: Field
    ) -> Result:
        """Work on the plan's own layout, unless this field needs another or a far smaller one."""
        own = self._layout
        suits = own and (own.limits or not is_wasteful(own) or own.links[-1].run.reading == "band")
        # Two grids that both leave an error can agree by chance on a few values.
        suits = suits and not (own and prod(own.output.shape) < _FEW_VALUES and self._coarser)
        if not suits and not is_traced(known_values(field)):
            with suppress(*((TooLargeError,) if own and not own.slabs else ())):
                return work(self._layout_of(train, field))
        try:
            return work(self.layout)
        except OutgrownError:
            if is_traced(train, field) or (self.layout.limits and self._planner.nonlinear):
                raise
            return work(self._layout_of(train, field))

    def _layout_of(self, train: Train, field: Field) -> Layout:
        """A layout for one known field, and for the train's present values if they are known."""
        sent = known_values((None if is_traced(train) else self._ranges.checked(train), field))
        if self._latest is None or not eqx.tree_equal(self._latest[0], sent):
            planner = self._planner
            planner = replace(planner, output=self._layout.output) if self._layout else planner
            planner = planner if sent[0] is None else planner.only_for(_parts(sent[0]))
            self._latest = jax.tree.map(copy, sent), planner.for_field(sent[1])
        return self._latest[1]

    @cached_property
    def _for_any_probe(self) -> Layout:
        return self.layout.returning()

    def _turned_round(self, probe: Field) -> "Plan":
        first, *others = map(_reversed, self._trains)
        options: dict = {"tolerance": self.tolerance, "refinement": self.refinement}
        return Plan(
            first, probe.grid, self.wavelength, output=self.grid, covering=others, **options
        )

    def _pump(
        self, layout: Layout, parts: Parts, wavelength: Scalar, field: Field, dtype: Any = None
    ) -> tuple[BoundTrain, Passage]:
        """Bind the train and send a field forwards, checking all that the plan assumed of it."""
        dtype = dtype or field.values.dtype
        bound, own = layout.bind(parts, wavelength, dtype), self._layout
        # XLA would take far longer than NumPy to fold a fixed field into a program's first step.
        fixed = is_traced(bound) and not is_traced(field.values)
        values = np.asarray(field.values) if fixed else field.values
        if own is None or layout.limits is not own.limits:  # It was made for this very field.
            return bound, bound.forward(values)
        passage = replace(bound, limits=own.limits).forward(values)
        passage = refuse_too_bright(layout, bound, passage, self._brightest)
        if self._coarser is not None:
            leaving = self._coarser.bind(parts, wavelength, dtype).forward(values).leaving
            passage = refuse_unsettled(passage, leaving, self.tolerance)
        return bound, passage

    @cached_property
    def _coarser(self) -> Layout | None:
        """A layout to check the plan's own against, if that rests on rules that may not hold."""
        own = self.layout
        by_rules = own.limits is None and own.accuracy.window_fringes == np.inf
        if not (by_rules and self._planner.output and own.has_edges_before_a_medium):
            return None
        with planning():
            return own.coarsened()

    def _tap(
        self, layout: Layout, name: str, grid: Grid | None, backward: bool, intensity: bool
    ) -> Tap:
        key = name, grid, backward, intensity
        if layout is self._layout and key in self._taps:
            return self._taps[key]
        self._trains[0].require(name)
        with planning():
            tap = Tap(layout, self.parts, self._is_planned, *key)
        return self._taps.setdefault(key, tap) if layout is self._layout else tap

    def _expect(self, field: Field, grid: Grid, role: str) -> Scalar:
        """The field's wavelength, once it is known to suit the plan."""
        message = f"The {role} must be on {grid} at {self.wavelength} m"
        if field.grid != grid:
            raise SamplingError(f"{message}, but is on {field.grid}.")
        wavelength = field.wavelength if is_traced(field.wavelength) else float(field.wavelength)
        near = abs(wavelength / self.wavelength - 1) <= SLACK
        return refuse_if(
            namespace(wavelength).logical_not(near),
            wavelength,
            f"{message}, to within {SLACK:.0%}. Make a new plan for another wavelength.",
        )


def _parts(train: Train) -> Parts:
    parts = train.parts()
    arms = [each for part in parts if isinstance(part, BeamSplitter) for each in part.reflected()]
    if any(isinstance(part, Transfer) for part in (*parts, *arms)):
        return tuple(part.beyond_paraxial() for part in parts)
    return parts


def _reversed(train: Train) -> Train:
    return Train(train.parts()[::-1])


def _with_plain_scalars(train: Train) -> Train:
    """Turn untraced JAX scalars into Python numbers, which bind in double precision."""

    def convert(leaf: Any) -> Any:
        concrete = isinstance(leaf, jax.Array) and not is_traced(leaf)
        return leaf.item() if concrete and leaf.ndim == 0 else leaf

    return jax.tree.map(convert, train)
