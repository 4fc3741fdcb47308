"""Zernike polynomials of unit RMS on the unit disc, and the ways that people name them.

A mode is (n, m). Positive m goes as cos mθ and negative m as sin |m|θ, with θ from x towards y.
This module imports no array library, so settings can be checked without one.
"""

import re
from math import comb, isqrt, sqrt
from typing import Any

from counterlight.errors import SettingsError

MAX_ORDER = 20

NAMES = {
    "piston": (0, 0),
    "tilt_x": (1, 1),
    "tilt_y": (1, -1),
    "defocus": (2, 0),
    "astigmatism": (2, 2),
    "oblique_astigmatism": (2, -2),
    "coma_x": (3, 1),
    "coma_y": (3, -1),
    "trefoil_x": (3, 3),
    "trefoil_y": (3, -3),
    "spherical": (4, 0),
}


def zernike_mode(mode: str | tuple[int, int]) -> tuple[int, int]:
    """The radial and azimuthal orders (n, m) of a Zernike mode. A negative m is the sine.

    Args:
        mode: (n, m) itself, a name such as `"coma_x"`, the orders as `"n4_m0"`, or an index with
            its scheme: `"noll_11"`, `"ansi_12"` or `"fringe_9"`.

    Example:
        >>> cl.zernike_mode("noll_11")
        (4, 0)
    """
    if isinstance(mode, tuple):
        n, m = mode
    elif mode in NAMES:
        n, m = NAMES[mode]
    elif found := re.fullmatch(r"n(\d+)_m(-?\d+)", mode):
        n, m = int(found[1]), int(found[2])
    elif found := re.fullmatch(r"(noll|fringe)_([1-9]\d*)|(ansi)_(\d+)", mode):
        scheme = {"noll": _noll, "fringe": _fringe, "ansi": _ansi}[found[1] or found[3]]
        n, m = scheme(int(found[2] or found[4]))
    else:
        raise SettingsError(
            f"{mode!r} is not a Zernike mode. Use one of {', '.join(NAMES)}; or orders, as in "
            "n4_m0; or an index with its scheme, as in noll_11, ansi_12 or fringe_9."
        )
    if abs(m) > n or (n - m) % 2 or n > MAX_ORDER:
        raise SettingsError(
            f"(n, m) = ({n}, {m}) is not a usable Zernike mode: "
            f"it needs |m| ≤ n ≤ {MAX_ORDER} and an even n − m."
        )
    return n, m


def zernike(mode: str | tuple[int, int], y: Any, x: Any) -> Any:
    """Evaluate a mode at coordinates in units of the radius. It is a polynomial in y and x."""
    n, m = zernike_mode(mode)
    half = (n - abs(m)) // 2
    radial = 0.0
    for k in range(half + 1):
        radial = radial * (x**2 + y**2) + (-1) ** k * comb(n - k, k) * comb(n - 2 * k, half - k)
    angular = (x + 1j * y) ** abs(m)
    return sqrt((n + 1) * (2 if m else 1)) * radial * (angular.real if m >= 0 else angular.imag)


def _ansi(index: int) -> tuple[int, int]:
    n = (isqrt(8 * index + 1) - 1) // 2
    return n, 2 * index - n * (n + 2)


def _noll(index: int) -> tuple[int, int]:
    n = (isqrt(8 * index - 7) - 1) // 2
    place = index - n * (n + 1) // 2
    m = place - (place + n) % 2
    return n, -m if index % 2 else m


def _fringe(index: int) -> tuple[int, int]:
    if index == 37:  # The Fringe set ends on the next spherical term, out of sequence.
        return 12, 0
    ring = isqrt(index - 1)
    remaining = (ring + 1) ** 2 - index
    m = (remaining + 1) // 2
    return 2 * ring - m, -m if remaining % 2 else m
