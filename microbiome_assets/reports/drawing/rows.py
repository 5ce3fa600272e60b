"""Figures with one named row for each thing: bars, and estimates with their intervals."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from microbiome_assets.reports import wording
from microbiome_assets.reports.drawing import canvas
from microbiome_assets.reports.drawing.canvas import Key, Look

# Words to the right of each row: one column, or several under headings.
Notes = Sequence[str] | Mapping[str, Sequence[str]]


@dataclass(frozen=True, eq=False)
class Estimates:
    """One series: `value`, `low` and `high` for each row, NaN where the row has none."""

    table: pd.DataFrame
    look: Look
    label: str = ""


def interval_rows(
    labels: Iterable[object],
    series: Sequence[Estimates],
    axis: str,
    reference: float | None = None,
    notes: Notes = (),
    most: float = np.inf,
    dodge: bool = True,
) -> Figure:
    """Dots with whiskers. Series share a row side by side, or on one line without `dodge`."""
    keys = [(one.label, one.look) for one in series if one.label]
    lanes = len(series) if dodge else 1
    figure, axes = labelled_rows(labels, axis, keys, notes, 0.12 + 0.075 * lanes)
    for position, one in enumerate(series):
        y = np.arange(len(one.table)) + dodge * (position - (lanes - 1) / 2) * 0.8 / lanes
        axes.hlines(y, one.table["low"], one.table["high"], color=one.look["color"], lw=1.1)
        axes.plot(one.table["value"].to_numpy(float), y, **one.look, clip_on=False, zorder=3)
    canvas.guide(axes, x=reference)
    values = np.concatenate([one.table[["value", "low", "high"]].to_numpy(float) for one in series])
    low, high = _span(np.append(values, np.nan if reference is None else reference))
    axes.set_xlim(low, min(high, most))
    return figure


def bar_rows(
    labels: Iterable[object],
    values: Any,
    axis: str,
    colours: str | Sequence[str] = canvas.BLUE,
    notes: Notes = (),
    keys: Sequence[Key] = (),
    limits: tuple[float, float] | None = None,
    reference: float | None = None,
) -> Figure:
    """Bars from zero."""
    figure, axes = labelled_rows(labels, axis, keys, notes)
    lengths = np.nan_to_num(np.asarray(values, dtype=float))
    bars = [_box(0, length, row, 0.33) for row, length in enumerate(lengths)]
    axes.add_collection(PolyCollection(bars, facecolors=colours, linewidths=0), autolim=False)
    low, high = _span(np.append(lengths, 0))
    axes.set_xlim(limits or (low if lengths.min(initial=0) < 0 else 0, high))
    if np.asarray(values).dtype.kind in "iu":
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 5, 10]))
    canvas.guide(axes, x=reference)
    return figure


def direction_rows(labels: Iterable[object], effects: pd.Series, q: pd.Series, axis: str) -> Figure:
    """Bars towards cases or towards controls, grey where they are not significant."""
    passed = q < wording.LEVEL
    colours = np.where(passed, canvas.sign_colour(effects), canvas.GREY)
    keys = DIRECTION_KEYS * bool(passed.any())
    keys += [swatch("Not significant", canvas.GREY)] * (not passed.all())
    notes = [wording.p_value(value, "q") for value in q]
    return bar_rows(labels, effects, axis, list(colours), notes, keys, reference=0)


def signed_series(effects: pd.DataFrame) -> list[Estimates]:
    """Rows of `effect`, `low`, `high` and `q`: towards cases, towards controls, or neither."""
    table, passed = effects.assign(value=effects["effect"]), effects["q"] < wording.LEVEL
    return [
        Estimates(table[rows].reindex(table.index), look, label)
        for label, look, rows in [
            ("Higher in cases", canvas.dot(canvas.RED, "D"), passed & (table["value"] >= 0)),
            ("Higher in controls", canvas.dot(canvas.BLUE, "s"), passed & (table["value"] < 0)),
            ("Not significant", canvas.dot(canvas.MUTED, "D", filled=False), ~passed),
        ]
        if rows.any()
    ]


def swatch(words: str, colour: str) -> Key:
    """The legend entry of a bar or a band."""
    return words, {"color": colour, "lw": 6, "solid_capstyle": "butt"}


DIRECTION_KEYS = [swatch("Higher in cases", canvas.RED), swatch("Higher in controls", canvas.BLUE)]


def labelled_rows(
    labels: Iterable[object],
    axis: str,
    keys: Sequence[Key] = (),
    notes: Notes = (),
    row_height: float = canvas.LINE,
    plot_width: float = 2.2,
) -> tuple[Figure, Axes]:
    """Axes with row i at y = i from the top, between its name and its note."""
    names = [canvas.wrapped(label) for label in labels]
    if canvas.depth(names) > canvas.LINE:
        row_height = max(row_height, canvas.depth(names))
    columns = notes if isinstance(notes, Mapping) else {"": notes}
    edges = np.cumsum([canvas.widest([title, *words]) + 0.1 for title, words in columns.items()])
    left, right = canvas.widest(names) + 0.18, edges[-1] + 0.1
    plot_width = max(plot_width, canvas.COLUMN - left - right, canvas.text_width(axis) - 0.2)
    height = max(len(names), 1) * row_height
    figure = canvas.sheet(left + plot_width + right, height + 0.53 + 0.12 * any(columns), keys)
    axes = canvas.panel(figure, left, 0.45, plot_width, height)
    canvas.name_axes(axes, axis)
    axes.set_ylim(max(len(names), 1) - 0.5, -0.5)
    axes.yaxis.set_visible(False)
    axes.spines["left"].set_visible(False)
    beside = axes.get_yaxis_transform()
    stripes = [_box(0, 1, row, 0.5) for row in range(0, len(names), 2)]
    shading = PolyCollection(stripes, facecolors=canvas.FAINT, lw=0, transform=beside, zorder=0)
    axes.add_collection(shading, autolim=False)
    # Plain texts, as a tick costs five times as much.
    for row, name in enumerate(names):
        canvas.label(axes, -0.08 / plot_width, row, name, transform=beside, ha="right")
    for edge, (title, words) in zip(edges, columns.items(), strict=True):
        x, side = (1 + edge / plot_width, "right") if title else (1 + 0.1 / plot_width, "left")
        for row, note in enumerate([title, *words], start=-1):
            axes.text(
                x, row, note, transform=beside, ha=side, va="center_baseline", color=canvas.MUTED
            )
    return figure, axes


def _box(start: float, end: float, row: float, half: float) -> list[tuple[float, float]]:
    return [(start, row - half), (end, row - half), (end, row + half), (start, row + half)]


def _span(values: np.ndarray) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    low, high = (finite.min(), finite.max()) if finite.size else (0.0, 1.0)
    margin = 0.05 * (high - low) or 0.05
    return low - margin, high + margin
