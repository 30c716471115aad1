"""One self-contained HTML page of text, tables and plots."""

import base64
import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from html import escape
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from ..atomic import write_atomically
from ..errors import printable

_STYLE = """
body{font:15px/1.45 system-ui,sans-serif;max-width:64rem;margin:2rem auto;
padding:0 1rem;color:#1c2330}
h2{margin-top:2rem;border-bottom:1px solid #d5dae3}img{max-width:100%}div{overflow-x:auto}
table{border-collapse:collapse;font-variant-numeric:tabular-nums}
th,td{padding:.25rem .7rem;text-align:left;border-bottom:1px solid #e6e9ef}
.alarm{background:#fde8e6;border-left:4px solid #c62828;padding:.5rem .8rem}
"""
_PLOT_STYLE: Any = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "font.size": 9,
    "legend.frameon": False,
    "text.parse_math": False,  # a tag with a $ in it is not a formula
}


def _text(value: object) -> str:
    return escape(printable(str(value)))


class Page:
    def __init__(self, title: str) -> None:
        self._parts = [
            '<!doctype html><html lang="en"><meta charset="utf-8">'
            '<meta name="viewport" content="width=device-width">'
            f"<title>{_text(title)}</title><style>{_STYLE}</style><h1>{_text(title)}</h1>"
        ]

    def heading(self, text: str) -> None:
        self._parts.append(f"<h2>{_text(text)}</h2>")

    def paragraph(self, text: str, alarm: bool = False) -> None:
        self._parts.append(f"<p{' class=alarm' * alarm}>{_text(text)}</p>")

    def table(self, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        head = "".join(f"<th>{_text(heading)}" for heading in headings)
        body = "".join("<tr>" + "".join(f"<td>{_text(cell)}" for cell in row) for row in rows)
        self._parts.append(f"<div><table><tr>{head}{body}</table></div>")

    @contextmanager
    def plots(
        self, description: str, count: int = 1, across: int = 1, height: float = 3
    ) -> Iterator[list[Any]]:
        """Yields `count` axes to draw on, `across` to a row."""
        with matplotlib.rc_context(_PLOT_STYLE):
            across = min(across, count)
            down = -(-count // across)
            figure = Figure((10, height * down), layout="constrained")
            yield [figure.add_subplot(down, across, n + 1) for n in range(count)]
            figure.savefig(image := io.BytesIO(), format="png", dpi=130)
        encoded = base64.b64encode(image.getvalue()).decode()
        self._parts.append(
            f'<img alt="{_text(description)}" src="data:image/png;base64,{encoded}">'
        )

    def save(self, path: Path) -> None:
        write_atomically(path, "\n".join(self._parts).encode())
