"""The commands that work on one experiment. JAX is imported only once the input has passed."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from counterlight.cli.common import DEFAULTS, ExperimentName, Options, progress_bar
from counterlight.cli.terminal import print_file
from counterlight.notes import so_far
from counterlight.results import notes_of, save_result, with_notes
from counterlight.saving import together
from counterlight.settings.loading import load_settings, require_preset
from counterlight.settings.presets import DEFAULT_PRESET
from counterlight.settings.template import experiment_file, train_file

_FIGURES: dict[str, tuple[str, Callable[[Any], str]]] = {
    "snr": ("SNR", "{mvm1:.1f} (MVM-1), {mvm2a:.1f} (MVM-2a), {mvm2b:.1f} (MVM-2b)".format_map),
    "multiplicative_noise": ("MVM-1 noise", "{:.2%} of full scale".format),
    "slit_transmission": ("Slit transmission", "{:.1%} of the power".format),
    "optical_depth": ("Optical depth", "{:.2f} for a weak beam".format),
    "half_absorption_irradiance": ("Half absorption", lambda value: f"{value / 10:.3g} mW/cm²"),
    "fitted_optical_depth": ("Eq. 5's depth", "{:.2f}".format),
    "saturation_power": ("Eq. 5's saturation", lambda watts: f"{watts * 1e6:.2f} µW"),
    "mode_size": ("Mode size", lambda size: f"{size['x'] * 1e6:.0f} × {size['y'] * 1e6:.0f} µm"),
    "gradient_cosine": ("Gradient cosine", "{:.3f}".format),
    "gradient_cosine_interval": (
        "  its 95% interval",
        lambda ends: "{:.3f} to {:.3f}".format(*ends),
    ),
    "sampling_error": ("Sampling error", "{:.2%}".format),
}
"""How `characterize` prints each figure that a network has."""


def init(
    preset: Annotated[str, Parameter(help="The preset to start from.")] = DEFAULT_PRESET,
    /,
    *,
    train: Annotated[
        bool, Parameter(help="Write its optics out as [[train]] tables, to change.", negative=())
    ] = False,
) -> None:
    """Print a commented experiment file."""
    if not train:
        return print_file(experiment_file(preset))
    settings = load_settings(preset := require_preset(preset))
    from counterlight.designs.setup import as_listed

    heading = [
        f"The {preset} preset as a train of your own. `counterlight init {preset}` gives each "
        "value's origin.",
        "Light meets the tables in this order. Any field can be set as <name>.<field>.",
    ]
    return print_file(train_file(as_listed(settings), Path(), heading, {}))


def train(experiment: ExperimentName = DEFAULT_PRESET, /, *, options: Options = DEFAULTS) -> None:
    """Train the network, and save its history, weights and a picture. A killed run resumes."""
    settings = options.settings(experiment)
    from counterlight.learning.checkpoints import checkpoint_pattern
    from counterlight.learning.run import resolved

    resuming = checkpoint_pattern(resolved(settings))
    with options.folder("train", "training.nc", "training.png", resuming=resuming) as folder:
        with progress_bar("Training") as progress:
            from counterlight.learning.training import summary, train

            with ThreadPoolExecutor(1) as pool:
                pool.submit(_import_for_saving)
                result = with_notes(train(settings, folder=folder, progress=progress), so_far())
        from counterlight.plots.style import save_figure
        from counterlight.plots.training import plot_training

        with together():
            data = save_result(result, folder / "training.nc", options.overwrite)
            picture = save_figure(plot_training(result), folder / "training.png", options.overwrite)
    values = summary(result)
    options.report(
        {**values, "notes": notes_of(result), "result": data, "picture": picture},
        f"Validation accuracy {values['accuracy']:.1%} and loss {values['loss']:.3f} after "
        f"{values['epochs']} epochs. {values['diagnosis'] or 'It has learned.'}\n"
        f"The sampling error is {values['sampling_error']:.2%}, on the last weights.\n"
        f"Saved {data} and {picture}.",
    )


def _import_for_saving() -> None:
    """Slow imports, which can go on while XLA compiles."""
    for name in ("xarray", "h5netcdf", "counterlight.plots.training"):
        import_module(name)


def check(experiment: ExperimentName = DEFAULT_PRESET, /, *, options: Options = DEFAULTS) -> None:
    """Show the grids, the power at each plane, the memory, and the error by refinement."""
    settings = options.settings(experiment)
    with options.folder("check", "check.nc") as folder, progress_bar("Checking"):
        from counterlight.analysis.checking import check

        result = check(settings)
        data = save_result(result, folder / "check.nc", options.overwrite)
    errors = result.camera_error.to_series()
    points, power = (result[name].to_series().unstack(sort=False) for name in ("points", "power"))
    scalars = {str(name): values.item() for name, values in result.items() if values.ndim == 0}
    megabytes = (scalars["operator_bytes"] + scalars["batch_bytes"]) / 1e6
    each = ", ".join(f"{name} {error:.2%}" for name, error in errors.items())
    lines = [
        "Points at each sampled plane (- where an axis is fused straight through)",
        points.replace(0, "-").to_string(index_names=False),
        "\nPower in µW, with every input and weight at full scale",
        (1e6 * power).to_string(index_names=False, float_format="{:.5g}".format),
        f"\nThe first cell has {scalars['slices']} slices. Each step crosses it "
        f"{scalars['cell_passes']} times." * bool(scalars["slices"]),
        f"Operators and one batch's fields take about {megabytes:.0f} MB.",
        f"Error by refinement: {scalars['error']:.2%} ({each}).",
        f"Saved {data}.",
    ]
    tables = {
        "errors": errors.to_dict(),
        "grids": {plane: dict(row.items()) for plane, row in points.iterrows()},
        "power": {plane: dict(row.items()) for plane, row in power.iterrows()},
    }
    tables["exposure"] = result.exposure.to_series().dropna().to_dict()
    times = (f"{name} {1e6 * seconds:.3g} µs" for name, seconds in tables["exposure"].items())
    lines.insert(-2, f"Exposures, shortened where the well would fill: {', '.join(times)}.")
    if result.sizes["medium"]:
        working = result.working_power.to_series().unstack(["beam", "face"], sort=False)
        working.columns = [" ".join(names) for names in working.columns]
        tables["working_power"] = {medium: dict(row.items()) for medium, row in working.iterrows()}
        lines[4:4] = [
            "\nPower in µW at each medium, as a mean over random frames",
            (1e6 * working).to_string(index_names=False, float_format="{:.4g}".format),
        ]
    options.report(
        {**scalars, **tables, "notes": notes_of(result), "result": data}, "\n".join(lines)
    )


def view(experiment: ExperimentName = DEFAULT_PRESET, /, *, options: Options = DEFAULTS) -> None:
    """Draw the train, and both beams at each plane."""
    settings = options.settings(experiment)
    with options.folder("view", "view.nc", "view.png") as folder, progress_bar("Propagating"):
        from counterlight.analysis.viewing import view
        from counterlight.plots.bench import plot_bench
        from counterlight.plots.style import save_figure

        result = view(settings)
        with together():
            data = save_result(result, folder / "view.nc", options.overwrite)
            picture = save_figure(plot_bench(result), folder / "view.png", options.overwrite)
    options.report(
        {"notes": notes_of(result), "result": data, "picture": picture},
        "\n".join([*notes_of(result), f"Saved {data} and {picture}."]),
    )


def characterize(
    experiment: ExperimentName = DEFAULT_PRESET, /, *, options: Options = DEFAULTS
) -> None:
    """Measure the products, the activation and the probe's response, as in the paper's Fig. 2."""
    settings, names = (
        options.settings(experiment),
        ("characterisation.nc", "characterisation.png", "measurements.csv"),
    )
    with options.folder("characterize", *names) as folder, progress_bar("Measuring"):
        from counterlight.analysis.characterisation import characterize, summary
        from counterlight.analysis.measurements import save_measurements
        from counterlight.plots.characterisation import plot_characterisation
        from counterlight.plots.style import save_figure

        result = with_notes(characterize(settings), so_far())
        with together():
            data = save_result(result, folder / names[0], options.overwrite)
            picture = save_figure(
                plot_characterisation(result), folder / names[1], options.overwrite
            )
            table = save_measurements(result, folder / names[2], options.overwrite)
    found, saved = summary(result), {"result": data, "picture": picture, "measurements": table}
    rows = {label: text(found[name]) for name, (label, text) in _FIGURES.items() if name in found}
    rows["Saved"] = f"{data}, {picture} and {table}"
    options.report(
        {**found, "notes": notes_of(result), **saved},
        "\n".join([*(f"{label:<20}{value}" for label, value in rows.items()), *notes_of(result)]),
    )
