"""The rubidium cells and the amplifiers that the settings describe."""

from math import log

from counterlight.errors import SettingsError
from counterlight.media import rubidium
from counterlight.media.amplifier import Amplifier
from counterlight.media.cell import SlicedCell, ThinCell
from counterlight.media.lines import Doppler, Homogeneous, Line, VelocityResolved
from counterlight.optics.arrays import Scalar
from counterlight.settings.model import Settings

_PAPER_TEMPERATURE = 343.15
_DEEPEST = 100


def peak_depth(settings: Settings) -> Scalar:
    """The weak-beam optical depth at the line's Doppler peak."""
    cell = settings.cell
    if cell.temperature is None:
        return cell.optical_depth
    peak = rubidium.LINES[cell.line].peak
    depth = rubidium.absorption(peak, cell.temperature, cell.rb85).real * cell.length
    if isinstance(depth, float) and depth > _DEEPEST:
        raise SettingsError(
            f"cell.temperature = {cell.temperature - 273.15:.4g} degC gives an optical depth of "
            f"{depth:.0f}, past the limit of {_DEEPEST}. Use a cooler or shorter cell."
        )
    return depth


def _drive_saturation(settings: Settings) -> float:
    """Roughly I/Iₛ in the cell, for a neuron with z1 = 1, or as much more as its inputs allow."""
    optics, hologram = settings.optics, settings.hologram
    height = hologram.row_height * hologram.pitch * optics.fan_magnification
    blur = settings.laser.wavelength * optics.relay_focal_length / optics.relay_aperture
    area = max(height, blur) * max(settings.slit.width, blur)
    # A few inputs may all pull one way. The powers of many add up as independent values' do.
    more = max(settings.network.layers[0] / 3, 1)
    brighter = max(more, min(more, 3) ** 2)
    return brighter * settings.laser.drive / (area * settings.cell.saturation_irradiance)


def rubidium_cell(
    settings: Settings, nominal: Settings | None = None, name: str = "cell"
) -> ThinCell:
    """`settings` may hold traced values, and `nominal` sets the drive that is planned for."""
    cell = settings.cell
    temperature = _PAPER_TEMPERATURE if cell.temperature is None else cell.temperature
    line: Line = Homogeneous()
    if cell.detuning is not None:
        line = VelocityResolved.of_rubidium(cell.line, cell.detuning, temperature, cell.rb85)
    elif (cell.model, cell.broadening) == ("sliced", "doppler"):
        line = Doppler()
    speed = rubidium.thermal_speed(temperature, rubidium.LINES[cell.line].isotope)
    options = {
        "saturation_irradiance": cell.saturation_irradiance,
        "line": line,
        "transport": None if cell.memory is None else speed * cell.memory,
        "unabsorbed": settings.probe.unabsorbed,
        "planned_saturation": _drive_saturation(nominal or settings),
        "name": name,
    }
    if cell.model == "thin":
        return ThinCell(peak_depth(settings), **options)
    return SlicedCell(peak_depth(settings), cell.length, **options)


def amplifier(settings: Settings, nominal: Settings, name: str) -> Amplifier:
    """Only the emission within one exposure's bandwidth beats with a camera's reference."""
    section = settings.amplifier
    return Amplifier(
        (0.0 if section.gain is None else section.gain) * log(10) / 10,
        section.length,
        section.saturation_irradiance,
        emission=section.emission,
        bandwidth=1 / settings.camera.exposure,
        planned_saturation=_drive_saturation(nominal),
        name=name,
    )
