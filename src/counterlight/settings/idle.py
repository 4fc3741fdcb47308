"""The settings that have no effect as the others stand, each with what would make it count."""

from collections.abc import Collection, Iterator

from counterlight.data.loading import is_table
from counterlight.settings.data import BUILT_IN, GENERATED, data_source
from counterlight.settings.lab import DETAILS
from counterlight.settings.model import Settings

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
    for name, section in settings:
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
        named = any(getattr(slm, file) for slm in (settings.slm1, settings.slm2))
        yield (f"calibration.{file}",), named, f"name a file with slm1.{file} or slm2.{file}"


def _bench(settings: Settings, before: Settings) -> Iterator[Need]:
    cell, camera, amplifier = settings.cell, settings.camera, settings.amplifier
    sliced, heated = cell.model == "sliced", cell.temperature is not None
    spectrum = heated or cell.detuning is not None
    other_mass = cell.memory is not None and cell.line[:2] != before.cell.line[:2]
    noisy = camera.shot_noise or camera.read_noise > 0 or camera.bits is not None
    emitting = amplifier.gain is not None and amplifier.emission > 0
    add_noise = "a noiseless camera reads the same whatever it is, so set camera.shot_noise = true"
    yield from (
        (("cell.broadening",), sliced, 'a thin cell is homogeneous, so set cell.model = "sliced"'),
        (("cell.length",), sliced or heated,
         'a thin cell has no length, so set cell.model = "sliced", or set cell.temperature'),
        (("cell.rb85",), spectrum,
         "cell.optical_depth gives the depth outright. Set cell.temperature or cell.detuning"),
        (("cell.line",), spectrum or other_mass,
         "cell.optical_depth gives the depth outright. Set cell.temperature or cell.detuning"),
        (("probe.iterations",), settings.probe.power > 0,
         "a vanishingly weak probe leaves the pump as it is, so set probe.power above 0"),
        (("dmd.incidence",), settings.dmd.tilt > 0,
         "flat mirrors are as bright at any angle, so set dmd.tilt"),
        (("camera.efficiency", "camera.full_well"), noisy, add_noise),
        (("camera.exposure",), noisy or emitting, add_noise),
        (("amplifier.length", "amplifier.saturation_irradiance", "amplifier.emission"),
         amplifier.gain is not None,
         "there is no amplifier. Start from the deep preset, with an amplifier.gain"),
    )  # fmt: skip
