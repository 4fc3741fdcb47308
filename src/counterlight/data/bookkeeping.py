"""Tells a table's identifiers and remarks from its measurements, or says that it cannot."""

import re
from collections.abc import Sequence

import numpy as np

from counterlight.tables import Table

DOUBTFUL = "doubtful"

_REMARKS = re.compile(r"(note|remark|comment)s?")
_NUMBERING = re.compile(
    r"|#|idx|index|n[or]\.?|unnamed: 0|"
    r"(row|sample|example|serial|record)[ _]?(n[or]\.?|number|index|#)?"
)
_ID = re.compile(r"(.*[ _.])?id")
_OUTER_DIAMETER = re.compile(r"(.*[ _.])?o\.?d\b.*")
_QUANTITY = re.compile(
    r"(.*[ _])?(temp(erature)?|pressure|angle|voltage|current|power|wavelength|frequency|length|"
    r"width|height|diameter|distance|position|mass|weight|age|speed|flow|dose|humidity)([ _].*)?"
)
_WHOLE = re.compile(r"[-+]?\d+([.,]0*)?|\d[.,]\d*[eE]\+?\d+")
_FEWEST_TO_COUNT = 10


def role_of(table: Table, column: int, sample: Sequence[str], is_text: bool) -> str | None:
    """Why a column is no feature, or `DOUBTFUL`, or `None` if it is one.

    It is left out only where its name and its cells agree. A name alone proves nothing, as ID is
    also an inner diameter. Nor do the cells, as a temperature may rise by a degree in each row.
    """
    name = table.header[column] if table.header else "?"
    if _REMARKS.fullmatch(name):
        return "it holds remarks" if is_text or not any(sample) else None
    is_id, is_numbering = bool(_ID.fullmatch(name)), bool(_NUMBERING.fullmatch(name))
    identifies = "it identifies the rows"
    if is_text:
        return identifies if is_id or (is_numbering and len(set(sample)) == len(sample)) else None
    if not all(map(_WHOLE.fullmatch, filter(None, sample))):
        return None if not is_id or name == "id" or _has_outer_diameter(table) else DOUBTFUL
    if not (is_id or is_numbering or len(set(sample)) == len(sample)):
        return None
    if is_id and name != "id" and not _has_outer_diameter(table):
        return identifies
    if not all(sample):
        return DOUBTFUL if is_id else None
    values = np.sort(table.numbers([column])[:, 0])
    if (values % 1).any():
        return None
    distinct, counts = np.diff(values).all(), (np.diff(values) == 1).all()
    if is_id:
        return identifies if distinct and not _has_outer_diameter(table) else DOUBTFUL
    if is_numbering and distinct:
        # NO is a gas too, and a sample may be a reading.
        return identifies if counts or not re.fullmatch("no|sample", name) else DOUBTFUL
    has_unit = bool(table.unit(column) or re.search(r"[(\[].+[)\]]", name))
    measured = has_unit or _QUANTITY.fullmatch(name)
    return DOUBTFUL if counts and len(table) >= _FEWEST_TO_COUNT and not measured else None


def _has_outer_diameter(table: Table) -> bool:
    return any(map(_OUTER_DIAMETER.fullmatch, table.header or ()))
