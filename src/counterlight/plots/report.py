"""A report as one HTML file, which needs no network and runs no script."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from html import escape
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from matplotlib.figure import Figure

from counterlight.plots.style import styled
from counterlight.results import FORMAT_VERSION
from counterlight.saving import writing

if TYPE_CHECKING:
    import pandas as pd

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #222; background: white; max-width: 62rem;
  margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word }
h2 { margin-top: 2rem; border-bottom: 1px solid #ccc }
li { margin: 0.4rem 0 }
figure { margin: 1.5rem 0; overflow-x: auto }
img { max-width: 100% }
figcaption { font-size: 0.9rem; color: #555; margin: 0.3rem 0 }
table { border-collapse: collapse; font-size: 0.85rem; font-variant-numeric: tabular-nums }
th, td { padding: 0.2rem 0.6rem; text-align: left; border-bottom: 1px solid #ddd }
.warning { border-left: 4px solid #D55E00; padding-left: 0.8rem }
"""


class Report(NamedTuple):
    """All text is plain, and is escaped. Figures go by caption, with the main one first."""

    title: str
    findings: Sequence[str]
    figures: Mapping[str, Figure]
    tables: Mapping[str, "pd.DataFrame"]
    method: Sequence[str]
    warnings: Sequence[str] = ()
    appendices: Mapping[str, "pd.DataFrame"] = {}

    def html(self) -> str:
        parts = [
            '<!DOCTYPE html><html lang="en"><head><meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f'<meta name="generator" content="counterlight, format {FORMAT_VERSION}">',
            f"<title>{escape(self.title)}</title><style>{_STYLE}</style></head><body>",
            f"<h1>{escape(self.title)}</h1>",
            *(f'<p class="warning">{escape(text)}</p>' for text in self.warnings),
            "<h2>Findings</h2><ul>",
            *(f"<li>{escape(text)}</li>" for text in self.findings),
            "</ul>",
            *(_picture(*item) for item in self.figures.items()),
            "<h2>Numbers</h2>",
            *(
                f"<figure><figcaption>{escape(caption)}</figcaption>{_table(table)}</figure>"
                for caption, table in self.tables.items()
            ),
            "<h2>Method</h2>",
            *(f"<p>{escape(text)}</p>" for text in self.method),
            *(
                f"<details><summary>{escape(name)}</summary>{_table(table)}</details>"
                for name, table in self.appendices.items()
            ),
            "</body></html>",
        ]
        return "\n".join(parts)

    def save(self, path: str | Path, overwrite: bool = False) -> Path:
        with writing(path, overwrite) as temporary:
            temporary.write_text(self.html(), encoding="utf-8")
        return Path(path)


@styled
def _picture(caption: str, figure: Figure) -> str:
    figure.savefig(buffer := BytesIO(), format="png", dpi=130)
    source, text = b64encode(buffer.getvalue()).decode(), escape(caption)
    image = f'<img alt="{text}" src="data:image/png;base64,{source}">'
    return f"<figure>{image}<figcaption>{text}</figcaption></figure>"


def _table(table: "pd.DataFrame") -> str:
    return table.to_html(index=False, border=0, escape=True, float_format="{:.3g}".format)
