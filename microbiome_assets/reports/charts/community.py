"""Cases against controls: diversity, single taxa, and both again after matching."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from microbiome_assets.evaluation.results import Confounding
from microbiome_assets.reports import wording
from microbiome_assets.reports.chart import Chart, of_taxa
from microbiome_assets.reports.drawing import canvas
from microbiome_assets.reports.drawing.rows import direction_rows, interval_rows, signed_series
from microbiome_assets.reports.scores import where
from microbiome_assets.stats.results import AdjustedAbundance, DifferentialAbundance, Diversity
from microbiome_assets.tables import AnyTables

MOST_TAXA = 15
_NAMED = 10
_GROUP_KEYS = [(name, canvas.dot(ink, mark)) for name, ink, mark in canvas.GROUP_LOOKS.values()]
_FOLD_CHANGE = "Generalized fold change"
_NOTHING_COMPARED = "No taxon can be compared between cases and controls."
_SIGNIFICANCE = f"{wording.MINUS}log10 p"


def pcoa_chart(tables: AnyTables) -> Chart:
    """The first two principal coordinates of the Bray-Curtis dissimilarities."""
    result = Diversity.of(tables)
    samples, test = result.sample_diversity, _test(result, "bray_curtis")

    def draw() -> Figure:
        x, y = (f"PCo{n} ({wording.percent(test[f'axis_{n}_share'])})" for n in (1, 2))
        figure, axes = canvas.plain_plot(x, y, _GROUP_KEYS)
        _ordination(axes, samples)
        return figure

    caption = (
        "Principal coordinates of Bray-Curtis dissimilarity; large marks are the groups' "
        f"centroids. The diagnosis explains {wording.percent(test['r_squared'])} of the variation "
        f"(PERMANOVA, {wording.p_value(test['p'])})."
    )
    numbers = {"pcoa": samples.drop(columns="shannon"), "diversity_tests": result.diversity}
    return Chart("pcoa", "Differences between samples", caption, numbers, draw)


def shannon_chart(tables: AnyTables) -> Chart:
    """Shannon diversity in cases and controls."""
    result = Diversity.of(tables)
    samples = result.sample_diversity

    def draw() -> Figure:
        figure, axes = canvas.plain_plot("", "Shannon index", _GROUP_KEYS)
        _boxes(axes, samples)
        return figure

    medians = samples.groupby("label")["shannon"].median()
    caption = (
        f"The median Shannon index is {wording.number(medians.get(1))} in cases and "
        f"{wording.number(medians.get(0))} in controls (Wilcoxon, "
        f"{wording.p_value(_test(result, 'shannon')['p'])}). Boxes span the quartiles."
    )
    numbers = {"shannon": samples[["sample_id", "label", "shannon"]]}
    return Chart("shannon", "Diversity within samples", caption, numbers, draw)


def diversity_chart(tables: AnyTables) -> Chart:
    """The ordination and the Shannon index side by side, each under its p-value."""
    result = Diversity.of(tables)

    def draw() -> Figure:
        figure = canvas.sheet(5.0, 2.5, _GROUP_KEYS)
        tests = (_test(result, measure)["p"] for measure in ("bray_curtis", "shannon"))
        _diversity_panels(figure, 0.45, result.sample_diversity, *tests)
        return figure

    caption = "Bray-Curtis principal coordinates and Shannon index."
    return Chart("diversity", "Diversity", caption, result, draw)


@of_taxa
def volcano_chart(tables: AnyTables, findings: bool = True) -> Chart:
    """Each taxon's effect against its p-value: the adjusted ones if they are among the tables.

    Without `findings`, no taxon is coloured or named.
    """
    table, axis, test = _main_test(tables)
    if table.empty:
        return Chart("volcano", "Every taxon", _NOTHING_COMPARED, {}, None)

    def draw() -> Figure:
        keys = [
            ("Higher in cases", canvas.dot(canvas.RED, "^")),
            ("Higher in controls", canvas.dot(canvas.BLUE, "v")),
        ]
        passed = (table["q"] < wording.LEVEL) & findings
        named = table[passed].sort_values("p", kind="stable").head(_NAMED)
        names = [canvas.wrapped(name, 2.3) for name in wording.taxon_labels(tables, named["taxon"])]
        width = 2.5 if names else 3.4
        step = canvas.depth(names) + 0.015
        height = max(2.45, step * len(names))
        figure = canvas.sheet(
            width + canvas.widest(names) + 0.85, height + 0.55, keys * bool(names)
        )
        axes = canvas.panel(figure, 0.62, 0.45, width, height)
        canvas.name_axes(axes, axis, _SIGNIFICANCE)
        _volcano(axes, table, passed)
        edge, top = axes.get_xlim()[1], axes.get_ylim()[1]
        for place, (name, taxon) in enumerate(zip(names, named.itertuples(), strict=True)):
            y = top * (1 - (place + 0.5) * step / height)
            colour = canvas.sign_colour(taxon.fold_change).item()
            tie = [taxon.fold_change, edge], [_significance(taxon.p), y]
            axes.plot(*tie, color=canvas.tint(colour, 0.4), lw=0.5, zorder=1)
            canvas.label(axes, 1.03 * edge, y, name)
        return figure

    caption = (
        f"By {test}, p is below 0.05 (the line) for {(table['p'] < wording.LEVEL).sum():,} of "
        f"{wording.counted(len(table), 'taxon', 'taxa')}, where chance alone gives up to one in "
        "twenty."
    )
    if findings:
        found = (table["q"] < wording.LEVEL).sum()
        caption += f" A false discovery rate of 5% leaves {found:,}{' (in colour)' * bool(found)}."
    names = AdjustedAbundance.adjusted_abundance.name, *DifferentialAbundance.declared()
    numbers = {name: tables[name] for name in names if name in tables}
    return Chart("volcano", "Every taxon", caption, numbers, draw)


@of_taxa
def top_taxa_chart(tables: AnyTables) -> Chart:
    """The taxa with the smallest p-values, by name, from the same test as the volcano."""
    (table, axis, test), title = _main_test(tables), "The taxa that differ most"
    if table.empty:
        return Chart("top_taxa", title, _NOTHING_COMPARED, {}, None)
    shown = table.sort_values("p", kind="stable").head(MOST_TAXA).reset_index(drop=True)
    labels = wording.taxon_labels(tables, shown["taxon"])
    if "effect" in shown:
        shown, notes = shown.drop(columns="fold_change"), [wording.p_value(q, "q") for q in shown.q]
        draw = partial(interval_rows, labels, signed_series(shown), axis, 0, notes, dodge=False)
        what = f"The effect by {test}, with its 95% interval and"
    else:
        draw = partial(direction_rows, labels, shown["fold_change"], shown["q"], axis)
        what = "The mean difference between the groups' quantiles of log10 abundance, with"
    caption = f"{what} the p-value corrected for the number of taxa (q)."
    return Chart("top_taxa", title, caption, {"top_taxa": shown}, draw)


@of_taxa
def confounding_chart(tables: AnyTables) -> Chart:
    """Diversity, differential abundance and AUROC in the unmatched and the matched subcohort."""
    result, title = Confounding.of(tables), "Before and after matching"
    shown = result.confounding.dropna(subset="permanova_p").sort_values(
        "subcohort", ascending=False
    )
    if shown.empty:
        message = "Too few cases and controls could be paired on their clinical variables."
        return Chart("confounding", title, message, result, None)

    def draw() -> Figure:
        figure = canvas.sheet(canvas.PAGE, 2.75 * len(shown), _GROUP_KEYS)
        taxa = result.subcohort_taxa
        for place, row in enumerate(shown.itertuples()):
            bottom = 2.75 * (len(shown) - place - 1) + 0.45
            auroc = wording.estimate(pd.Series({**row._asdict(), "value": row.auroc}))
            heading = (
                f"{row.subcohort.capitalize()}: {wording.counted(row.cases, 'case')}, "
                f"{wording.counted(row.controls, 'control')}. Forest AUROC {auroc}"
            )
            figure.text(0.014, (bottom + 2.1) / figure.get_figheight(), heading, weight="bold")
            samples = where(result.subcohort_samples, subcohort=row.subcohort)
            _diversity_panels(figure, bottom, samples, row.permanova_p, row.shannon_p)
            axes = canvas.panel(figure, 5.45, bottom, 1.6, 1.8)
            tested = where(taxa, subcohort=row.subcohort)
            _volcano(axes, tested, tested["p"] < wording.LEVEL, scale=taxa)
            canvas.name_axes(axes, _FOLD_CHANGE, _SIGNIFICANCE)
            axes.set_title(f"{wording.counted(row.taxa_p_05, 'taxon', 'taxa')} at p < 0.05")
        return figure

    caption = (
        "In the matched subcohort each case has a control with similar clinical variables; in the "
        "unmatched one they differ as much as possible. A difference that fades after matching "
        "may be due to those variables and not to the disease."
    )
    return Chart("confounding", title, caption, result, draw)


def _main_test(tables: AnyTables) -> tuple[pd.DataFrame, str, str]:
    """The taxa with their `fold_change`, `p` and `q`, and the names of that change and the test."""
    if not (result := AdjustedAbundance.of(tables)):
        table = DifferentialAbundance.of(tables).differential_abundance
        return table.dropna(subset="p"), _FOLD_CHANGE, "Wilcoxon's test"
    table, names = result.of_view().dropna(subset="effect"), result.adjusted_for
    axis = "Adjusted log2 fold change" if names else "Log2 fold change"
    test = "the linear model" + f" adjusted for {wording.listed(names)}" * bool(names)
    return table.assign(fold_change=table["effect"]), axis, test


def _test(result: Diversity, measure: str) -> pd.Series:
    return result.diversity.set_index("measure").reindex([measure]).iloc[0]


def _diversity_panels(
    figure: Figure, bottom: float, samples: pd.DataFrame, permanova_p: float, shannon_p: float
) -> None:
    left = canvas.panel(figure, 0.62, bottom, 2.1, 1.8)
    _ordination(left, samples)
    canvas.name_axes(left, "PCo1", "PCo2")
    left.set_title(f"PERMANOVA {wording.p_value(permanova_p)}")
    right = canvas.panel(figure, 3.45, bottom, 1.3, 1.8)
    _boxes(right, samples)
    canvas.name_axes(right, "", "Shannon index")
    right.set_title(f"Wilcoxon {wording.p_value(shannon_p)}")


def _ordination(axes: Axes, samples: pd.DataFrame) -> None:
    # An axis that holds only rounding error would be stretched into a pattern.
    for label, group in samples.round(6).groupby("label"):
        look = canvas.dot(*canvas.GROUP_LOOKS[label][1:])
        canvas.scatter(axes, group["axis_1"], group["axis_2"], look, len(samples))
        centre = group[["axis_1", "axis_2"]].mean()
        axes.plot(*centre, **{**look, "ms": 9, "mec": canvas.INK, "mew": 1.1}, zorder=3)


def _boxes(axes: Axes, samples: pd.DataFrame) -> None:
    for label, group in samples.groupby("label"):
        look = canvas.dot(*canvas.GROUP_LOOKS[label][1:])
        jitter = np.random.default_rng(0).uniform(-0.2, 0.2, len(group))
        canvas.scatter(axes, label + jitter, group["shannon"], look, len(samples))
        low, median, high = group["shannon"].quantile([0.25, 0.5, 0.75])
        left, right = label - 0.3, label + 0.3
        box = [left, right, right, left, left], [low, low, high, high, low]
        axes.plot(*box, color=canvas.INK, lw=0.7)
        axes.plot([left, right], [median, median], color=canvas.INK, solid_capstyle="butt")
    axes.set_xticks([0, 1], ["Controls", "Cases"])
    axes.set_xlim(-0.55, 1.55)


def _significance(p: Any) -> Any:
    return -np.log10(np.maximum(p, 1e-300))


def _volcano(
    axes: Axes, table: pd.DataFrame, marked: pd.Series, scale: pd.DataFrame | None = None
) -> None:
    """Taxa that are `marked` get a colour. Volcanoes with the same `scale` have the same axes."""
    scale = table if scale is None else scale
    x, y = table["fold_change"], _significance(table["p"])
    rest = {**canvas.dot(canvas.GREY), "alpha": 0.6}
    canvas.scatter(axes, x[~marked], y[~marked], rest, len(table))
    for side, look in ((x >= 0, (canvas.RED, "^")), (x < 0, (canvas.BLUE, "v"))):
        chosen = marked & side
        canvas.scatter(axes, x[chosen], y[chosen], canvas.dot(*look), int(marked.sum()))
    canvas.guide(axes, y=_significance(wording.LEVEL))
    reach = 1.1 * np.fmax(scale["fold_change"].abs().max(), 0.1)
    top = 1.08 * _significance(np.fmin(scale["p"].min(), 0.01))
    axes.set(xlim=(-reach, reach), ylim=(0, top))
