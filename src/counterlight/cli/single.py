"""The commands that work on one experiment. JAX is imported only once the input has passed."""

from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from typing import Annotated

from cyclopts import Parameter

from counterlight.cli.common import DEFAULTS, ExperimentName, Options, progress_bar
from counterlight.results import save_result
from counterlight.settings.presets import DEFAULT_PRESET
from counterlight.settings.template import experiment_file


def init(
    preset: Annotated[str, Parameter(help="The preset to start from.")] = DEFAULT_PRESET, /
) -> None:
    """Print a commented experiment file."""
    print(experiment_file(preset), end="")


def train(experiment: ExperimentName = DEFAULT_PRESET, /, *, options: Options = DEFAULTS) -> None:
    """Train the network, and save its history, weights and a picture."""
    settings = options.settings(experiment)
    with options.folder("train", "training.nc", "training.png") as folder:
        with progress_bar("Training") as progress:
            from counterlight.learning.training import summary, train

            with ThreadPoolExecutor(1) as pool:
                pool.submit(_import_for_saving)
                result = train(settings, progress=progress)
        from counterlight.plots.style import save_figure
        from counterlight.plots.training import plot_training

        data = save_result(result, folder / "training.nc", options.overwrite)
        picture = save_figure(plot_training(result), folder / "training.png", options.overwrite)
    values = summary(result)
    options.report(
        {**values, "result": data, "picture": picture},
        f"Validation accuracy {values['accuracy']:.1%} and loss {values['loss']:.3f} after "
        f"{values['epochs']} epochs.\nSaved {data} and {picture}.",
    )


def _import_for_saving() -> None:
    """Slow imports, which can go on while XLA compiles."""
    for name in ("xarray", "h5netcdf", "counterlight.plots.training"):
        import_module(name)


def check(experiment: ExperimentName = DEFAULT_PRESET, /, *, options: Options = DEFAULTS) -> None:
    """Show the grids, the power at each plane, the memory, and the error by refinement."""
    settings = options.settings(experiment)
    with options.folder("check", "check.nc") as folder, progress_bar("Checking"):
        from counterlight.studies.checking import check

        result = check(settings)
        data = save_result(result, folder / "check.nc", options.overwrite)
    errors, points, power = (
        result[name].to_pandas() for name in ("camera_error", "points", "power")
    )
    scalars = {str(name): values.item() for name, values in result.items() if values.ndim == 0}
    megabytes = (scalars["operator_bytes"] + scalars["batch_bytes"]) / 1e6
    options.report(
        {
            **scalars,
            "errors": errors.to_dict(),
            "grids": points.reset_index(names="plane").to_dict("records"),
            "power": power.to_dict("index"),
            "result": data,
        },
        "Points at each sampled plane (- where an axis is fused straight through)\n"
        f"{points.replace(0, '-').rename_axis(index=None, columns=None)}\n\n"
        "Power in µW, with every input and weight at full scale\n"
        f"{(1e6 * power).rename_axis(index=None, columns=None).to_string(float_format='{:.4g}'.format)}\n\n"
        f"The cell has {scalars['slices']} slices, and is crossed {scalars['cell_passes']} times in "
        f"each step.\nOperators and one batch's fields take about {megabytes:.0f} MB.\n"
        f"Error by refinement: {scalars['error']:.2%} "
        f"({', '.join(f'{name} {error:.2%}' for name, error in errors.items())}).\nSaved {data}.",
    )


def view(experiment: ExperimentName = DEFAULT_PRESET, /, *, options: Options = DEFAULTS) -> None:
    """Draw the train, and both beams at each plane."""
    settings = options.settings(experiment)
    with options.folder("view", "view.nc", "view.png") as folder, progress_bar("Propagating"):
        from counterlight.plots.bench import plot_bench
        from counterlight.plots.style import save_figure
        from counterlight.studies.viewing import view

        result = view(settings)
        data = save_result(result, folder / "view.nc", options.overwrite)
        picture = save_figure(plot_bench(result), folder / "view.png", options.overwrite)
    options.report({"result": data, "picture": picture}, f"Saved {data} and {picture}.")


def characterize(
    experiment: ExperimentName = DEFAULT_PRESET, /, *, options: Options = DEFAULTS
) -> None:
    """Measure the products, the activation and the probe's response, as in the paper's Fig. 2."""
    settings, names = (
        options.settings(experiment),
        ("characterisation.nc", "characterisation.png", "measurements.csv"),
    )
    with options.folder("characterize", *names) as folder, progress_bar("Measuring"):
        from counterlight.plots.characterisation import plot_characterisation
        from counterlight.plots.style import save_figure
        from counterlight.studies.characterisation import characterize, summary
        from counterlight.studies.measurements import save_measurements

        result = characterize(settings)
        data = save_result(result, folder / names[0], options.overwrite)
        picture = save_figure(plot_characterisation(result), folder / names[1], options.overwrite)
        table = save_measurements(result, folder / names[2], options.overwrite)
    found = summary(result)
    snr, mode = found["snr"], found["mode_size"]
    options.report(
        {**found, "result": data, "picture": picture, "measurements": table},
        f"SNR                   {snr['mvm1']:.1f} (MVM-1), {snr['mvm2a']:.1f} (MVM-2a), {snr['mvm2b']:.1f} (MVM-2b)\n"
        f"MVM-1 noise           {found['multiplicative_noise']:.2%} of full scale\n"
        f"Slit transmission     {found['slit_transmission']:.1%} of the power\n"
        f"Optical depth         {found['optical_depth']:.2f} (weak beam), {found['fitted_optical_depth']:.2f} (Eq. 5 fit)\n"
        f"Saturation power      {found['saturation_power'] * 1e6:.2f} µW (Eq. 5 fit)\n"
        f"Mode size             {mode['x'] * 1e6:.0f} × {mode['y'] * 1e6:.0f} µm\n"
        f"Gradient cosine       {found['gradient_cosine']:.3f}\n"
        f"Saved {data}, {picture} and {table}.",
    )
