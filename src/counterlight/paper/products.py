"""The data of Figs. 1 and 2."""

import xarray as xr

from counterlight.analysis.characterisation import characterize
from counterlight.analysis.viewing import view
from counterlight.paper.runs import Runs, tabulate

_MERITS = (
    "snr",
    "multiplicative_noise",
    "slit_transmission",
    "optical_depth",
    "fitted_optical_depth",
    "saturation_power",
    "mode_size",
    "crosstalk",
)


def fig1(runs: Runs) -> xr.Dataset:
    return runs.labelled("fig1", view(runs.settings))


def fig2(runs: Runs) -> xr.Dataset:
    """The first seed's characterisation, and every seed's figures of merit as `seed_…`."""
    results = {
        seed: characterize(runs.settings, {"training.seed": seed}, setup=runs.setup)
        for seed in runs.seeds
    }
    merits = tabulate(lambda seed: results[seed][list(_MERITS)], seed=runs.seeds)
    renamed = merits.rename({name: f"seed_{name}" for name in _MERITS})
    return runs.labelled("fig2", results[runs.seeds[0]], renamed)
