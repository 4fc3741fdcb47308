"""What the diffractive and convolutional presets can hold, and which settings they have."""

from collections.abc import Iterator
from math import ceil

from counterlight.settings import schema
from counterlight.settings.masks import MAX_CLASSES, MAX_PIXELS, MAX_SPAN, picture_side, tiling
from counterlight.settings.model import Settings
from counterlight.settings.section import Rule

_MODELLED = (
    "network.kind", "network.layers", "training.", "data.", "laser.", "cell.", "sampling.", "drift.",
    "slm1.", "slm2.", "hologram.pitch", "hologram.rows", "hologram.columns", "dmd.contrast",
    "dmd.beam_radius", "dmd.aberration", "dmd.zernike", "dmd.profile", "calibration.response",
    "calibration.map", "optics.imaging_focal_length", "probe.power", "probe.iterations",
    "probe.unabsorbed", "probe.blocked", *(f"camera.{name}" for name in schema.Sensor.model_fields),
)  # fmt: skip


def is_modelled(kind: str, key: str) -> bool:
    """Whether a mask network of this kind has the part that a setting describes."""
    return key != "cell.fluorescence" and key.startswith((*_MODELLED, f"{kind}."))


def mask_rules(settings: Settings) -> Iterator[Rule]:
    """What must hold, the key to blame, and the fix."""
    kind, layers = settings.network.kind, settings.network.layers
    yield (
        len(layers) == 2,
        "network.layers",
        f"a {kind} network takes only its inputs and outputs here, as in "
        f"{[layers[0], layers[-1]]}. Start from the {kind} preset, and shape it in [{kind}]",
    )
    yield layers[0] >= 2, "network.layers", "the inputs need a feature as well as the bias"
    yield layers[-1] <= MAX_CLASSES, "network.layers", f"the detectors hold {MAX_CLASSES} classes"
    yield from _unused(settings)
    yield from _diffractive(settings) if kind == "diffractive" else _convolutional(settings)


def _unused(settings: Settings) -> Iterator[Rule]:
    kind, usual = settings.network.kind, Settings()
    for key, value in settings.items():
        if not is_modelled(kind, key):
            yield (
                value == usual[key],
                key,
                f"a {kind} network does not model it. Leave it as the {kind} preset has it, or "
                f"add the part to `counterlight init --train {kind}`",
            )


def _diffractive(settings: Settings) -> Iterator[Rule]:
    own, (inputs, outputs) = settings.diffractive, settings.network.layers
    side = picture_side(inputs)
    least = max(side, 2 * tiling(outputs)[1])
    nearest = own.pixels * own.pitch**2 / settings.laser.wavelength / 16
    yield from (
        (side <= MAX_PIXELS, "network.layers",
         f"the masks resolve at most {(MAX_PIXELS - 2) ** 2} features. Use fewer (data.side shrinks images)"),
        (own.pixels >= least, "diffractive.pixels",
         f"{inputs - 1} features and {outputs} detectors need at least {least}. Raise it, or use fewer features (data.side shrinks images)"),
        (own.distance >= nearest, "diffractive.distance",
         f"light would hardly spread to the next pixel. Use at least {ceil(nearest * 1e3)} mm, or a smaller diffractive.pitch"),
    )  # fmt: skip


def _convolutional(settings: Settings) -> Iterator[Rule]:
    own, inputs = settings.convolutional, settings.network.layers[0]
    fitting = (MAX_SPAN // (own.tile(inputs) * own.pooling)) ** 2
    side = MAX_SPAN // own.pooling * own.pooling - own.kernel - 1
    yield from (
        (fitting > 0, "network.layers",
         f"one feature map holds at most {side ** 2} features. Use fewer (data.side shrinks images)"),
        (own.channels <= fitting, "convolutional.channels",
         f"the cell holds {fitting} maps of {inputs - 1} features. Use fewer channels, or fewer features (data.side shrinks images)"),
    )  # fmt: skip
