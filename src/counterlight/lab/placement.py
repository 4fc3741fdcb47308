"""Where the area in use lies on a device's own pixels."""

from typing import NamedTuple

from counterlight.errors import SettingsError
from counterlight.optics.grid import Axis, Grid
from counterlight.settings.kinds.devices import Placed


class Area(NamedTuple):
    """A rectangle of pixels, counted from 0 at a frame's top left."""

    top: int
    left: int
    height: int
    width: int

    def inset(self, margin: int) -> "Area":
        top, left, height, width = self
        return Area(top + margin, left + margin, height - 2 * margin, width - 2 * margin)


class Placement(NamedTuple):
    """A whole device, and the `used` part of it. That part's blank `guard` band may overhang."""

    whole: Area
    used: Area
    pitch: float
    guard: int

    @classmethod
    def of(
        cls, name: str, part: Placed, shape: tuple[int, int], pitch: float, guard: int = 0
    ) -> "Placement":
        """For `shape` pixels of the device called `name`, which are centred unless it says not."""
        whole = Area(0, 0, part.rows or shape[0], part.columns or shape[1])
        top = (whole.height - shape[0]) // 2 if part.top is None else part.top
        left = (whole.width - shape[1]) // 2 if part.left is None else part.left
        first, last, height, width = (used := Area(top, left, *shape)).inset(guard)
        if min(first, last, whole.height - first - height, whole.width - last - width) < 0:
            raise SettingsError(
                f"{name} uses {width} × {height} pixels from column {last} and row {first}, but "
                f"the device has {whole.width} × {whole.height}. Raise its columns and rows, which "
                "for a preset's SLMs are hologram.columns and hologram.rows."
            )
        return cls(whole, used, pitch, guard)

    def grid(self, area: Area) -> Grid:
        """An area's pixels, measured from the device's centre."""
        y = self.pitch * (area.top + (area.height - self.whole.height) / 2)
        x = self.pitch * (area.left + (area.width - self.whole.width) / 2)
        return Grid(Axis(area.height, self.pitch, y), Axis(area.width, self.pitch, x))
