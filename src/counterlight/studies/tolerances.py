"""The sensitivity of the bench to Zernike modes on one plane, and the tolerances that follow."""

from contextlib import suppress
from copy import copy
from dataclasses import replace
from typing import Any

import jax
import numpy as np
import xarray as xr
from jaxtyping import Float

from counterlight.bench.apparatus import precision_of
from counterlight.bench.bench import Bench, Protocol
from counterlight.bench.frames import Frames
from counterlight.designs.setup import Setup
from counterlight.errors import CounterlightError
from counterlight.optics.arrays import Array, Scalar, relative_error
from counterlight.settings.model import Settings
from counterlight.zernike import NAMES

MODES = tuple(name for name in NAMES if name != "piston")
LOOSEST = 0.5
"""Tolerances are looked for up to this many waves."""

_MATRICES, _VECTORS = 6, 2
_SIZES = np.geomspace(1e-5, LOOSEST, 600)
_MOST_TRIES, _LEAST_SHARE = 6, 0.03
_NEAR = 1.2
"""A search ends with a last correction, once the error is within this factor of the limit."""


def for_tolerances(settings: Settings) -> Settings:
    """Faults need large grids, and a tolerance is wanted to a few per cent only."""
    return settings.with_values({"sampling.tolerance": min(4 * settings.sampling.tolerance, 0.1)})


class Tolerancer:
    """Errors are relative L2 changes of the readings with a weak probe, from the bench as it is.

    Those are a1, z2 and δ1; or without matrix layers, the outputs and the gradients.
    """

    def __init__(self, settings: Settings, limit: float) -> None:
        self.settings, self.limit = for_tolerances(settings), limit
        setup = Setup(self.settings)
        bench, self.frames = setup.bench(), setup.trials()[-1]
        if bench.has_matrix_layers:
            self.frames = Frames.random(np.random.default_rng(0), bench.layers, _MATRICES, _VECTORS)
        self.effort, self.calibration = setup.effort, setup.calibration
        self.cameras, self.nominal = list(setup.sampling_errors), self.read(bench)

    def read(self, bench: Bench) -> tuple[Float[Array, "..."], ...]:
        weak = replace(bench, protocol=Protocol(0, False))
        return tuple(weak.quiet_readings(*self.frames).values())

    def aberrated(self, plane: str, waves: Float[Array, " mode"]) -> Settings:
        """The settings with `waves` of each mode added to what the plane already has."""
        keys, wavelength = (
            [f"{plane}.aberration.{m}" for m in MODES],
            self.settings.laser.wavelength,
        )
        return self.settings.with_values(
            {key: self.settings[key] + waves[n] * wavelength for n, key in enumerate(keys)}
        )

    def sensitivities(self, plane: str) -> xr.Dataset:
        """Readings change by c·r′ + c²·r″/2 for c waves, with the calibration held.

        `first_order` is |r′|/|r| and `second_order` is |r″|/2|r|, both by forward-mode autodiff.
        `series_tolerance` is the least |c| at which that series reaches the limit on any camera,
        and `tolerance` is where the propagated light does.
        """
        flat = self.aberrated(plane, np.zeros(len(MODES)))
        setup = Setup(flat, calibration=self.calibration, effort=self.effort)

        @jax.jit
        def derivatives(mode: Float[Array, " mode"]) -> Any:
            def readings(size: Scalar) -> tuple[Float[Array, "..."], ...]:
                return self.read(setup.bench(self.aberrated(plane, size * mode)))

            def slopes(size: Scalar) -> tuple[Float[Array, "..."], ...]:
                return jax.jvp(readings, (size,), (1.0,))[1]

            return jax.jvp(slopes, (0.0,), (1.0,))

        with precision_of(setup.bench()):
            found = [jax.device_get(derivatives(mode)) for mode in np.eye(len(MODES))]
        # The series' squared norm is a polynomial in c, with these three coefficients.
        linear, mixed, square = np.array(
            [
                [_products(*each) for each in zip(first, second, self.nominal, strict=True)]
                for first, second in found
            ]
        ).transpose(2, 0, 1)
        c = _SIZES[:, None, None]
        errors = np.sqrt(linear * c**2 + 2 * np.abs(mixed) * c**3 + square * c**4)
        within = (errors.max(axis=-1) <= self.limit).sum(axis=0)
        series, modes = _SIZES[np.maximum(within - 1, 0)], np.arange(len(MODES))
        worst = errors[np.maximum(within - 1, 0), modes].argmax(axis=-1)
        curved = square[modes, worst] * series**2 > linear[modes, worst]
        tolerance = series.copy()
        for n, guess in enumerate(np.copysign(series, mixed[modes, worst])):
            with suppress(CounterlightError):
                tolerance[n], worst[n] = self.propagated_tolerance(plane, MODES[n], guess)
        variables = {
            "first_order": (("mode", "camera"), np.sqrt(linear), {"units": "1/wave"}),
            "second_order": (("mode", "camera"), np.sqrt(square), {"units": "1/wave^2"}),
            "tolerance": ("mode", tolerance, {"units": "wave"}),
            "series_tolerance": ("mode", series, {"units": "wave"}),
            "order": ("mode", 1 + curved),
            "limiting_camera": ("mode", np.array(self.cameras, object)[worst]),
        }
        return xr.Dataset(variables, {"mode": list(MODES), "camera": self.cameras})

    def propagated_tolerance(self, plane: str, mode: str, guess: float) -> tuple[float, int]:
        """The waves of one mode that reach the limit, and on which camera.

        `guess` is the series' answer, with the sign that it finds worse. If it proves wrong, both
        signs are tried. That happens where faint light passes far outside the lit area, as at a fan
        lens: a mode's polynomial is large there, so that light rules the derivatives.
        """
        found = self._search(plane, mode, guess)
        if 1 / _NEAR < found[0] / abs(guess) < _NEAR:
            return found
        return min(found, self._search(plane, mode, np.copysign(found[0], -guess)))

    def _search(self, plane: str, mode: str, start: float) -> tuple[float, int]:
        """By secants, as if the error grew with the size to a power between 1 and 3."""
        size, tried = abs(start), []
        while True:
            changes = self._held_changes(plane, mode, np.copysign(size, start))
            share = max(max(changes) / self.limit, _LEAST_SHARE)
            if size == LOOSEST and share <= 1:
                break
            tried.append(np.log([size, share]))
            run, rise = tried[-1] - tried[-2] if len(tried) > 1 else (2, 3)
            size = min(size / share ** (1 / np.clip(rise / run, 1, 3)), LOOSEST)
            if 1 / _NEAR < share < _NEAR or len(tried) == _MOST_TRIES:
                break
        return size, int(np.argmax(changes))

    def _held_changes(self, plane: str, mode: str, waves: float) -> list[float]:
        """Each camera's, against the same grids with no aberration."""
        bent, flat = (self.aberrated(plane, size * np.equal(MODES, mode)) for size in (waves, 0))
        setup = Setup(bent, covering=[flat], calibration=self.calibration, effort=self.effort)
        pair = self.read(setup.bench()), self.read(setup.bench(flat))
        return list(map(relative_error, *pair, strict=True))

    def monte_carlo(self, plane: str, tolerance: np.ndarray, draws: int) -> xr.Dataset:
        """Propagate random mixtures of all modes with Σ (c / tolerance)² = 1, with no series.

        The error is the worst camera's, with the calibration held and then made afresh. A mixture
        that cannot be sampled holds NaN.
        """
        rng = np.random.default_rng([self.settings.training.seed, *plane.encode()])
        directions = rng.standard_normal((draws, len(MODES)))
        mixtures = tolerance * directions / np.linalg.norm(directions, axis=1, keepdims=True)
        errors = np.array([self.errors(plane, waves) for waves in mixtures])
        variables = {
            "mixture": (("draw", "mode"), mixtures, {"units": "wave"}),
            "held_error": ("draw", errors[:, 0]),
            "recalibrated_error": ("draw", errors[:, 1]),
            "sampling_error": ("draw", errors[:, 2]),
        }
        return xr.Dataset(variables)

    def errors(self, plane: str, waves: np.ndarray) -> list[float]:
        """With the calibration held, with it made afresh, and the sampling error."""
        try:
            recalibrated = Setup(self.aberrated(plane, waves))
        except CounterlightError:
            return [np.nan] * 3
        held = copy(recalibrated)
        held.calibration = self.calibration
        return [
            max(map(relative_error, self.read(setup.bench()), self.nominal, strict=True))
            for setup in (held, recalibrated)
        ] + [recalibrated.sampling_error]


def _products(
    first: Float[Array, "..."], second: Float[Array, "..."], nominal: Float[Array, "..."]
) -> list[Scalar]:
    scale = np.linalg.norm(nominal)
    linear, square = np.ravel(first).astype(float) / scale, np.ravel(second) / (2.0 * scale)
    return [linear @ linear, linear @ square, square @ square]
