"""From settings to a network, and to a bench that is ready to use."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Self, cast

from counterlight.bench.assembly import Assembly
from counterlight.bench.network import Network
from counterlight.designs.dense import dense
from counterlight.designs.listed import Builder
from counterlight.designs.listing import Listing
from counterlight.designs.masks import convolutional, diffractive
from counterlight.optics.element import Element
from counterlight.optics.train import BeamSplitter, Train
from counterlight.settings.model import Settings

Edit = Callable[[Train], Train]

_PRESETS = {"dense": dense, "diffractive": diffractive, "convolutional": convolutional}


def as_listed(settings: Settings) -> Settings:
    """The same experiment as `[[train]]` tables, which `counterlight init --train` prints."""
    return settings if settings.parts else _PRESETS[settings.kind](settings, [settings]).settings


def network_of(settings: Settings, planned: Sequence[Settings] = ()) -> Network:
    """The network that an experiment describes.

    Args:
        settings: From `load_settings`. With `planned`, its values may be traced.
        planned: The settings that a plan is made for, and then any others that it covers. They fix
            the sizes of grids and of lit areas.
    """
    planned = planned or [settings]
    if settings.parts:
        return Builder(settings, planned).network()

    def listing(each: Settings) -> Listing:
        return _PRESETS[settings.kind](each, planned)

    own = listing(settings)
    others = [own.settings if each is settings else listing(each).settings for each in planned]
    return replace(Builder(own.settings, others).network(), views=own.views, meters=own.meters)


class Setup(Assembly):
    """An experiment's network, planned and calibrated. `bench` and `recalibrated` take settings.

    Args:
        settings: From `load_settings`.
        edit: Changes the train before it is planned, to add a plate or to swap an element.
        covering: Settings at the ends of the ranges over which `bench` will be given other values.
        **options: `refinement`, `calibration` and `effort`, as for `Assembly`.

    Example:
        >>> setup = cl.Setup(cl.load_settings("clean"))
        >>> narrower = setup.bench(setup.settings.with_values({"slit.width": 59.5e-6}))
    """

    def __init__(
        self,
        settings: Settings,
        *,
        edit: Edit | None = None,
        covering: Sequence[Settings] = (),
        **options: Any,
    ) -> None:
        self.settings, self.edit, self.edited = settings, edit, edit is not None
        self._planned, held = (settings, *covering), options.get("calibration")
        # Bins follow the mode when a bench is set up, and not as it drifts.
        self._follows = settings.kind == "dense" and settings.camera.binning is None
        self._bins = held.bins if held and self._follows else None
        others = [self._network(each) for each in covering]
        super().__init__(self._network(settings), covering=others, **options)

    @classmethod
    def for_training(cls, settings: Settings, edit: Edit | None = None, **options: Any) -> Self:
        """A set-up that skips what a run will measure for itself, on its last weights."""
        return cls(
            settings, edit=edit, effort=network_of(settings).first_effort, **options
        ).fit_to_train()

    def recalibrated(self, variant: Settings) -> Self:
        other = super().recalibrated(variant)
        other.settings = variant
        return other

    def _drifted(self, variant: Settings) -> Network:
        """The cameras' bins stay as they were calibrated."""
        network, arms = self._network(variant), self.design.train

        def held(part: Element) -> Element:
            if not (self._follows and isinstance(part, BeamSplitter) and part.name in cameras):
                return part
            (*optics, _), calibrated = part.arm.elements, cast(BeamSplitter, arms[part.name])
            return replace(part, arm=Train([*optics, calibrated.arm.elements[-1]]))

        cameras = {each.name for each in network.detectors}
        return replace(network, train=network.train.mapped(held))

    def _network(self, variant: Settings) -> Network:
        network = network_of(variant, self._planned)
        if self._bins:
            kept = (replace(each, grid=self._bins[each.name]) for each in network.detectors)
            network = replace(network, detectors=tuple(kept))
        return replace(network, train=self.edit(network.train)) if self.edit else network


def set_up(settings: Settings, **options: Any) -> Setup:
    """Plan and calibrate any experiment's network. Its `bench()` is what trains.

    Args:
        settings: From `load_settings`.
        **options: As for `Setup`.
    """
    return Setup(settings, **options)
