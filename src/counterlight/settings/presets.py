"""Named starting points. Each lists what differs from the defaults, with where it comes from."""

from typing import Any

from counterlight.settings.masks import MASK_PRESETS
from counterlight.settings.section import ASSUMED, LAB_CODE, PAPER, TUNED

_DLP6500 = "from mcSIM's model of the DLP6500"
_RETUNED = "assumed, and tuned afresh for multi-level atoms, for accuracy on seeds 100 to 109"
_SLM = {
    "grey_levels": (1024, LAB_CODE),
    "fill": (0.92, ASSUMED),
    "fringing": (1.087, "assumed, from hologradpy's fit to a Hamamatsu SLM"),
    "stroke": (0.98, ASSUMED),
    "nonlinearity": (0.05, ASSUMED),
    "curvature": ("0.01 1/m", ASSUMED),
    "flicker": (0.005, ASSUMED),
    "reflection": (0.01, ASSUMED),
}

_DEPARTURE = "assumed, and a departure from the paper"
_WIDE = {
    "network.layers": ((65, 25, 10), _DEPARTURE),
    "network.layout": ("derived", _DEPARTURE),
    "training.dataset": ("digits", _DEPARTURE),
    "training.decay": (0.9, TUNED),
    "hologram.period": (4, f"{_DEPARTURE}: small blocks need a finer grating"),
    "optics.fan_focal_length": ("2000 mm", f"{_DEPARTURE}: keeps the slit near 40 µm"),
    "cell.length": ("2 mm", f"{_DEPARTURE}: a hotter, shorter cell for the narrower modes"),
}

PRESETS: dict[str, dict[str, tuple[Any, str]]] = {
    "clean": {"training.initial_spread": (0.03, TUNED)},
    "paper": {
        "training.initial_spread": (0.03, TUNED),
        "laser.drive": ("170 uW", _RETUNED),
        "laser.power_noise": (0.0117, "fitted to the paper's MVM-1 SNR of 14.9"),
        "dmd.fill": (0.92, _DLP6500),
        "dmd.tilt": ("12 deg", _DLP6500),
        "dmd.incidence": ("24 deg", ASSUMED),
        "dmd.contrast": (2000, ASSUMED),
        "dmd.beam_radius": ("10 mm", ASSUMED),
        **{f"{slm}.{name}": entry for slm in ("slm1", "slm2") for name, entry in _SLM.items()},
        "cell.atoms": ("multi-level", "assumed: natural rubidium, on its strongest line"),
        "cell.fluorescence": (1.0, "assumed: no quenching"),
        "probe.power": (0.02, PAPER),
        "probe.unabsorbed": (0.1, ASSUMED),
        "probe.subtract": (True, PAPER),
        "probe.shift_x": ("200 um", "fitted to the paper's MVM-2b SNR of 6.7"),
        "camera.phase_drift": ("0.03 rad", ASSUMED),
        "camera.shot_noise": (True, ASSUMED),
        "camera.read_noise": (30, ASSUMED),
        "camera.full_well": (360_000, ASSUMED),
        "camera.bits": (12, ASSUMED),
        "calibration.frames": (10, ASSUMED),
        "drift.phase": ("0.1 rad", ASSUMED),
        "drift.pointing": ("2 urad", ASSUMED),
        "drift.power": (0.005, ASSUMED),
        "drift.temperature": ("0.1 K", ASSUMED),
        "windows.reflectance": (0.034, "assumed: bare fused silica"),
    },
    "wide": _WIDE,
    "deep": _WIDE | {"network.layers": ((65, 16, 12, 10), _DEPARTURE)},
    **MASK_PRESETS,
}

DEFAULT_PRESET = "paper"

LISTED: dict[str, tuple[Any, str]] = {
    "network.layers": ((3, 2), "follows the data"),
    "training.learning_rate": (0.04, TUNED),
    "training.decay": (0.95, TUNED),
    "training.logit_gain": (2.0, TUNED),
}
"""What a file of `[[train]]` tables starts from. It suits masks that end on detectors."""
