"""What a train's elements and planes are called in pictures. {n} is the number in a name."""

import re

_ELEMENTS = {
    "dmd#": "DMD-{n}", "slm#": "SLM-{n}", "iris#": "Iris", "slit#": "Slit", "cell": "Rb cell",
    "cell#": "Rb cell {n}", "slit": "Slit", "amplifier#": "Amplifier", "signs": "DMD-2\nand signs",
    "input": "Input", "mask#": "Mask {n}", "filter": "Filter", "pooling": "Pooling\nstop",
    "hologram": "Hologram", "detectors": "Detectors",
}  # fmt: skip
_PLANES = {
    "orders#": "Fourier plane, √|E|", "products#": "SLM-{n}'s image", "cell": "Cell, back",
    "cell#": "Cell {n}, back", "cell_entrance": "Cell, front", "cell#_entrance": "Cell {n}, front",
}  # fmt: skip
_PARTS = {"slm#": "SLM-{n}", "dmd": "DMD", "dmd#": "DMD-{n}"}
_UNNAMED = "training", "network", "optics", "diffractive", "convolutional"
"""Sections whose fields say all that there is to say."""

_QUANTITIES = {
    "cell.optical_depth": "Optical depth",
    "probe.power": "Probe's power over the drive",
    "training.gradient": "Method",
    "training.dataset": "Data set",
}
_CAMERAS = {"a#": "a", "z#": "z", "delta#": "δ"}
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def _split(name: str) -> tuple[str, str]:
    """A name with # in place of its number, and that number."""
    number = re.search(r"\d+", name)
    return (name.replace(number[0], "#", 1), number[0]) if number else (name, "")


def element_label(name: str) -> str:
    """The label under an element, which most go without."""
    stem, number = _split(name)
    if stem == "lens#":
        return "Fan-in" if int(number) % 2 else "Fan-out"
    return _ELEMENTS.get(stem, "").format(n=number)


def camera_symbol(name: str) -> str:
    stem, number = _split(name)
    return f"{_CAMERAS[stem]}⁽{number.translate(_RAISED)}⁾" if stem in _CAMERAS else name


def plane_title(name: str) -> str:
    stem, number = _split(name)
    if stem in _CAMERAS:
        return f"{camera_symbol(name)} camera"
    return _PLANES.get(stem, element_label(name)).format(n=number)


def part_name(name: str) -> str:
    """A section or a table in words, such as "Lens 1" for lens1."""
    stem, number = _split(name)
    words = _PARTS.get(stem) or stem.replace("_", " ").replace("#", " {n}").capitalize()
    return words.replace("{n}", number)


def quantity(key: str) -> str:
    """A setting in words, such as "SLM-1 astigmatism" for slm1.aberration.astigmatism."""
    section, *_, field = key.split(".")
    words = field.replace("_", " ")
    usual = words.capitalize() if section in _UNNAMED else f"{part_name(section)} {words}"
    return _QUANTITIES.get(key, usual)
