"""Who was studied, how they came to be analysed, and how the model does in subgroups of them."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from microbiome_assets.evaluation.participants.results import (
    FEWEST_SURE,
    DatasetParticipants,
    DatasetSubgroups,
    Participants,
    Subgroups,
)
from microbiome_assets.reports import wording
from microbiome_assets.reports.chart import Chart
from microbiome_assets.reports.drawing import canvas
from microbiome_assets.reports.drawing.rows import Estimates, interval_rows
from microbiome_assets.reports.scores import where
from microbiome_assets.tables import AnyTables

MOST_ROWS = 30
NO_SUBGROUPS = (
    "There is nothing to report by: the metadata has no readable column for sex or age, and the "
    "manifest lists no `subgroups` that have values."
)


def subgroups_among(tables: AnyTables) -> pd.DataFrame:
    """A cohort's or a dataset's."""
    pooled = DatasetSubgroups.dataset_subgroup_metrics.or_empty(tables)
    return tables.get(Subgroups.subgroup_metrics.name, pooled)


def participants_among(tables: AnyTables) -> pd.DataFrame:
    """A cohort's or a dataset's."""
    pooled = DatasetParticipants.dataset_participants.or_empty(tables)
    return tables.get(Participants.participants.name, pooled)


def level_names(table: pd.DataFrame) -> pd.Series:
    return table["variable"] + ": " + table["level"]


def subgroups_chart(tables: AnyTables, metric: str = "sensitivity") -> Chart:
    """One metric in each subgroup, with the small ones hollow."""
    table = where(subgroups_among(tables), metric=metric).reset_index(drop=True)
    words = wording.METRICS.get(metric, metric)
    name, title = f"subgroup_{metric}", f"{words} in subgroups"
    if table.empty:
        return Chart(name, title, NO_SUBGROUPS, {}, None)
    shown = table.head(MOST_ROWS)
    kinds = [
        ("", canvas.dot(canvas.BLUE), ~shown["uncertain"]),
        (
            f"Uncertain: under {FEWEST_SURE} people",
            canvas.dot(canvas.MUTED, filled=False),
            shown["uncertain"],
        ),
    ]
    series = [
        Estimates(shown[rows].reindex(shown.index), look, label)
        for label, look, rows in kinds
        if rows.any()
    ]
    counted = {"sensitivity": "cases", "specificity": "controls"}.get(metric, "samples")
    notes = {
        counted.capitalize(): [f"{count:,}" for count in shown[counted]],
        "95% CI": wording.estimates(shown),
    }
    draw = partial(interval_rows, level_names(shown), series, words, None, notes, 1, dodge=False)
    caption = (
        "On held-out samples, at the model's one threshold, with 95% intervals. With many "
        "subgroups, some will differ by chance."
        + wording.the_first(len(shown), len(table), "first")
    )
    return Chart(name, title, caption, {name: table}, draw)


def participants_chart(tables: AnyTables) -> Chart:
    """The share of cases and of controls at each level of the variables that have levels."""
    table, title = participants_among(tables), "Participants by class"
    levels = table[table["level"] != ""].assign(name=level_names, low=np.nan, high=np.nan)
    names = levels["name"].drop_duplicates().head(MOST_ROWS)
    if names.empty:
        return Chart(
            "participants", title, "No variable has levels.", {"participants": table}, None
        )
    levels = levels.assign(value=100 * levels["share"]).drop_duplicates(["name", "label"])
    series = [
        Estimates(
            where(levels, label=label).set_index("name").reindex(names),
            canvas.dot(colour, shape),
            who,
        )
        for label, (who, colour, shape) in canvas.GROUP_LOOKS.items()
    ]
    draw = partial(interval_rows, names, series, "Share of the class, %", most=100, dodge=False)
    return Chart("participants", title, "Each person counts once.", {"participants": table}, draw)


def flow_chart(flow: pd.DataFrame) -> Chart:
    """Boxes from the files to the analysis, for the rows of `journal.flow`."""
    caption = "The runs of one sample count once. The checks name the samples that were left out."
    draw = partial(_boxes, flow)
    return Chart(
        "sample_flow", "From the files to the analysis", caption, {"sample_flow": flow}, draw
    )


def _boxes(flow: pd.DataFrame) -> Figure:
    """What is kept runs down the left, and what is left out branches off to the right."""
    boxes = []
    for _, rows in flow.groupby(
        (~flow["left_out"] | ~flow["left_out"].shift(fill_value=True)).cumsum()
    ):
        lines = [canvas.wrapped(f"{r.samples:,} {r.step}", 2.7) for r in rows.itertuples()]
        is_out = bool(rows["left_out"].iloc[0])
        boxes.append((is_out, "\n".join(["Left out:"] * is_out + lines)))
    heights = [0.34 + 0.14 * text.count("\n") + 0.08 for _, text in boxes]
    total = sum(heights) + 0.05
    figure = canvas.sheet(max(canvas.widest(text for _, text in boxes) + 0.8, canvas.COLUMN), total)
    axes = canvas.inches(figure)
    middles = total - np.cumsum(heights) + np.divide(heights, 2)
    line: canvas.Look = {"color": canvas.MUTED, "lw": 0.8}
    axes.plot([0.3, 0.3], middles[[0, -1]], **line)
    for (is_out, text), y in zip(boxes, middles, strict=True):
        face, x = ("white", 0.65) if is_out else (canvas.tint(canvas.BLUE), 0.15)
        axes.plot([0.3, x], [y, y], **line)
        box = {"boxstyle": "round,pad=0.55", "fc": face, "ec": canvas.MUTED, "lw": 0.6}
        axes.text(x, y, text, va="center", bbox=box, linespacing=1.25)
    return figure
