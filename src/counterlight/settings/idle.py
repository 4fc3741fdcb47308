"""The settings that have no effect as the others stand, each with what would make it count."""

from collections.abc import Collection, Iterator
from typing import Any

from counterlight.data.loading import is_table
from counterlight.settings import schema
from counterlight.settings.data import BUILT_IN, GENERATED, data_source
from counterlight.settings.kinds import devices, media
from counterlight.settings.lab import DETAILS
from counterlight.settings.model import Settings
from counterlight.settings.train_rules import has_matrix_layers

Need = tuple[tuple[str, ...], bool, str]
"""Some keys, whether they count, and what would make them."""


def idle_settings(settings: Settings, before: Settings, keys: Collection[str]) -> dict[str, str]:
    """What would make each of `keys` count, if it does not. `before` is what they were put on."""
    needs = (*_data(settings, keys), *_files(settings), *_bench(settings, before))
    idle = ((key, fix) for named, counts, fix in needs if not counts for key in named)
    return {key: fix for key, fix in idle if key in keys}


def _data(settings: Settings, keys: Collection[str]) -> Iterator[Need]:
    dataset = settings.training.dataset
    yield (
        ("data.label", "data.ignore", "data.keep"),
        dataset not in BUILT_IN and is_table(dataset),
        "it names a table's columns, so set training.dataset to a table, such as a CSV file",
    )
    yield (
        ("data.side", "data.held_out"),
        dataset not in GENERATED,
        f"{dataset} is drawn as points, so set training.dataset to digits or to a file",
    )
    if "data.held_out" in keys and dataset not in BUILT_IN and not is_table(dataset):
        yield (
            ("data.held_out",),
            not data_source(dataset, settings.data).held_out,
            "these data have their own test set. training.validation_points takes part of it",
        )


def _files(settings: Settings) -> Iterator[Need]:
    for name, section in settings.sections().items():
        for file, details in DETAILS.items():
            if hasattr(section, file):
                keys = tuple(f"{name}.{file}_{detail}" for detail in details)
                named = getattr(section, file) is not None
                yield keys, named, f"it describes a file, so name one with {name}.{file}"
        if getattr(section, "map_unit", None) in ("nm", "um"):
            fix = (
                f"a map of lengths holds at any wavelength. It counts if {name}.map_unit is a phase"
            )
            yield (f"{name}.map_wavelength",), False, fix
    for file in ("response", "map"):
        slms = settings.sections(schema.Slm)
        named = any(getattr(slm, file) for slm in slms.values())
        keys = " or ".join(f"{name}.{file}" for name in slms) or "a phase_modulator's table"
        yield (f"calibration.{file}",), named, f"name a file with {keys}"


def _bench(settings: Settings, before: Settings) -> Iterator[Need]:
    gains = settings.sections(schema.Gain).values()
    emitting = any(each.gain is not None and each.emission > 0 for each in gains)
    balanced = not has_matrix_layers(settings)
    for name, section in settings.sections().items():
        needs = _section(section, before.section(name), name, emitting, balanced)
        for fields, counts, fix in needs:
            yield tuple(f"{name}.{field}" for field in fields), counts, fix
    cells, sensors = (settings.sections(kind).values() for kind in (schema.Cell, schema.Sensor))
    noisy = settings.laser.power_noise > 0 or any(_is_noisy(s) or s.phase_drift for s in sensors)
    yield from (
        (("training.initial_spread", "training.first_layer"), settings.training.start is None,
         "training.start gives the first weights, so remove one of the two"),
        (("training.first_layer",), has_matrix_layers(settings),
         "it starts the first of several matrices, and this train has none"),
        (("probe.subtraction",), settings.probe.subtract, "set probe.subtract = true"),
        (("probe.iterations",), settings.probe.power > 0,
         "a vanishingly weak probe leaves the pump as it is, so set probe.power above 0"),
        (("calibration.frames", "calibration.seed"), noisy,
         "this bench has no noise, so set laser.power_noise or a camera's shot_noise"),
        (("calibration.seed",), settings.calibration.frames is not None,
         "frames are averaged until their noise is gone, so set calibration.frames"),
        (("drift.temperature",), bool(cells), "this train has no cell"),
        (("drift.memory", "drift.update_time", "drift.recalibration"), settings.drift.is_on,
         "nothing drifts, so set drift.phase, drift.pointing, drift.power or drift.temperature"),
        (("calibration.wavefront", "calibration.table", "calibration.frames", "calibration.seed"),
         has_matrix_layers(settings),
         "it corrects the weights of matrices, as cameras measure them, and this train has none"),
    )  # fmt: skip


def _section(own: Any, before: Any, name: str, emitting: bool, balanced: bool) -> Iterator[Need]:
    """As `Need`s, but with fields in place of keys.

    Args:
        emitting: Whether an amplifier adds noise, which a longer exposure lowers.
        balanced: Whether references are read in pairs or steps, which cancels their strength.
    """
    if isinstance(own, schema.Cell):
        sliced, heated = own.model == "sliced", own.temperature is not None
        other_mass = own.memory is not None and own.line[:2] != before.line[:2]
        has_modes = (
            own.mode_rows * own.mode_columns > 1 if isinstance(own, media.Cell) else not balanced
        )
        outright = (
            f"{name}.optical_depth gives the depth outright. Set {name}.temperature, "
            f'{name}.detuning or {name}.atoms = "multi-level"'
        )
        yield from (
            (("broadening",), sliced,
             f'a thin cell is homogeneous, so set {name}.model = "sliced"'),
            (("length",), sliced or heated,
             f'a thin cell has no length, so set {name}.model = "sliced", or {name}.temperature'),
            (("atoms",), own.is_doppler_broadened,
             "only the sliced, Doppler-broadened cell has a choice of atoms"),
            (("flight",), has_modes, "the beam is one mode, so atoms reach no other"),
            (("transit_factor", "flight"), own.is_multi_level,
             f'only pumped atoms feel it, so set {name}.atoms = "multi-level"'),
            (("rb85",), "Rb" in own.line, "a caesium cell holds no rubidium"),
            (("rb85",), own.uses_spectrum, outright),
            (("resonance",), own.names_atoms, outright),
            (("line",), own.names_atoms or other_mass, outright),
        )  # fmt: skip
    if isinstance(own, schema.Sensor):
        noisy = _is_noisy(own)
        fix = f"a noiseless camera reads the same whatever it is, so set {name}.shot_noise = true"
        yield ("efficiency", "full_well"), noisy, fix
        yield ("exposure",), noisy or emitting, fix
        yield ("reference",), noisy or not balanced, fix
    if isinstance(own, schema.Camera):
        yield ("pixel",), own.binning is not None, f"bins follow the mode, so set {name}.binning"
    if isinstance(own, schema.Dmd | devices.Stripes):
        fix = f"flat mirrors are as bright at any angle, so set {name}.tilt"
        yield ("incidence",), own.tilt > 0, fix
    if isinstance(own, schema.Windows):
        dusty, reflects = own.dust > 0, own.reflectance > 0
        yield ("dust_diameter",), dusty, "there is no dust, so set windows.dust"
        yield ("wedge",), reflects, "the windows do not reflect, so set windows.reflectance"
        yield ("seed",), dusty or reflects, "set windows.dust or windows.reflectance"
    if isinstance(own, schema.Amplifier):
        fix = "there is no amplifier. Start from the deep preset, with an amplifier.gain"
        yield tuple(schema.Gain.model_fields), own.gain is not None, fix


def _is_noisy(sensor: schema.Sensor) -> bool:
    return sensor.shot_noise or sensor.read_noise > 0 or sensor.bits is not None
