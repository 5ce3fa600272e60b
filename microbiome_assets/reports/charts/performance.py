"""How well a cohort's held-out samples are classified, from the tables of `validation_metrics`."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from microbiome_assets.cohorts.views import ALL_VIEWS, EXPOSOME, VARIABLE_KINDS, views_of
from microbiome_assets.errors import UserError
from microbiome_assets.evaluation.results import Validation
from microbiome_assets.reports import curves, wording
from microbiome_assets.reports.chart import Chart
from microbiome_assets.reports.drawing import canvas
from microbiome_assets.reports.drawing.rows import Estimates, interval_rows
from microbiome_assets.reports.scores import class_sizes, first, headline, inputs_of, where
from microbiome_assets.tables import AnyTables

MOST_VARIABLES = 12
_SQUARE = 3.25


def roc_chart(tables: AnyTables, model: str | None = None) -> Chart:
    """The ROC curve of a model on each of its inputs, with a band around the main one."""
    scores = Validation.of(tables)
    if model is not None and where(scores.predictions, model=model).empty:
        known = wording.listed(scores.predictions["model"].unique(), 30)
        raise UserError(f"There are no predictions of {model!r}. Choose from {known}.")
    return _curve_chart(
        scores,
        curves.roc_curve,
        "roc",
        "ROC curve",
        "Each curve is the mean of the folds' curves, with its AUROC in the legend. The diagonal "
        "is chance.",
        ("auroc", "False positive rate (1 \N{MINUS SIGN} specificity)", "Sensitivity"),
        chance=(0, 1),
        model=model,
    )


def precision_recall_chart(tables: AnyTables) -> Chart:
    """The precision-recall curve of each input."""
    scores = Validation.of(tables)
    share = scores.predictions["label"].mean()
    return _curve_chart(
        scores,
        curves.precision_recall_curve,
        "precision_recall",
        "Precision and recall",
        "Each curve is the mean of the folds' curves, with its AUPRC in the legend. Chance is the "
        f"share of cases, {wording.percent(share)}, or a little more in small folds. Precision is "
        "lower where the disease is rarer.",
        ("auprc", "Recall (sensitivity)", "Precision"),
        chance=(share, share),
    )


def calibration_chart(tables: AnyTables) -> Chart:
    """Predicted probability against the observed share of cases."""
    predictions = Validation.of(tables).predictions
    main = headline(predictions)
    curve = curves.calibration_curve(where(predictions, **main))
    colour = canvas.inputs_look(main["inputs"])[0]

    def draw() -> Figure:
        look: canvas.Look = {"color": colour, "marker": "o"}
        keys = [(wording.inputs_name(main["inputs"]), look)]
        figure, axes = canvas.plain_plot(
            "Predicted probability", "Observed share of cases", keys, height=_SQUARE
        )
        axes.plot([0, 1], [0, 1], color=canvas.GREY, lw=0.8)
        axes.vlines(curve["predicted"], curve["low"], curve["high"], color=colour, lw=0.8)
        axes.plot(curve["predicted"], curve["observed"], **look)
        axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
        return figure

    caption = (
        "Samples in equal bins of predicted probability, within each repeat and then averaged, "
        "with 95% Wilson intervals. On the diagonal, probabilities can be taken at their word "
        "among people with the same share of cases as here."
    )
    return Chart("calibration", "Calibration", caption, {"calibration": curve}, draw)


def predictive_values_chart(tables: AnyTables, prevalence: float = 0.01) -> Chart:
    """What a positive and a negative call mean as the disease gets rarer."""
    scores, title = Validation.of(tables), "Predictive values by prevalence"
    main = where(scores.validation_metrics, **headline(scores.validation_metrics))
    found, cleared = first(main, metric="sensitivity"), first(main, metric="specificity")
    if found is None or cleared is None:
        return Chart("predictive_values", title, "The model's calls could not be scored.", {}, None)
    table = curves.predictive_values(found, cleared, *class_sizes(scores.predictions), prevalence)
    lines: dict[str, canvas.Key] = {
        "ppv": ("Positive call is right (PPV)", {"color": canvas.RED}),
        "npv": ("Negative call is right (NPV)", {"color": canvas.BLUE, "ls": "--"}),
    }

    def draw() -> Figure:
        keys = list(lines.values())
        figure, axes = canvas.plain_plot(
            "Prevalence among those tested", "Predictive value", keys, height=_SQUARE
        )
        x = np.log10(table["prevalence"])
        for name, (_, look) in lines.items():
            low, high = table[f"{name}_low"], table[f"{name}_high"]
            axes.fill_between(x, low, high, color=look["color"], alpha=0.15, lw=0)
            axes.plot(x, table[name], **look)
        canvas.guide(axes, x=np.log10(prevalence))
        ticks = [tick for tick in (1e-5, 1e-4, 1e-3, 0.01, 0.1, 0.5) if tick >= 0.99 * 10 ** x[0]]
        axes.set_xticks(np.log10(ticks), [f"{100 * tick:g}%" for tick in ticks])
        axes.xaxis.set_minor_locator(NullLocator())
        axes.set(xlim=(x.min() - 0.03, x.max() + 0.03), ylim=(-0.02, 1.02))
        return figure

    at = where(table, prevalence=prevalence).iloc[0]
    caption = (
        f"At a prevalence of {wording.percent(prevalence)} (the vertical line), "
        f"{_right(at, 'ppv', 'positive')} and {_right(at, 'npv', 'negative')}. The bands take "
        "sensitivity and specificity both at the ends of their 95% intervals."
    )
    return Chart("predictive_values", title, caption, {"predictive_values": table}, draw)


def added_value_chart(tables: AnyTables) -> Chart:
    """Paired differences in AUROC between the inputs of the headline model."""
    name, table = "added_value", Validation.of(tables).added_value
    shown = where(table, model=headline(table)["model"], metric="auroc")
    labels = [_addition(row.inputs, row.reference_inputs) for row in shown.itertuples()]
    draw = partial(
        interval_rows,
        labels,
        [Estimates(shown, canvas.dot(canvas.INK))],
        "Difference in AUROC",
        reference=0,
        notes=wording.estimates(shown, signed=True),
    )
    caption = (
        "The same model on the same held-out samples, with different inputs. A 95% interval that "
        "crosses zero shows no clear difference."
        if len(shown)
        else "There is only one kind of input, so there is nothing to compare."
    )
    return Chart(name, "What each input adds", caption, {name: table}, draw if len(shown) else None)


def single_variables_chart(tables: AnyTables) -> Chart:
    """The AUROC of each exposure and marker on its own."""
    table = Validation.of(tables).single_variables
    shown = table.dropna(subset="auroc").sort_values("auroc", ascending=False, kind="stable")
    shown = shown.head(MOST_VARIABLES)
    points = shown.assign(value=shown["auroc"], low=np.nan, high=np.nan)
    looks = {
        kind.role: canvas.inputs_look(EXPOSOME if view == EXPOSOME else ALL_VIEWS)
        for view, kind in VARIABLE_KINDS.items()
    }
    series = [
        Estimates(points.where(points["kind"] == kind), canvas.dot(colour, mark), kind.capitalize())
        for kind, (colour, mark, _) in looks.items()
        if (points["kind"] == kind).any()
    ]
    notes = [wording.number(auroc) for auroc in shown["auroc"]]
    draw = partial(interval_rows, shown["variable"], series, "AUROC", 0.5, notes, 1, dodge=False)
    caption = "Cross-validated, on the samples in which the variable is known; 0.5 is chance."
    return Chart(
        "single_variables",
        "Each clinical variable and marker alone",
        caption + wording.the_first(len(shown), len(table), "strongest")
        if len(shown)
        else "No exposure or marker could be scored on its own.",
        {"single_variables": table},
        draw if len(shown) else None,
    )


def _addition(inputs: str, reference: str) -> str:
    known = views_of(reference)
    added = [view for view in views_of(inputs) if view not in known]
    return f"{wording.view_names(added)} added to {wording.view_names(known)}".capitalize()


def _right(at: pd.Series, name: str, call: str) -> str:
    if pd.isna(at[name]):
        return f"the model makes no {call} call"
    share, low, high = (wording.percent(at[name + end]) for end in ("", "_low", "_high"))
    return f"{share} of {call} calls are right ({low} to {high})"


def _curve_chart(
    scores: Validation,
    curve_of: Callable[[pd.DataFrame, bool], pd.DataFrame],
    name: str,
    title: str,
    caption: str,
    words: tuple[str, str, str],
    chance: tuple[float, float],
    model: str | None = None,
) -> Chart:
    metric, x_name, y_name = words
    predictions = where(scores.predictions, model=model or headline(scores.predictions)["model"])
    main = headline(predictions)
    areas = where(scores.validation_metrics, model=main["model"], metric=metric)
    lines = {
        inputs: curve_of(where(predictions, inputs=inputs), inputs == main["inputs"])
        for inputs in inputs_of(predictions)
    }

    def draw() -> Figure:
        keys: list[canvas.Key] = []
        for inputs in lines:
            colour, _, style = canvas.inputs_look(inputs)
            area = first(areas, inputs=inputs)
            label = wording.inputs_name(inputs) + (
                "" if area is None else f": {wording.point(area)}"
            )
            keys.append((label, {"color": colour, "ls": style if len(lines) > 1 else "-"}))
        band = canvas.tint(canvas.inputs_look(main["inputs"])[0])
        figure, axes = canvas.plain_plot(x_name, y_name, keys, height=_SQUARE)
        axes.plot([0, 1], chance, color=canvas.GREY, lw=0.8)
        for curve, (_, look) in zip(lines.values(), keys, strict=True):
            x, y, low, high = curve.to_numpy().T
            if np.isfinite(low).any():
                axes.fill_between(x, low, high, color=band, lw=0)
            start = 0 if metric == "auroc" else y[0]
            axes.plot(np.append(0, x), np.append(start, y), **look)
        axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
        return figure

    numbers = pd.concat(lines, names=["inputs"]).reset_index(0).reset_index(drop=True)
    band = f" The band is the 95% interval for {wording.inputs_name(main['inputs']).lower()}."
    return Chart(name, title, caption + band, {name: numbers}, draw)
