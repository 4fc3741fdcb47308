"""What the bright rays of a run rule out: steep light, and launching from too coarse a grid."""

from itertools import pairwise
from math import inf

from counterlight.engine.light import Light
from counterlight.engine.route import Route
from counterlight.engine.survey import Survey
from counterlight.errors import TooSteepError
from counterlight.optics.element import Gap, trace
from counterlight.optics.grid import Direction
from counterlight.optics.rays import Rays

PARAXIAL_LIMIT = 0.25
"""The steepest angle, in radians, at which light may cross a paraxial gap."""

_GRID_SLACK = 1.25
"""Plans allow for light right up to a grid's Nyquist frequency, where real fields have none. So a
later grid may be this much too coarse for the worst case."""


def refuse_steep_light(survey: Light, direction: Direction) -> None:
    """Refuse light that crosses a paraxial gap too steeply on its way to the end."""
    ahead, behind = (survey.arriving(direction, 1, back, rays_only=True) for back in (False, True))
    for place, (here, there) in enumerate(pairwise(survey.stations[direction])):
        region = survey.leaving(here, ahead[place], 1, rays_only=True).overlap(behind[place])
        for parts in survey.run.variants if region else ():
            rays = Rays()
            for part in parts[here.index : there.index]:
                before, rays = rays, trace([part], direction, rays)
                if not (region and isinstance(part, Gap) and part.paraxial):
                    continue
                angle = max(abs(rays.c * p + rays.d * a + rays.slope) for p, a in region.corners)
                if angle > PARAXIAL_LIMIT and rays.gouy != before.gouy:
                    raise TooSteepError(
                        f"Between {here.label} and {there.label}, light can travel at "
                        f"{angle:.2g} rad along {direction}, past the paraxial limit of "
                        f"{PARAXIAL_LIMIT} rad. Use longer focal lengths, a stop or a coarser "
                        "grid, or use AngularSpectrum in place of FreeSpace."
                    )


def coarsest_pitch(survey: Survey, route: Route, direction: Direction) -> float | None:
    """The pitch that the last grid needs to launch light backwards, if its own is coarser.

    The transpose of reading points is a point source at each. That is the smooth beam through
    those values only if the array's other diffraction orders cannot get back to the source.
    """
    last = route[-1]
    if last.axis is None or last.kind != "samples" or last.cutoff is not None:
        return None
    near = route[0].imaged or last.images or route[-2].kind == "spectrum"
    light = survey.arriving(direction, 1 if near else inf, rays_only=True)[-1]
    angle = min(light.cropped(*last.interval).steepest, survey.widest_angle)
    pitch = survey.wavelength / (2 * angle)
    return pitch if pitch * _GRID_SLACK < last.axis.pitch else None
