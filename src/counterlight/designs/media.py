"""Builds the vapour cells and the amplifiers that tables describe."""

from math import log

from counterlight.atoms import mass_of, metal_of
from counterlight.designs.place import Place, Size
from counterlight.errors import SettingsError
from counterlight.media.amplifier import Amplifier
from counterlight.media.cell import Margins, SlicedCell, ThinCell
from counterlight.media.lines import Doppler, Homogeneous
from counterlight.media.tabulated import VelocityResolved
from counterlight.media.vapour import Vapour, density_slope, mean_chord, thermal_speed, transit_rate
from counterlight.optics.arrays import Scalar
from counterlight.optics.element import Element
from counterlight.optics.grid import Axis, Grid
from counterlight.optics.paraxial import FreeSpace
from counterlight.optics.train import Plane, Train
from counterlight.settings import schema
from counterlight.settings.kinds import media as kinds

_PAPER_TEMPERATURE = 343.15
_DEEPEST = 100


def temperature_of(cell: schema.Cell) -> Scalar:
    """In kelvin. Where the depth is given outright, atoms move as at the paper's 70 °C."""
    return _PAPER_TEMPERATURE if cell.temperature is None else cell.temperature


def peak_depth(cell: schema.Cell, wavelength: float, name: str = "cell") -> Scalar:
    """The weak-beam optical depth at the line's Doppler peak, for a laser of this wavelength."""
    if cell.temperature is None:
        return cell.optical_depth
    vapour = Vapour.of(cell.line, cell.resonance or wavelength, cell.temperature, cell.rb85)
    depth = vapour.absorption(vapour.d_line.peaks[cell.line]).real * cell.length
    if isinstance(depth, float) and depth > _DEEPEST:
        raise SettingsError(
            f"{name}.temperature = {cell.temperature - 273.15:.4g} degC gives an optical depth of "
            f"{depth:.0f}, past the limit of {_DEEPEST}. Use a cooler or shorter cell."
        )
    return depth


def vapour_cell(cell: kinds.Cell, wavelength: float, modes: Grid, name: str = "cell") -> ThinCell:
    """The vapour alone, lit by these `modes`. The table may hold traced values."""
    temperature = temperature_of(cell)
    mass, line = mass_of(cell.line), Homogeneous()
    if cell.is_multi_level or cell.detuning is not None:
        stated = zip((cell.mode_height, cell.mode_width), (modes.y, modes.x), strict=True)
        chord = mean_chord(*(axis.sample_width if size is None else size for size, axis in stated))
        transit = cell.transit_factor * transit_rate(temperature, mass, chord)
        line = VelocityResolved.of_vapour(
            cell.line,
            cell.resonance or wavelength,
            detuning=0.0 if cell.detuning is None else cell.detuning,
            temperature=temperature,
            rb85=cell.rb85,
            transit_rate=transit if cell.is_multi_level else None,
        )
    elif cell.is_doppler_broadened:
        line = Doppler()
    speed, depth = thermal_speed(temperature, mass), peak_depth(cell, wavelength, name)
    walk = cell.margin_walk_y, cell.margin_walk_x
    options = {
        "saturation_irradiance": cell.saturation_irradiance,
        "line": line,
        "transport": None if cell.memory is None else speed * cell.memory,
        "modes": modes if cell.is_multi_level and cell.flight else None,
        "density_slope": density_slope(metal_of(cell.line), temperature),
        "unabsorbed": cell.unabsorbed,
        "planned_saturation": cell.planned_saturation or 0.0,
        "margins": Margins(cell.margin_points, cell.margin_fringes, cell.margin_slices, walk),
        "name": name,
    }
    if cell.model == "thin":
        return ThinCell(depth, **options)
    return SlicedCell(depth, cell.length, **options)


def cell_in_place(part: kinds.Cell, place: Place) -> Train:
    """A cell with any aberration on its first window.

    If no planned train gives it any depth, it is empty space, which needs no grid.
    """
    cell = vapour_cell(part, place.wavelength, _modes(place.nominal, place.area()), place.name)
    empty = all(each.parts[place.name].optical_depth == 0 for each in place.planned)
    length = cell.length if isinstance(cell, SlicedCell) else 0.0
    return _housed(part, place, [*place.plates()], cell.removed() if empty else cell, length)


def amplifier_in_place(part: kinds.Amplifier, place: Place, exposure: Scalar) -> Train:
    """Only the emission within one `exposure`'s bandwidth beats with a detector's reference."""
    medium = Amplifier(
        part.gain * log(10) / 10,
        part.length,
        part.saturation_irradiance,
        emission=part.emission,
        bandwidth=1 / exposure,
        planned_saturation=part.planned_saturation,
        name=place.name,
    )
    return _housed(part, place, [], medium, part.length)


def _modes(cell: kinds.Cell, lit: Size) -> Grid:
    """A cell's modes, as the lit parts of pixels. Those that would overlap just touch."""

    def axis(count: int, size: float | None, whole: float) -> Axis:
        pitch = (cell.mode_spacing or whole / count) if count > 1 else size or whole
        return Axis(count, pitch, fill=min((size or pitch) / pitch, 1.0))

    counts, sizes = (cell.mode_rows, cell.mode_columns), (cell.mode_height, cell.mode_width)
    return Grid(*map(axis, counts, sizes, lit, strict=True))


def _housed(
    part: kinds.Medium, place: Place, window: list[Element], medium: Element, length: Scalar
) -> Train:
    back = [FreeSpace(-length / 2)] if part.centred else []
    return Train([*back, *window, Plane(name=f"{place.name}_entrance"), medium, *back])
