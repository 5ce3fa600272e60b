"""Other diagnoses, external cohorts and the background."""

from functools import partial

import pandas as pd

from microbiome_assets.checks.results import PooledBackground
from microbiome_assets.evaluation.headline import headline_rows
from microbiome_assets.evaluation.results import External, OtherDiagnoses
from microbiome_assets.reports import wording
from microbiome_assets.reports.chart import Chart
from microbiome_assets.reports.drawing import canvas
from microbiome_assets.reports.drawing.rows import Estimates, bar_rows, interval_rows
from microbiome_assets.tables import AnyTables

_MOST_ROWS = 25
RATES = {
    "auroc": "AUROC",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "others_called": "Other patients called",
}


def diagnoses_among(tables: AnyTables) -> OtherDiagnoses:
    """A cohort's or a dataset's, under a cohort's names."""
    return OtherDiagnoses.of({name.removeprefix("dataset_"): t for name, t in tables.items()})


def share_words(row: pd.Series) -> str:
    value, low, high = map(wording.percent, (row.value, row.low, row.high))
    return f"{value} ({low} to {high})"


def headline_rates(external: External) -> pd.DataFrame:
    """For each version and cohort, the rows of the headline inputs."""
    rows = headline_rows(external.external_metrics, "version", "cohort")
    return rows[rows["metric"].isin(RATES)]


def diagnoses_chart(tables: AnyTables) -> Chart:
    """The share of each other diagnosis that is called a case."""
    found, title = diagnoses_among(tables), "Other diagnoses that are called a case"
    shares = found.other_diagnoses.nlargest(_MOST_ROWS, "samples").sort_index()
    if shares.empty:
        caption = "No sample of another diagnosis was scored."
        return Chart("other_diagnoses", title, caption, dict(found), None)
    draw = partial(
        interval_rows,
        [f"{row.diagnosis} ({row.samples:,})" for row in shares.itertuples()],
        [Estimates(shares, canvas.dot(canvas.BLUE))],
        "Share called a case",
        0,
        [share_words(row) for _, row in shares.iterrows()],
        most=1,
    )
    caption = (
        "Each sample is scored by models that never saw its person, at their own thresholds. "
        "The numbers of samples are in brackets, and the bars are 95% intervals."
    )
    caption += wording.the_first(len(shares), len(found.other_diagnoses), "largest")
    return Chart("other_diagnoses", title, caption, dict(found), draw)


def external_chart(tables: AnyTables) -> Chart:
    """The newest version's AUROC and rates in each external cohort."""
    external = External.of(tables)
    newest = external.external_outcomes["version"].max()
    rates = headline_rates(external).query("version == @newest")
    numbers = {"external_metrics": external.external_metrics}
    if rates.empty:
        caption = "No external cohort was scored by the newest version."
        return Chart("external", "External cohorts", caption, numbers, None)
    names = list(rates["cohort"].unique())
    shown = names[:_MOST_ROWS]
    colours = canvas.INK, canvas.RED, canvas.BLUE, canvas.GREY
    series = [
        Estimates(own.set_index("cohort").reindex(shown), canvas.dot(colour), words)
        for (metric, words), colour in zip(RATES.items(), colours, strict=True)
        if len(own := rates[rates["metric"] == metric])
    ]
    caption = "At the model's own threshold, with 95% intervals."
    caption += wording.the_first(len(shown), len(names), "first")
    draw = partial(interval_rows, shown, series, "Value", most=1)
    return Chart("external", f"Version {newest} on external cohorts", caption, numbers, draw)


def background_chart(tables: AnyTables) -> Chart:
    """The non-cases of each background cohort, red where they are not used."""
    pooled, title = PooledBackground.of(tables), "Background cohorts"
    rows = pooled.pooled_background.head(_MOST_ROWS)
    if rows.empty:
        return Chart("background", title, "No cohort has the role background.", dict(pooled), None)
    colours = [canvas.BLUE if used else canvas.RED for used in rows["pooled"]]
    draw = partial(bar_rows, rows["cohort"], rows["samples"], "Non-cases", colours)
    return Chart("background", title, "", dict(pooled), draw)
