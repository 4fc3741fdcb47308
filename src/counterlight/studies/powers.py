"""Power budgets: watts at each plane at full scale, and in each medium for random products."""

import numpy as np

from counterlight.bench.beams import Beams
from counterlight.bench.frames import Frames, full_scale
from counterlight.bench.layout import oriented
from counterlight.bench.setup import Setup
from counterlight.bench.trains import numbered
from counterlight.optics.arrays import squared_modulus
from counterlight.optics.element import Slab


def full_scale_beams(setup: Setup, cell: bool = True) -> Beams:
    return Beams(setup, *full_scale(setup.settings.network.layers), cell)


def meters(setup: Setup) -> dict[str, tuple[float, float]]:
    """The height and width of a meter that catches the beam at each plane."""
    s, layout, plan = setup.settings, setup.plan.layout, setup.plan.main
    spread = s.iris1.width * s.optics.fan_focal_length / s.optics.imaging_focal_length
    first = s.slit.width + 2 * abs(s.slit.decentre)
    second = (s.slit2.width or s.slit.width) + 2 * abs(s.slit2.decentre)
    sizes = {"iris1": (s.iris1.width, s.iris1.width)}
    for layer in range(1, layout.depth):
        cell, gain = numbered("cell", layer), f"amplifier{layer}"
        grid = plan.samplings[plan.place(cell)].grid
        whole = grid.y.width, grid.x.width
        along = oriented(layer, *whole)[0]
        media = [f"{gain}_entrance"] if gain in setup.plan.train.planes else []
        sizes |= {
            numbered("focus", layer): oriented(layer, along, spread),
            numbered("slit", 2 * layer - 1): oriented(layer, along, first),
            **dict.fromkeys([*media, f"{cell}_entrance", cell], whole),
            f"slit{2 * layer}": oriented(layer, along, second),
            f"iris{layer + 1}": (s.iris2.width, s.iris2.width),
        }
    bins = oriented(layout.depth, layout.bins[-1].y, layout.bins[-1].x)[0]
    return sizes | {"output": oriented(layout.depth, 2 * bins.width, spread)}


def power_budget(setup: Setup) -> dict[str, dict[str, float]]:
    """The pump's and the probe's watts just behind each plane, as the pump goes."""
    beams, layout, calibration = full_scale_beams(setup), setup.plan.layout, setup.calibration
    arriving = [
        amplitude**2 * dmd.y.width * dmd.x.width
        for amplitude, dmd in (
            (calibration.pump_amplitude, layout.dmd1),
            (calibration.probe_amplitude, layout.dmd2),
        )
    ]
    budget = {"laser on the DMD": {"pump": float(arriving[0]), "probe": float(arriving[1])}}
    for plane, size in meters(setup).items():
        budget[plane] = {
            "pump": beams.power(plane, *size),
            "probe": beams.power(plane, *size, backward=True),
        }
    return budget


def slit_transmission(setup: Setup) -> float:
    """The share of the power at the fan-in's focus that the slit passes."""
    beams, sizes = full_scale_beams(setup), meters(setup)
    return beams.power("slit", *sizes["slit"]) / beams.power("focus", *sizes["focus"])


def working_powers(setup: Setup, frames: Frames) -> dict[str, np.ndarray]:
    """For each medium, the mean watts of [pump, probe] as each beam [enters, leaves] it."""
    bench, plan = setup.bench(), setup.plan.main
    optics = bench.showing(frames.weights, bench.silence(1)).optics
    pump = optics.train.forward(optics.pump(frames.inputs, bench.pump_amplitude))
    probe = optics.train.backward(optics.probe(frames.errors, bench.probe_amplitude), pump)

    def watts(place: int) -> np.ndarray:
        before, after = optics.train.links[place : place + 2]
        fields = [
            [before.forward(pump.entering[place]), pump.entering[place + 1]],
            [after.backward(probe.entering[place + 1]), probe.entering[place]],
        ]
        irradiance = squared_modulus(np.array(fields, complex)).mean(axis=(2, 3))
        return irradiance.sum(axis=(-2, -1)) * plan.samplings[place].grid.sample_area

    media = (part.name for part in setup.plan.train.parts() if isinstance(part, Slab) and part.name)
    return {name: watts(plan.place(name)) for name in media}
