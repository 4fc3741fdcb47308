"""Plans a network's optics, and binds them to values."""

from collections.abc import Sequence
from math import prod

import numpy as np
from jaxtyping import Float

from counterlight.bench.network import Network
from counterlight.bench.optics import BoundOptics
from counterlight.engine.plan import Plan
from counterlight.optics.arrays import Array


class BenchPlan:
    """The sampling of `network`, and of any network between it and those in `covering`.

    Attributes:
        train: The planned train.
        main: Its plan.
        taps: The planned arm to each camera, by its name.
    """

    def __init__(
        self,
        network: Network,
        covering: Sequence[Network] = (),
        refinement: int = 1,
        effort: int = 0,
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
        self.taps = {
            each.name: self.main.tap(each.name, each.grid, each.sees_probe, each.integrates)
            for each in network.detectors
            if each.on_arm
        }

    @property
    def cell_points(self) -> int:
        """The samples of one frame, over every slice of every medium."""
        return sum(each.slices * prod(each.grid.shape) for each in self.main.samplings)

    def areas(self, detector: str) -> Float[Array, "y x"]:
        """The area that each of a detector's points stands for."""
        link = self.taps[detector].link if detector in self.taps else self.main.links[-1]
        return link.areas if link.areas.ndim else np.full(link.end.shape, link.areas)

    def bind(self, network: Network | None = None) -> BoundOptics:
        """The optics in double precision, or traced if `network` holds traced values."""
        network, wide, relay = network or self.network, np.complex128, None
        if self._relay and network.probe.relay:
            relay = self._relay.bind(network.probe.relay, wide).links[0]
        media, bins = [m.name for m in network.media], {d.name: d.grid for d in network.detectors}
        glowing = (name for name, glow in self.network.glows.items() if glow.cell in media)
        return BoundOptics(
            self.main.bind(network.train, wide),
            {name: tap.bind(network.train, wide) for name, tap in self.taps.items()},
            relay,
            {name: network.glows[name].bind(self.main, bins[name]) for name in glowing},
            tuple(link.areas for link in self.main.links),
            {},
        )
