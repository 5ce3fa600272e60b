"""A figure together with its caption and its numbers, and the files that it can become."""

import io
import re
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import wraps
from pathlib import Path
from typing import Any, Concatenate, ParamSpec

import matplotlib.style
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from microbiome_assets.atomic import staged, write_text
from microbiome_assets.errors import UserError
from microbiome_assets.reports.drawing.canvas import INK, STYLE, notice, shorten
from microbiome_assets.reports.export import to_csv
from microbiome_assets.reports.lineages import with_lineages
from microbiome_assets.tables import AnyTables

PAGE_ROWS = 5000

_UNDATED: dict[str, dict[str, Any]] = {
    "png": {"Software": None},
    "svg": {"Date": None, "Creator": None, "Format": None, "Type": None},
    "pdf": {"CreationDate": None},
}
_LONG_DECIMALS = re.compile(r"(?<=\.\d\d)\d+")
_BOX = re.compile(r"M (\S+) (\S+) L (\S+) \2 L \3 (\S+) L \1 \4 z ")
_styling = threading.RLock()
Options = ParamSpec("Options")


@dataclass(frozen=True, eq=False)
class Chart:
    """A figure that is drawn only when it is asked for.

    Attributes:
        numbers: The tables that the figure shows, by name, with the main one first.
        draw: Makes the figure. None where there is nothing to show, and `caption` says why.
        page_rows: How many rows of each table a report carries.
    """

    name: str
    title: str
    caption: str
    numbers: AnyTables
    draw: Callable[[], Figure] | None
    page_rows: int = PAGE_ROWS

    def with_lineages(self, tables: AnyTables) -> "Chart":
        numbers = {name: with_lineages(table, tables) for name, table in self.numbers.items()}
        return replace(self, numbers=numbers)

    def figure(self) -> Figure:
        """A new matplotlib figure, to change further."""
        with _house_style():
            return self._drawn()

    def png(self, dpi: int = 110) -> bytes:
        """A preview under its title."""
        with _house_style():
            figure = self._drawn()
            width, height = figure.get_size_inches()
            title = shorten(self.title, (width - 0.2) * 0.78)
            figure.text(0.1 / width, 1 + 0.08 / height, title, size=9, weight="bold", color=INK)
            return _render(figure, "png", dpi, Bbox.from_bounds(0, 0, width, height + 0.3))

    def svg(self) -> str:
        """Vector graphics in which text is still text."""
        with _house_style():
            text = _render(self._drawn(), "svg", dpi=300).decode()
        # Labels are measured in matplotlib's own font, which is wider than any of these.
        text = text.replace("'DejaVu Sans'", "Helvetica, Arial, 'Liberation Sans', sans-serif")
        text = re.sub(r"\s*\n\s*", " ", text[text.index("<svg") :])
        return re.sub(r'<path [^>]*?d="[^"]*"', _compact, text)

    def save(self, path: str | Path) -> None:
        """Write the figure (.svg, .pdf, or .png at 600 dpi) or its main table (.csv)."""
        path = Path(path)
        kind = path.suffix.lower().lstrip(".")
        if kind == "csv":
            write_text(path, to_csv(next(iter(self.numbers.values()))))
        elif kind == "svg":
            write_text(path, self.svg())
        elif kind in _UNDATED:
            with _house_style(), staged(path) as scratch:
                scratch.write_bytes(_render(self._drawn(), kind, dpi=600))
        else:
            raise UserError(f"Cannot save {path.name}: end the name in .svg, .pdf, .png or .csv.")

    def _repr_png_(self) -> bytes:
        return self.png()

    def _drawn(self) -> Figure:
        return self.draw() if self.draw else notice(self.caption)


def of_taxa(
    chart_of: Callable[Concatenate[AnyTables, Options], Chart],
) -> Callable[Concatenate[AnyTables, Options], Chart]:
    """Marks a chart that names taxa, so that its numbers have lineages outside a report too."""

    @wraps(chart_of)
    def chart(tables: AnyTables, *args: Options.args, **kwargs: Options.kwargs) -> Chart:
        return chart_of(tables, *args, **kwargs).with_lineages(tables)

    return chart


@contextmanager
def _house_style() -> Iterator[None]:
    """matplotlib's settings are global, so one thread draws at a time, whatever the user's are."""
    with _styling, matplotlib.style.context(STYLE, after_reset=True), warnings.catch_warnings():
        # Names in other scripts are drawn by the reader's fonts in SVG, and as boxes elsewhere.
        warnings.filterwarnings("ignore", "Glyph .* missing from font", UserWarning)
        yield


def _compact(path: re.Match[str]) -> str:
    """An SVG path to a hundredth of a point, which is finer than any print, with boxes in brief."""
    return _BOX.sub(r"M\1 \2H\3V\4H\1z", _LONG_DECIMALS.sub("", path[0]))


def _render(figure: Figure, kind: str, dpi: int, box: Bbox | None = None) -> bytes:
    stream = io.BytesIO()
    figure.savefig(stream, format=kind, dpi=dpi, bbox_inches=box, metadata=_UNDATED[kind])
    return stream.getvalue()
