"""Power budgets: watts at each plane at full scale, and in each medium for random frames."""

import numpy as np

from counterlight.bench.assembly import Assembly
from counterlight.bench.beams import MaskBeams
from counterlight.devices.detectors import PowerDetectors
from counterlight.errors import SamplingError
from counterlight.notes import note
from counterlight.optics.arrays import squared_modulus


def full_scale_beams(setup: Assembly) -> MaskBeams:
    """With every weight, input and error at 1."""
    network, outputs = setup.design, setup.design.output.count
    # Outputs that are shares of the total power send nothing back if their errors are all equal.
    sign = -1.0 if isinstance(network.output, PowerDetectors) else 1.0
    ones = [np.ones(display.shape) for display in network.displays]
    return MaskBeams(setup, ones, np.ones(network.source.count), sign ** np.arange(outputs))


def power_budget(setup: Assembly) -> dict[str, tuple[float, float]]:
    """The pump's and the probe's watts at the ends, and at each of the network's meters."""
    beams, network = full_scale_beams(setup), setup.design
    bench, pump, probe = beams.bench, beams.pump, beams.probe
    inner = {}
    for plane in _metered(setup):
        try:
            inner[plane] = beams.power(plane), beams.power(plane, backward=True)
        except SamplingError as refusal:
            note(f"The power at {plane} is left out. {refusal}")
    if bench.probe_source:
        lit = (
            each.y.width * each.x.width
            for each in (bench.source.grid, bench.probe_source.stripes.grid)
        )
        first, second = np.square([bench.pump_amplitude, bench.probe_amplitude]) * list(lit)
        return {"laser on the DMD": (float(first), float(second)), **inner}

    def watts(area: np.ndarray | float, *fields: np.ndarray) -> tuple[float, float]:
        forward, backward = (float((squared_modulus(each) * area).sum()) for each in fields)
        return forward, backward

    return {
        "input pixels": watts(network.source.grid.sample_area, pump.entering[0], probe.leaving),
        **inner,
        "detectors": watts(bench.optics.areas[-1], pump.leaving, probe.entering[-1]),
    }


def slit_transmission(setup: Assembly) -> float | None:
    """The share of the power at the plane `focus` that the `slit` passes, if there are such."""
    if not {"slit", "focus"} <= set(_metered(setup)):
        return None
    beams = full_scale_beams(setup)
    return beams.power("slit") / beams.power("focus")


def working_powers(setup: Assembly) -> dict[str, np.ndarray]:
    """For each medium, the mean watts of [pump, probe] as each beam [enters, leaves] it."""
    (weights, inputs, errors), plan = setup.trials()[-1], setup.plan.main
    bench = setup.bench()
    quiet = bench.silence(inputs.shape[-2])
    bench = bench.showing(weights, quiet)
    forward = bench.forward(inputs, quiet)
    pump, probe = bench.both_beams(bench.launched(errors, forward, quiet, False)[0], forward, quiet)

    def watts(place: int) -> np.ndarray:
        before, after = bench.optics.train.links[place : place + 2]
        fields = [
            [before.forward(pump.entering[place]), pump.entering[place + 1]],
            [after.backward(probe.entering[place + 1]), probe.entering[place]],
        ]
        totals = squared_modulus(np.array(fields, complex)).sum(axis=(-2, -1))
        return totals.reshape(2, 2, -1).mean(axis=-1) * plan.samplings[place].grid.sample_area

    return {medium.name: watts(plan.place(medium.name)) for medium in setup.design.media}


def _metered(setup: Assembly) -> list[str]:
    """An edit may have taken some of the planes away."""
    return [plane for plane in setup.design.meters if plane in setup.plan.train.planes]
