"""The look of every figure, and layout by arithmetic: a layout engine would draw each one twice.

Lengths are in inches. Colours are Okabe and Ito's, which stay apart in colour blindness.
"""

import re
import textwrap
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator

from microbiome_assets.cohorts.views import (
    ALL_VIEWS,
    BOTH_VIEWS,
    EXPOSOME,
    MARKERS,
    MICROBIOME,
    is_further,
    views_of,
)

INK, MUTED, GREY, FAINT = "#1c2733", "#5b6773", "#a9b2bb", "#f1f3f5"
BLUE, RED, GREEN, ORANGE, PURPLE = "#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7"
SKY = "#56b4e9"
# Colour, marker and line style, so that no figure rests on colour alone.
_INPUT_LOOKS = {
    MICROBIOME: (GREEN, "s", "--"),
    EXPOSOME: (ORANGE, "^", ":"),
    BOTH_VIEWS: (BLUE, "o", "-"),
    ALL_VIEWS: (PURPLE, "D", "-."),
}
GROUP_LOOKS = {0: ("Controls", BLUE, "o"), 1: ("Cases", RED, "^")}

# A journal's single and double column.
COLUMN, PAGE = 3.5, 7.2
LINE = 0.17
LONGEST_LABEL = 3.0
STYLE: dict[Any, Any] = {
    "font.family": "DejaVu Sans",
    "font.size": 8,
    "text.parse_math": False,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": MUTED,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 8,
    "axes.titley": 1.0,
    "axes.formatter.useoffset": False,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "lines.linewidth": 1.3,
    "lines.markersize": 4.2,
    "svg.fonttype": "none",
    "svg.hashsalt": "microbiome-assets",
    "pdf.fonttype": 42,
}

# The properties of a `Line2D`, and a legend entry: its words, and the look of its sign.
Look = dict[str, Any]
Key = tuple[str, Look]


def panel(figure: Figure, left: float, bottom: float, width: float, height: float) -> Axes:
    """Axes at a place in the figure."""
    across, down = figure.get_size_inches()
    axes = figure.add_axes((left / across, bottom / down, width / across, height / down))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    return axes


def name_axes(axes: Axes, x: str, y: str = "") -> None:
    """Label the axes at fixed distances, which spares matplotlib measuring every tick."""
    width, height = np.divide(axes.bbox.size, axes.figure.dpi)
    axes.set_xlabel(x)
    axes.set_ylabel(y)
    axes.xaxis.set_label_coords(0.5, -0.24 / height)
    axes.yaxis.set_label_coords(-0.42 / width, 0.5)


def sheet(width: float, height: float, keys: Sequence[Key] = ()) -> Figure:
    """A figure with `height` to draw in, under a legend in as many columns as fit."""
    lengths = np.array([0.46 + text_width(words) for words, _ in keys])
    for columns in range(max(len(keys), 1), 0, -1):
        widths = [lengths[column::columns].max(initial=0) for column in range(columns)]
        if sum(widths) <= width:
            break
    starts = 0.1 + np.cumsum([0, *widths])
    places = [(starts[n % columns], n // columns) for n in range(len(keys))]
    total = height + ((places[-1][1] + 1) * LINE + 0.08 if keys else 0)
    figure = Figure((width, total))
    for (words, look), (x, row) in zip(keys, places, strict=True):
        y = (total - 0.12 - row * LINE) / total
        ends = (x + np.array([0, 0.13, 0.26])) / width
        figure.add_artist(Line2D(ends, [y] * 3, **{"markevery": [1], **look}))
        figure.text((x + 0.32) / width, y, words, va="center_baseline")
    return figure


def inches(figure: Figure) -> Axes:
    """Invisible axes over the whole figure, in inches."""
    width, height = figure.get_size_inches()
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(0, height))
    axes.set_axis_off()
    return axes


def plain_plot(
    x: str, y: str, keys: Sequence[Key] = (), width: float = COLUMN, height: float = 2.9
) -> tuple[Figure, Axes]:
    """A figure of one panel."""
    figure = sheet(width, height, keys)
    axes = panel(figure, 0.62, 0.45, width - 0.8, height - 0.55)
    name_axes(axes, x, y)
    return figure, axes


def notice(message: str) -> Figure:
    """Words in place of a figure that has nothing to show."""
    lines = textwrap.wrap(message, 66)
    figure = Figure((4.4, 0.4 + LINE * len(lines)))
    figure.text(0.025, 0.5, "\n".join(lines), va="center", color=MUTED, linespacing=1.4)
    return figure


def tint(colour: str, strength: float = 0.18) -> str:
    """A pale, opaque shade of a colour."""
    return to_hex(1 - strength * (1 - to_rgba_array(colour)[0]))


def sign_colour(effects: Any) -> np.ndarray:
    """The cases' colour for an effect above zero, and the controls' for one below."""
    return np.where(np.asarray(effects) < 0, BLUE, RED)


def inputs_look(inputs: str) -> tuple[str, str, str]:
    """The colour, mark and line style of a model's inputs."""
    views = views_of(inputs)
    if inputs in _INPUT_LOOKS or not any(map(is_further, views)):
        return _INPUT_LOOKS.get(inputs, (MUTED, "v", "-"))
    if MARKERS in views:
        return _INPUT_LOOKS[ALL_VIEWS]
    if EXPOSOME in views:
        return INK, "P", "-"
    # Views have the user's names, so their marks are told apart by those.
    marker = "vX<>p*h"[sum(inputs.encode()) % 7]
    return (SKY, marker, "-") if views[1:] else (RED, marker, "--")


def dot(colour: str, marker: str = "o", filled: bool = True) -> Look:
    """The properties of markers with no line between them."""
    face = colour if filled else "white"
    return {"color": colour, "marker": marker, "ls": "none", "mfc": face, "mew": 0.8}


def scatter(axes: Axes, x: Any, y: Any, look: Look, total: int) -> None:
    """Some of `total` points. Thousands shrink and become pixels, to keep the file small."""
    size = float(np.clip(45 / np.sqrt(max(total, 1)), 1.8, 4.8))
    axes.plot(x, y, **{"ms": size, "alpha": 0.8, **look, "mew": 0}, rasterized=total > 1000)


def cells(axes: Axes, shades: np.ndarray, colours: Sequence[Any]) -> None:
    """A grid in which cell (i, j) is centred on x = j, y = i. A shade of -1 is left blank.

    It is vector graphics, since most programs smear a small bitmap. To keep the file small, each
    colour is one shape, in which neighbours in a row are one box.
    """
    for shade, colour in enumerate(colours):
        edges = np.diff(shades == shade, axis=1, prepend=False, append=False)
        rows, columns = np.nonzero(edges)
        y, left, right = rows[::2] - 0.5, columns[::2] - 0.5, columns[1::2] - 0.5
        corners = np.array([(left, y), (right, y), (right, y + 1), (left, y + 1)])
        if len(y):
            shape = Path.make_compound_path_from_polys(corners.transpose(2, 0, 1))
            # The hairline closes the seams that smoothing leaves between cells.
            axes.add_artist(PathPatch(shape, color=colour, lw=0.1, joinstyle="miter"))


def label(axes: Axes, x: float, y: float, name: str, **look: Any) -> None:
    """A name of one line or several, with its middle at `y`."""
    axes.text(x, y, name, va="center" if "\n" in name else "center_baseline", linespacing=1, **look)


def guide(axes: Axes, x: float | None = None, y: float | None = None) -> None:
    """A dashed line at a value to compare with."""
    if x is not None:
        axes.axvline(x, color=GREY, lw=0.8, ls="--", zorder=1.5)
    if y is not None:
        axes.axhline(y, color=GREY, lw=0.8, ls="--", zorder=1.5)


def text_width(text: str) -> float:
    return max(sum(map(_letter_width, line)) for line in text.split("\n"))


def widest(texts: Iterable[str]) -> float:
    return max(map(text_width, texts), default=0.0)


def one_line(name: object) -> str:
    """A name in full, with nothing in it that cannot be drawn."""
    return " ".join("".join(c if c.isprintable() else " " for c in str(name)).split())


def wrapped(name: object, width: float = LONGEST_LABEL) -> str:
    """A name in full, on as many lines of at most `width` as it takes."""
    lines = [""]
    for word in re.split(r"(?<=[ ;|/])|(?<=_)(?=[^\d_])", one_line(name)):
        for piece in [word] if text_width(word) <= width else word:
            if text_width((lines[-1] + piece).rstrip()) > width:
                lines.append("")
            lines[-1] += piece
    return "\n".join(line.strip() for line in lines)


def depth(texts: Iterable[str]) -> float:
    """The height of a row that can hold any of these."""
    return LINE + 0.125 * max((text.count("\n") for text in texts), default=0)


def shorten(name: object, width: float) -> str:
    """A preview's title on one line of at most `width`. The middle goes."""
    text = one_line(name)
    if text_width(text) <= width:
        return text
    for kept in range(min(len(text), int(width * 40)), 0, -1):
        short = text[: kept - kept // 3].rstrip() + "…" + text[len(text) - kept // 3 :].lstrip()
        if text_width(short) <= width:
            return short
    return "…"


@cache
def _letter_width(letter: str) -> float:
    font = FontProperties(family=["DejaVu Sans"], size=STYLE["font.size"])
    between, alone = (
        text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]
        for text in (f"|{letter}|", "||")
    )
    return (between - alone) / 72
