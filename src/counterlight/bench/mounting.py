"""Puts a network's devices on its bound optics, as a calibration has adjusted them."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Inexact

from counterlight.bench.bench import Bench, Protocol
from counterlight.bench.calibration import NOMINAL_PROBE, Calibration
from counterlight.bench.network import Network
from counterlight.bench.optics import BoundOptics
from counterlight.bench.planning import BenchPlan
from counterlight.engine.operators import show
from counterlight.optics.arrays import Array, Scalar, cast, namespace, squared_modulus


class Mounted(NamedTuple):
    """A network, a plan that holds it, and its optics."""

    network: Network
    plan: BenchPlan
    optics: BoundOptics

    @classmethod
    def of(cls, network: Network, plan: BenchPlan) -> "Mounted":
        optics = plan.bind(network)
        if namespace(optics) is not np:
            optics = cast(optics, jax.dtypes.canonicalize_dtype(complex))
        return cls(network, plan, optics)

    @property
    def probe_power(self) -> Scalar:
        return self.network.probe.power if self.plan.network.probe.power else NOMINAL_PROBE

    def bench(self, calibration: Calibration, media: bool) -> Bench:
        """Amplitudes and references follow the laser, if it has changed since the calibration."""
        network, plan, optics = self
        laser, probe = network.laser, network.probe
        parts = {**calibration.parts, **({} if media else calibration.without_media)}
        pump_scale = (laser.drive / calibration.drive) ** 0.5
        probe_scale = pump_scale * (self.probe_power / calibration.probe_power) ** 0.5

        def amplitude(metered: Scalar | None, scale: Scalar, irradiance: Scalar) -> Scalar:
            return irradiance**0.5 if metered is None else metered * scale

        def detector(own: Any) -> Any:
            own = replace(plan.placed(own), **parts.get(own.name, {}))
            scale = probe_scale if own.sees_probe else pump_scale
            return own.rescaled(scale) if own.name in parts else own

        source = probe.source
        if source:
            source = replace(source, slm=network.train[source.slm.name], relay=optics.relay)
        probe_irradiance = self.probe_power * laser.drive / network.end.sample_area
        return Bench(
            optics,
            network.source,
            source,
            tuple(
                replace(each.driving(network.train[each.name]), **parts.get(each.name, {}))
                for each in network.displays
            ),
            tuple(map(detector, network.detectors)),
            {
                name: replace(pair, pump=plan.placed(pair.pump), probe=plan.placed(pair.probe))
                for name, pair in network.field_cameras.items()
            },
            (),
            amplitude(calibration.pump_amplitude, pump_scale, laser.drive / laser.area),
            amplitude(calibration.probe_amplitude, probe_scale, probe_irradiance),
            0.0 if probe.blocked else 1.0,
            np.float64(0) + laser.noise,
            network.drift,
            Protocol(
                probe.iterations if plan.network.probe.power else 0,
                probe.subtract,
                probe.referenced,
            ),
            tuple(network.gradients[each.name] for each in network.displays),
            tuple((m.name, plan.main.place(m.name)) for m in network.media if m.emits),
        )


class Workshop:
    """A network with and without its media, for calibration steps to work on: their `Lab`.

    Args:
        plan_without_media: Is called if a step takes the media out.
    """

    def __init__(
        self, network: Network, plan: BenchPlan, plan_without_media: Callable[[], BenchPlan]
    ) -> None:
        self._network, self._plans = network, (plan, plan_without_media)

    @cached_property
    def whole(self) -> Mounted:
        return Mounted.of(self._network, self._plans[0])

    @cached_property
    def bare(self) -> Mounted:
        return Mounted.of(self._network.without_media(), self._plans[1]())

    def calibrate(self) -> Calibration:
        bins = {each.name: each.grid for each in self._network.detectors}
        calibration = Calibration(
            self._network.laser.drive, self.whole.probe_power, {}, {}, bins=bins
        )
        for step in self._network.calibration:
            calibration = step(self, calibration)
        return calibration

    def bench(self, calibration: Calibration, media: bool = True) -> Bench:
        return (self.whole if media else self.bare).bench(calibration, media)

    def watts(
        self,
        benches: tuple[Bench, Bench],
        part: str,
        light: Inexact[Array, "... y x"],
        backward: bool,
    ) -> Scalar:
        end, labels = -1 if backward else 0, self.whole.plan.main.layout.labels[1:-1]
        if labels and labels[end] == part:  # The beam's first link ends there, so needs no branch.
            link = benches[0].optics.train.links[end]
            arriving = link.backward(light) if backward else link.forward(light)
            area = self.whole.plan.main.samplings[end].grid.sample_area
            return squared_modulus(arriving).sum() * area
        (network, plan, _), optics = self.bare, benches[1].optics
        plane = entrance if (entrance := f"{part}_entrance") in network.train.planes else part
        tap = plan.main.tap(plane, plan.main.extent(plane), backward, intensity=True)
        passage = optics.train.backward(light) if backward else optics.train.forward(light)
        arriving = show(tap.bind(network.train, np.complex128), optics.coefficients)(passage)
        return (squared_modulus(arriving) * tap.link.areas).sum()
