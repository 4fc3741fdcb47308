"""Compare the cell with data that others made, print each RMS error, and draw the figure.

    python scripts/against_measurement.py measured_transmission.csv

The table is your own reduction of the spectra of Häupl et al., with the columns that
docs/explanation/measurement.md lists.
"""

import sys
from pathlib import Path

import cyclopts
import numpy as np
from matplotlib.figure import Figure
from scipy.optimize import minimize_scalar

import counterlight as cl
from counterlight.atoms import RUBIDIUM_D2, Levels, mass_of
from counterlight.media.vapour import Vapour, mean_chord, transit_rate
from counterlight.plots.style import BLUE, GREEN, GREY, ORANGE, PALETTE, save_figure, styled

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tests"))

import sublevels  # noqa: E402
from references import ELECSUS, RYDIQULE  # noqa: E402

WAVELENGTH, LENGTH, MASS = RUBIDIUM_D2.wavelength, 2e-3, mass_of("87Rb F=2")
OPEN = Levels(
    MASS,
    populations=(1.0, 0.0),
    positions=((0.0,), (0.0,)),
    cross_sections=((1 / 3,), (0.0,)),
    branching=((1 / 3,), (2 / 3,)),
    degeneracies=((1.0,), (1.0,)),
)
FACTORS = 0.5, 1, 2


def open_line(series, factor):
    """With a `factor` of 0 on the transit rate, the line is closed, and nothing is pumped away."""
    kelvin, diameter = series["temperature_C"][0] + 273.15, 1e-3 * series["diameter_mm"][0]
    levels = OPEN if factor else OPEN._replace(branching=((1.0,), (0.0,)))
    vapour = Vapour(RUBIDIUM_D2, ((1.0, levels),), kelvin)
    rate = factor * transit_rate(kelvin, MASS, mean_chord(diameter, diameter))
    weak = vapour.absorption(0.0).real
    return cl.VelocityResolved.of_law(lambda *beams: vapour.absorption(0.0, *beams, rate) / weak)


def fitted(series, column, line):
    """The transmission of each Gaussian beam, at the weak-beam depth that fits best."""
    radius = 0.5e-3 * series["diameter_mm"][0]
    grid = cl.Grid.square(48, radius / 7)
    beam = cl.gaussian_beam(grid, WAVELENGTH, radius, power=1.0)
    beams = cl.Field(np.sqrt(series["power_W"])[:, None, None] * beam.values, grid, WAVELENGTH)

    def train(depth):
        return cl.Train([cl.SlicedCell(depth, LENGTH, line=line, planned_saturation=2000.0)])

    plan = cl.Plan(train(3.0), grid, WAVELENGTH, output=grid, covering=[train(0.05)])

    def transmission(depth):
        return np.asarray(plan.forward(train(depth), beams).power / beams.power)

    best = minimize_scalar(lambda d: rms(transmission(d) - series[column]), bounds=(0.05, 3))
    return transmission(best.x)


def rms(values):
    return float(np.sqrt(np.mean(np.square(values))))


def measured_lines(table, closed_axes, open_axes):
    for name, colour in zip(dict.fromkeys(table["series"]), PALETTE, strict=False):
        series = table[table["series"] == name]
        powers, label = 1e6 * series["power_W"], f"{series['temperature_C'][0]:g} °C"
        models = {("T1_closed", "two-level"): cl.Doppler()}
        models |= {("T8_open", f"transit × {f}"): open_line(series, f) for f in FACTORS}
        models["T8_open", "two-level"] = open_line(series, 0)
        found = {key: fitted(series, key[0], line) for key, line in models.items()}
        for (column, model), values in found.items():
            print(f"{column}, {label}, {model}: {100 * rms(values - series[column]):.1f} points")
        for axes, column in ((closed_axes, "T1_closed"), (open_axes, "T8_open")):
            axes.semilogx(powers, series[column], "o", color=colour, ms=3.5, label=label)
            axes.set(xlabel="Power (µW)", ylabel="Transmission")
        closed_axes.plot(powers, found["T1_closed", "two-level"], color=colour)
        slow, usual, fast = (found["T8_open", f"transit × {f}"] for f in FACTORS)
        open_axes.plot(powers, usual, color=colour)
        open_axes.fill_between(powers, slow, fast, color=colour, alpha=0.2, lw=0)
        open_axes.plot(powers, found["T8_open", "two-level"], ":", color=colour)
    closed_axes.set_title("a  A closed line, measured by Häupl et al.", loc="left")
    open_axes.set_title("b  An open line, measured by Häupl et al.", loc="left")
    open_axes.plot([], [], color=GREY, label="Multi-level, with transit × ½ to 2")
    open_axes.plot([], [], ":", color=GREY, label="Two-level")
    closed_axes.plot([], [], color=GREY, label="Two-level")
    for axes in (closed_axes, open_axes):
        axes.legend(loc="lower right")


def weak_beams(axes):
    for (wavelength, peaks), marker in zip(ELECSUS.items(), "osD^", strict=True):
        vapour = Vapour.of(next(iter(peaks)), wavelength, 343.15)
        d_line, expected = vapour.d_line, np.array([*peaks.values()])
        found = np.array([vapour.absorption(d_line.peaks[line]).real for line in peaks])
        name, errors = f"{d_line.metal.name.capitalize()} {d_line.name}", found / expected - 1
        print(f"ElecSus, {name}: {rms(errors):.2%} RMS, {abs(errors).max():.2%} at most")
        axes.semilogx(expected, 100 * errors, marker, ms=4, label=name)
    axes.axhline(0, color=GREY, lw=0.5)
    axes.set(xlabel="A peak's absorption at 70 °C (1/m)", ylabel="Difference (%)", ylim=(-1, 1))
    axes.set_title("c  Weak beams, against ElecSus", loc="left")
    axes.legend(ncols=2, loc="lower center")


def saturation(axes):
    smooth = np.geomspace(0.1, 2000)
    for (rate, points), colour in zip(RYDIQULE.items(), (BLUE, GREEN), strict=True):
        line = cl.VelocityResolved.of_vapour("85Rb F=3", WAVELENGTH, transit_rate=rate)
        pumps, expected = np.array([*points.items()]).T
        weak, chord = line.absorption(0.0, 0.0).real, transit_rate(343.15, mass_of("85Rb"), rate)
        errors = line.absorption(pumps, 0.0).real / weak / expected - 1
        print(f"rydiqule, {1e6 * chord:.0f} µm: {rms(errors):.1%} RMS, {(100 * errors).round(1)}%")
        label = f"Pump, {1e6 * chord:.0f} µm chord"
        axes.loglog(smooth, line.absorption(smooth, 0.0).real / weak, color=colour, label=label)
        axes.plot(pumps, expected, "o", color=colour, ms=4)
        probe = np.array([sublevels.share_left(each, rate)[1] for each in pumps])
        errors = line.absorption(0.0, pumps).real / weak / probe - 1
        print(f"Probe, {1e6 * chord:.0f} µm: {rms(errors):.1%} RMS, {(100 * errors).round(1)}%")
        if colour == BLUE:
            opposed = line.absorption(0.0, smooth).real / weak
            axes.plot(smooth, opposed, color=ORANGE, label=label.replace("Pump", "Opposed probe"))
            axes.plot(pumps, probe, "s", color=ORANGE, ms=4)
    axes.plot(smooth, (1 + smooth) ** -0.5, ":", color=GREY, label="Two-level, either beam")
    axes.set(xlabel="The pump's I / Iₛ", ylabel="Absorption over a weak beam's")
    axes.set_title("d  Natural rubidium, against every sublevel", loc="left")
    axes.legend(loc="lower left")


def papers_numbers(axes, data):
    snr = data.seed_snr
    rows = {
        "SNR of MVM-1, 14.9 (fitted)": snr.sel(product="mvm1") / 14.9,
        "SNR of MVM-2b, 6.7 (fitted)": snr.sel(product="mvm2b") / 6.7,
        "SNR of MVM-2a, 7.1": snr.sel(product="mvm2a") / 7.1,
        "Depth from Eq. 5, 7.3": data.seed_fitted_optical_depth / 7.3,
        "Saturation power, 3 µW": data.seed_saturation_power / 3e-6,
    }
    for place, (name, ratios) in enumerate(rows.items()):
        print(f"The paper's {name}: {float(ratios.median()) - 1:+.0%}")
        colour = GREY if "fitted" in name else BLUE
        axes.plot(ratios, np.full(len(ratios), place), "o", color=colour, ms=4, alpha=0.6)
    errors = [float(ratios.median()) - 1 for name, ratios in rows.items() if "fitted" not in name]
    print(f"The paper's numbers that were not fitted: {rms(errors):.0%} RMS")
    axes.axvline(1, color=GREY, lw=0.5)
    axes.set_yticks(range(len(rows)), list(rows))
    axes.set(xlabel="Simulated over measured, for each seed", ylim=(len(rows) - 0.5, -0.5))
    axes.set_title("e  The whole bench, against Spall, Guo and Lvovsky", loc="left")


@styled
def draw(table, bench):
    figure = Figure(figsize=(8.4, 7.8), layout="constrained")
    cell, whole = figure.subfigures(2, height_ratios=(10, 3))
    (closed, pumped), (weak, strong) = cell.subplots(2, 2)
    measured_lines(table, closed, pumped)
    weak_beams(weak)
    saturation(strong)
    papers_numbers(whole.subplots(), bench)
    return figure


def main(
    measurements: Path,
    *,
    bench: Path = ROOT / "figures" / "fig2.nc",
    out: Path = ROOT / "figures" / "measurement.png",
):
    """Redraw the figure at `out`. `bench` is what `counterlight figures --only fig2` saved."""
    table = np.genfromtxt(measurements, dtype=None, delimiter=",", names=True)
    print(f"Saved {save_figure(draw(table, cl.load_result(bench)), out, overwrite=True)}.")


if __name__ == "__main__":
    cyclopts.run(main)
