"""The settings of the networks whose weights are masks in a two-dimensional beam."""

from math import ceil, isqrt
from typing import Any

from counterlight.settings.section import ASSUMED, TUNED, Section, setting

MAX_PIXELS, MAX_SPAN, MAX_CLASSES = 48, 96, 36
"""Across a phase mask, across the feature maps, and in all."""

_LEAST_SIDE = 8  # A few features are enlarged, or the border would outshine them.
_PITCH = {"ge": 20e-6, "le": 1e-3}


# fmt: off
class Diffractive(Section):
    masks: int = setting(3, "", ASSUMED, "phase masks, with a cell between each one and the next", ge=2, le=8)
    pixels: int = setting(12, "", "assumed: the fewest that resolve a 10 × 10 image and its border", "along each side of a mask", ge=4, le=MAX_PIXELS)
    pitch: float = setting(104e-6, "um", "assumed: ten of the paper's SLM pixels", "of a mask's pixels", **_PITCH)
    distance: float = setting(0.1, "mm", TUNED, "of free space after the input and after each mask", ge=1e-3, le=10)


class Convolutional(Section):
    channels: int = setting(4, "", ASSUMED, "kernels, whose feature maps lie side by side", ge=1, le=64)
    kernel: int = setting(3, "", ASSUMED, "pixels along each side of a kernel", ge=1, le=9)
    pooling: int = setting(2, "", ASSUMED, "pixels along each side of a pooled one", ge=1, le=8)
    pitch: float = setting(104e-6, "um", "assumed: ten of the paper's SLM pixels", "of the image's pixels", **_PITCH)
# fmt: on

    def tile(self, inputs: int) -> int:
        """The pooled pixels along each side of one whole feature map."""
        return ceil((picture_side(inputs) + self.kernel - 1) / self.pooling)


def tiling(count: int) -> tuple[int, int]:
    """The rows and columns of the squarest array that holds `count` things."""
    columns = isqrt(count - 1) + 1
    return ceil(count / columns), columns


def picture_side(inputs: int) -> int:
    """The pixels across a square that holds the features, inside a border that shows the bias."""
    side = tiling(inputs - 1)[1]
    enlarged = side * max(_LEAST_SIDE // side, 1) if side**2 == inputs - 1 else max(side, _LEAST_SIDE)
    return enlarged + 2


def _preset(kind: str, epochs: int, rate: float, drive: str) -> dict[str, tuple[Any, str]]:
    return {
        "network.kind": (kind, "proposed in the paper's discussion, and laid out as assumed"),
        "network.layers": ((65, 10), "the digits' 8 × 8 pixels, a bias and ten classes"),
        "training.dataset": ("digits", "assumed, and a departure from the paper"),
        "training.epochs": (epochs, TUNED),
        "training.learning_rate": (rate, TUNED),
        "training.decay": (0.95, TUNED),
        "training.logit_gain": (2.0, TUNED),
        "laser.drive": (drive, TUNED),
    }


MASK_PRESETS = {
    "diffractive": _preset("diffractive", epochs=8, rate=0.04, drive="30 uW")
    | {
        "cell.optical_depth": (4.0, f"{TUNED}: two of the paper's cells absorb too much")
    },
    "convolutional": _preset("convolutional", epochs=10, rate=0.05, drive="3 uW"),
}
