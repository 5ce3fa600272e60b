"""Figures of named things and the links between them, laid out so that no name hides another."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from microbiome_assets.reports.drawing import canvas
from microbiome_assets.reports.drawing.canvas import Key

_GAP = 1.5
_ALONG = np.linspace(0, 1, 17)


def flows(panels: Sequence[tuple[str, str, pd.DataFrame]], keys: Sequence[Key]) -> Figure:
    """Curves from a left column of names to a right one, in panels one under the other.

    Args:
        panels: The two columns' headings, and links with `left`, `right`, `colour` and `style`.
    """
    orders = [_untangled(links) for *_, links in panels]
    sides = [
        canvas.widest(
            canvas.wrapped(name) + "  "
            for panel, order in zip(panels, orders, strict=True)
            for name in [panel[side] + "  ", *order[side]]
        )
        for side in (0, 1)
    ]
    heights = [
        max(len(names) * canvas.depth(map(canvas.wrapped, names)) for names in order)
        for order in orders
    ]
    top = sum(heights) + 0.36 * len(panels)
    figure = canvas.sheet(sum(sides) + _GAP + 0.3, top, keys)
    axes = canvas.inches(figure)
    xs = sides[0] + 0.15, sides[0] + 0.15 + _GAP
    for (*headings, links), order, height in zip(panels, orders, heights, strict=True):
        top -= 0.28
        ends = []
        for x, heading, names, column in zip(xs, headings, order, ("left", "right"), strict=True):
            ys = top - (np.arange(len(names)) + 0.5) * height / len(names)
            _name(axes, x, top + 0.1, heading, column == "right", weight="bold")
            for name, y in zip(names, ys, strict=True):
                _name(axes, x, y, canvas.wrapped(name), column == "right")
            axes.plot([x] * len(ys), ys, **canvas.dot(canvas.INK), ms=3)
            ends.append(pd.Series(ys, names)[links[column]].to_numpy())
        eased = _ALONG**2 * (3 - 2 * _ALONG)
        lines = [
            np.column_stack([xs[0] + _GAP * _ALONG, start + (end - start) * eased])
            for start, end in zip(*ends, strict=True)
        ]
        _join(axes, lines, links)
        top -= height + 0.08
    return figure


def ring(nodes: pd.DataFrame, links: pd.DataFrame, keys: Sequence[Key]) -> Figure:
    """Nodes on two facing arcs, with their names outside and their links inside.

    Args:
        nodes: Indexed by name in the order around the ring, with `label`, `look` and `weight`.
        links: `left`, `right`, `colour` and `style`.
    """
    each = -(-len(nodes) // 2)
    on_right = np.arange(len(nodes)) < each
    rows = np.where(on_right, np.arange(len(nodes)), len(nodes) - 1 - np.arange(len(nodes)))
    level = 1 - (2 * rows + 1) / each
    labels = nodes["label"].map(lambda label: canvas.wrapped(label, 2.3))
    height, radius = max(each * max(0.27, canvas.depth(labels)), 1.2), 1.0
    across = np.where(on_right, 1, -1) * radius * np.sqrt(1 - (0.85 * level) ** 2)
    left, right = (1.1 * canvas.widest(labels[side]) + 0.2 for side in (~on_right, on_right))
    figure = canvas.sheet(max(left + 2 * radius + right, canvas.COLUMN), height + 0.2, keys)
    axes = canvas.inches(figure)
    centre = np.array([left + radius, 0.1 + height / 2])
    places = centre + np.column_stack([across, level * height / 2])
    starts, ends = (places[nodes.index.get_indexer(links[end])] for end in ("left", "right"))
    along = _ALONG[:, None]
    bends = 0.75 * centre + 0.25 * (starts + ends) / 2
    lines = [
        (1 - along) ** 2 * start + 2 * along * (1 - along) * bend + along**2 * end
        for start, bend, end in zip(starts, bends, ends, strict=True)
    ]
    _join(axes, lines, links)
    for (x, y), label, node, side in zip(places, labels, nodes.itertuples(), on_right, strict=True):
        axes.plot(x, y, **node.look)
        _name(axes, x, y, label, side, weight=node.weight)
    return figure


def _name(axes: Axes, x: float, y: float, name: str, to_right: bool, **font: Any) -> None:
    shift, anchor = (0.09, "left") if to_right else (-0.09, "right")
    canvas.label(axes, x + shift, y, name, ha=anchor, **font)


def _join(axes: Axes, lines: list[np.ndarray], links: pd.DataFrame) -> None:
    if lines:
        look = {"colors": list(links["colour"]), "linestyles": list(links["style"])}
        axes.add_collection(LineCollection(lines, lw=1, zorder=1, **look), autolim=False)


def _untangled(links: pd.DataFrame) -> tuple[list[str], list[str]]:
    """Both columns' names, each near the mean place of its partners (Sugiyama et al. 1981)."""

    def following(order: list[str], known: str, other: str) -> list[str]:
        place = links[known].map({name: row for row, name in enumerate(order)})
        return list(place.groupby(links[other]).mean().sort_values(kind="stable").index)

    left = list(links["left"].value_counts().index)
    for _ in range(2):
        left = following(following(left, "left", "right"), "right", "left")
    return left, following(left, "left", "right")
