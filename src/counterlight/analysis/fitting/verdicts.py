"""Says what a fit's numbers can and cannot be trusted for."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import stdtrit

from counterlight.analysis.fitting.freedoms import STRIDE, Freedoms
from counterlight.analysis.fitting.search import Minimum
from counterlight.analysis.measurements import Measurements
from counterlight.notes import listed

FITTED, UNSEEN, CONFOUNDED, ON_LIMIT = "fitted", "unseen", "confounded", "on a limit"
WEAK, EITHER_SIGN = "weakly fixed", "either sign"

MOST_NOISE, MOST_PATTERN = 1.3, 0.02
_ALIKE, _LINKED = 0.99, 0.5
_LOOSE = 0.1  # An uncertainty of a tenth of a value, in the freedoms' coordinates.
_OUTLIER, _FEW_MATRICES = 8.0, 30
UNSETTLED = (
    "The search stopped short of a minimum, and the uncertainties include the way left to go. "
    "Fit again from the twin, or with fewer free settings."
)
_CORRELATED = (
    "{} are strongly correlated. The uncertainties allow for that, but an error in a fixed setting "
    "could move them together."
)
_MESSAGES = {
    CONFOUNDED: "The data cannot tell {} apart: a change in one can be made up by the rest. "
    "Measure one of them directly, and leave it fixed.",
    UNSEEN: "The data cannot see {}: no reading changes with it, once the bench is calibrated. It "
    "keeps its starting value. Add readings that it affects, or measure it directly.",
    WEAK: "The data barely fix {}: its uncertainty is as large as a usual error in it, and is "
    "itself rough. Add readings that it affects, or measure it directly.",
    ON_LIMIT: "{} ended on a limit of its allowed range, where its uncertainty does not hold. It "
    "may be standing in for a setting that is not free.",
    EITHER_SIGN: "The data cannot tell the sign of {}: its mirror image fits as well. The "
    "uncertainty is that of its size.",
}


def correlations(covariance: np.ndarray) -> np.ndarray:
    spread = np.sqrt(covariance.diagonal())
    return covariance / np.outer(spread, spread)


def alike(covariance: np.ndarray) -> list[list[int]]:
    """Groups of settings in which the others can mimic one, with a multiple correlation of 0.99."""
    precision = np.linalg.pinv(correlations(covariance), 1e-14, hermitian=True)
    mimicked = precision.diagonal() > 1 / (1 - _ALIKE**2)
    linked = (np.abs(correlations(precision)) > _LINKED) & (mimicked | mimicked[:, None])
    labels = connected_components(linked, directed=False)[1]
    groups = (np.flatnonzero(labels == label).tolist() for label in np.unique(labels))
    return [group for group in groups if len(group) > 1]


def confounded(covariance: np.ndarray) -> list[list[int]]:
    """Those groups of `alike` in which the data hardly constrain one of the settings."""
    return [group for group in alike(covariance) if covariance.diagonal()[group].max() > _LOOSE**2]


def statuses(
    freedoms: Freedoms, found: Minimum, covariance: np.ndarray, either: Sequence[int]
) -> list[str]:
    """The status of each free setting: the most serious one that applies."""
    point, places = found.linear.point, np.arange(len(freedoms.keys))
    tests = {
        # One that has moved was seen on its way, and is flat only where it ended.
        UNSEEN: ~found.linear.seen & (np.abs(point) < freedoms.first_point() + 1e-3),
        ON_LIMIT: np.minimum(point - freedoms.low, freedoms.high - point) < 1e-6,
        CONFOUNDED: np.isin(places, [n for group in confounded(covariance) for n in group]),
        WEAK: np.sqrt(covariance.diagonal()) > STRIDE,
        EITHER_SIGN: np.isin(places, either),
    }
    return [next((word for word, holds in tests.items() if holds[n]), FITTED) for n in places]


def about_settings(
    keys: Sequence[str], status: Sequence[str], covariance: np.ndarray, either: Sequence[int]
) -> Iterator[str]:
    for group in alike(covariance):
        text = _MESSAGES[CONFOUNDED] if group in confounded(covariance) else _CORRELATED
        yield text.format(listed(keys[n] for n in group))
    for n, (key, word) in enumerate(zip(keys, status, strict=True)):
        words = ({word, EITHER_SIGN} if n in either else {word}) - {CONFOUNDED}
        yield from (text.format(key) for each, text in _MESSAGES.items() if each in words)


def about_residuals(ratio: float, share: float) -> Iterator[str]:
    if share > MOST_PATTERN:
        yield (
            f"The model does not explain the data: {share:.0%} of the residuals' variance can be "
            "predicted from what was displayed. The values may be biased by more than their "
            "uncertainties. Free other settings, or check the fixed ones and the calibration."
        )
    elif ratio > MOST_NOISE:
        yield (
            f"The model does not explain the data's scatter: the residuals are {ratio:.3g} times "
            "the noise that the experiment gives. No pattern shows in them, so its noise settings "
            "may just be too low. The uncertainties follow the residuals."
        )


def about_rows(data: Measurements, white: np.ndarray, matrices: int) -> Iterator[str]:
    """`white` holds the weighted residuals, and `matrices` is how many were fitted."""
    yield from data.remarks
    sizes = np.abs(white) / max(1.4826 * float(np.median(np.abs(white))), 1.0)
    if strays := int((sizes.max(axis=1) > _OUTLIER).sum()):
        row, channel = np.unravel_index(sizes.argmax(), sizes.shape)
        yield (
            f"{data.where(int(row))} has {data.channels[channel]} {sizes.max():.0f} standard "
            f"deviations from the twin. Check it. Rows that stray far: {strays}."
        )
    if matrices < _FEW_MATRICES:
        yield (
            f"Only {matrices} matrices were fitted, so the uncertainties are rough, and a 95% "
            f"interval needs ±{interval_factor(matrices):.1f} of them. Measure more matrices."
        )


def interval_factor(matrices: int) -> float:
    """Half a 95% interval, in standard uncertainties."""
    return float(stdtrit(matrices - 1, 0.975))
