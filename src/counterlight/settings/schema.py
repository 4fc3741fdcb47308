"""The bench's settings, with their units, limits and origins."""

from typing import Literal

from counterlight.atoms import RUBIDIUM_D2
from counterlight.settings.lab import DmdFiles, SlmFiles, ZernikeFile
from counterlight.settings.section import (
    ASSUMED,
    LAB_CODE,
    PAPER,
    PERFECT,
    TUNED,
    USUAL_WAVELENGTH,
    Section,
    aberration,
    setting,
)

RUBIDIUM = "rubidium D2 data (ElecSus, ARC)"
_SHIFT = {"ge": -5e-3, "le": 5e-3}
_DEFOCUS = {"ge": -0.1, "le": 0.1}
_LEAN = {"ge": -0.5, "le": 0.5}
_SEED = {"ge": 0, "lt": 2**32}


# fmt: off
class Laser(Section):
    wavelength: float = setting(USUAL_WAVELENGTH, "nm", RUBIDIUM, "it also chooses the cell's D line, from which the cell has its own detuning", ge=300e-9, le=10e-3)
    drive: float = setting(75e-6, "uW", TUNED, "the power that a neuron with z1 = 1 brings to the cell", ge=1e-12, le=0.1)
    power_noise: float = setting(0.0, "", PERFECT, "relative RMS from frame to frame", ge=0, le=0.2)


class _Dmd(Section):
    pitch: float = setting(7.56e-6, "um", PAPER, "of the mirrors", ge=2e-6, le=50e-6)
    mirrors: int = setting(128, "", PAPER, "columns of mirrors in a logical pixel", ge=2, le=1024)
    columns: int = setting(1920, "", PAPER, "across the chip, which DMD-1 and DMD-2 share", ge=4, le=8192)
    rows: int = setting(1080, "", PAPER, "down the chip", ge=4, le=8192)
    fill: float = setting(1.0, "", PERFECT, "the mirrors' share of the area", ge=0.1, le=1)
    tilt: float = setting(0.0, "deg", PERFECT, "of a mirror that is on, about its diagonal", ge=0, le=0.35)
    incidence: float = setting(0.0, "deg", PERFECT, "of the laser, from the chip's normal", ge=0, le=0.8)
    contrast: float | None = setting(None, "", PERFECT, "power from an on mirror over an off one", gt=1, le=1e12)
    beam_radius: float | None = setting(None, "mm", PERFECT, "1/e² radius of the Gaussian illumination", ge=0.5e-3, le=1)
    pupil: float = setting(1.5e-3, "mm", ASSUMED, "the square stop in the relay to SLM-1", ge=0.1e-3, le=50e-3)
    shift_x: float = setting(0.0, "um", PERFECT, "of DMD-1's image on SLM-1", **_SHIFT)
    shift_y: float = setting(0.0, "um", PERFECT, "of DMD-1's image on SLM-1", **_SHIFT)
    magnification: float = setting(1.0, "", PAPER, "of that image; the blocks stay as they are laid out", ge=0.2, le=5)
    aberration: dict[str, float] = aberration()


# Later bases come first, so a plane's files are listed after its own settings.
class Dmd(DmdFiles, _Dmd): ...


class Hologram(Section):
    pitch: float = setting(10.4e-6, "um", PAPER, "of both SLMs' pixels", ge=2e-6, le=50e-6)
    columns: int = setting(1440, "", PAPER, "across an SLM", ge=4, le=8192)
    rows: int = setting(1050, "", PAPER, "down an SLM", ge=4, le=8192)
    period: int = setting(10, "", PAPER, "of the 45° grating, in pixels along each axis", ge=4, le=32, multiple_of=2)
    form: Literal["centred", "lab"] = setting("centred", "", ASSUMED, "centred, or the lab's own formula")
    weight_bits: int = setting(8, "", PAPER, "with the sign", ge=2, le=12)
    column_width: int | None = setting(None, "", PAPER, "pixels for each input or output; by default, as wide as its mirrors", ge=4, le=8192)
    row_height: int = setting(60, "", PAPER, "pixels: the paper's least, six periods", ge=4, le=1000)
    row_spacing: int = setting(90, "", ASSUMED, "pixels from one neuron's row to the next", ge=4, le=1000)

    def column_pixels(self, dmd: Dmd) -> float:
        return self.column_width or dmd.mirrors * dmd.pitch / self.pitch

    def magnification(self, dmd: Dmd) -> float:
        """From DMD to SLM, as the blocks are laid out."""
        return self.column_width * self.pitch / (dmd.mirrors * dmd.pitch) if self.column_width else 1.0


class _Slm(Section):
    grey_levels: int | None = setting(None, "", PERFECT, "over the whole stroke", ge=2, le=65536)
    rising_grey: Literal["adds delay", "removes delay"] | None = setting(None, "", "from slmsuite's driver for the paper's Santec panel", "adds delay, or removes delay; by default as the response says, or else removes delay")
    fill: float = setting(1.0, "", PERFECT, "the pixels' share of the area", ge=0.1, le=1)
    fringing: float | None = setting(None, "", PERFECT, "the length, in pixels, over which phases blur", ge=0.01, le=2)
    stroke: float = setting(1.0, "", PERFECT, "the full phase range, over 2π", ge=0.3, le=1.5)
    nonlinearity: float = setting(0.0, "", PERFECT, "b in the response g + b g(1 − g)", ge=-1, le=1)
    curvature: float = setting(0.0, "1/m", PERFECT, "of the backplane; positive focuses", ge=-1, le=1)
    flicker: float = setting(0.0, "", PERFECT, "relative RMS of the stroke, from batch to batch", ge=0, le=0.2)
    reflection: float = setting(0.0, "", PERFECT, "the share of power that is not modulated", ge=0, le=0.5)
    aberration: dict[str, float] = aberration()


class Slm(SlmFiles, _Slm): ...


class _Iris(Section):
    width: float = setting(1e-3, "mm", ASSUMED, "square, round the first order; ends on a row's second null", ge=0.05e-3, le=20e-3)
    aberration: dict[str, float] = aberration()


class Iris(ZernikeFile, _Iris): ...


class Optics(Section):
    imaging_focal_length: float = setting(0.2, "mm", ASSUMED, "of the 4f relays before and after each SLM", ge=0.02, le=2)
    fan_focal_length: float = setting(0.88, "mm", "derived: the slit passes half the paper's zero order, read as amplitude", "of the lenses that sum and spread", ge=0.05, le=5)
    fan_magnification: float = setting(0.2, "", "derived from the paper's 120 µm modes", "of the rows, from SLM to cell", ge=0.02, le=2)
    relay_focal_length: float = setting(0.1, "mm", ASSUMED, "of the relays to the cell and the cameras", ge=0.02, le=2)
    relay_aperture: float = setting(2.6e-3, "mm", ASSUMED, "square; passes the main lobe of a 60 µm slit", ge=0.2e-3, le=20e-3)


class Cylinder(Section):
    decentre: float = setting(0.0, "um", PERFECT, "along the axis that it focuses", **_SHIFT)
    tilt: float = setting(0.0, "deg", PERFECT, "along that axis", **_LEAN)
    defocus: float = setting(0.0, "mm", PERFECT, "downstream, along the beam", **_DEFOCUS)
    rotation: float | None = setting(None, "mrad", PERFECT, "about the beam", ge=-0.2, le=0.2)
    aberration: dict[str, float] = aberration()


class _Relay(Section):
    decentre_x: float = setting(0.0, "um", PERFECT, "of the lens nearest the cell", **_SHIFT)
    decentre_y: float = setting(0.0, "um", PERFECT, "of that lens", **_SHIFT)
    tilt: float = setting(0.0, "deg", PERFECT, "of that lens, along x", **_LEAN)
    defocus: float = setting(0.0, "mm", PERFECT, "of that lens, downstream", **_DEFOCUS)
    aberration: dict[str, float] = aberration()


class Relay(ZernikeFile, _Relay): ...


class _Slit(Section):
    decentre: float = setting(0.0, "um", PERFECT, "along x", **_SHIFT)
    tilt: float = setting(0.0, "deg", PERFECT, "about its long side, which foreshortens it", **_LEAN)
    defocus: float = setting(0.0, "mm", PERFECT, "downstream, along the beam", **_DEFOCUS)
    aberration: dict[str, float] = aberration()


class Slit(_Slit):
    width: float = setting(60e-6, "um", PAPER, "sums the first layer", ge=1e-6, le=2e-3)


class SecondSlit(_Slit):
    width: float | None = setting(None, "um", ASSUMED, "sums the probe; by default, slit.width", ge=1e-6, le=2e-3)


_Line = Literal[
    "87Rb F=2", "85Rb F=3", "85Rb F=2", "87Rb F=1", "Cs F=4", "Cs F=3",
    "87Rb F=2 F'=1", "87Rb F=2 F'=2", "87Rb F=1 F'=1", "87Rb F=1 F'=2",
    "Cs F=4 F'=3", "Cs F=4 F'=4", "Cs F=3 F'=3", "Cs F=3 F'=4",
]


class Cell(Section):
    model: Literal["sliced", "thin"] = setting("sliced", "", ASSUMED, "sliced, or thin (Eq. 5, which is homogeneous)")
    broadening: Literal["doppler", "homogeneous"] = setting("doppler", "", ASSUMED, "doppler or homogeneous, for the sliced cell")
    atoms: Literal["two-level", "multi-level"] = setting("two-level", "", ASSUMED, "two-level, or multi-level with optical pumping, for the sliced Doppler cell")
    optical_depth: float | None = setting(8.6, "", PAPER, "for a weak beam at the line's Doppler peak", ge=0, le=100)
    temperature: float | None = setting(None, "degC", PAPER, "derives the depth instead; otherwise atoms move as at 70 °C", ge=273.15, le=473.15)
    length: float = setting(10e-3, "mm", "assumed: gives about the paper's depth at its 70 °C", "of the vapour", ge=1e-6, le=0.2)
    line: _Line = setting("85Rb F=3", "", ASSUMED, "87Rb F=2, 85Rb F=3, 85Rb F=2, 87Rb F=1, Cs F=4 or Cs F=3. On D1, all but 85Rb name the upper level too, as in Cs F=4 F'=3")
    resonance: float | None = setting(None, "nm", ASSUMED, "lets the atoms respond as on the D line at this wavelength, whatever the laser's", ge=300e-9, le=10e-6)
    rb85: float = setting(0.7217, "", RUBIDIUM, "the share of rubidium-85", ge=0, le=1)
    detuning: float | None = setting(None, "MHz", ASSUMED, "from the line's strongest or named transition; by default a sub-Doppler lock to it", ge=-20e9, le=20e9)
    saturation_irradiance: float = setting(16.69, "mW/cm^2", RUBIDIUM, "of a cycling transition; it follows the D line unless you set it", gt=0, le=1e12)
    transit_factor: float = setting(1.0, "", ASSUMED, "on the rate at which multi-level atoms cross the beam, which is uncertain by about two", ge=0.01, le=100)
    flight: bool = setting(True, "", "derived from straight flights", "multi-level atoms stay pumped as they fly from one neuron's mode into the next")
    memory: float | None = setting(None, "ns", PERFECT, "how long a moving atom stays saturated, besides that", gt=0, le=10e-6)
    fluorescence: float = setting(0.0, "", PERFECT, "photons emitted for each one absorbed", ge=0, le=1)
    aberration: dict[str, float] = aberration()

    @property
    def is_doppler_broadened(self) -> bool:
        return (self.model, self.broadening) == ("sliced", "doppler")

    @property
    def is_multi_level(self) -> bool:
        return self.atoms == "multi-level" and self.is_doppler_broadened

    @property
    def uses_spectrum(self) -> bool:
        """Whether it takes its depth or its response from the atoms' hyperfine lines."""
        return self.is_multi_level or self.temperature is not None or self.detuning is not None

    @property
    def names_atoms(self) -> bool:
        """If not, it is a two-level absorber of a stated depth, which any wavelength can meet."""
        return self.uses_spectrum or self.line not in RUBIDIUM_D2.peaks


class Gain(Section):
    length: float = setting(0.5e-3, "mm", ASSUMED, "of the gain medium", ge=1e-6, le=0.2)
    saturation_irradiance: float = setting(1e7, "mW/cm^2", "assumed: 1 kW/cm², well above the beam", "at which the gain per length halves", gt=0, le=1e15)
    emission: float = setting(2.0, "", ASSUMED, "the spontaneous-emission factor: 1 is the quantum limit, and 0 is no noise", ge=0, le=1e12)


class _Amplifier(Section):
    gain: float | None = setting(None, "", "no amplifier", "in dB of power, for a weak beam; it stands before each cell but the first", ge=0, le=70)


class Amplifier(Gain, _Amplifier): ...


class Probe(Section):
    power: float = setting(0.0, "", "the limit of a vanishingly weak probe", "its full-scale power over laser.drive; 0 is that limit", ge=0, le=10)
    unabsorbed: float | None = setting(None, "", PERFECT, "the share that the cell cannot absorb", ge=0, le=1)
    subtract: bool = setting(False, "", PERFECT, "subtract the pump-only and probe-only exposures")
    subtraction: Literal["frames", "readings"] = setting("frames", "", ASSUMED, "frames: the pump-only one has no reference, so the reference's level cancels; or readings: all three have it")
    iterations: int = setting(2, "", ASSUMED, "probe passes that make it consistent with the pump", ge=1, le=10)
    blocked: bool = setting(False, "", PAPER, "a control: no light goes backwards")
    shift_x: float = setting(0.0, "um", PERFECT, "of the probe on SLM-2", **_SHIFT)
    shift_y: float = setting(0.0, "um", PERFECT, "of the probe on SLM-2", **_SHIFT)
    tilt_x: float = setting(0.0, "mrad", PERFECT, "of the probe on SLM-2", ge=-2e-3, le=2e-3)
    tilt_y: float = setting(0.0, "mrad", PERFECT, "of the probe on SLM-2", ge=-2e-3, le=2e-3)


class _Bins(Section):
    pixel: float = setting(5e-6, "um", ASSUMED, "pitch", ge=0.5e-6, le=100e-6)
    binning: int | None = setting(None, "", ASSUMED, "pixels along each side of a neuron's bin; by default, the bin follows the mode", ge=1, le=64)
    reflectance: float = setting(0.1, "", ASSUMED, "of each beam splitter", gt=0, lt=1)


class Sensor(Section):
    reference: float = setting(2.0, "", ASSUMED, "its amplitude over the peak signal's", ge=0.1, le=100)
    phase_drift: float = setting(0.0, "rad", PERFECT, "RMS of the reference, from batch to batch", ge=0, le=3)
    exposure: float = setting(100e-6, "us", ASSUMED, "the longest; it is shortened to fit the well", gt=0, le=10)
    efficiency: float = setting(0.3, "", ASSUMED, "electrons for each photon", gt=0, le=1)
    shot_noise: bool = setting(False, "", PERFECT, "on or off")
    read_noise: float = setting(0.0, "", PERFECT, "RMS electrons for each bin", ge=0, le=1e6)
    full_well: float | None = setting(None, "", PERFECT, "electrons in each bin", ge=100, le=1e12)
    bits: int | None = setting(None, "", PERFECT, "of the converter, over the full well", ge=1, le=24)


class Camera(Sensor, _Bins): ...


class Calibration(Section):
    wavefront: bool = setting(True, "", LAB_CODE, "correct each weight's phase")
    table: bool = setting(True, "", LAB_CODE, "correct each weight's size, by a table of commands")
    response: bool = setting(True, "", ASSUMED, "choose grey levels through the inverse of an SLM's response file")
    map: bool | None = setting(None, "", ASSUMED, "cancel an SLM's map pixel by pixel in its frames; by default, if it is a correction")
    frames: int | None = setting(None, "", PERFECT, "noisy frames that are averaged for each reading; by default, until the noise is gone", ge=1, le=1_000_000)
    seed: int = setting(0, "", ASSUMED, "fixes those frames' noise, and so the errors that stay in the bench", **_SEED)


class Drift(Section):
    phase: float = setting(0.0, "rad", PERFECT, "RMS of each reference's slow wander", ge=0, le=10)
    pointing: float = setting(0.0, "urad", PERFECT, "RMS of the laser's angle on the source, along x", ge=0, le=1e-4)
    power: float = setting(0.0, "", PERFECT, "relative RMS of the laser's power", ge=0, le=0.2)
    temperature: float = setting(0.0, "K", PERFECT, "RMS of the cells' temperature", ge=0, le=0.5)
    memory: float = setting(600.0, "s", ASSUMED, "the time over which each of these forgets its value", ge=1e-3, le=1e7)
    update_time: float = setting(1.0, "s", ASSUMED, "that one update would take, with its share of the validation", ge=1e-6, le=1e4)
    recalibration: float | None = setting(None, "s", ASSUMED, "how often the references, the pointing and the power are set again; by default, never", ge=1e-6, le=1e7)

    @property
    def is_on(self) -> bool:
        return any((self.phase, self.pointing, self.power, self.temperature))


class Windows(Section):
    dust: float = setting(0.0, "", PERFECT, "the share that specks cover, of a surface at each SLM's image", ge=0, le=0.1)
    dust_diameter: float = setting(100e-6, "um", ASSUMED, "of each speck", ge=5e-6, le=2e-3)
    reflectance: float = setting(0.0, "", PERFECT, "of each face of the cell's two windows", ge=0, le=0.5)
    wedge: float = setting(1e-4, "mrad", ASSUMED, "between a window's faces, along the row of neurons", ge=0, le=5e-3)
    seed: int = setting(0, "", ASSUMED, "fixes the specks, and each window's exact thickness", **_SEED)


class Sampling(Section):
    tolerance: float = setting(5e-3, "", ASSUMED, "the error that grids are planned for", ge=1e-5, le=0.1)
    precision: Literal["complex64", "complex128"] = setting("complex64", "", ASSUMED, "complex64 or complex128")
# fmt: on
