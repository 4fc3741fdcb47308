"""Builds a drawn train from the package's elements, and judges its answer."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace

import equinox as eqx
import numpy as np

import counterlight as cl
from random_trains.drawing import draw, flattened
from random_trains.reference import WIDER, converged, phase


class DrawnPlate(cl.PhasePlate):
    """A user's own plate, of which the plan knows nothing but the phase."""

    element: object = eqx.field(static=True)

    def phase(self, y, x, wavelength):
        return phase(self.element.values, y, x, 2 * np.pi / wavelength)


@dataclass(eq=False)
class Hashable:
    values: dict


def grid_of(lines):
    return cl.Grid(*(cl.Axis(*line) for line in lines))


def element_of(e, exact):
    kind, centre = e["kind"], e.get("centre")
    match e.get("as", kind):
        case "gap" | "exact gap":
            return (cl.AngularSpectrum if exact else cl.FreeSpace)(e["distance"])
        case "fourier lens" | "relay" if exact:
            return cl.Train(element_of(part, exact) for part in e["parts"])
        case "fourier lens":
            return cl.fourier_lens(e["parts"][0]["distance"])
        case "relay":
            return cl.relay(e["parts"][0]["distance"], e["parts"][-1]["distance"])
        case "lens":
            return cl.Lens(e["focal_length"], centre=centre)
        case "mirror":
            return cl.CurvedMirror(0.5 / e["focal_length"])
        case "cylinder":
            return cl.CylindricalLens(e["focal_length"], "yx"[e["axes"][0]], centre=centre)
        case "turned cylinder":
            return cl.CylindricalLens(e["focal_length"], centre=centre, rotation=e["angle"])
        case "tilt":
            return cl.Tilt(y=e["angles"][0], x=e["angles"][1])
        case "splitter":
            return cl.BeamSplitter(e["share"])
        case "attenuator":
            return cl.Attenuator(1j * e["share"])
        case "slit":
            return cl.Slit(e["width"], "yx"[e["axis"]], centre=centre[e["axis"]])
        case "rectangle":
            return cl.RectangularStop(*e["sizes"], centre=centre)
        case "iris":
            return cl.Iris(e["outer"], centre=centre)
        case "obstruction":
            return cl.Obstruction(e["inner"], centre=centre)
        case "annulus":
            return cl.Annulus(e["inner"], e["outer"], centre=centre)
        case "soft aperture":
            return cl.GaussianAperture(e["radius"])
        case "zernike":
            return cl.ZernikePlate(e["modes"], e["radius"])
        case "grating" | "lens plate":
            return DrawnPlate(Hashable(e))
        case "pixels":
            return cl.Mask(e["values"], grid_of(e["grid"]))
        case "samples":
            return cl.PhaseMask(np.angle(e["values"]), grid_of(e["grid"]))
        case "multiplexed":
            return cl.MultiplexedMask(e["values"], grid_of(e["grid"]), e["carriers"])
        case "thin cell":
            return cl.ThinCell(e["depth"], saturation_irradiance=e["saturation"])
        case "medium" if e["depth"] < 0:
            return cl.Amplifier(-e["depth"], e["distance"], e["saturation"])
    options = {"saturation_irradiance": e["saturation"], "line": cl.Homogeneous()}
    return cl.SlicedCell(e["depth"], e["distance"], **options)


@dataclass
class Verdict:
    """`error` is the true one, as a multiple of the tolerance. `stated` is the plan's estimate."""

    seed: int
    refusal: str = ""
    fixed: bool = True
    error: float = 0.0
    stated: float = 0.0
    uncertainty: float = 0.0
    gain: float = 0.0
    crash: str = ""
    second_look: bool = False

    @property
    def faults(self):
        # An error that brute force cannot resolve, or that is a tenth of the tolerance, is none.
        understated = self.stated < (self.error - 3 * self.uncertainty) / 2 and self.error > 0.1
        found = {
            "outside twice its tolerance": self.error > 2,
            "gains power": self.gain > 2,
            "understates its error": understated,
            "its fix does not work": not self.fixed,
            "crashes": bool(self.crash),
        }
        return [fault for fault, is_found in found.items() if is_found]


def answer(case, told):
    field = cl.Field(case.values, grid_of(case.source), case.wavelength)
    train = cl.Train(element_of(element, case.exact) for element in case.elements)
    options = {"output": grid_of(case.output), "tolerance": case.tolerance}
    plan = cl.Plan(train, field.grid, case.wavelength, field=field if told else None, **options)
    leaving = plan.forward(train, field)
    values = [leaving.values]
    # A bound train multiplies more out. It does not check media, and needs a plan of its own.
    if not any("depth" in element for element in flattened(case.elements)):
        with suppress(cl.SamplingError):
            values.append(plan.bind(train, complex).forward(field.values).leaving)
    return values, leaving.power / field.power, lambda: plan.error(train, field)


def following(message, case, told):
    """The case as a user would change it, on reading a refusal."""
    if "with no fill" in message:
        return replace(case, output=tuple(line._replace(fill=None) for line in case.output)), told
    if "fill" in message and "Mask" not in message and not case.output[0].fill:
        return replace(case, output=tuple(line._replace(fill=1.0) for line in case.output)), told
    if looser := re.search(r"Loosen the tolerance to ([\d.e-]*\d)", message):
        return replace(case, tolerance=float(looser[1])), told
    if "smaller stop" in message or re.match("Between ZernikePlate.*a stop", message):
        stopped = [each for element in case.elements for each in _behind_a_stop(element)]
        return replace(case, elements=stopped), told
    if "Put a gap between" in message:
        across = case.output[0].size * case.output[0].pitch
        gap = {
            "kind": "exact gap" if case.exact else "gap",
            "distance": across**2 / case.wavelength / 20,
        }
        spaced = [each for e in case.elements for each in [gap] * ("carriers" in e) + [e]]
        return replace(case, elements=spaced), told
    if "`field`" in message and not told:
        return case, True
    return None


def _behind_a_stop(element):
    if element["kind"] != "zernike":
        return [element]
    sizes = np.full(2, 2 * element["radius"])
    return [{"kind": "rectangle", "centre": (0.0, 0.0), "sizes": sizes}, element]


def judge(seed):
    """The verdict on one train, or `None` if brute force cannot settle it. Odd seeds tell the plan
    their field."""
    case, told, verdict = draw(seed), bool(seed % 2), Verdict(seed)
    if (reference := converged(case, case.output, case.tolerance / 5)) is None:
        return None
    try:
        values, gain, estimate = answer(case, told)
    except cl.SamplingError as refusal:
        verdict.refusal = str(refusal)
        try:
            case, told = following(verdict.refusal, case, told)
            values, gain, estimate = answer(case, told)
        except cl.SamplingError, TypeError:
            return replace(verdict, fixed=False)
        if (reference := converged(case, case.output, case.tolerance / 5)) is None:
            return None
    # A single row of points is a cut through the field, and has no power.
    passive = all(element.get("depth", 0) >= 0 for element in flattened(case.elements))
    summed = case.output[0].fill or min(line.size for line in case.output) > 1
    verdict.stated = estimate() / case.tolerance
    verdict.gain = float((gain - 1) * bool(passive and summed) / case.tolerance)

    def against(reference):
        error = max(np.linalg.norm(each - reference[0]) for each in values)
        error /= np.linalg.norm(reference[0]) or 1
        error, uncertainty = (float(each / case.tolerance) for each in (error, reference[1]))
        return replace(verdict, error=error, uncertainty=uncertainty)

    if not (first := against(reference)).faults:
        return first
    wider = converged(case, case.output, case.tolerance / 5, *WIDER)
    return replace(against(wider or reference), second_look=True)
