"""What a listed train must have, and in what order."""

from collections.abc import Iterator

from counterlight.cameras import cameras
from counterlight.errors import SettingsError
from counterlight.settings.kinds import devices, media, optics
from counterlight.settings.model import Settings
from counterlight.settings.section import Rule

MAX_OUTPUTS = 1024


def has_matrix_layers(settings: Settings) -> bool:
    """Whether each layer is a matrix that cameras watch, as on the paper's bench."""
    return bool(settings.sections(devices.Camera)) if settings.parts else settings.kind == "dense"


def check_order(settings: Settings) -> None:
    """Refuse a train that lacks a source, a modulator or an end, or has one out of place."""
    parts, matrices = list(settings.parts.items()), has_matrix_layers(settings)
    starts, ends = (devices.Input, devices.Mirrors), (devices.Detectors, devices.ProbeMirrors)
    for number, (_, part) in enumerate(parts, 1):
        first, last = number == 1, number == len(parts)
        if first != isinstance(part, starts):
            fix = "a train has one input or mirrors, and starts with it"
        elif last != isinstance(part, ends):
            fix = "a train has one detectors, fibres, homodyne_fibres or probe_mirrors, and ends so"
        elif last and matrices != isinstance(part, devices.ProbeMirrors):
            fix = "a train with cameras ends on probe_mirrors, and one without them on detectors"
        elif matrices and isinstance(part, devices.Trained) and part.kind != "grating_modulator":
            fix = "cameras read the gradients of matrices, so use only grating_modulator with them"
        else:
            continue
        raise SettingsError(f"[[train]] table {number}: kind = {part.kind!r}: {fix}.")
    if not settings.sections(devices.Trained):
        raise SettingsError("The train has nothing to train. Add a [[train]] phase_modulator.")
    if matrices:
        _check_cameras(settings)


def _check_cameras(settings: Settings) -> None:
    """Each layer is followed by the cameras of its activation and of its error, or the output's."""
    watched = cameras(depth := len(settings.sections(devices.Trained)))
    layer, found = 0, {}
    for name, part in settings.sections((devices.Trained, devices.Camera)).items():
        layer += isinstance(part, devices.Trained)
        if isinstance(part, devices.Camera):
            found[name] = layer
    if found != watched or depth < 2:
        wanted = ", ".join(
            f"{name} behind modulator {n}" for name, n in cameras(max(depth, 2)).items()
        )
        raise SettingsError(
            f"[[train]] has {depth} modulators and the cameras {', '.join(found)}. It needs two "
            f"modulators or more, and cameras with these names: {wanted}."
        )


def train_rules(settings: Settings) -> Iterator[Rule]:
    layers, matrices = settings.network.layers, has_matrix_layers(settings)
    yield from (
        (len(layers) == 2, "network.layers",
         f"a listed train takes only its inputs and outputs here, as in {[layers[0], layers[-1]]}"),
        (2 <= layers[-1] <= MAX_OUTPUTS or matrices, "network.layers",
         f"detectors read from 2 to {MAX_OUTPUTS} outputs"),
        (matrices or not settings.probe.subtract, "probe.subtract",
         "it subtracts cameras' exposures, and this train has no cameras"),
    )  # fmt: skip
    gratings = list(settings.sections(devices.GratingModulator))
    for name, part in settings.parts.items():
        for holds, field, fix in _part_rules(settings, part):
            yield holds, f"{name}.{field}", fix
        if matrices and name in gratings:
            last = name == gratings[-1]
            holds = part.neurons in (None, layers[-1]) if last else part.neurons is not None
            fix = (
                "the last layer's are the outputs" if last else "a hidden layer needs their number"
            )
            yield holds, f"{name}.neurons", fix


def _part_rules(settings: Settings, part: object) -> Iterator[Rule]:
    """As `Rule`s, but with a field in place of the key."""
    inputs, matrices = settings.network.layers[0], has_matrix_layers(settings)
    if isinstance(part, devices.Input):
        least = int((inputs - 1) ** 0.5) + 1
        fix = f"{inputs - 1} features and the bias need at least {least}. data.side shrinks images"
        yield part.pixels**2 >= inputs, "pixels", fix
    if isinstance(part, devices.Stripes) and matrices:
        fix = "name the cell, or another part, at which the power is set"
        cells = settings.sections(media.Cell)
        yield (
            part.metered_at in settings.parts if part.metered_at else bool(cells),
            "metered_at",
            fix,
        )
    if isinstance(part, devices.Detectors | devices.Camera):
        is_row = isinstance(part, devices.Camera)
        widest = (part.size_along or part.size) if is_row else max(part.size, part.height or 0)
        yield widest <= part.spacing * (1 + 1e-9), "spacing", "the openings would overlap. Raise it"
    if isinstance(part, devices.PhaseModulator) and part.device_pitch:
        across = part.pixels * part.pitch / part.device_pitch
        fix = "it must be at most the pitch, and leave at most 2048 of the panel's pixels across"
        yield part.device_pitch <= part.pitch * (1 + 1e-9) and across <= 2048, "device_pitch", fix
    if isinstance(part, optics.Lens | optics.CylindricalLens):
        yield part.focal_length != 0, "focal_length", "a lens cannot have a focal length of zero"
    if isinstance(part, optics.Annulus):
        fix = "it must be less than outer_diameter"
        yield part.inner_diameter < part.outer_diameter, "inner_diameter", fix
    if isinstance(part, media.Cell):
        fix = "only cameras see a cell's glow, and this train has none"
        yield matrices or not part.fluorescence, "fluorescence", fix
