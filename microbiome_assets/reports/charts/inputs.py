"""A first look at a cohort's tables, before any analysis."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from microbiome_assets.cohorts.results import (
    CheckedCohort,
    CohortLinks,
    CohortOverlap,
    EnaRuns,
    EnaSamples,
    FilteredFeatures,
    ImputedMetadata,
    RawAbundance,
    RawMetadata,
)
from microbiome_assets.cohorts.values import is_missing
from microbiome_assets.models.results import TrainedModels
from microbiome_assets.reports import wording
from microbiome_assets.reports.chart import Chart
from microbiome_assets.reports.drawing import canvas
from microbiome_assets.reports.drawing.rows import bar_rows, swatch
from microbiome_assets.reports.scores import class_sizes, inputs_of
from microbiome_assets.tables import AnyTables

MOST_ROWS = 15


def richness_chart(tables: AnyTables) -> Chart:
    """How many taxa each sample of `raw_abundance` holds, where failed samples stand out."""
    table = RawAbundance.of(tables).raw_abundance
    richness = pd.Series(
        np.count_nonzero(table.drop(columns="sample_id").to_numpy(float) > 0, axis=1)
    )
    return _histogram("richness", "Taxa in each sample", richness, "Taxa detected", "Samples")


def features_chart(tables: AnyTables) -> Chart:
    """The most abundant taxa of `filtered_features`, on whatever scale it is normalised to."""
    means = FilteredFeatures.of(tables).filtered_features.drop(columns="sample_id").mean()
    title = f"{wording.counted(len(means), 'taxon', 'taxa')} kept"
    if means.empty:
        return Chart("features", title, "No taxon is common enough to pass the filter.", {}, None)
    table = means.sort_values(ascending=False).rename_axis("taxon").reset_index(name="mean")
    shown = table.head(10)
    labels = wording.taxon_labels(tables, shown["taxon"])
    draw = partial(bar_rows, labels, shown["mean"], "Mean normalised abundance")
    return Chart("features", f"{title}: the most abundant", "", {"features": table}, draw)


def runs_chart(tables: AnyTables) -> Chart:
    """The sequencing depth of the runs in `raw_ena_runs`."""
    reads = EnaRuns.of(tables).raw_ena_runs.get("read_count", pd.Series())
    reads = pd.to_numeric(reads, errors="coerce").dropna()
    unit, scale = ("millions", 1e6) if reads.max() >= 2e6 else ("thousands", 1e3)
    return _histogram("reads", "Reads in each run", reads / scale, f"Reads ({unit})", "Runs")


def completeness_chart(tables: AnyTables) -> Chart:
    """The columns of `raw_metadata` with the most gaps."""
    return _completeness(
        "the metadata", RawMetadata.of(tables).raw_metadata.drop(columns="sample_id")
    )


def attributes_chart(tables: AnyTables) -> Chart:
    """The attributes of `raw_ena_samples` with the most gaps."""
    table = EnaSamples.of(tables).raw_ena_samples.drop(
        columns=list(EnaSamples.raw_ena_samples.columns)
    )
    return _completeness("ENA's attributes", table)


def imputation_chart(tables: AnyTables) -> Chart:
    """The variables with the most imputed values."""
    imputed = ImputedMetadata.of(tables)
    return _gaps(
        "imputation", "Values imputed", imputed.imputed_cells, len(imputed.imputed_metadata)
    )


def samples_chart(tables: AnyTables) -> Chart:
    """Cases, controls, and the samples left out by reason."""
    checked = CheckedCohort.of(tables)
    reasons = checked.excluded_samples["reason"].value_counts().head(MOST_ROWS)
    table = pd.DataFrame(
        {
            "group": ["Cases", "Controls", *(f"Left out: {reason}" for reason in reasons.index)],
            "samples": [*class_sizes(checked.checked_cohort), *reasons],
        }
    )
    colours = [canvas.RED, canvas.BLUE] + [canvas.GREY] * len(reasons)
    notes = [f"{count:,}" for count in table["samples"]]
    draw = partial(bar_rows, table["group"], table["samples"], "Samples", colours, notes)
    return Chart("samples", "Samples", "Samples analysed and left out.", {"samples": table}, draw)


def overlap_chart(tables: AnyTables) -> Chart:
    """How many of a dataset's cohorts pass each check against the others."""
    findings = CohortOverlap.of(tables).findings
    table = findings.groupby("check", as_index=False)["passed"].agg(passed="sum", cohorts="size")
    draw = partial(
        bar_rows,
        table["check"].map(wording.plain),
        table["passed"],
        "Cohorts that pass",
        list(np.where(table["passed"] == table["cohorts"], canvas.BLUE, canvas.RED)),
        [f"{row.passed} of {row.cohorts}" for row in table.itertuples()],
    )
    caption = "The cohorts that share enough taxa with the others, and no samples."
    return Chart("overlap", "Checks across cohorts", caption, {"findings": findings}, draw)


def links_chart(tables: AnyTables) -> Chart:
    """The pairs of cohorts that have the most profiles in common."""
    pairs, title = CohortLinks.of(tables).cross_cohort_duplicates, "Duplicates across cohorts"
    numbers = {"duplicates": pairs}
    if pairs.empty:
        return Chart("duplicates", title, "No profile is in two cohorts.", numbers, None)
    counts = (pairs["cohort_a"] + " and " + pairs["cohort_b"]).value_counts()
    shown = counts.head(MOST_ROWS)
    draw = partial(bar_rows, shown.index, shown, "Pairs of duplicate profiles")
    caption = "Cohorts that share profiles." + wording.the_first(len(shown), len(counts), "closest")
    return Chart("duplicates", title, caption, numbers, draw)


def thresholds_chart(tables: AnyTables) -> Chart:
    """The probability from which each of `trained_models` calls a case."""
    table = TrainedModels.of(tables).trained_models
    keys = [
        swatch(wording.inputs_name(name), canvas.inputs_look(name)[0]) for name in inputs_of(table)
    ]
    draw = partial(
        bar_rows,
        table["model"].map(wording.model_name),
        table["threshold"],
        "Probability",
        [canvas.inputs_look(inputs)[0] for inputs in table["inputs"]],
        [wording.number(value) for value in table["threshold"]],
        keys,
        limits=(0, 1),
    )
    caption = "The probability from which each model calls a case."
    return Chart("thresholds", "Decision thresholds", caption, {"thresholds": table}, draw)


def _histogram(name: str, title: str, values: pd.Series, x: str, y: str) -> Chart:
    if values.empty:
        return Chart(name, title, "There is nothing to count.", {}, None)
    counts, edges = np.histogram(values, bins=int(np.clip(np.sqrt(len(values)) * 1.5, 5, 30)))

    def draw() -> Figure:
        figure, axes = canvas.plain_plot(x, y, width=4.4, height=2.4)
        axes.stairs(counts, edges, fill=True, color=canvas.BLUE)
        axes.yaxis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 5, 10]))
        return figure

    table = pd.DataFrame({"from": edges[:-1], "to": edges[1:], y.lower(): counts})
    return Chart(name, title, f"{y} by {x.lower()}.", {name: table}, draw)


def _completeness(source: str, table: pd.DataFrame) -> Chart:
    words = [text for text in pd.unique(table.to_numpy(object).ravel()) if is_missing(str(text))]
    gaps = (table.isna() | table.isin(words)).sum().rename_axis("variable").rename("missing")
    return _gaps("completeness", f"Missing values in {source}", gaps.reset_index(), len(table))


def _gaps(name: str, title: str, table: pd.DataFrame, samples: int) -> Chart:
    gappy = table[table["missing"] > 0].sort_values("missing", ascending=False, kind="stable")
    if gappy.empty:
        message = f"No value is missing in {wording.counted(len(table), 'variable')}."
        return Chart(name, title, message, {name: table}, None)
    shown = gappy.head(MOST_ROWS)
    notes = [wording.percent(count / samples) for count in shown["missing"]]
    draw = partial(bar_rows, shown["variable"], shown["missing"], "Samples", notes=notes)
    caption = "Variables with gaps." + wording.the_first(len(shown), len(gappy), "with the most")
    return Chart(name, title, caption, {name: table}, draw)
