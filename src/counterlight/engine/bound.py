"""A train bound to its values: ready to send light either way, under `jit`, `vmap` or `grad`."""

from math import prod
from typing import Any, NamedTuple

import equinox as eqx
import numpy as np

from counterlight.engine.limits import Limits
from counterlight.engine.openings import OPENINGS
from counterlight.engine.operators import LinearMap, Sandwich, refuse_large_batch, show
from counterlight.optics.arrays import Scalar, Values
from counterlight.optics.element import Crossing


class Passage(NamedTuple):
    """One beam's trip. `entering[k]` is the field with which it entered link k, in train order."""

    entering: tuple[Values, ...]
    states: tuple[Any, ...]
    leaving: Values


class BoundTrain(eqx.Module):
    """Linear links with a slab between each one and the next.

    With `limits`, forward light must keep to them, and backward light is right only within them.
    """

    links: tuple[LinearMap, ...]
    slabs: tuple[Crossing, ...]
    limits: Limits | None = eqx.field(static=True, default=None)

    def seeded(self, seed: Scalar) -> "BoundTrain":
        """With the media's own noise fixed by the number `seed`. Zero is silence."""
        slabs = (slab.seeded(seed * (place + 1)) for place, slab in enumerate(self.slabs))
        return BoundTrain(self.links, tuple(slabs), self.limits)

    def forward(
        self, values: Values, opposed: Passage | None = None, scale: Values = 1.0
    ) -> Passage:
        """Send a beam forwards, through media that an `opposed` beam also saturates.

        `scale` multiplies each frame's field. Under `jit`, beams that differ in nothing else then
        cross the first link once.
        """
        values = self.limits.checked(values) if self.limits else values
        entering, states, arriving = [scale * values], [], scale * self.links[0].forward(values)
        for place, slab in enumerate(self.slabs):
            refuse_large_batch(arriving, slab.planes * prod(arriving.shape[-2:]))
            values, state = slab.cross(arriving, opposed and opposed.states[place])
            entering.append(values)
            states.append(state)
            arriving = self.links[place + 1].forward(values)
        return Passage(tuple(entering), tuple(states), arriving)

    def backward(
        self, values: Values, pump: Passage | None = None, weak: bool = True, scale: Values = 1.0
    ) -> Passage:
        """Send a beam backwards, through media as `pump` left them. A `weak` one is linear."""
        entering, states, arriving = [scale * values], [], scale * self.links[-1].backward(values)
        for place, slab in reversed(list(enumerate(self.slabs))):
            opposed = pump and pump.states[place]
            if weak:
                values, state = slab.probe(arriving, opposed), None
            else:
                values, state = slab.cross(arriving, opposed, reverse=True)
            entering.insert(0, values)
            states.insert(0, state)
            arriving = self.links[place].backward(values)
        return Passage(tuple(entering), tuple(states), arriving)


def overlaps(link: LinearMap, pump: Values, probe: Values, area: Scalar) -> dict[str, Values]:
    """∫ E P Y[m, i] X[m, j] dA on each modulator of a link, by name, summed over the frames.

    E and P are the pump and the probe that arrive at the modulator, from the values (frames, y, x)
    with which they enter the link at its two ends. `area` is that of a sample at the probe's end.
    """
    arriving = [pump]
    for step in link.steps[:-1]:
        arriving.append(step.apply(arriving[-1], transposed=False))
    found, probe = {}, probe * (link.forward_gain * area)
    for step, pump in zip(link.steps[::-1], arriving[::-1], strict=False):
        if isinstance(step, Sandwich):
            found[step.name] = step.overlap(pump, probe)
        probe = step.apply(probe, transposed=True)
    return found


class BoundTap(eqx.Module):
    """The branch from a trip to one plane. One that has `openings` starts on `Openings`."""

    branch: LinearMap
    link: int = eqx.field(static=True)
    openings: tuple[int, int] | None = eqx.field(static=True, default=None)

    def __call__(self, passage: Passage) -> Values:
        values = passage.entering[self.link]
        if self.openings is None:
            return self.branch.forward(values)
        lit = np.ones((*values.shape[:-2], *self.openings), values.dtype)
        return show(self.branch, {OPENINGS: values[..., None, :, :]}).forward(lit)
