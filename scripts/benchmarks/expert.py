"""The first layer and cell as an expert would write them with a peer's matrix transforms.

Grids are hand-picked, every fixed run of transforms is multiplied out beforehand, the mask is
contracted once for each batch, and the cell has our own slices and integrator. dLux's version is
compiled whole by JAX. HCIPy's and prysm's transforms are the same matrices, applied by NumPy.
"""

import numpy as np
from benchmarks.problem import (
    CELL,
    MIRRORS,
    OPTICS,
    PERIOD,
    PIXEL,
    SETTINGS,
    SLM,
    WAVELENGTH,
    first_order_pixels,
)

from counterlight import Axis, Grid

GRID, SLICES = Grid(Axis(64, 18e-6), Axis(16, 17.5e-6)), 7


def dlux_kernel(start, end, focal_length):
    import dLux.utils.propagation as propagation

    arguments = WAVELENGTH, start.size, start.pitch, end.size, end.pitch, 0.0, focal_length
    return np.asarray(propagation.transfer_matrix(*arguments)).T


def hcipy_kernel(start, end, focal_length):
    import hcipy

    scale = 2 * np.pi / (WAVELENGTH * focal_length)
    grids = (
        hcipy.CartesianGrid(hcipy.SeparatedCoords([c]), np.ones(len(c)))
        for c in (start.coordinates, scale * end.coordinates)
    )
    return hcipy.MatrixFourierTransform(*grids).get_transformation_matrix_forward()


def matrices(kernel):
    def lens(start, end, focal_length):
        return (
            kernel(start, end, focal_length) * start.pitch / np.sqrt(1j * WAVELENGTH * focal_length)
        )

    def spanning(width, count):
        return Axis(count, width / count)

    def space(pupil, focal_length, distance):
        return np.exp(
            -1j * np.pi * distance / WAVELENGTH * (pupil.coordinates / focal_length) ** 2
        )[:, None]

    def pixel_envelope(plane, focal_length, pitch, carrier=0.0):
        return np.sinc(carrier + plane.coordinates * pitch / (WAVELENGTH * focal_length))[:, None]

    imaging, relay, fan = (
        OPTICS.imaging_focal_length,
        OPTICS.relay_focal_length,
        OPTICS.fan_focal_length,
    )
    pupil, iris = spanning(SETTINGS.dmd.pupil, 512), spanning(SETTINGS.iris1.width, 512)
    slit, aperture = spanning(SETTINGS.slit.width, 10), spanning(OPTICS.relay_aperture, 256)
    rows, columns = Axis(SLM.rows.size, PIXEL), Axis(SLM.columns.size, PIXEL)
    step = CELL.length / SLICES
    entry, narrowed = (step - CELL.length) / 2, imaging * OPTICS.fan_magnification

    def imaged(dmd, slm):
        return lens(pupil, slm, imaging) @ (
            pixel_envelope(pupil, imaging, dmd.pitch) * lens(dmd, pupil, imaging)
        )

    def free(axis, distance):
        band = spanning(WAVELENGTH / axis.pitch, 1024)
        return (
            1j * lens(band, axis, 1.0)[::-1] @ (space(band, 1.0, distance) * lens(axis, band, 1.0))
        )

    to_iris = pixel_envelope(iris, imaging, PIXEL, 1 / PERIOD) * lens(rows, iris, imaging)
    along_y = -lens(iris, GRID.y, narrowed) @ (space(iris, narrowed, entry) * to_iris)
    to_slit = -1j * (pixel_envelope(slit, -fan, PIXEL, 1 / PERIOD) * lens(columns, slit, fan)[::-1])
    to_cell = lens(aperture, GRID.x, relay) @ (
        space(aperture, relay, entry) * lens(slit, aperture, relay)
    )
    found = {
        "y": along_y * imaged(MIRRORS.y, rows).T * np.sqrt(1 - SETTINGS.camera.reflectance),
        "dmd": imaged(MIRRORS.x, columns).T,
        "slit": to_slit.T,
        "cell": to_cell.T,
        "step_y": free(GRID.y, step),
        "step_x": free(GRID.x, step).T,
        "exit_y": free(GRID.y, step / 2),
        "exit_x": free(GRID.x, step / 2).T,
    }
    return {name: np.ascontiguousarray(matrix, np.complex64) for name, matrix in found.items()}


def last_slice(m, weights, mirrors, xp):
    """Fields after the last slice, indexed [y, frame, x], so that each step is one product."""
    rows = m["y"] @ first_order_pixels(weights, xp).astype(np.complex64)
    columns = (mirrors @ m["dmd"]).T[:, :, None] * m["slit"][:, None, :]
    field = (rows @ columns.reshape(len(columns), -1)).reshape(-1, len(m["cell"])) @ m["cell"]
    depth = CELL.optical_depth / SLICES
    for place in range(SLICES):
        if place:
            field = (m["step_y"] @ field.reshape(GRID.y.size, -1)).reshape(field.shape) @ m[
                "step_x"
            ]
        entering = mean = (field.real**2 + field.imag**2) * (1 / CELL.saturation_irradiance)
        for share in (1 / 3, 1 / 2):
            loss = share * depth / xp.sqrt(1 + mean)
            mean = entering / (1 + loss * (1 + loss / 2))
        field = field * xp.exp(-depth / 2 / xp.sqrt(1 + mean))
    return field.reshape(GRID.y.size, -1, GRID.x.size)


def leaving(m, field):
    return m["exit_y"] @ np.asarray(field).swapaxes(0, 1) @ m["exit_x"]
