"""Delimited text, as people and spreadsheets save it, read into cells and numbers.

    table = read_table("response.csv")
    grey, phase = table.numbers([table.column("grey"), table.column("phase")]).T

Rows and columns are indexed from 0 here. Messages number them as the file does, from 1.
"""

from counterlight.tables.cells import is_missing, is_number
from counterlight.tables.reading import read_table
from counterlight.tables.table import Table
from counterlight.tables.text import read_text

__all__ = ["Table", "is_missing", "is_number", "read_table", "read_text"]
