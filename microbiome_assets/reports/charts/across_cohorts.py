"""A dataset's cohorts against each other, and its models over time."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from microbiome_assets.cohorts.keys import OTHERS
from microbiome_assets.cohorts.views import MICROBIOME, measured_in
from microbiome_assets.errors import UserError
from microbiome_assets.evaluation.results import CrossCohort
from microbiome_assets.models.results import VersionList
from microbiome_assets.reports import wording
from microbiome_assets.reports.chart import Chart, of_taxa
from microbiome_assets.reports.drawing import canvas
from microbiome_assets.reports.drawing.rows import Estimates, interval_rows, signed_series
from microbiome_assets.reports.scores import headline, inputs_of, where
from microbiome_assets.stats.results import MetaAnalysis
from microbiome_assets.tables import AnyTables

MOST_TAXA = 20
# Beyond this many cohorts, cells have no room for numbers, and then rows none for names.
_MOST_NUMBERED, _MOST_NAMED = 14, 30
_SHADES = 10
_ONE_COHORT = "A dataset of one cohort has no other cohort to be tested on."


def matrix_chart(tables: AnyTables, inputs: str | None = None) -> Chart:
    """The AUROC of each cohort's frozen model on every other cohort."""
    table, title = (
        CrossCohort.of(tables).cross_cohort_metrics,
        "Trained on one cohort, tested on another",
    )
    inputs = inputs or measured_in(headline(table)["inputs"])[0]
    shown = where(table, model=headline(table)["model"], inputs=inputs, metric="auroc")
    if shown.empty:
        return Chart("cross_cohort", title, _ONE_COHORT, {}, None)
    names = sorted({*shown["test"], *shown["train"]} - {OTHERS})
    matrix = shown.pivot(index="train", columns="test", values="value")
    matrix = matrix.reindex(index=[*names, OTHERS], columns=names)
    caption = (
        f"AUROC of frozen models on {wording.inputs_name(inputs).lower()} data. The last row is "
        "the model trained on all the other cohorts. No model is scored on its own cohort."
    )
    if len(names) > _MOST_NAMED:
        caption += " Cohorts are in alphabetical order."
    numbers = {"cross_cohort": matrix.rename_axis(columns=None).reset_index(allow_duplicates=True)}
    return Chart("cross_cohort", title, caption, numbers, partial(_matrix, matrix, inputs))


def held_out_chart(tables: AnyTables) -> Chart:
    """Leave-one-cohort-out AUROC of the pooled model, for each cohort and input."""
    table, title = CrossCohort.of(tables).cross_cohort_metrics, "Each cohort, left out in turn"
    table = where(table, model=headline(table)["model"], train=OTHERS)
    scores, main = where(table, metric="auroc"), headline(table)["inputs"]
    if scores.empty:
        return Chart("held_out", title, _ONE_COHORT, {}, None)
    leading = where(scores, inputs=main).sort_values("value", ascending=False, kind="stable")
    caption = "The pooled model on a cohort that it never saw, with 95% intervals; 0.5 is chance."
    if len(leading) > _MOST_NAMED:
        draw = partial(_ranked, leading, "Cohorts, from best to worst", "AUROC", 0.5)
        return Chart("held_out", title, caption, {"held_out": table}, draw)
    series = [
        Estimates(
            where(scores, inputs=inputs).set_index("test").reindex(leading["test"]),
            canvas.dot(*canvas.inputs_look(inputs)[:2]),
            wording.inputs_name(inputs),
        )
        for inputs in inputs_of(scores)
    ]
    notes = wording.estimates(leading)
    draw = partial(interval_rows, leading["test"], series, "AUROC", 0.5, notes, most=1)
    caption += f" The numbers are for {wording.inputs_name(main).lower()}."
    return Chart("held_out", title, caption, {"held_out": table}, draw)


@of_taxa
def meta_analysis_chart(tables: AnyTables) -> Chart:
    """A forest plot of the taxa with the strongest pooled evidence."""
    table, title = (
        MetaAnalysis.of(tables).of_view().meta_analysis,
        "Taxa that differ across cohorts",
    )
    several = table["cohorts"].max() > 1
    ranked = table[table["cohorts"] > 1] if several else table
    shown = ranked.dropna(subset="p").sort_values("p", kind="stable").head(MOST_TAXA)
    if shown.empty:
        return Chart("meta_analysis", title, "No taxon varies enough to be compared.", {}, None)
    shown = shown.reset_index(drop=True)
    effects = MetaAnalysis.of(tables).of_view().cohort_effects
    effects = effects[effects["taxon"].isin(shown["taxon"])]
    series = signed_series(shown)
    notes = [
        wording.p_value(row.q, "q")
        + ("" if pd.isna(row.i_squared) else f", I² {row.i_squared:.0%}")
        for row in shown.itertuples()
    ]

    def draw() -> Figure:
        labels = wording.taxon_labels(tables, shown["taxon"])
        figure = interval_rows(labels, series, "Hedges' g", 0, notes, dodge=False)
        axes = figure.axes[0]
        rows = pd.Index(shown["taxon"]).get_indexer(effects["taxon"])
        look = {**canvas.dot(canvas.MUTED), "ms": 2.2, "zorder": 1.8}
        canvas.scatter(axes, effects["effect"], rows + 0.3, look, len(effects))
        ends = [*axes.get_xlim(), *(effects["effect"].quantile([0, 1]) * 1.05)]
        axes.set_xlim(min(ends), max(ends))
        return figure

    caption = (
        "The standardised difference in log abundance, pooled with random effects, with its 95% "
        "interval. Grey dots are single cohorts, and I² is the share of their spread that is "
        "beyond chance."
        if several
        else "The standardised difference in log abundance, with its 95% interval. No taxon is in "
        "more than one cohort, so nothing is pooled."
    ) + wording.the_first(len(shown), len(ranked), "taxa with the smallest p-values")
    caption += adjusted_cohorts(MetaAnalysis.of(tables).of_view())
    numbers = {"meta_analysis": table, "cohort_effects": effects}
    return Chart("meta_analysis", title, caption, numbers, draw)


def adjusted_cohorts(result: MetaAnalysis) -> str:
    """A sentence on what the cohorts' effects are adjusted for, if anything."""
    names = result.cohort_effects.groupby("cohort")["adjusted_for"].first()
    sets = names[names != ""].value_counts()
    parts = [f"{covariates} in {count} of {len(names)}" for covariates, count in sets.items()]
    return f" Cohorts' effects are adjusted for {'; for '.join(parts)}." if parts else ""


@of_taxa
def forest_chart(tables: AnyTables, taxon: str) -> Chart:
    """The forest plot of any one taxon: each cohort's effect, and the pooled one."""
    pooled = where(MetaAnalysis.of(tables).of_view().meta_analysis, taxon=taxon)
    if pooled.empty:
        raise UserError(f"{taxon!r} is not in meta_analysis. Give a name from its `taxon` column.")
    effects = where(MetaAnalysis.of(tables).of_view().cohort_effects, taxon=taxon).sort_values(
        "effect", ascending=False
    )
    table = pd.concat([effects, pooled.assign(cohort="Pooled")], ignore_index=True)
    rows, summary = table.assign(value=table["effect"]), pooled.iloc[0]
    if len(effects) > _MOST_NAMED:
        draw = partial(_ranked, rows[:-1], "Cohorts, by effect", "Hedges' g", 0)
    else:
        series = [
            Estimates(rows[:-1].reindex(rows.index), canvas.dot(canvas.MUTED, "s")),
            Estimates(rows[-1:].reindex(rows.index), canvas.dot(canvas.INK, "D") | {"ms": 6}),
        ]
        notes = wording.estimates(rows, signed=True)
        draw = partial(interval_rows, rows["cohort"], series, "Hedges' g", 0, notes, dodge=False)
    caption = (
        f"Above zero is higher in cases. The pooled effect is "
        f"{wording.estimate(rows.iloc[-1], signed=True)}, {wording.p_value(summary['q'], 'q')}, "
        f"I² {wording.percent(summary['i_squared'])}."
    )
    title = f"{wording.taxon_labels(tables, [taxon])[0]} in each cohort"
    return Chart("forest", title, caption, {"forest": table}, draw)


def versions_chart(tables: AnyTables) -> Chart:
    """The AUROC of each version of a dataset's model."""
    table = VersionList.of(tables).model_versions
    kinds = [
        ("Promoted", canvas.dot(canvas.BLUE), table["promoted"]),
        ("Held back", canvas.dot(canvas.RED, "X") | {"ms": 6, "mew": 0}, ~table["promoted"]),
        ("Current", canvas.dot(canvas.INK) | {"ms": 10, "mfc": "none"}, table["current"]),
    ]

    def draw() -> Figure:
        keys = [(label, look) for label, look, rows in kinds if rows.any()]
        figure, axes = canvas.plain_plot("Version", "AUROC", keys, width=4.4, height=2.1)
        axes.plot(table["version"], table["auroc"], color=canvas.GREY, lw=0.9)
        for _, look, rows in kinds:
            axes.plot(table["version"][rows], table["auroc"][rows], **look, clip_on=False)
        canvas.guide(axes, y=0.5)
        axes.xaxis.set_major_locator(MaxNLocator(10, integer=True, min_n_ticks=1))
        axes.set_xlim(table["version"].min() - 0.5, table["version"].max() + 0.5)
        axes.set_ylim(np.fmin(table["auroc"].min(), 0.5) - 0.05, 1)
        return figure

    caption = (
        "The mean AUROC over left-out cohorts, or the cross-validated one for a single cohort. "
        "Versions with different cohorts were scored on different patients."
    )
    return Chart("versions", "The model's versions", caption, {"model_versions": table}, draw)


def _ranked(table: pd.DataFrame, x: str, y: str, reference: float) -> Figure:
    """Estimates that are too many to name, side by side."""
    figure, axes = canvas.plain_plot(x, y, width=5.4, height=2.6)
    places = np.arange(1, len(table) + 1)
    axes.vlines(places, table["low"], table["high"], color=canvas.GREY, lw=0.8)
    axes.plot(places, table["value"], **canvas.dot(canvas.BLUE), ms=2)
    canvas.guide(axes, y=reference)
    return figure


def _matrix(matrix: pd.DataFrame, inputs: str) -> Figure:
    count = matrix.shape[1]
    named = count <= _MOST_NAMED
    cell = float(np.clip(4.6 / count, 0, 0.6 if count < 5 else 0.36))
    names = [canvas.one_line(name) for name in matrix.columns] if named else []
    left = canvas.widest([*names, "All the others"]) + 0.38
    upright = canvas.widest(names) < cell - 0.04
    bottom = 0.45 if upright else 0.72 * canvas.widest(names) + 0.42
    width, height = count * cell, (count + 1) * cell
    figure = canvas.sheet(max(left + width + 0.85, canvas.COLUMN), bottom + height + 0.12)
    axes = canvas.panel(figure, left, bottom, width, height)
    colours = colormaps["Blues"](np.linspace(0.04, 0.96, _SHADES))
    shades = np.clip(np.floor(np.round((matrix.to_numpy() - 0.5) * 2 * _SHADES, 9)), 0, _SHADES - 1)
    canvas.cells(axes, np.nan_to_num(shades, nan=-1), list(colours))
    axes.set(xlim=(-0.5, count - 0.5), ylim=(count + 0.5, -0.5))
    axes.set_xticks(range(len(names)), names, rotation_mode="anchor")
    if not upright:
        axes.tick_params("x", labelrotation=45, labelrotation_mode="xtick")
    axes.set_yticks([*range(len(names)), count], [*names, "All the others"])
    axes.tick_params(length=0, labelcolor=canvas.INK)
    axes.spines[:].set_visible(False)
    canvas.name_axes(axes, "Tested on", "Trained on")
    axes.xaxis.set_label_coords(0.5, (0.2 - bottom) / height)
    axes.yaxis.set_label_coords((0.2 - left) / width, 0.5)
    if named:
        axes.axhline(count - 0.5, color="white", lw=3)
    if count <= _MOST_NUMBERED:
        for (row, column), value in np.ndenumerate(matrix.to_numpy()):
            ink = "white" if value >= 0.8 else canvas.INK
            words = wording.number(value)
            axes.text(column, row, words, ha="center", va="center_baseline", color=ink)
    bar = canvas.panel(figure, left + width + 0.15, bottom, 0.1, min(height, 1.6))
    scale = ScalarMappable(Normalize(0.5, 1), ListedColormap(colours))
    key = figure.colorbar(scale, cax=bar, label="AUROC" + ", microbiome" * (inputs == MICROBIOME))
    key.set_ticks([0.5, 0.75, 1], labels=["≤0.5", "0.75", "1"])
    key.outline.set_visible(False)
    return figure
