"""Common arrangements of lenses, each an ordinary train."""

from counterlight.optics.arrays import Scalar
from counterlight.optics.element import Element
from counterlight.optics.grid import Direction
from counterlight.optics.paraxial import CylindricalLens, FreeSpace, Lens
from counterlight.optics.train import Train


def fourier_lens(focal_length: Scalar, name: str = "") -> Train:
    """From a lens's front focal plane to its back focal plane."""
    return Train([FreeSpace(focal_length), Lens(focal_length), FreeSpace(focal_length)], name)


def relay(first: Scalar, second: Scalar, *pupil: Element, name: str = "") -> Train:
    """A 4f telescope of magnification −second/first, with `pupil` in its Fourier plane."""
    return Train([fourier_lens(first), *pupil, fourier_lens(second)], name)


def fan_in(
    focal_length: Scalar, magnification: Scalar, direction: Direction, lens: Element | None = None
) -> Train:
    """Fourier-transform along `direction` and image the other axis at −`magnification`.

    Three cylindrical lenses share a length of 2f. `lens` stands in for the transforming one, to
    name or misalign it. With 1/magnification, the same train is the matching fan-out.
    """
    imaged: Direction = "y" if direction == "x" else "x"
    first = focal_length / (1 + magnification)
    second = focal_length - first
    return Train(
        [
            FreeSpace(first),
            CylindricalLens(first, imaged),
            FreeSpace(second),
            lens or CylindricalLens(focal_length, direction),
            FreeSpace(first),
            CylindricalLens(second, imaged),
            FreeSpace(second),
        ]
    )


def displaced(element: Element, distance: Scalar) -> Train:
    """`element` moved downstream by `distance`, with the planes around it left in place."""
    return Train([FreeSpace(distance), element, FreeSpace(-distance)])
