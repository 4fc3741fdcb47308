"""The kinds of table for passive optics: space, lenses, stops and fixed plates."""

from typing import Literal

from counterlight.settings.lab import ZernikeFile
from counterlight.settings.part import Part, field
from counterlight.settings.section import aberration, file_setting

SIZE = {"ge": 0.1e-6, "le": 10}
SHIFT = {"ge": -1, "le": 1}
_DISTANCE = {"ge": -1e4, "le": 1e4}
_POSITIVE = {"ge": 1e-5, "le": 1e4}
_LEAN = {"ge": -0.5, "le": 0.5}

Direction = Literal["x", "y"]


# fmt: off
class _Aberrated(Part):
    aberration: dict[str, float] = aberration()
    lit_height: float | None = field("mm", "of the area over which aberrations have their RMS; by default, its own or that of the last part with a size", default=None, **SIZE)
    lit_width: float | None = field("mm", "of that area", default=None, **SIZE)


class Aberrated(ZernikeFile, _Aberrated):
    """A part whose plane may have a wavefront error."""


class Mounted(Aberrated):
    """A thin part that may also be moved along the beam."""

    defocus: float | None = field("mm", "how far it is moved downstream, with its neighbours left in place", default=None, **SHIFT)


class Centred(Mounted):
    """A thin part that may also be moved across the beam, along both axes."""

    decentre_x: float = field("um", "of its centre", default=0.0, **SHIFT)
    decentre_y: float = field("um", "of its centre", default=0.0, **SHIFT)


class Space(Part, kind="space"):
    """Free space."""

    distance: float = field("mm", "along the beam; it may be negative", **_DISTANCE)
    method: Literal["fresnel", "exact"] = field("", "fresnel, or exact for steep light", default="fresnel")


class Lens(Centred, kind="lens"):
    """A thin spherical lens."""

    focal_length: float = field("mm", "negative for a diverging lens", **_DISTANCE)
    tilt: float = field("deg", "along x, which makes it astigmatic", default=0.0, **_LEAN)


class CylindricalLens(Mounted, kind="cylindrical_lens"):
    """A thin lens that focuses along one axis."""

    focal_length: float = field("mm", "negative for a diverging lens", **_DISTANCE)
    direction: Direction = field("", "x or y: the axis that it focuses", default="x")
    decentre: float = field("um", "along that axis", default=0.0, **SHIFT)
    tilt: float = field("deg", "along that axis", default=0.0, **_LEAN)
    rotation: float | None = field("mrad", "about the beam", default=None, ge=-1.6, le=1.6)


class FanIn(CylindricalLens, kind="fan_in"):
    """Three cylindrical lenses over 2f, which transform one axis and image the other. The name and the faults are the middle lens's."""

    magnification: float = field("", "of the imaged axis", default=1.0, ge=0.01, le=100)


class FourierLens(Part, kind="fourier_lens"):
    """From a lens's front focal plane to its back focal plane."""

    focal_length: float = field("mm", "of the lens", **_POSITIVE)


class Relay(Aberrated, kind="relay"):
    """A 4f telescope. The name and any aberration are its Fourier plane's."""

    focal_length: float = field("mm", "of the first lens", **_POSITIVE)
    second_focal_length: float | None = field("mm", "by default, the first's", default=None, **_POSITIVE)
    stop: float | None = field("mm", "the width of a square stop in the Fourier plane", default=None, **SIZE)


class CurvedMirror(Part, kind="curved_mirror"):
    """A mirror, unfolded."""

    curvature: float = field("1/m", "1/R; positive focuses", ge=-1e4, le=1e4)


class Tilt(Part, kind="tilt"):
    """A prism or a steering mirror."""

    x: float = field("mrad", "by which it turns the beam along x", default=0.0, **_LEAN)
    y: float = field("mrad", "by which it turns the beam along y", default=0.0, **_LEAN)


class Attenuator(Part, kind="attenuator"):
    """A neutral filter."""

    transmission: float = field("", "the share of the power that passes", gt=0, le=1)
    phase: float = field("rad", "that it adds", default=0.0, ge=-7, le=7)


class BeamSplitter(Part, kind="beam_splitter"):
    """A splitter whose reflected light is lost. See `camera` for one that is read."""

    reflectance: float = field("", "the share of the power that it takes out", ge=0, lt=1)


class Plane(Part, kind="plane"):
    """Names a plane. With a width, `view` draws the light there and `check` meters it."""

    width: float | None = field("mm", "of the window to look through", default=None, **SIZE)
    height: float | None = field("mm", "by default, the width", default=None, **SIZE)


class Slit(Mounted, kind="slit"):
    """A long slit."""

    width: float = field("um", "of the opening", **SIZE)
    direction: Direction = field("", "x or y: the axis along which it is narrow", default="x")
    decentre: float = field("um", "along that axis", default=0.0, **SHIFT)
    tilt: float = field("deg", "about its long side, which foreshortens it", default=0.0, **_LEAN)


class RectangularStop(Centred, kind="rectangular_stop"):
    """A rectangular opening."""

    width: float = field("mm", "along x", **SIZE)
    height: float | None = field("mm", "along y; by default, the width", default=None, **SIZE)


class Iris(Centred, kind="iris"):
    """A round opening."""

    diameter: float = field("mm", "of the opening", **SIZE)


class Obstruction(Centred, kind="obstruction"):
    """An opaque disc."""

    diameter: float = field("mm", "of the disc", **SIZE)


class Annulus(Centred, kind="annulus"):
    """A ring-shaped opening."""

    inner_diameter: float = field("mm", "of the opaque middle", **SIZE)
    outer_diameter: float = field("mm", "of the opening", **SIZE)


class GaussianAperture(Part, kind="gaussian_aperture"):
    """A soft aperture: t = exp(−r²/w²)."""

    radius: float = field("mm", "w, at which the irradiance falls to 1/e²", **SIZE)


class GaussianBeam(Part, kind="gaussian_beam"):
    """Behind the source, it shapes the flat beam that lights it. The peak stays as bright."""

    waist: float = field("mm", "the 1/e² radius", **SIZE)


class HermiteGaussBeam(GaussianBeam, kind="hermite_gauss_beam"):
    """As `gaussian_beam`, in a Hermite–Gauss mode."""

    order_x: int = field("", "dark lines across x", default=0, ge=0, le=10)
    order_y: int = field("", "dark lines across y", default=0, ge=0, le=10)


class LaguerreGaussBeam(GaussianBeam, kind="laguerre_gauss_beam"):
    """As `gaussian_beam`, in a Laguerre–Gauss mode."""

    radial: int = field("", "dark rings", default=0, ge=0, le=5)
    azimuthal: int = field("", "turns of phase round the axis", default=0, ge=-10, le=10)


class ZernikePlate(Part, kind="zernike_plate"):
    """A smooth plate, whose modes have their RMS over a disc."""

    radius: float = field("mm", "of that disc", **SIZE)
    aberration: dict[str, float] = aberration()


class Dust(Part, kind="dust"):
    """Soft opaque specks, scattered at random over a rectangle."""

    coverage: float = field("", "the share of the area that they cover", ge=0, le=0.1)
    diameter: float = field("um", "of each speck", default=100e-6, ge=1e-6, le=0.1)
    height: float | None = field("mm", "of the rectangle; by default, that of the last part with a size", default=None, **SIZE)
    width: float | None = field("mm", "of the rectangle", default=None, **SIZE)
    seed: int = field("", "fixes where they lie", default=0, ge=0, lt=2**63)


class Etalon(Part, kind="etalon"):
    """A thin window of fused silica, with the spurious reflections between its two faces."""

    reflectance: float = field("", "of the power, at each face", ge=0, le=0.5)
    wedge: float = field("mrad", "between the faces", default=1e-4, ge=0, le=5e-3)
    direction: Direction = field("", "x or y: the axis along which it thickens", default="x")
    on_cell: bool = field("", "whether it is a cell's window, which calibration takes out with the cell", default=False)
    seed: int = field("", "fixes its exact thickness", default=0, ge=0, lt=2**63)


class Mask(Part, kind="mask"):
    """Fixed flat pixels, with amplitudes from 0 to 1 from a file."""

    file: str = file_setting("an NPY or CSV array of its values, with rows along y", ...)
    pitch: float = field("um", "of its pixels", **SIZE)
    fill: float = field("", "the lit share of each pixel's width", default=1.0, gt=0, le=1)


class PhaseMask(Mask, kind="phase_mask"):
    """Fixed flat pixels, with phases in radians from a file."""
# fmt: on
