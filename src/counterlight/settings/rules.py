"""Refuses settings that are each allowed, but not together."""

from collections.abc import Iterator

from counterlight import atoms
from counterlight.errors import SettingsError
from counterlight.settings import schema
from counterlight.settings.data import GENERATED, TRAINING_POINTS
from counterlight.settings.file_rules import file_rules
from counterlight.settings.mask_rules import mask_rules
from counterlight.settings.model import MASK_KINDS, MAX_SAMPLES, MAX_UPDATES, SECTIONS, Settings
from counterlight.settings.section import Rule
from counterlight.settings.tables import table_title
from counterlight.settings.train_rules import check_order, has_matrix_layers, train_rules

_LONGEST_WAVELENGTH = 2e-6


def check_consistency(settings: Settings) -> None:
    if settings.parts:
        check_order(settings)
    own = {"dense": _dense_rules, "listed": train_rules}.get(settings.kind, mask_rules)
    for rules in (own, _training_rules, _device_rules, file_rules):
        for holds, key, fix in rules(settings):
            if not holds:
                outline = tuple((name, type(part)) for name, part in settings.parts.items())
                title = table_title(outline, key.partition(".")[0])
                value = settings.written()[key]
                raise SettingsError(f"{title}{key} = {'none' if value is None else value}: {fix}.")


def _dense_rules(settings: Settings) -> Iterator[Rule]:
    inputs, *hidden, outputs = settings.network.layers
    yield (
        bool(hidden),
        "network.layers",
        "a dense network needs a hidden layer, as in [3, 5, 2]",
    )
    dmd, hologram = settings.dmd, settings.hologram
    block = hologram.column_pixels(dmd)
    columns = int(min(dmd.columns / dmd.mirrors, hologram.columns / block) + 1e-9)
    height = min(dmd.rows * block / dmd.mirrors, hologram.rows)
    rows = int(height / hologram.row_spacing + 1e-9)
    spacing = min(block, hologram.row_spacing) * hologram.pitch * settings.optics.fan_magnification
    yield from (
        (inputs + outputs <= columns and max(hidden) <= rows, "network.layers",
         f"the devices hold {columns} inputs and outputs together, and {rows} hidden neurons. "
         "Use a smaller network, lower dmd.mirrors or hologram.row_spacing, or start from the "
         "wide preset, which derives them. data.side shrinks images"),
        (hologram.row_height <= hologram.row_spacing, "hologram.row_spacing",
         f"it must be at least hologram.row_height, {hologram.row_height}"),
        (settings.camera.pixel * (settings.camera.binning or 1) <= spacing, "camera.binning",
         f"bins would overlap, as neurons lie {spacing * 1e6:.0f} µm apart. Bin fewer pixels"),
        (settings.amplifier.gain is None or len(hidden) > 1, "amplifier.gain",
         "an amplifier stands between two hidden layers. Start from the deep preset"),
    )  # fmt: skip
    for kind in MASK_KINDS:
        for name, value in getattr(settings, kind):
            usual = value == SECTIONS[kind].model_fields[name].default
            yield (
                usual,
                f"{kind}.{name}",
                f"this network is dense. Start from the {kind} preset",
            )


def _training_rules(settings: Settings) -> Iterator[Rule]:
    training = settings.training
    drawn = training.dataset in GENERATED
    points = training.training_points or drawn * TRAINING_POINTS
    samples = (training.epochs or 1) * points
    yield from (
        (not drawn or points % training.batch_size == 0, "training.batch_size",
         f"it must divide training.training_points, {points}"),
        (samples <= min(MAX_SAMPLES, MAX_UPDATES * training.batch_size), "training.epochs",
         "a run is limited to a million updates and 20 million samples"),
        (has_matrix_layers(settings) or training.gradient in ("optical", "exact", "spsa"),
         "training.gradient", "it models dense layers. Use optical, exact or spsa"),
    )  # fmt: skip


def _device_rules(settings: Settings) -> Iterator[Rule]:
    cells = settings.sections(schema.Cell)
    yield (
        not cells or settings.laser.wavelength <= _LONGEST_WAVELENGTH,
        "laser.wavelength",
        f"a bench with a cell is limited to {_LONGEST_WAVELENGTH * 1e9:.0f} nm",
    )
    for name, sensor in settings.sections(schema.Sensor).items():
        has_range = sensor.bits is None or sensor.full_well is not None
        yield has_range, f"{name}.bits", f"the converter needs a range, so set {name}.full_well too"
    for name, cell in cells.items():
        has_isotope = atoms.abundance(atoms.isotope_of(cell.line), cell.rb85) > 0
        tuned = f"{name}.resonance" if cell.resonance else "laser.wavelength"
        mismatch = atoms.mismatch(cell.line, settings[tuned]) if cell.names_atoms else None
        yield from (
            (cell.optical_depth is not None or cell.temperature is not None,
             f"{name}.optical_depth", f"set it, or set {name}.temperature"),
            (mismatch is None, tuned, f"{mismatch}. Change it, or {name}.line"),
            (cell.detuning is None or cell.is_doppler_broadened,
             f"{name}.detuning", "it needs the sliced, Doppler-broadened cell"),
            (has_isotope, f"{name}.rb85", f"the cell holds none of the isotope of {cell.line}"),
        )  # fmt: skip
