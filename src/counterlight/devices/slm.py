"""A phase-only modulator that shows a matrix as blocks of diagonal grating."""

from dataclasses import dataclass
from functools import cached_property

import equinox as eqx
import numpy as np
from jaxtyping import Complex, Float, Int

from counterlight.devices.holograms import Form, hologram
from counterlight.devices.liquid_crystal import LiquidCrystal
from counterlight.optics.arrays import Array, Scalar, matmul, namespace, settled
from counterlight.optics.element import Modulator, Window
from counterlight.optics.grid import Axis, Direction


@dataclass(frozen=True)
class Blocks:
    """Where the weights lie along one axis of an SLM, centred on it.

    Args:
        count: The number of blocks.
        spacing: From one block to the next, in pixels.
        length: Of each block, in pixels. A pixel belongs to the block that holds its centre.
        guard: The blank pixels on each side of them all.
    """

    count: int
    spacing: float
    length: float
    guard: int

    @property
    def size(self) -> int:
        return round(self.count * self.spacing) + 2 * self.guard

    @cached_property
    def owners(self) -> np.ndarray:
        """Each pixel's block, or `count` for a blank pixel."""
        place = (np.arange(self.size) + 0.5 - self.size / 2) / self.spacing + self.count / 2
        block = np.floor(place).astype(int)
        inside = np.abs(place - block - 0.5) * self.spacing <= self.length / 2
        return np.where(inside & (block >= 0) & (block < self.count), block, self.count)

    def kinds(self, neighbours: bool) -> tuple[np.ndarray, np.ndarray]:
        """The distinct pixels, by their own block and their neighbours', and each one's kind."""
        padded = np.pad(self.owners, 1, mode="edge")
        nearest = np.stack([padded[:-2], self.owners, padded[2:]], axis=1)
        return np.unique(nearest if neighbours else self.owners, axis=0, return_inverse=True)


class GratingModulator(Modulator):
    """Block (i, j) sends `amplitudes[i, j]`, from −1 to 1, into the grating's first order.

    The optical axis is folded to follow that order. The other orders still leave the panel, and
    a later stop must block them. Nothing leaves from outside the blocks and their guard band.

    Inside a block the pattern repeats every `period` pixels along the diagonal, so it is exactly
    a sum of `period` harmonics, each a function of y times a function of x.

    Args:
        amplitudes: Of shape (rows.count, columns.count).
        rows, columns: The blocks along y and along x.
        pitch: Of the panel's pixels, in metres.
        period: Of the 45° grating, in pixels along each axis.
        form: "centred" or "lab": the formula for a block's phases.
        panel: The liquid crystal, with its faults.
    """

    amplitudes: Float[Array, "row column"]
    rows: Blocks = eqx.field(static=True)
    columns: Blocks = eqx.field(static=True)
    pitch: float = eqx.field(static=True, default=10.4e-6)
    period: int = eqx.field(static=True, default=10)
    form: Form = eqx.field(static=True, default="centred")
    panel: LiquidCrystal = eqx.field(default_factory=LiquidCrystal)

    def pixels(self, direction: Direction) -> Axis:
        return Axis(self._blocks(direction).size, self.pitch, fill=1.0)

    def spread(self, direction: Direction, window: Window, wavelength: float) -> float:
        return 1 / (self.period * self.pitch)

    def factors(
        self, direction: Direction, pixel: Int[Array, " point"], position: Float[Array, " point"]
    ) -> Complex[Array, "m term point"]:
        distinct, kind = self._blocks(direction).kinds(self.panel.fringing is not None)
        harmonic = np.arange(self.period)[:, None, None]
        xp = namespace(pixel, position)
        waves = xp.exp(2j * np.pi / self.period * (harmonic * pixel - position / self.pitch))
        return waves * (xp.asarray(kind)[pixel] == np.arange(len(distinct))[:, None])

    def coefficients(self) -> Complex[Array, "m i j"]:
        return self.coefficients_for(self.amplitudes)

    def coefficients_for(
        self,
        amplitudes: Float[Array, "... row column"],
        pistons: Float[Array, "..."] = 0.0,
        flicker: Scalar = 0.0,
    ) -> Complex[Array, "... m i j"]:
        """Coefficients for other amplitudes, with a wavefront correction in radians per block."""
        xp = namespace(self, amplitudes, pistons, flicker)
        wanted = self._wanted(amplitudes, pistons)
        fringing = self.panel.fringing is not None
        rows, columns = self.rows.kinds(fringing)[0], self.columns.kinds(fringing)[0]
        if fringing:
            rows, columns = rows[:, None, None, :, None], columns[:, None, None, :]
        else:
            rows, columns = rows[:, None, None], columns[:, None]
        shown = settled(self.panel.phases(wanted, flicker))
        places = np.ravel_multi_index((rows, columns, self._places()), shown.shape[-3:])
        phases = xp.take(shown.reshape(*shown.shape[:-3], -1), places, axis=-1, mode="clip")
        return xp.moveaxis(self._harmonics(phases), -1, -3)

    def drawn(self, amplitudes: np.ndarray, pistons: Float[Array, "..."] = 0.0) -> np.ndarray:
        """The phase that is wanted of every pixel of the blocks and their guard band."""
        return self._on_pixels(self._wanted(amplitudes, pistons))

    def first_order(
        self, amplitudes: Float[Array, "..."], flicker: Scalar = 0.0
    ) -> Complex[Array, "..."]:
        """The field in the first order of a wide area that shows each amplitude."""
        phases = self.panel.phases(hologram(amplitudes, self.period, self.form), flicker)
        return self._harmonics(phases[..., self._places()])[..., 1] * np.sinc(1 / self.period) ** 2

    def _wanted(
        self, amplitudes: Float[Array, "... row column"], pistons: Float[Array, "..."]
    ) -> Float[Array, "... row column period"]:
        """One period of each block's phases, with a last row and column for the blank pixels."""
        xp = namespace(self, amplitudes, pistons)
        blank = [(0, 0)] * (amplitudes.ndim - 2) + [(0, 1), (0, 1)]
        wanted = hologram(xp.pad(amplitudes, blank), self.period, self.form)
        return wanted + xp.pad(pistons + xp.zeros_like(amplitudes), blank)[..., None]

    def _on_pixels(self, wanted: Float[Array, "row column period"]) -> Float[Array, "y x"]:
        places = np.add.outer(np.arange(self.rows.size), np.arange(self.columns.size))
        return wanted[self.rows.owners[:, None], self.columns.owners, places % self.period]

    def _blocks(self, direction: Direction) -> Blocks:
        return self.rows if direction == "y" else self.columns

    def _places(self) -> np.ndarray:
        """Each pixel's place in the period; with fringing, those of the 3 × 3 pixels round it."""
        places = np.arange(self.period)
        if self.panel.fringing is None:
            return places
        return (places[:, None, None] + np.add.outer([-1, 0, 1], [-1, 0, 1])) % self.period

    def _harmonics(self, phases: Float[Array, "..."]) -> Complex[Array, "... m"]:
        pixels = self.panel.transmission(phases, 1 / self.period)
        return matmul(pixels, np.fft.fft(np.eye(self.period), norm="forward"))
