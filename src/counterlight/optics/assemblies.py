"""Common arrangements of lenses, each an ordinary train."""

from counterlight.optics.arrays import Scalar
from counterlight.optics.element import Element
from counterlight.optics.grid import Direction
from counterlight.optics.paraxial import CylindricalLens, FreeSpace, Lens
from counterlight.optics.train import Train


def fourier_lens(focal_length: Scalar, name: str = "") -> Train:
    """From a lens's front focal plane to its back focal plane.

    E(u) = ∫ E(r) exp(−2πi r·u / λf) dA / (iλf).

    Args:
        focal_length: f, in metres.
        name: For the back focal plane.
    """
    return Train([FreeSpace(focal_length), Lens(focal_length), FreeSpace(focal_length)], name)


def relay(first: Scalar, second: Scalar, *pupil: Element, name: str = "") -> Train:
    """A 4f telescope, of magnification −second / first.

    Args:
        first, second: The lenses' focal lengths, in metres.
        *pupil: Elements for its Fourier plane, such as a stop.
        name: For the image plane.
    """
    return Train([fourier_lens(first), *pupil, fourier_lens(second)], name)


def fan_in(
    focal_length: Scalar, magnification: Scalar, direction: Direction, lens: Element | None = None
) -> Train:
    """Fourier-transform along one axis, and image the other. Three cylindrical lenses span 2f.

    Args:
        focal_length: f of the transforming lens, in metres.
        magnification: The size of the inverted image. With its inverse, the same train is the
            matching fan-out.
        direction: "x" or "y": the axis that is transformed.
        lens: Stands in for the transforming lens, to name or misalign it.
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
    """An element moved along the beam, with the planes around it left in place.

    Args:
        element: What is moved.
        distance: Downstream, in metres.
    """
    return Train([FreeSpace(distance), element, FreeSpace(-distance)])
