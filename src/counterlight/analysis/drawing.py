"""Draws each device's frames, and says for the manifest where everything lies on it."""

from typing import Any, NamedTuple

import numpy as np

from counterlight.bench.bench import Bench
from counterlight.designs.listed import Builder
from counterlight.designs.setup import as_listed
from counterlight.devices.displays import AmplitudeDisplay, PhaseDisplay
from counterlight.devices.matrix_display import MatrixDisplay
from counterlight.devices.multiplexed_display import MultiplexedDisplay
from counterlight.devices.slm import Blocks
from counterlight.devices.sources import FlatPixels, Stripes
from counterlight.lab.frames import (
    amplitude_frame,
    bitmap_form,
    file_names,
    laid_on,
    slm_frame,
    top_level,
)
from counterlight.lab.measured import map_is_displayed, map_of
from counterlight.lab.placement import Area, Placement
from counterlight.settings.model import Settings

_FINE_LEVELS = 65536

Frames = dict[str, np.ndarray]
"""What each file holds, by its name."""


class Drawn(NamedTuple):
    """One modulator's files, and its entry in the manifest."""

    frames: Frames
    entry: dict[str, Any]


class FrameMaker:
    """For the calibrated `bench` of an experiment whose panels all have grey levels."""

    def __init__(self, settings: Settings, bench: Bench) -> None:
        self.settings, self.bench = as_listed(settings), bench
        self._placements = Builder(self.settings, [self.settings]).placements

    def modulators(self, weights: tuple[np.ndarray, ...]) -> dict[str, Drawn]:
        found = {}
        for display, each in zip(self.bench.displays, weights, strict=True):
            placement = self._placements[display.name]()
            draw = _amplitudes if isinstance(display, AmplitudeDisplay) else self._phases
            frames, entry = draw(display, each, placement)
            whole = {"rows": placement.whole.height, "columns": placement.whole.width}
            area = {"weights": placement.used.inset(placement.guard)._asdict()}
            found[display.name] = Drawn(frames, {"files": list(frames), **whole, **area, **entry})
        if signs := self.bench.probe_source:
            found[signs.slm.name].entry["sign_area"] = self._sign_area()._asdict()
        return found

    def source(self) -> dict[str, Any]:
        """The manifest's entry for the device that shows the inputs."""
        source, probe = self.bench.source, self.bench.probe_source
        if isinstance(source, FlatPixels):
            part = self.settings.parts[source.name]
            top = (part.levels or _FINE_LEVELS) - 1
            return {"input": {"pixels": part.pixels, "pitch": part.pitch, "top_level": top}}
        assert isinstance(source, Stripes)
        first = self._chip(source)
        chip = {"rows": first.whole.height, "columns": first.whole.width}
        areas = {"mirrors": source.mirrors.mirrors, "dmd1": first.used._asdict()}
        return {
            "dmd": chip
            | areas
            | ({"dmd2": self._chip(probe.stripes).used._asdict()} if probe else {})
        }

    def example_files(self, example: int) -> dict[str, str]:
        """The names of one example's files, under their keys in the manifest."""
        stem, other = ("dmd", "bmp") if isinstance(self.bench.source, Stripes) else ("input", "npy")
        return {"file": f"{stem}-{example:04d}.png", other: f"{stem}-{example:04d}.{other}"}

    def example(self, inputs: np.ndarray) -> np.ndarray:
        """The mirrors that are on, or the grey level of each pixel's amplitude."""
        source = self.bench.source
        if isinstance(source, FlatPixels):
            whole = Area(0, 0, *source.grid.shape)
            placement = Placement(whole, whole, source.grid.x.pitch, 0)
            return amplitude_frame(source.image(inputs), source.levels or _FINE_LEVELS, placement)
        assert isinstance(source, Stripes)
        (whole, used, *_), on = (
            self._chip(source),
            source.field(inputs) > (1 + source.mirrors.leakage) / 2,
        )
        return laid_on(whole[2:], used, np.broadcast_to(on, used[2:]))

    def _chip(self, stripes: Stripes) -> Placement:
        part = self.settings.parts[stripes.name]
        return Placement.of(stripes.name, part, (part.lit_rows, stripes.grid.x.size), part.pitch)

    def _sign_area(self) -> Area:
        """Unless its table places it, it lies just to the right of the first modulator's blocks."""
        signs = self.bench.probe_source
        assert signs is not None
        part, used = self.settings.parts[signs.name], self._placements[signs.slm.name]().used
        height = round(part.sign_height / signs.slm.pitch)
        top = used.top + (used.height - height) // 2 if part.sign_top is None else part.sign_top
        left = (
            used.left + used.width + signs.blocks.guard
            if part.sign_left is None
            else part.sign_left
        )
        return Area(top, left, height, signs.blocks.size - 2 * signs.blocks.guard)

    def _phases(self, display: Any, weights: np.ndarray, placement: Placement) -> Drawn:
        """A map is cancelled here only if it was while the bench was calibrated, and so once."""
        name, settings, panel = display.name, self.settings, display.modulator.panel
        part, correction = settings.parts[name], np.zeros(placement.whole[2:])
        by_pixel = map_is_displayed(part, settings)
        if by_pixel and (measured := map_of(name, part, settings)):
            whole = placement.grid(placement.whole)
            correction = measured.correction(whole, settings.laser.wavelength)
        frame = slm_frame(panel, display.drawn(weights), placement.used, correction)
        frames = dict.fromkeys(file_names(name, panel), frame)
        by_block = self.bench.has_matrix_layers and settings.calibration.wavefront
        corrected = "by pixel" if by_pixel else "by block" if by_block else None
        entry = {
            "top_level": top_level(panel),
            "bmp": bitmap_form(panel),
            "rising_grey": "removes delay" if panel.falls else "adds delay",
            "response": part.response,
            "map": part.map and {"file": part.map, "corrected": corrected},
        }
        if isinstance(display, MatrixDisplay):
            entry |= _matrix_entry(display, placement.used, settings.laser.wavelength)
        elif isinstance(display, PhaseDisplay):
            top, left, *_ = placement.used
            entry["blocks"] = {
                "rows": _spans(display.blocks, top),
                "columns": _spans(display.blocks, left),
            }
        elif isinstance(display, MultiplexedDisplay):
            amplitudes = amplitude_frame(
                abs(display.transmission(weights)), _FINE_LEVELS, placement
            )
            frames |= {f"{name}-amplitude.{suffix}": amplitudes for suffix in ("png", "npy")}
            entry["amplitude_top_level"] = _FINE_LEVELS - 1
        return Drawn(frames, entry)


def _amplitudes(display: Any, weights: np.ndarray, placement: Placement) -> Drawn:
    frame = amplitude_frame(display.image(weights), display.levels, placement)
    frames = {f"{display.name}.{suffix}": frame for suffix in ("png", "npy")}
    return Drawn(frames, {"top_level": display.levels - 1})


def _matrix_entry(display: MatrixDisplay, used: Area, wavelength: float) -> dict[str, Any]:
    slm = display.modulator
    spans = {"rows": _spans(slm.rows, used.top), "columns": _spans(slm.columns, used.left)}
    own, summed = ("rows", "columns") if display.direction == "x" else ("columns", "rows")
    sine = wavelength / (slm.period * slm.pitch)
    return {
        # The wanted delay rises along each row and down each column, and light bends towards it.
        "first_order": {
            "towards": "higher columns and higher rows",
            "sine_x": sine,
            "sine_y": sine,
        },
        "to": {own: spans[own]},
        "from": {summed: spans[summed][:: -1 if display.reversed else 1]},
    }


def _spans(blocks: Blocks, start: int) -> list[list[int]]:
    """Each block's first pixel, and the one past its last."""
    pixels = (start + np.flatnonzero(blocks.owners == block) for block in range(blocks.count))
    return [[int(each[0]), int(each[-1]) + 1] for each in pixels]
