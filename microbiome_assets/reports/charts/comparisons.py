"""Models, settings and protocols set against each other on one cohort."""

from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from microbiome_assets.evaluation.results import (
    GraphSensitivity,
    LeakageAudit,
    MethodComparison,
    Validation,
)
from microbiome_assets.reports import wording
from microbiome_assets.reports.chart import Chart
from microbiome_assets.reports.drawing import canvas
from microbiome_assets.reports.drawing.rows import Estimates, interval_rows, labelled_rows, swatch
from microbiome_assets.reports.lineages import of_its_features
from microbiome_assets.reports.results import Headline
from microbiome_assets.reports.scores import headline, inputs_of, where
from microbiome_assets.tables import AnyTables

PROTOCOLS = {
    "strict": "Strict",
    "selection_on_all": "Leak: taxa chosen on all samples",
    "selection_and_test_epoch": "Leak: also epoch chosen on test",
}


def models_chart(tables: AnyTables) -> Chart:
    """The AUROC of every model on each of its inputs."""
    return _aurocs("validation_metrics", Validation.of(tables).validation_metrics)


def methods_chart(tables: AnyTables) -> Chart:
    """The same for every registered model."""
    return _aurocs(
        "method_comparison", MethodComparison.of(tables).method_comparison, "Methods compared"
    )


def headline_chart(tables: AnyTables) -> Chart:
    """The same for the scores that are stored beside a report."""
    return _aurocs("headline", Headline.of(tables).headline.assign(metric="auroc"))


def _aurocs(name: str, table: pd.DataFrame, title: str = "Each model and input") -> Chart:
    shown = where(table, metric="auroc")
    if shown.empty:
        return Chart(name, title, "No model was scored on held-out data.", {name: table}, None)
    draw = partial(_by_inputs, shown, "AUROC", signed=False)
    caption = (
        "Every model on the same folds, with 95% intervals; 0.5 is chance. The best of several "
        "models owes some of its lead to luck."
    )
    return Chart(name, title, caption, {name: table}, draw)


def paired_differences_chart(tables: AnyTables) -> Chart:
    """Each method's AUROC less that of the default model."""
    table, title = (
        MethodComparison.of(tables).paired_differences,
        "Each method against the default model",
    )
    main = headline(MethodComparison.of(tables).method_comparison)
    shown = where(table, metric="auroc", reference=main["model"])
    if shown.empty:
        return Chart("paired_differences", title, "No other method was compared.", {}, None)
    draw = partial(_by_inputs, shown, "Difference in AUROC", signed=True)
    caption = (
        f"Each method less the {wording.model_name(main['model']).lower()}, on the same samples. "
        "Such paired differences are sharper than the overlap of two intervals. One whose interval "
        "crosses zero is not a clear difference."
    )
    return Chart("paired_differences", title, caption, {"paired_differences": table}, draw)


def graph_sensitivity_chart(tables: AnyTables) -> Chart:
    """MOCO-GCN's scores by the number of edges a sample has in its graph."""
    table = GraphSensitivity.of(tables).graph_sensitivity
    looks: dict[str, canvas.Look] = {
        "auroc": {"color": canvas.BLUE, "marker": "o"},
        "accuracy": {"color": canvas.GREEN, "marker": "s", "ls": "--", "ms": 3.2, "lw": 1},
        "f1": {"color": canvas.ORANGE, "marker": "^", "ls": ":", "lw": 1},
    }
    auroc = where(table, metric="auroc").sort_values("k")

    def draw() -> Figure:
        keys = [(wording.METRICS[metric], look) for metric, look in looks.items()]
        figure, axes = canvas.plain_plot("Edges for each sample (k)", "Score", keys, 4.2, 2.4)
        band = canvas.tint(canvas.BLUE)
        axes.fill_between(auroc["k"], auroc["low"], auroc["high"], color=band, lw=0)
        for metric, look in looks.items():
            line = where(table, metric=metric).sort_values("k")
            axes.plot(line["k"], line["value"], **look)
        canvas.guide(axes, y=0.5)
        axes.set_xticks(auroc["k"])
        axes.set_ylim(top=1.02)
        return figure

    caption = (
        f"AUROC stays between {wording.number(auroc['value'].min())} and "
        f"{wording.number(auroc['value'].max())}; the band is its 95% interval. Picking the best "
        "k from this figure would be tuning on the test folds."
    )
    title = "MOCO-GCN and the density of its graph"
    return Chart("graph_sensitivity", title, caption, {"graph_sensitivity": table}, draw)


def leakage_chart(tables: AnyTables) -> Chart:
    """How much of a score is real: each protocol on the real labels and on shuffled ones."""
    table, title = LeakageAudit.of(tables).leakage_audit, "How much of a score is real"
    if table["auroc"].isna().all():
        return Chart("leakage_audit", title, "The cohort is too small to audit.", {}, None)
    scores = table.rename(columns={"auroc": "value"}).set_index(["labels", "model", "protocol"])
    rows = [
        (model, protocol)
        for model, part in table.groupby("model", sort=False)
        for protocol in ["", *(name for name in PROTOCOLS if name in set(part["protocol"]))]
    ]
    real, shuffled = (
        scores.reindex([(labels, *row) for row in rows]).reset_index()
        for labels in ("real", "shuffled")
    )
    real["strict"] = real["value"].where(real["protocol"] == "strict")
    real["strict"] = real.groupby("model")["strict"].transform("max")
    caption = (
        "Only the strict rows estimate performance. The others repeat common mistakes on purpose, "
        "and their figures are optimistic: do not quote them. With shuffled labels there is "
        "nothing to learn, so whatever those score above 0.5 comes from the leak. Whiskers are 95% "
        "intervals for real labels, and span 95% of the shuffles. Every row selects taxa by a "
        "test, so even the strict scores differ from those of the main models."
    )
    names = {protocol: of_its_features(name, tables) for protocol, name in PROTOCOLS.items()}
    draw, caption = partial(_audit, real, shuffled, names), of_its_features(caption, tables)
    return Chart("leakage_audit", title, caption, {"leakage_audit": table}, draw)


def _by_inputs(scores: pd.DataFrame, axis: str, signed: bool) -> Figure:
    """A row for each model, best first within each kind of input."""
    kinds = inputs_of(scores)
    shown = scores.assign(order=scores["inputs"].map(kinds.index))
    shown = shown.sort_values(["order", "value"], ascending=[True, False], ignore_index=True)
    series = [
        Estimates(
            shown.where(shown["inputs"] == inputs),
            canvas.dot(*canvas.inputs_look(inputs)[:2]),
            wording.inputs_name(inputs),
        )
        for inputs in kinds
    ]
    names, notes = shown["model"].map(wording.model_name), wording.estimates(shown, signed)
    return interval_rows(names, series, axis, 0 if signed else 0.5, notes, most=1, dodge=False)


def _audit(real: pd.DataFrame, shuffled: pd.DataFrame, names: dict[str, str]) -> Figure:
    on_real, on_shuffled = canvas.dot(canvas.INK), canvas.dot(canvas.MUTED, "D", filled=False)
    earned, leaked = canvas.tint(canvas.BLUE, 0.45), canvas.tint(canvas.RED, 0.55)
    keys = [
        ("Real labels", on_real),
        ("Shuffled labels", on_shuffled),
        swatch("Strict score", earned),
        swatch("Added by the leak (optimistic)", leaked),
    ]
    notes = {
        title: list(scores["value"].map(wording.number).where(scores["protocol"] != "", ""))
        for title, scores in (("Real", real), ("Shuffled", shuffled))
    }
    labels = [names.get(protocol, "") for protocol in real["protocol"]]
    figure, axes = labelled_rows(labels, "AUROC", keys, notes, row_height=0.28, plot_width=2.3)
    for row, model in real.loc[real["protocol"] == "", "model"].items():
        place = axes.get_yaxis_transform()
        name = wording.model_name(model)
        axes.text(-0.03, row + 0.15, name, transform=place, ha="right", va="center", weight="bold")
    y = real.index.to_numpy() - 0.14
    kept = real[["value", "strict"]].min(axis=1, skipna=False)
    axes.hlines(y, 0.5, kept.clip(lower=0.5), color=earned, lw=8)
    axes.hlines(y, kept, real["value"], color=leaked, lw=8)
    for scores, look, level in ((real, on_real, y), (shuffled, on_shuffled, y + 0.4)):
        axes.hlines(level, scores["low"], scores["high"], color=look["color"], lw=0.8)
        axes.plot(scores["value"], level, **look, ms=3.8, clip_on=False)
    canvas.guide(axes, x=0.5)
    lowest = pd.concat([real, shuffled])[["value", "low"]].min(axis=None)
    axes.set_xlim(min(lowest, 0.5) - 0.03, 1)
    return figure
