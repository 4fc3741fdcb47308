"""What all pictures share: colours that colour-blind readers can tell apart, and saving."""

from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from counterlight.saving import writing

# Okabe and Ito's palette.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY, GREY = "#CC79A7", "#56B4E9", "#555555"
PALETTE = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY, GREY)

styled = mpl.rc_context(
    {
        "font.size": 9,
        "axes.titlesize": 9,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.prop_cycle": cycler(color=PALETTE),
        "legend.frameon": False,
        "legend.fontsize": 8,
        "pdf.fonttype": 42,
    }
)
"""Decorates a function that draws or saves, and leaves the user's own style alone."""


@styled
def save_figure(figure: Figure, path: str | Path, overwrite: bool = False, dpi: int = 150) -> Path:
    with writing(path, overwrite) as temporary:
        figure.savefig(temporary, dpi=dpi)
    return Path(path)


def literal(text: str) -> str:
    """A user's text, which Matplotlib must not read as mathematics."""
    return text.replace("$", r"\$")
