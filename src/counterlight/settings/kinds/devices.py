"""The kinds of table for sources, modulators and detectors."""

from typing import Literal

from counterlight.settings import schema
from counterlight.settings.kinds.optics import SIZE, Aberrated, Direction
from counterlight.settings.lab import DmdFiles
from counterlight.settings.part import Part, field

MAX_PIXELS = 512
"""Along each side of a source or of a modulator's weights."""

_POWER = {"ge": 1e-12, "le": 1e3}
_PANEL = {"ge": 1, "le": 8192}
_PLACE = {"ge": -8192, "le": 8192}
_SPAN = {"ge": 1, "le": 8192}
_FOCAL = {"ge": 1e-3, "le": 100}


# fmt: off
class _Lit(Part):
    contrast: float | None = field("", "power from a pixel that is on, over one that is off", default=None, gt=1, le=1e12)
    beam_radius: float | None = field("mm", "1/e² radius of the Gaussian illumination", default=None, **SIZE)


class Lit(Aberrated, DmdFiles, _Lit):
    """Pixels that a laser lights."""


class Placed(Part):
    """A device whose frames can be exported."""

    rows: int | None = field("", "of the whole device; by default, just those in use", default=None, **_PANEL)
    columns: int | None = field("", "of the whole device", default=None, **_PANEL)
    top: int | None = field("", "the first row in use, from 0; by default, they are centred", default=None, **_PLACE)
    left: int | None = field("", "the first column in use", default=None, **_PLACE)


class Input(Lit, kind="input"):
    """The data and the bias, as the amplitudes of flat pixels."""

    pixels: int = field("", "along each side; a border shows the bias, if there is room", ge=1, le=MAX_PIXELS)
    pitch: float = field("um", "of those pixels", **SIZE)
    power: float = field("uW", "on one pixel, for a value of 1", **_POWER)
    levels: int | None = field("", "of the amplitude; by default, it is not rounded", default=None, ge=2, le=65536)


class _Stripes(Part):
    pitch: float = field("um", "of the mirrors", default=7.56e-6, **SIZE)
    mirrors: int = field("", "columns of mirrors for each value", ge=2, le=1024)
    lit_rows: int = field("", "rows of mirrors, which all show the same", **_PANEL)
    fill: float = field("", "the mirrors' share of the area", default=1.0, ge=0.1, le=1)
    tilt: float = field("deg", "of a mirror that is on, about its diagonal", default=0.0, ge=0, le=0.35)
    incidence: float = field("deg", "of the laser, from the chip's normal", default=0.0, ge=0, le=0.8)
    metered_at: str | None = field("", "with cameras, the part at which its power is set; by default, the nearest cell", default=None)
    profile_patch: float | None = field("mm", "the height over which a weight sums its light; by default, all of it", default=None, **SIZE)


class Stripes(Placed, Lit, _Stripes):
    """Micromirrors that show each value as a stripe along x, with the first value last."""


class Mirrors(Stripes, kind="mirrors"):
    """The data and the bias, as stripes of micromirrors."""

    power: float = field("uW", "on one stripe for a value of 1; with cameras, what a neuron with z1 = 1 brings to metered_at", **_POWER)


class ProbeMirrors(Stripes, kind="probe_mirrors"):
    """Ends a train with cameras. Mirrors show the errors' sizes, and part of an SLM gives them their signs."""

    focal_length: float = field("mm", "of the first lens of the relay to that SLM", **_FOCAL)
    magnification: float = field("", "of that relay", default=1.0, ge=0.01, le=100)
    pupil: float = field("mm", "its square stop", **SIZE)
    sign_height: float = field("mm", "of the area that gives the signs", **SIZE)
    sign_top: int | None = field("", "that area's first row on the first SLM", default=None, **_PLACE)
    sign_left: int | None = field("", "its first column", default=None, **_PLACE)


class Trained(Placed, Aberrated):
    """A modulator whose weights are trained."""


class Panel(Trained, schema.Slm):
    """A modulator on a liquid-crystal panel, with all its faults."""


class _Pixels(Part):
    pixels: int = field("", "along each side, each with one weight", ge=1, le=MAX_PIXELS)
    pitch: float = field("um", "of those pixels", **SIZE)


class PhaseModulator(Panel, _Pixels, kind="phase_modulator"):
    """Each pixel transmits exp(iπw), and w wraps round."""

    device_pitch: float | None = field("um", "of the panel's own pixels, if each weight takes several", default=None, **SIZE)


class AmplitudeModulator(Trained, _Pixels, kind="amplitude_modulator"):
    """Each pixel transmits the amplitude (1 + w) / 2."""

    grey_levels: int | None = field("", "of the amplitude; by default, it is not rounded", default=None, ge=2, le=65536)
    contrast: float | None = field("", "power through a pixel at w = 1, over that at w = −1", default=None, gt=1, le=1e12)
    fill: float = field("", "the pixels' share of the area", default=1.0, ge=0.1, le=1)


class _Multiplexed(Part):
    channels: int = field("", "feature maps, which lie side by side", ge=1, le=64)
    device_pitch: float = field("um", "of the panel's own pixels", default=10.4e-6, **SIZE)


class Multiplexed(Panel, _Multiplexed):
    """Each weight is the signed amplitude of one grating. The panel shows their sum's phase."""


class ConvolutionFilter(Multiplexed, kind="convolution_filter"):
    """In a Fourier plane, each kernel entry is a grating that shifts a copy of the image."""

    kernel: int = field("", "pixels along each side of a kernel", ge=1, le=9)
    pitch: float = field("um", "of the image's pixels", **SIZE)
    map_spacing: float = field("mm", "from one feature map to the next", **SIZE)
    focal_length: float = field("mm", "of the lenses on either side", **_FOCAL)


class DenseHologram(Multiplexed, kind="dense_hologram"):
    """In each pixel, each output has a grating that steers light to its own detector, behind a Fourier lens."""

    pixels: int = field("", "along each side of one feature map", ge=1, le=96)
    pitch: float = field("um", "of those pixels", **SIZE)
    periods: int = field("", "across a pixel, from one output's grating to the next", default=2, ge=1, le=8)


class _Blocks(Part):
    neurons: int | None = field("", "of its layer; by default, the outputs", default=None, ge=1, le=10_000)
    direction: Direction = field("", "x or y: the axis along which its inputs lie", default="x")
    reversed: bool = field("", "whether its inputs arrive with the first one last", default=False)
    device_pitch: float = field("um", "of the panel's pixels", default=10.4e-6, **SIZE)
    input_spacing: float = field("", "pixels from one input's block to the next", **_SPAN)
    input_length: float | None = field("", "pixels across a block; by default, its spacing", default=None, **_SPAN)
    neuron_spacing: float = field("", "pixels from one neuron's block to the next", **_SPAN)
    neuron_length: float | None = field("", "pixels across a block; by default, its spacing", default=None, **_SPAN)
    period: int = field("", "of the 45° grating, in pixels along each axis", default=10, ge=4, le=32, multiple_of=2)
    form: Literal["centred", "lab"] = field("", "centred, or the lab's own formula", default="centred")
    weight_bits: int = field("", "with the sign", default=8, ge=2, le=12)


class GratingModulator(Panel, _Blocks, kind="grating_modulator"):
    """A matrix, as blocks of grating. The beam's axis follows their first order."""


class _Camera(Part):
    direction: Direction = field("", "x or y: the axis along which its neurons lie")
    spacing: float = field("um", "from one neuron's bin to the next", **SIZE)
    size: float = field("um", "of each bin, across the row of neurons", **SIZE)
    size_along: float | None = field("um", "of each bin, along that row; by default, its size", default=None, **SIZE)
    stretch: float | None = field("", "of the image on the bins, across the row", default=None, ge=0.01, le=100)
    focal_length: float = field("mm", "of the relay from the splitter", **_FOCAL)
    aperture: float = field("mm", "that relay's square stop", **SIZE)
    reflectance: float = field("", "of the splitter", default=0.1, gt=0, lt=1)


class Camera(schema.Sensor, _Camera, kind="camera"):
    """A splitter, a relay and a camera with a reference beam. Its name, a1, z2 or delta1, says what it reads."""


class _Openings(Part):
    size: float = field("um", "the width of each opening", **SIZE)
    height: float | None = field("um", "of each opening; by default, its width", default=None, **SIZE)
    spacing: float = field("um", "from one to the next", **SIZE)


class Detectors(schema.Sensor, _Openings, kind="detectors"):
    """Ends the train. One for each output, on a grid. Each reads the power in its opening, over their mean."""


class Fibres(Detectors, kind="fibres"):
    """As `detectors`, but each takes only the mean field over its opening, as a single-mode fibre does."""


class HomodyneFibres(Detectors, kind="homodyne_fibres"):
    """As `fibres`, but a balanced pair of sensors reads the signed field against a reference."""
# fmt: on
