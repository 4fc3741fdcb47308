"""A modulator with a measured map of its panel, which is simulated pixel by pixel."""

import equinox as eqx
import numpy as np
from jaxtyping import Complex, Float, Int

from counterlight.devices.liquid_crystal import with_neighbours
from counterlight.devices.slm import GratingModulator
from counterlight.optics.arrays import Array, Scalar, namespace, scan
from counterlight.optics.grid import Direction


class MappedModulator(GratingModulator):
    """The panel adds the phase `error` to each pixel, whose grating has `correction` added.

    Both are in radians, and indexed (row, column). Where they cancel, a perfect panel is as if it
    had neither. But a correction moves where each pixel's phase wraps, and a panel with fringing or
    a short stroke diffracts differently at a wrap. The pattern no longer repeats within a block, so
    every pixel has its own coefficient.
    """

    error: Float[Array, "y x"] = eqx.field(kw_only=True)
    correction: Float[Array, "y x"] = eqx.field(kw_only=True)

    def factors(
        self, direction: Direction, pixel: Int[Array, " point"], position: Float[Array, " point"]
    ) -> Complex[Array, "1 term point"]:
        carrier = namespace(position).exp(-2j * np.pi * position / (self.period * self.pitch))
        return (carrier * (pixel == np.arange(self.pixels(direction).size)[:, None]))[None]

    def coefficients_for(
        self,
        amplitudes: Float[Array, "... row column"],
        pistons: Float[Array, "..."] = 0.0,
        flicker: Scalar = 0.0,
    ) -> Complex[Array, "... 1 y x"]:
        xp = namespace(self, amplitudes, pistons, flicker)
        wanted = self._wanted(amplitudes, pistons)
        error = namespace(self.error).exp(1j * self.error)

        def frame(
            _: None, blocks: Float[Array, "row column period"]
        ) -> tuple[None, Complex[Array, "y x"]]:
            phases = self.panel.phases(self._on_pixels(blocks) + self.correction, flicker)
            if self.panel.fringing is not None:
                # NumPy's sines are far quicker in single precision, which resolves any grey level.
                phases = with_neighbours(phases.astype(np.float32) if xp is np else phases)
            return None, self.panel.transmission(phases, 1 / self.period) * error

        # One frame at a time, as each pixel is integrated over many points.
        frames = scan(frame, None, wanted.reshape(-1, *wanted.shape[-3:]), False, xp)[1]
        return frames.reshape(*wanted.shape[:-3], 1, *self.correction.shape)
