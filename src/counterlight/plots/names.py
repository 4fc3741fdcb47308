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
