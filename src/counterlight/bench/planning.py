"""Plans a network's optics, and binds them to values."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod

import numpy as np

from counterlight.bench.network import Network
from counterlight.bench.optics import BoundOptics
from counterlight.devices.detectors import Bins
from counterlight.engine.plan import Plan
from counterlight.engine.run import Effort
from counterlight.engine.taps import Tap


class BenchPlan:
    """The sampling of `network`, and of any network between it and those in `covering`.

    Attributes:
        train: The planned train.
        main: Its plan.
    """

    def __init__(
        self,
        network: Network,
        covering: Sequence[Network] = (),
        refinement: int = 1,
        effort: int | Effort = 0,
    ) -> None:
        self.network, self.train = network, network.train
        wavelength, probe, output = network.laser.wavelength, network.probe, network.output
        options: dict = {"tolerance": network.tolerance, "refinement": refinement, "effort": effort}
        self.main = Plan(
            network.train, network.source.grid, wavelength, output=network.end,
            covering=[other.train for other in covering],
            intensity=output.integrates and not output.on_arm, **options,
        )  # fmt: skip
        self._relay = None
        if probe.source and probe.relay:
            self._relay = Plan(
                probe.relay, probe.source.stripes.grid, wavelength, output=probe.source.area,
                covering=[other.probe.relay for other in covering if other.probe.relay], **options,
            )  # fmt: skip
        self.taps(network)  # So that an arm that cannot be sampled is refused at once.

    @property
    def cell_points(self) -> int:
        """The samples of one frame, over every slice of every medium."""
        return sum(each.slices * prod(each.grid.shape) for each in self.main.samplings)

    def taps(self, network: Network) -> dict[str, Tap]:
        """The planned branch to each camera, by its name."""
        return {each.name: self._tap(each) for each in network.branches}

    def placed[Placed: Bins](self, sensor: Placed) -> Placed:
        """The sensor with the area that each of its points stands for."""
        link = self._tap(sensor).link if sensor.on_arm else self.main.links[-1]
        areas = link.areas if link.areas.ndim else np.full(link.end.shape, link.areas)
        return replace(sensor, areas=sensor.binned(areas))

    def _tap(self, sensor: Bins) -> Tap:
        return self.main.tap(sensor.name, sensor.grid, sensor.sees_probe, sensor.integrates)

    def bind(self, network: Network | None = None) -> BoundOptics:
        """The optics in double precision, or traced if `network` holds traced values."""
        network, wide, relay = network or self.network, np.complex128, None
        if self._relay and network.probe.relay:
            relay = self._relay.bind(network.probe.relay, wide).links[0]
        media, bins = [m.name for m in network.media], {d.name: d.grid for d in network.detectors}
        glowing = (name for name, glow in self.network.glows.items() if glow.cell in media)
        return BoundOptics(
            self.main.bind(network.train, wide),
            {name: tap.bind(network.train, wide) for name, tap in self.taps(network).items()},
            relay,
            {name: network.glows[name].bind(self.main, bins[name]) for name in glowing},
            tuple(link.areas for link in self.main.links),
            {},
        )
