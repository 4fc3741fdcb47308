"""The bare steps that library users call, beside the peers, in complex64 with kernels cached.

The peers pad twofold and use every core. "Plain JAX" is the tuned form of what dLux does.
"""

import dLux
import hcipy
import jax
import jax.numpy as jnp
import numpy as np
import prysm.conf
import prysm.fttools
import prysm.propagation
import scipy.fft
from benchmarks.timing import difference, seconds, table

import counterlight as cl

WAVELENGTH, PITCH = 780e-9, 8e-6
prysm.conf.config.precision = 32


def _field(size):
    """A lopsided beam that the grid resolves, and that stays inside it."""
    grid = cl.Grid.square(size, PITCH)
    y, x = (c / grid.x.width for c in grid.coordinates)
    values = np.exp(-70 * ((x - 0.03) ** 2 + y**2) + 3j * np.sin(20 * x + 9 * y))
    return grid, values.astype(np.complex64)


def _ours(train, grid, output, values):
    bound = jax.device_put(cl.Plan(train, grid, WAVELENGTH, output=output).bind(train))
    run, values = jax.jit(lambda bound, values: bound.forward(values).leaving), jnp.asarray(values)
    return lambda: run(bound, values)


def _transfer(size, distance, exact):
    squared = np.add.outer(*[np.fft.fftfreq(2 * size, PITCH) ** 2] * 2)
    lag = np.sqrt(WAVELENGTH**-2 - squared) - 1 / WAVELENGTH if exact else -WAVELENGTH * squared / 2
    return np.exp(2j * np.pi * distance * lag).astype(np.complex64)


def _plain(values, transfer):
    return jnp.fft.ifft2(jnp.fft.fft2(values, transfer.shape) * transfer)[
        : len(values), : len(values)
    ]


def _dlux(values, distance):
    wavefront = dLux.Wavefront(WAVELENGTH, len(values), len(values) * PITCH).set(phasor=values)
    return dLux.ASMPropagator(distance, dLux.PadSpec(pad=2, crop=2))(wavefront).phasor


def _hcipy_grid(grid):
    return hcipy.make_uniform_grid(grid.shape, [grid.x.width, grid.y.width])


def free_space(size, exact):
    """Over nine tenths of the distance at which a twofold padding stops being enough."""
    (grid, values), distance = _field(size), 0.9 * size * PITCH**2 / WAVELENGTH
    transfer = _transfer(size, distance, exact)
    element = cl.AngularSpectrum(distance, grid) if exact else cl.FreeSpace(distance)
    kind = hcipy.AngularSpectrumPropagator if exact else hcipy.FresnelPropagator
    propagator = kind(_hcipy_grid(grid), distance, num_oversampling=1)
    wavefront = hcipy.Wavefront(hcipy.Field(values.ravel(), _hcipy_grid(grid)), WAVELENGTH)
    plain, on_device = jax.jit(_plain), jax.device_put((values, transfer))

    def by_prysm():
        padded = prysm.fttools.pad2d(values, 2)
        return prysm.fttools.crop_center(
            prysm.propagation.angular_spectrum(padded, 0, 0, 0, tf=transfer), size
        )

    calls = {
        "Ours": _ours(cl.Train([element]), grid, grid, values),
        "prysm": by_prysm,
        "HCIPy": lambda: propagator(wavefront).electric_field.shaped,
        "Plain JAX": lambda: plain(*on_device),
    }
    if not exact:
        dlux = jax.jit(_dlux)
        calls["dLux"] = lambda: dlux(on_device[0], distance)
    return calls


def zoom(size=2048, points=128, focal_length=0.5):
    grid, values = _field(size)
    output = cl.Grid.square(points, WAVELENGTH * focal_length / grid.x.width / 4)
    focal_grid = _hcipy_grid(output).scaled(2 * np.pi / (WAVELENGTH * focal_length))
    transform = hcipy.MatrixFourierTransform(_hcipy_grid(grid), focal_grid)
    field, on_device = hcipy.Field(values.ravel(), _hcipy_grid(grid)), jnp.asarray(values)
    dlux = jax.jit(
        lambda u: dLux.utils.MFT(u, WAVELENGTH, PITCH, points, output.x.pitch, focal_length)
    )
    return {
        "Ours": _ours(cl.Train([cl.fourier_lens(focal_length)]), grid, output, values),
        "prysm": lambda: prysm.fttools.mdft.dft2(values, 4, points, shift=(-0.5, -0.5)),
        "HCIPy": lambda: transform.forward(field).shaped,
        "dLux": lambda: dlux(on_device),
    }


def gradient(size=1024):
    """Three phase masks, each followed by free space. Only dLux has autodiff."""
    (grid, values), distance = _field(size), 0.3 * size * PITCH**2 / WAVELENGTH
    phases = jnp.stack([np.abs(values), values.real, values.imag])
    target, transfer = jnp.abs(values.T) ** 2, jnp.asarray(_transfer(size, distance, False))

    def train(phases):
        masks = (cl.PhaseMask(each, grid, lattice=True) for each in phases)  # As the peers have.
        return cl.Train(e for mask in masks for e in (mask, cl.FreeSpace(distance)))

    plan = cl.Plan(train(phases), grid, WAVELENGTH, output=grid)

    def stepwise(step):
        def system(phases, values, transfer):
            for phase in phases:
                values = step(values * jnp.exp(1j * phase), transfer)
            return values

        return system

    def call(system):
        def loss(phases, values, transfer, target):
            leaving = system(phases, values, transfer)
            return ((leaving.real**2 + leaving.imag**2 - target) ** 2).sum()

        run, on_device = jax.jit(jax.value_and_grad(loss)), jnp.asarray(values)
        return lambda: run(phases, on_device, transfer, target)[1]

    return {
        "Ours": call(lambda p, u, _: plan.forward(train(p), cl.Field(u, grid, WAVELENGTH)).values),
        "dLux": call(stepwise(lambda u, _: _dlux(u, distance))),
        "Plain JAX": call(stepwise(_plain)),
    }


def _row(name, calls):
    """Answers are compared up to one complex factor, as the libraries normalise differently."""
    ours, gap = np.asarray(calls["Ours"]()), 0.0
    for call in calls.values():
        answer = np.asarray(call())
        gap = max(gap, difference(answer * np.vdot(answer, ours) / np.vdot(answer, answer), ours))
    times = {peer: seconds(call, 0.6) for peer, call in calls.items()}
    cells = [f"{times[p] * 1e3:.1f}" if p in times else "" for p in _COLUMNS]
    mine = times.pop("Ours")
    return name, f"{gap:.0e}", *cells, f"{min(times.values()) / mine:.1f}×"


_COLUMNS = "Ours", "prysm", "HCIPy", "dLux", "Plain JAX"


def run():
    with scipy.fft.set_workers(-1):
        rows = [
            _row(f"{name} {size}²", free_space(size, exact))
            for name, exact in (("Fresnel", False), ("Angular spectrum", True))
            for size in (256, 512, 1024, 2048)
        ]
        rows += [
            _row("Zoom, 2048² to 128²", zoom()),
            _row("Three-mask gradient, 1024²", gradient()),
        ]
    table(
        "Bare steps, in ms", ["Step", "Largest difference", *_COLUMNS, "Against the fastest"], rows
    )
