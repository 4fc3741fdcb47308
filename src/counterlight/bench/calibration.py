"""Calibration as a lab does it: with the cell out, from camera frames and a power meter.

Frames are averaged until their noise is gone, so a calibration does not depend on the seed.
"""

from typing import NamedTuple

import numpy as np

from counterlight.bench.cameras import peaks, sees_probe
from counterlight.bench.corrections import Corrections, measure_corrections
from counterlight.bench.detector import bin_power, phasor
from counterlight.bench.frames import Frames
from counterlight.bench.optics import BenchOptics, BenchPlan
from counterlight.errors import SettingsError
from counterlight.media.amplifier import PLANCK_TIMES_C
from counterlight.optics.arrays import Scalar, Values, namespace, squared_modulus
from counterlight.settings.model import Settings

_MATRICES, _VECTORS = 6, 4
_WELL_USED = 0.9
_LEAST_THROUGHPUT = 1e-7

NOMINAL_PROBE = 0.02
"""The probe is launched and read at this relative power when it is taken as vanishingly weak."""


class Readout(NamedTuple):
    """One camera's references, its exposure, and the line from √electrons to a neuron's value."""

    reference: Values
    electrons_per_watt: Scalar
    offset: Values
    gain: Values


class Calibration(NamedTuple):
    corrections: Corrections
    pump_amplitude: Scalar  # On the DMD, in √(W/m²).
    probe_amplitude: Scalar
    readouts: dict[str, Readout]
    readouts_without_cell: dict[str, Readout]


def calibrate(
    plan: BenchPlan,
    optics: BenchOptics,
    bare_plan: BenchPlan,
    bare: BenchOptics,
    settings: Settings | None = None,
) -> Calibration:
    """Calibrate `optics`. `bare` is the same bench with the cell taken out.

    `settings` are those that both were bound to, if not the plan's own. They may be traced.
    """
    settings, layers = settings or plan.settings, plan.settings.network.layers
    names = list(plan.layout.cameras)
    areas = {name: bare_plan.areas(name) for name in names}
    corrections = measure_corrections(settings, bare, areas)

    frames = Frames.random(np.random.default_rng(0), layers, _MATRICES, _VECTORS)
    (weights, inputs, errors), theory, last = frames, frames.ideal, names[-1]
    commands = corrections.commands(weights)
    optics, bare = (each.showing(commands, corrections.pistons) for each in (optics, bare))

    def metered(field: Values, place: int, values: Values) -> Scalar:
        area = plan.main.samplings[place].grid.sample_area
        return squared_modulus(field).sum() * area / (values**2).sum()

    links, drive = optics.train.links, settings.laser.drive
    pump = _root(drive / metered(links[0].forward(optics.pump(inputs, 1.0)), 0, theory["a1"]))
    lit = plan.layout.dmd1.y.width * plan.layout.dmd1.x.width
    if namespace(pump) is np and not drive / (pump**2 * lit) > _LEAST_THROUGHPUT:
        raise SettingsError(
            f"Almost no light reaches the cell: laser.drive would take {pump**2 * lit:.2g} W on "
            "the DMD. Check the decentres, shifts and widths between the DMD and the cell."
        )
    # Training takes |z1| up to about 1, so the drive is the peak forward power in use.
    share = settings.probe.power if plan.settings.probe.power else NOMINAL_PROBE
    wanted = share * drive / peaks(layers)[last] ** 2
    probe = _root(wanted / metered(links[-1].backward(optics.probe(errors, 1.0)), -1, theory[last]))

    def fields(optics: BenchOptics) -> dict[str, Values]:
        forward = optics.train.forward(optics.pump(inputs, pump))
        backward = optics.train.backward(optics.probe(errors, probe), forward)
        return {
            name: optics.at_camera(name, backward if sees_probe(name) else forward)
            for name in names
        }

    without, within = fields(bare), fields(optics)
    bare_readouts, readouts = {}, {}
    for name, peak in peaks(layers).items():
        readout = bare_readouts[name] = _readout(
            settings, without[name], areas[name], theory[name], peak
        )
        # The cell shifts the phase, so the references are locked again once it is in.
        shift = phasor(within[name], plan.areas(name)) * phasor(without[name], areas[name]).conj()
        xp = namespace(shift)
        turn = xp.exp(1j * xp.angle(shift.sum(axis=(0, 1))))
        readouts[name] = readout._replace(reference=readout.reference * turn)
    return Calibration(corrections, pump, probe, readouts, bare_readouts)


def _root(values: Values) -> Values:
    return namespace(values).sqrt(values)


def _readout(
    settings: Settings, field: Values, areas: Values, theory: Values, peak: float
) -> Readout:
    camera = settings.camera

    def slope(measured: Values) -> Values:
        return (measured * theory).sum(axis=(0, 1)) / (theory**2).sum(axis=(0, 1))

    unit = slope(phasor(field, areas))
    reference = camera.reference * peak * unit
    dark = bin_power(reference[:, None], areas)
    photon = PLANCK_TIMES_C / settings.laser.wavelength
    electrons_per_watt = camera.exposure * camera.efficiency / photon
    if camera.full_well is not None:
        brightest = dark.max() * (1 + 1 / camera.reference) ** 2
        most = _WELL_USED * camera.full_well / brightest
        electrons_per_watt = namespace(most, electrons_per_watt).minimum(electrons_per_watt, most)
    offset = _root(dark * electrons_per_watt)
    roots = _root(bin_power(field + reference[:, None], areas) * electrons_per_watt)
    return Readout(reference, electrons_per_watt, offset, 1 / slope(roots - offset))
