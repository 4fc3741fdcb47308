"""Quantities written with units, such as "60 um", to and from SI."""

import re
from contextlib import suppress
from functools import cache
from math import inf, isfinite, pi
from typing import Any

from counterlight.errors import SettingsError

# A short registry starts ten times faster than pint's own, and cannot mistake "nm" for a knot.
_DEFINITIONS = """
pico- = 1e-12 = p-
nano- = 1e-9 = n-
micro- = 1e-6 = µ- = μ- = u-
milli- = 1e-3 = m-
centi- = 1e-2 = c-
kilo- = 1e3 = k-
mega- = 1e6 = M-
giga- = 1e9 = G-
meter = [length] = m = metre
micron = 1e-6 meter
inch = 0.0254 meter = in
second = [time] = s
minute = 60 second = min
hour = 3600 second = h
hertz = 1 / second = Hz
watt = [power] = W
radian = [angle] = rad
degree = 0.017453292519943295 radian = deg = °
wave = [cycle] = λ
kelvin = [temperature]; offset: 0 = K
degree_Celsius = kelvin; offset: 273.15 = degC = celsius
"""
_QUANTITY = re.compile(
    r"\s*([-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|inf))\s*((?<=\s)1/.*?|[^\d\s.,].*?)\s*"
)

Limits = tuple[float, float]

_ABSURDLY_SMALL = 1e-7
"""A share of a setting's range, below which a value is unlikely to be meant."""

SI = {
    "nm": "m",
    "um": "m",
    "mm": "m",
    "1/m": "1/m",
    "uW": "W",
    "mW/cm^2": "W/m^2",
    "ns": "s",
    "us": "s",
    "s": "s",
    "MHz": "Hz",
    "deg": "rad",
    "mrad": "rad",
    "urad": "rad",
    "rad": "rad",
    "K": "K",
    "degC": "K",
    "waves": "m",
}
"""The SI unit behind each unit that settings are shown in. Wavefront errors are optical paths."""


@cache
def _registry() -> Any:
    import pint  # Slow to import, and presets never need it.

    lines: Any = _DEFINITIONS.strip().splitlines()
    return pint.UnitRegistry(lines)


def split(text: str) -> tuple[float, str] | None:
    """The number and the unit, if the text has both."""
    found = _QUANTITY.fullmatch(text.replace("−", "-"))
    return found and (float(found[1]), found[2])


def to_si(text: Any, shown_in: str, wavelength: float, limits: Limits = (-inf, inf)) -> float:
    """Read a quantity of the kind that `shown_in` measures. Its `limits` serve only for hints."""
    if (number := _bare_number(text)) is not None:
        raise SettingsError(f"it needs a unit{_hint(number, shown_in, wavelength, limits)}")
    if not isinstance(text, str) or not (parts := split(text)):
        raise SettingsError(f"write a number with a decimal point, and a unit such as {shown_in}")
    try:
        quantity = _registry().Quantity(parts[0], parts[1].replace("°C", "degC"))
        for unit, path in (("wave", wavelength), ("rad", wavelength / (2 * pi))):
            if shown_in == "waves" and quantity.is_compatible_with(unit):
                return float(f"{quantity.m_as(unit) * path:.14g}")
        # Rounding makes "0.06 mm" and "60 um" the very same number.
        return float(f"{quantity.m_as(SI[shown_in]):.14g}")
    except Exception as problem:  # pint raises many unrelated types for text it cannot read.
        raise SettingsError(
            f"{parts[1]!r} is not a unit that fits here; use one such as {shown_in}"
        ) from problem


def _bare_number(text: Any) -> float | None:
    with suppress(TypeError, ValueError, OverflowError):
        return None if isinstance(text, bool) else float(text)


def _hint(number: float, shown_in: str, wavelength: float, limits: Limits) -> str:
    """A bare number may be meant in SI or in the usual unit. Offer each that makes sense."""
    if not isfinite(number):
        return f", such as {shown_in}, and a finite number"
    readings = {
        SI[shown_in]: number,
        shown_in: to_si(f"{number!r} {shown_in}", shown_in, wavelength),
    }
    allowed = {unit: size for unit, size in readings.items() if limits[0] <= size <= limits[1]}
    least = _ABSURDLY_SMALL * max(map(abs, limits))
    likely = {unit: size for unit, size in allowed.items() if abs(size) >= least} or allowed
    texts = {
        f'"{from_si(size, shown_in, wavelength):.10g} {shown_in}"': unit
        for unit, size in likely.items()
    }
    if not texts:
        low, high = (from_si(limit, shown_in, wavelength) for limit in limits)
        return f", and must lie from {low:.6g} to {high:.6g} {shown_in}"
    return ". Write " + ", or ".join(
        text if unit == shown_in else f"{text} if you mean {number:.10g} {unit}"
        for text, unit in texts.items()
    )


def from_si(value: Any, shown_in: str, wavelength: float) -> Any:
    """A value, or an array of them, in the unit that it is shown in."""
    if shown_in == "waves":
        return value / wavelength
    return _registry().Quantity(value, SI[shown_in]).m_as(shown_in)
