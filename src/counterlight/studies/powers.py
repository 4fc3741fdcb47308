"""A power budget: watts at each plane with every input and weight at full scale."""

import numpy as np

from counterlight.bench.beams import Beams
from counterlight.bench.setup import Setup


def full_scale_beams(setup: Setup, cell: bool = True) -> Beams:
    inputs, hidden, outputs = setup.settings.network.layers
    weights = np.ones((hidden, inputs)), np.ones((outputs, hidden))
    return Beams(setup, weights, np.ones(inputs), np.ones(outputs), cell)


def meters(setup: Setup) -> dict[str, tuple[float, float]]:
    """The height and width of a meter that catches the beam at each plane."""
    s, layout = setup.settings, setup.plan.layout
    cell = setup.plan.main.samplings[0].grid
    slit, second = (
        (cell.y.width, width + 2 * abs(mount.decentre))
        for mount, width in ((s.slit, s.slit.width), (s.slit2, s.slit2.width or s.slit.width))
    )
    spread = s.iris1.width * s.optics.fan_focal_length / s.optics.imaging_focal_length
    return {
        "iris1": (s.iris1.width, s.iris1.width),
        "focus": (cell.y.width, spread),
        "slit": slit,
        "cell_entrance": (cell.y.width, cell.x.width),
        "cell": (cell.y.width, cell.x.width),
        "slit2": second,
        "iris2": (s.iris2.width, s.iris2.width),
        "output": (spread, 2 * layout.output_camera.x.width),
    }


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
