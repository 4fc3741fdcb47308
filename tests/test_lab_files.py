"""A lab's files against the closed forms that they sample, and against damage."""

import io
import os
import struct
import zlib
from pathlib import Path

import jax
import numpy as np
import pytest
from benches import at_camera, uncalibrated, unrounded
from helpers import error
from PIL import Image
from pytest import approx

import counterlight as cl
from counterlight.designs.aberrations import lit_plate
from counterlight.lab import measured as lab
from counterlight.lab.beams import read_beam
from counterlight.lab.images import read_image
from counterlight.lab.unwrapping import unwrapped
from counterlight.lab.zernikes import read_zernikes
from counterlight.optics.element import Plate
from counterlight.results import file_hashes, file_notes

LASER, PITCH = 780.2413e-9, 10.4e-6
LIT = 450 * PITCH, 384 * 7.56e-6
MODES = {"coma_y": 0.2 * LASER, "oblique_astigmatism": -0.3 * LASER, "tilt_x": 0.4 * LASER}
GREY = np.arange(256)


def settings(section, preset="clean", **values):
    return cl.load_settings(preset, {section: values})


def train_of(settings):
    return cl.network_of(settings).train


def plate_of(settings):
    return next(part for part in train_of(settings).parts() if isinstance(part, Plate))


def map_of(settings, layer):
    return lab.map_of(f"slm{layer}", settings.section(f"slm{layer}"), settings)


def response_of(settings, layer):
    return lab.response_of(f"slm{layer}", settings.section(f"slm{layer}"), settings)


def light(settings, edit=None):
    """The uncalibrated fields at the three cameras, for fixed weights, inputs and errors."""
    rng = np.random.default_rng(0)
    weights = [rng.uniform(-1, 1, shape) for shape in ((5, 3), (2, 5))]
    bench = unrounded(uncalibrated(settings, edit=edit).bench(cell=False), weights)
    pump = bench.optics.train.forward(bench.source.field(rng.uniform(0, 1, (3, 3))))
    probe = bench.optics.train.backward(bench.probe_source.field(rng.uniform(-1, 1, (3, 2))), pump)
    beams = {"a1": pump, "z2": pump, "delta1": probe}
    return [at_camera(bench, name, beam).mean(axis=-1) for name, beam in beams.items()]


def mismatch(first, second):
    """The largest relative error between two benches' light, but for a constant phase."""
    pairs = zip(light(first), light(second), strict=True)
    return max(error(a * np.exp(1j * np.angle(np.vdot(a, b))), b) for a, b in pairs)


def save(path, values):
    if path.suffix == ".npy":
        np.save(path, values)
    elif path.suffix == ".csv":
        rows = [["Y/X", *range(values.shape[1])], *([i, *row] for i, row in enumerate(values))]
        path.write_text("".join(",".join(map(str, row)) + "\r\n" for row in rows))
    else:
        Image.fromarray(values).save(path)
    return str(path)


def written(path, text, encoding="utf-8"):
    path.write_bytes(text.encode(encoding))
    return str(path)


def table(path, phases, header="grey,phase (rad)", grey=GREY):
    return written(path, header + "".join(f"\n{g},{p}" for g, p in zip(grey, phases, strict=True)))


def coordinates(shape, pitch):
    return cl.Grid(*(cl.Axis(size, pitch) for size in shape)).coordinates


def delay(y, x):
    """`MODES` on SLM-1, in metres."""
    return lit_plate(MODES, *LIT)[0].phase(y, x, 2 * np.pi)


def on_panel(shape):
    """`delay`, sampled about the panel's centre. The 319 columns lie half a pixel left of it."""
    y, x = coordinates(shape, 40e-6)
    return delay(y, x + PITCH / 2)


# The response


def test_a_table_of_the_parametric_response_equals_its_settings(tmp_path):
    curve = 0.9 * (GREY / 255 + 0.3 * GREY / 255 * (1 - GREY / 255))
    file = table(tmp_path / "lut.csv", 360 * curve, "Gray level,Phase [deg]")
    measured = cl.load_settings("clean", {"slm1.response": file, "calibration.response": False})
    assert (
        mismatch(measured, settings("slm1", grey_levels=256, stroke=0.9, nonlinearity=0.3)) < 1e-6
    )


@pytest.mark.parametrize("sign", [1, -1])
def test_levels_are_chosen_through_the_tables_inverse(sign, tmp_path):
    phases = sign * (9 * (GREY / 255) ** 1.5 + np.random.default_rng(0).normal(0, 0.01, 256))
    file = table(tmp_path / "lut.csv", phases)
    panel = train_of(settings("slm1", "paper", response=file))["slm1"].panel
    wanted = np.linspace(-3.1, 3.1, 400)
    shown = phases - phases.min() - np.pi
    assert panel.levels(wanted).tolist() == abs(shown - wanted[:, None]).argmin(axis=1).tolist()
    assert panel.phases(wanted) == approx(shown[panel.levels(wanted)])
    assert np.asarray(jax.grad(lambda phase: panel.phases(phase).sum())(wanted)) == approx(1)


def test_a_short_table_cuts_both_ends_and_follows_the_wavelength(tmp_path, caplog):
    file = written(tmp_path / "lut.txt", "phase/pi level\n2 1016\n0 16\n")
    short = settings("slm1", response=file, response_wavelength=f"{0.8 * LASER} m")
    levels = train_of(short)["slm1"].panel.levels(np.pi * np.array([-0.9, -0.4, 0, 0.4, 0.9]))
    assert levels.tolist() == [16, 266, 516, 766, 1016]
    assert "spans only 0.80 waves" in caplog.text


@pytest.mark.parametrize(
    ("name", "header", "values", "unit", "message"),
    [
        ("a.lut", "", 727 + 13 * GREY, "none", "voltage codes.*the phase that it gives"),
        ("a.csv", "", 727 + 13 * GREY, "deg", "voltage codes"),
        ("a.csv", "grey,voltage", GREY / 50, "rad", "voltage codes"),
        ("a.csv", "", np.round(3000 * np.sin(GREY / 60) ** 2), "deg", "measured power.*sin²"),
        ("a.csv", "", GREY / 30 % (2 * np.pi), "rad", "wrapped"),
        ("a.csv", "grey,phase", GREY / 40, "none", r"slm1\.response_unit"),
        ("a.csv", "", GREY / 40, "deg", "spans 0.0177 waves"),
        ("a.csv", "grey,phase_rad", GREY / 40, "waves", "but .* says 'phase_rad'"),
    ],
)
def test_what_is_no_phase_table_is_refused(name, header, values, unit, message, tmp_path):
    file = table(tmp_path / name, values, header)
    with pytest.raises(cl.SettingsError, match=message):
        train_of(settings("slm1", response=file, response_unit=unit))


@pytest.mark.parametrize(
    ("grey", "message"), [([0, 0.5, 1], "no grey level"), ([0, 9, 9], "each once")]
)
def test_grey_levels_must_be_whole_and_distinct(grey, message, tmp_path):
    with pytest.raises(cl.SettingsError, match=message):
        train_of(settings("slm1", response=table(tmp_path / "a.csv", [0, 3, 6], grey=grey)))


PHASES = "\n0,0\n256,1.5\n512,3.1\n768,4.7\n1023,6.3"


@pytest.mark.parametrize(
    "text",
    [
        "grey,phase (rad) 633 nm" + PHASES,
        "grey;phase (rad at 632,8 nm)" + PHASES.replace(",", ";").replace(".", ","),
        "Gray level (0-1023),Phase [radians] @ 0.633 µm" + PHASES,
        "grey,633nm phase/rad" + PHASES,
        "grey,phase_rad_633nm" + PHASES,
        'grey,"φ (rad, λ = 633 nm)"' + PHASES,
        "grey,phase\n-,rad at 633 nm" + PHASES,
        "grey,phase at 633 nm\n,[rad]" + PHASES,
        "HeNe at 632.8 nm\ngrey,phase (rad at 633 nm)" + PHASES,
    ],
    ids=range(9),
)
def test_a_wavelength_counts_wherever_the_header_states_it(text, tmp_path):
    response = response_of(settings("slm1", response=written(tmp_path / "a.csv", text)), 1)
    assert response.waves[-1] == approx(6.3 / (2 * np.pi) * 633e-9 / LASER, rel=4e-4)


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("grey,phase (rad) HeNe", "'hene' is not understood"),
        ("grey,phase (rad at 633)", "'at 633' is not understood"),
        ("grey,phase (rad) x 10", "'x 10' is not understood"),
        ("grey,phase lead (rad)", "'lead' is not understood"),
        ("grey,-phase (rad)", "'-' is not understood"),
        ("grey,phase (rad)\n,deg", "both rad and deg"),
        ("grey,phase (rad) 633 nm 780 nm", "more than one wavelength"),
        ("grey (%),phase (rad)", "'%' is not understood"),
        (
            "Measured at 633 nm\ngrey,phase (rad)",
            r"above its table\. Set slm1\.response_wavelength",
        ),
    ],
)
def test_a_header_that_is_not_wholly_understood_is_refused(header, message, tmp_path):
    with pytest.raises(cl.SettingsError, match=message):
        response_of(settings("slm1", response=written(tmp_path / "a.csv", header + PHASES)), 1)


def test_another_column_is_noted_unless_it_may_qualify_the_phases(tmp_path):
    def read(name):
        rows = PHASES.replace("\n", "\n633,")
        file = written(tmp_path / f"{name}.csv", f"{name},grey,phase (rad){rows}")
        return file_notes(settings("slm1", response=file))

    assert read("run") == [f"{tmp_path / 'run.csv'}: column 1 (run) is left out."]
    with pytest.raises(cl.SettingsError, match=r"\(wavelength\) is not understood"):
        read("wavelength")


def test_a_table_of_sizes_takes_its_sign_from_the_setting(tmp_path):
    file = table(tmp_path / "lut.csv", 2 * np.pi * GREY / 255)
    for rising, levels in (("none", [64, 191]), ("removes delay", [191, 64])):
        panel = train_of(settings("slm1", response=file, rising_grey=rising))["slm1"].panel
        assert panel.levels(np.array([-np.pi / 2, np.pi / 2])).tolist() == levels


# Maps


def map_settings(file, preset="clean", **details):
    usual = {"kind": "error", "pitch": "40 um"}
    usual |= {} if details.get("unit") == "nm" else {"wavelength": "633 nm"}
    named = {f"slm1.map_{name}": value for name, value in (usual | details).items()}
    return cl.load_settings(preset, {"slm1.map": file, "calibration.map": False, **named})


def test_a_map_of_zernike_modes_acts_as_those_settings_do(tmp_path):
    y, x = coordinates((190, 230), 40e-6)
    wrapped = np.angle(np.exp(2j * np.pi * on_panel((190, 230)) / 633e-9))
    file = save(tmp_path / "map.npy", np.where(np.hypot(y, x) < 3.3e-3, wrapped, np.nan))
    modes = settings("slm1", aberration={name: f"{size} m" for name, size in MODES.items()})
    assert mismatch(map_settings(file, unit="rad"), modes) < 1e-3


@pytest.mark.parametrize(
    ("name", "kind", "level", "dtype"),
    [
        ("map.csv", "correction", 1024, int),
        ("map.bmp", "correction", 207, np.uint8),
        ("map.png", "error", 60000, np.uint16),
        ("map.tif", "error", None, np.float32),
    ],
)
def test_each_form_of_map_gives_the_same_plate(name, kind, level, dtype, tmp_path):
    # A correction's grey levels remove as much delay as the panel's error adds.
    waves = on_panel((150, 111)) / 633e-9
    file = save(
        tmp_path / name, (np.round(waves * level) % level if level else waves).astype(dtype)
    )
    scale = {"level_2pi": level} if level else {"unit": "waves"}
    y, x = coordinates((45, 27), 10 * PITCH)
    found = plate_of(map_settings(file, "paper", kind=kind, **scale)).phase(y, x, LASER)
    assert np.std(found - 2 * np.pi * delay(y, x) / LASER) < 0.003


def test_a_correction_is_added_in_grey_whichever_way_the_phase_runs(tmp_path):
    file = save(tmp_path / "map.png", np.tile(np.arange(200, dtype=np.uint8), (200, 1)))
    chosen = map_settings(file, kind="correction", level_2pi=255, wavelength=f"{LASER} m")
    for sign in (1, -1):
        response = table(tmp_path / f"{sign}.csv", sign * 2 * np.pi * GREY / 255)
        both = cl.load_settings(chosen, {"slm1.response": response})
        measured = map_of(both, 1)
        correction = measured.correction(measured.grid, LASER)[0, :100] - sign * 3
        assert set(np.diff(train_of(both)["slm1"].panel.levels(correction))) == {1}


def test_a_map_is_read_where_the_blocks_lie_on_the_panel(tmp_path):
    _, x = coordinates((4, 400), 40e-6)
    file = save(tmp_path / "map.npy", np.tile(1e9 * 0.01 * x**2, (300, 1)))
    wide = map_settings(file, "wide", unit="nm")
    # The sign area and three guard bands lie to the right of the weights.
    block, guard = wide.hologram.column_width, 2 * wide.hologram.period
    centre = (720 - 10 * block - 3 * guard - 32.5 * block) * PITCH
    x = np.linspace(-5e-3, 5e-3, 9)
    assert centre < -5e-4
    assert plate_of(wide).surface(np.zeros(1), x)[0] == approx(0.01 * (x + centre) ** 2, abs=1e-12)


def test_unwrapping_goes_round_gaps():
    y, x = coordinates((90, 120), 1 / 50)
    waves = 4 * x**2 - 3 * y**2 + 5 * x + np.random.default_rng(0).normal(0, 0.02, (90, 120))
    waves[(np.hypot(y, x) > 0.9) | (np.hypot(y - 0.1, x - 0.2) < 0.4)] = np.nan
    added = unwrapped(waves % 1) - waves
    assert np.nanstd(added) < 1e-9 and (np.isnan(added) == np.isnan(waves)).all()


def test_detail_too_fine_for_a_plate_is_put_on_the_pixels_or_refused(tmp_path):
    y, x = coordinates((600, 500), PITCH)
    ripple = 0.05 * LASER * np.sin(2 * np.pi * y / 0.28e-3 + x / 1e-3)

    class Ripple(cl.PhasePlate):
        def phase(self, y, x, wavelength):
            return 0.1 * np.pi * np.sin(2 * np.pi * y / 0.28e-3 + (x - PITCH / 2) / 1e-3)

    mapped = map_settings(save(tmp_path / "a.npy", 1e9 * ripple), unit="nm", pitch="10.4 um")
    plain, found = settings("slm1"), light(mapped)
    expected = light(plain, lambda train: train.insert(Ripple(), after="slm1"))
    assert error(found[0], expected[0]) < 1e-3 and error(light(plain)[0], expected[0]) > 0.01
    noise = np.random.default_rng(0).normal(size=(200, 200))
    with pytest.raises(cl.SettingsError, match=r"0\.08\d waves RMS .* the limit is 0\.05"):
        train_of(map_settings(save(tmp_path / "b.npy", 63.3 * noise), unit="nm"))


@pytest.mark.parametrize(
    ("details", "message"),
    [
        ({"level_2pi": 225}, "wraps at about 207"),
        ({"level_2pi": 180}, "wraps at about 207"),
        ({"unit": "rad"}, "does not fit slm1.map_unit = rad"),
        ({"level_2pi": 207, "pitch": "20 um"}, r"known over \d+% .* slm1\.map_pitch"),
        ({"level_2pi": 207, "pitch": "4 mm"}, "under 3 samples"),
        ({"level_2pi": 207, "pitch": "10.4 um", "kind": "correction"}, "panel has 1440 and 1050"),
    ],
)
def test_a_map_that_does_not_fit_its_settings_is_refused(details, message, tmp_path):
    levels = np.round(on_panel((150, 111)) / 633e-9 * 207) % 207
    with pytest.raises(cl.SettingsError, match=message):
        train_of(map_settings(save(tmp_path / "map.bmp", levels.astype(np.uint8)), **details))


# Zernike coefficients

TERMS = {(0, 0): 0.5, (1, 1): 0.0, (1, -1): 0.25, (2, 0): -0.125, (2, -2): 0.375, (2, 2): -0.75}


def zemax(kind="Standard"):
    rms = np.hypot.reduce(list(TERMS.values())[1:])
    rows = "".join(f"Z {j:3}\t{size:14.8f}\t:\t(p)\n" for j, size in enumerate(TERMS.values(), 1))
    return (
        f"Listing of Zernike {kind} Coefficient Data\n\nWavelength   :\t0.5000 µm\n\n"
        "From integration of the rays:\nRMS (to chief)  :\t 0.31000000 waves\n\n"
        f"From integration of the fitted coefficients:\nRMS (to chief)  :\t {rms:.8f} waves\n\n"
    ) + rows


def thorlabs():
    rows = "".join(f" 7, {n}, {m:2}, {size / 2:.4f}\n" for (n, m), size in TERMS.items())
    return (
        "Pupil [mm], 3.0\n*** ZERNIKE FIT ***\nIndex, Order, Frequency, Coefficient [µm]\n"
        f"{rows}\n*** WAVEFRONT ***\n1, 2, 0, 9.9\n"
    )


def tabulated(header, row):
    numbered = enumerate(TERMS.items(), 1)
    return "\n".join(
        [header, *(row.format(*mode, j=j, v=v, nm=500 * v) for j, (mode, v) in numbered)]
    )


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (zemax(), "utf-8"),
        (zemax(), "cp1252"),
        (zemax().replace(".", ",").replace("\n", "\r\n"), "utf-16"),
        (thorlabs(), "cp1252"),
        (thorlabs().replace(",", ";").replace(".", ","), "utf-8-sig"),
        (tabulated("n,m,Value (nm)", "{},{},{nm}"), "utf-8"),
        (tabulated("M\tN\tvalue [waves at 500 nm]", "{1}\t{0}\t{v}"), "utf-8"),
        (tabulated("noll,value,unit", "{j},{nm},nm"), "utf-8"),
        (tabulated("n,m,value\n,,nm", "{},{},{nm}"), "utf-8"),
        (tabulated("n,m,RMS\n-,-,(waves at 0.5 µm)", "{},{},{v}"), "utf-8"),
        (tabulated("n,m,value at 500 nm,unit", "{},{},{v},waves"), "utf-8"),
    ],
    ids=range(11),
)
def test_each_form_gives_the_same_coefficients(text, encoding, tmp_path):
    found = read_zernikes(written(tmp_path / "modes.txt", text, encoding))
    assert found == approx({mode: size * 500e-9 for mode, size in TERMS.items()}, abs=1e-15)


def test_fringe_terms_have_their_own_order_and_size(tmp_path):
    found = read_zernikes(written(tmp_path / "modes.txt", zemax("Fringe")))
    expected = 500e-9 * np.array([-0.125 / 3**0.5, 0.375 / 6**0.5])
    assert [found[2, 0], found[2, 2]] == approx(expected, abs=1e-15)


def test_coefficients_act_as_the_same_aberration_does(tmp_path):
    # Over a rectangle, √6 · 2xy / R² has an RMS of √6 · height · width / 6R².
    size = 0.2 * LASER / (6**0.5 * LIT[0] * LIT[1] / (6 * 4e-3**2))
    file = written(tmp_path / "modes.csv", f"n,m,value (um)\n2,-2,{-1e6 * size}\n")
    listed = settings("slm1", zernike=file, zernike_radius="4 mm", zernike_sign="lead")
    assert mismatch(listed, settings("slm1", aberration={"n2_m-2": "0.2 waves"})) < 1e-3
    with pytest.raises(cl.SettingsError, match=r"reaches 2\.75 mm"):
        train_of(cl.load_settings(listed, {"slm1.zernike_radius": "2 mm"}))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (zemax().rpartition("Z ")[0], "do not add up"),
        (zemax()[:-12], "cut short"),
        (zemax()[:100], "cut short"),
        (zemax("Annular"), "Standard"),
        (thorlabs().partition(" 7, 2,  2")[0], "not whole"),
        (thorlabs().replace("µm", "waves"), "not in µm"),
        (tabulated("index,value (nm)", "{j},{nm}"), "index scheme"),
        (tabulated("n,m,value", "{},{},{v}"), "needs a unit"),
        (tabulated("n,m,value (waves)", "{},{},{v}"), "needs its wavelength"),
        (tabulated("n,m,value (um)", "{},{},{nm}"), "Check its unit"),
        (tabulated("n,m,value (nm)", "2,0,{nm}"), "twice"),
        (tabulated("n,m,value (nm)", "2,1,{nm}"), "modes.txt: .* not a usable"),
        (tabulated("n,m,value (nm PV)", "{},{},{nm}"), "must be the RMS.*not 'PV'"),
        (tabulated("n,m,value\n,,nm P-V", "{},{},{nm}"), "must be the RMS"),
        (tabulated("Peak to valley\nn,m,value (nm)", "{},{},{nm}"), "must be the RMS"),
        (tabulated("n,m,value,unit", "{},{},{nm},nm surface"), "must be the RMS"),
        (tabulated("n,m,value (nm) double pass", "{},{},{nm}"), "'double pass' is not understood"),
        (tabulated("n,m,value (nm),unit", "{},{},{nm},um"), "both nm and um"),
    ],
    ids=range(18),
)
def test_bad_coefficients_are_refused(text, message, tmp_path):
    with pytest.raises(cl.SettingsError, match=message):
        read_zernikes(written(tmp_path / "modes.txt", text))


def sensor_export(spots=35):
    """A wavefront sensor's file, whose grid and Zernike terms are of one off-centre wavefront."""
    terms = {mode: size / 5 for mode, size in TERMS.items()}
    rows = "".join(f"  7, {n:4}, {m:4}, {size:9.4f}\n" for (n, m), size in terms.items())
    x = 0.15 * (np.arange(spots) - spots // 2)
    y = x[:, None]  # The rows are labelled with its negative.
    grid = cl.ZernikePlate(terms, 2.0).phase(y + 0.2, x - 0.4, 2 * np.pi)
    grid[np.hypot(y + 0.2, x - 0.4) > 2] = np.nan
    lines = (",".join(f"{v:10.4f}" for v in row) for row in np.c_[-y, grid])
    return (
        "*** PUPIL ***\nPupil Center X [mm]  ,  0.400\nPupil Center Y [mm]  , -0.200\n\n"
        f"*** ZERNIKE FIT ***\nUnit  ,  µm\nIndex  Order  Frequency  Coefficient\n{rows}\n"
        "*** WAVEFRONT ***\nUnit  ,  µm\nWavelength [nm]  ,  633.000\nType  ,  Measured\n"
        f"Spots X  ,  {spots}\nSpots Y  ,  {spots}\n"
        f"y / x [mm],{','.join(f'{v:10.3f}' for v in x)}\n" + "\n".join(lines).replace("nan", "NaN")
    )


@pytest.mark.parametrize("marks", [{}, {",": ";", ".": ","}])
def test_a_sensors_grid_acts_as_its_own_zernike_terms_do(marks, tmp_path):
    file = written(tmp_path / "wfs.csv", sensor_export().translate(str.maketrans(marks)), "latin-1")
    own = map_of(settings("slm1", map=file, map_kind="error"), 1)
    terms = cl.ZernikePlate(read_zernikes(file), 2e-3).phase(*own.grid.coordinates, 2 * np.pi)
    assert np.nanmax(abs(own.error - terms)) < 1e-10
    # Relayed from the panel to the sensor at half its size.
    mapped = settings("slm1", map=file, map_kind="error", map_pitch="0.3 mm")
    listed = settings("slm1", zernike=file, zernike_radius="4 mm", zernike_sign="delay")
    assert mismatch(mapped, listed) < 5e-3


@pytest.mark.parametrize(
    ("text", "details", "message"),
    [
        (sensor_export()[:-400], {}, "does not have 35 × 35 spots"),
        (sensor_export().replace("Measured", "Difference"), {}, "difference wavefront"),
        (sensor_export().replace("µm\nWave", "waves\nWave"), {}, "not in µm"),
        (sensor_export(), {"map_unit": "nm"}, "gives its wavefront in µm"),
    ],
    ids=range(4),
)
def test_a_sensors_grid_that_cannot_be_used_is_refused(text, details, message, tmp_path):
    file = written(tmp_path / "wfs.csv", text)
    with pytest.raises(cl.SettingsError, match=message):
        map_of(settings("slm1", map=file, map_kind="error", **details), 1)


# Camera frames


def frame(peak, radii=(60, 60), centre=(170.5, 221.0)):
    row, column = np.indices((360, 420))
    reach = ((row - centre[0]) / radii[0]) ** 2 + ((column - centre[1]) / radii[1]) ** 2
    return np.round(peak * (np.exp(-2 * reach) + 0.1))


def test_a_gaussian_frame_acts_as_the_beam_radius_does(tmp_path):
    file = save(tmp_path / "beam.png", frame(50_000).astype(np.uint16))
    measured = settings("dmd", profile=file, profile_pitch="50 um")
    assert mismatch(measured, settings("dmd", beam_radius="3 mm")) < 2e-3


@pytest.mark.parametrize("name", ["beam.pgm", "beam.tif"])
def test_a_frame_keeps_its_axes_and_loses_its_metadata(name, tmp_path):
    values = frame(200, radii=(80, 50)).astype(np.uint8)
    values[0, :4] = 255, 105, 25, 251
    values = np.dstack([values] * 3 + [0 * values + 255]) if name == "beam.tif" else values
    file = save(tmp_path / name, values)
    beam = read_beam(file, None, None)
    assert (*beam.centre, beam.background) == approx((170.5, 221, 20), abs=0.01)
    assert beam.irradiance[0, [0, 1, 3]].tolist() == [0, 0, 0]
    placed = {"profile_row": 160.5, "profile_column": 226, "profile_pitch": "50 um"}
    y, x = coordinates((20, 12), 0.2e-3)
    expected = np.exp(-(((y - 0.5e-3) / 4e-3) ** 2) - ((x + 0.25e-3) / 2.5e-3) ** 2)
    found = plate_of(settings("dmd", "paper", profile=file, **placed)).transmission(y, x, LASER)
    assert found == approx(expected, abs=0.005)


@pytest.mark.parametrize(
    ("radius", "details", "message"),
    [
        (300, {"profile_pitch": "50 um"}, r"dmd\.profile_background"),
        (9000, {"profile_pitch": "50 um", "profile_background": 20}, r"dmd\.profile_row"),
        (300, {"profile_pitch": "5 um", "profile_background": 20}, "does not cover"),
        (60, {"profile_pitch": "50 um", "profile_background": 250}, "nowhere above"),
    ],
)
def test_what_a_frame_cannot_show_is_asked_for(radius, details, message, tmp_path):
    file = save(tmp_path / "beam.png", frame(200, (radius, radius)).astype(np.uint8))
    with pytest.raises(cl.SettingsError, match=message):
        train_of(settings("dmd", profile=file, **details))


def test_fringes_that_would_change_the_readings_are_refused_with_a_fix(tmp_path):
    rows = np.arange(360)[:, None]
    file = save(tmp_path / "beam.npy", frame(5000) * (1 + 0.6 * np.sin(rows * 1.8)))
    chosen = settings("dmd", profile=file, profile_pitch="50 um", profile_background=500)
    with pytest.raises(cl.SettingsError, match="changes the light on a weight") as refusal:
        train_of(chosen)
    looser = float(str(refusal.value).rpartition(" ")[2].rstrip("."))
    assert "too fine" in file_notes(cl.load_settings(chosen, {"sampling.tolerance": looser}))[0]


def test_a_small_or_saturated_beam_is_reported(tmp_path, caplog):
    file = save(tmp_path / "beam.png", frame(300).clip(0, 255).astype(np.uint8))
    train_of(settings("dmd", profile=file, profile_pitch="10 um"))
    assert "may be saturated" in caplog.text and "fills only" in caplog.text


# Damage


def test_a_twelve_bit_pgm_keeps_its_own_values(tmp_path):
    values = np.arange(0, 4096, 205).reshape(4, 5)
    (tmp_path / "a.pgm").write_bytes(b"P5 5 4 4095\n" + values.astype(">u2").tobytes())
    assert read_image(tmp_path / "a.pgm").tolist() == values.tolist()


@pytest.mark.parametrize("name", ["a.png", "a.bmp", "a.tif", "a.pgm", "a.npy", "a.csv"])
def test_truncated_and_empty_images_are_refused(name, tmp_path):
    file = save(tmp_path / name, np.random.default_rng(0).integers(0, 255, (40, 50), np.uint8))
    size = os.path.getsize(file)
    for length in (size - 60, size // 2, 20, 3, 0):
        os.truncate(file, length)
        with pytest.raises(cl.SettingsError, match=name):
            read_beam(file, 0.0, (1, 1))


@pytest.mark.parametrize("side", [6000, 100_000])
def test_oversized_images_are_refused_from_their_headers(side, tmp_path):
    stream = io.BytesIO()
    Image.new("L", (4, 4)).save(stream, "PNG")
    small = stream.getvalue()
    chunk = b"IHDR" + struct.pack(">II", side, side) + small[24:29]
    large = small[:12] + chunk + struct.pack(">I", zlib.crc32(chunk)) + small[33:]
    (tmp_path / "a.png").write_bytes(large)
    with pytest.raises(cl.SettingsError, match="25,000,000 pixels"):
        read_image(tmp_path / "a.png")


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("a.npy", np.zeros((5, 5, 3)), r"shape \(5, 5, 3\)"),
        ("a.npy", np.zeros((1, 50)), r"shape \(1, 50\)"),
        ("a.npy", np.zeros((5, 5), complex), "real numbers"),
        ("a.npy", np.zeros((5, 5), object), "NPY file of numbers"),
        ("a.npy", np.full((5, 5), np.nan), "no numbers"),
        ("a.png", np.arange(75, dtype=np.uint8).reshape(5, 5, 3), "colour"),
        ("a.jpg", np.zeros((5, 5), np.uint8), "BMP, PNG, TIFF or PGM"),
    ],
)
def test_what_is_not_one_grey_image_is_refused(name, values, message, tmp_path):
    with pytest.raises(cl.SettingsError, match=message):
        read_image(Path(save(tmp_path / name, values)))


# The settings


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"slm2.map": "a"}, "map_kind.*map_pitch.*map_level_2pi.*map_unit.*map_wavelength"),
        ({"iris1.zernike": "a"}, r"iris1\.zernike_radius.*iris1\.zernike_sign"),
        ({"dmd.profile": "a"}, r"dmd\.profile_pitch"),
        ({"dmd.profile_row": 3}, "both"),
        ({"slm1.response": "a", "slm1.stroke": 0.9}, r"slm1\.stroke = 0\.9: slm1\.response takes"),
    ],
)
def test_settings_ask_for_what_a_file_cannot_say(values, message):
    with pytest.raises(cl.SettingsError, match=message):
        cl.load_settings("paper", values)


def test_files_lie_beside_the_experiment_and_are_read_again_when_they_change(tmp_path):
    chosen = cl.load_settings(written(tmp_path / "bench.toml", '[slm2]\nresponse = "lut.csv"'))
    with pytest.raises(cl.SettingsError, match=r"lut\.csv is not a file"):
        train_of(chosen)
    hashes = []
    for stroke in (1, 1.25):
        table(tmp_path / "lut.csv", [0, stroke], "grey,phase (waves)", [0, 255])
        assert response_of(chosen, 2).waves[-1] == stroke
        hashes.append(file_hashes(chosen)[str(tmp_path / "lut.csv")])
    assert hashes[0] != hashes[1]


@pytest.mark.slow
def test_settings_are_differentiated_with_every_file_in_place(tmp_path):
    errors = save(tmp_path / "map.npy", 1e9 * on_panel((150, 111)))
    a_map = {"map": errors, "map_pitch": "40 um", "map_unit": "nm"}
    modes = written(tmp_path / "modes.csv", "n,m,value (nm)\n2,2,30\n")
    response = table(tmp_path / "lut.csv", 7 * (GREY / 255) ** 1.2)
    files = {
        "slm1": {**a_map, "map_kind": "error"},
        "slm2": {**a_map, "map_kind": "correction", "response": response},
        "dmd.profile": save(tmp_path / "beam.npy", frame(5000)),
        "dmd.profile_pitch": "80 um",
        "iris1": {"zernike": modes, "zernike_radius": "1 mm", "zernike_sign": "delay"},
    }
    chosen = cl.load_settings("clean", {**files, "slm2.fringing": 1.03, "slm2.fill": 0.9})
    setup, weights = uncalibrated(chosen), [np.full((5, 3), 0.6), np.full((2, 5), 0.4)]

    def power(scale):
        values = {
            "slm2.fringing": 1.03 * scale,
            "slm2.fill": 0.9 * scale,
            "iris1.width": 1e-3 / scale,
        }
        bench = unrounded(setup.bench(setup.settings.with_values(values), cell=False), weights)
        field = at_camera(
            bench, "z2", bench.optics.train.forward(bench.source.field(np.ones((1, 3))))
        )
        return (abs(field) ** 2).sum()

    slope = (power(1.005) - power(0.995)) / 0.01
    assert jax.jit(lambda: jax.jvp(power, (1.0,), (1.0,))[1])() == approx(slope, rel=0.01)
