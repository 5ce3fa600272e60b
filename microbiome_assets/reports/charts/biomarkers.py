"""The features that the models' predictions rest on."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from microbiome_assets.evaluation.results import TAXON, Ablation, Biomarkers, DatasetBiomarkers
from microbiome_assets.reports import wording
from microbiome_assets.reports.chart import Chart, of_taxa
from microbiome_assets.reports.drawing import canvas
from microbiome_assets.reports.drawing.rows import DIRECTION_KEYS, bar_rows, labelled_rows, swatch
from microbiome_assets.tables import AnyTables

MOST_BARS = 15
# More columns than this would each be thinner than a pixel.
MOST_SAMPLES = 450
_MAP_WIDTH = 4.0
_SHADES = ["#f1f3f5", "#c6dbef", "#9ecae1", "#4292c6", "#08519c", "#08234f"]


def ranking_among(tables: AnyTables) -> pd.DataFrame | None:
    """A cohort's or a dataset's."""
    pooled = tables.get(DatasetBiomarkers.dataset_biomarkers.name)
    return tables.get(Biomarkers.biomarkers.name, pooled)


def agreeing_cohorts(ranking: pd.DataFrame) -> list[str]:
    pairs = zip(ranking["consistency"], ranking["cohorts"], strict=True)
    return [f"{round(share * cohorts)} of {cohorts}" for share, cohorts in pairs]


@of_taxa
def biomarkers_chart(tables: AnyTables) -> Chart:
    """The headline model's top features, with direction, stability and the cut."""
    table, title = ranking_among(tables), "Features that the model rests on"
    if table is None or table.empty:
        return Chart("biomarkers", title, "The model uses no feature.", {}, None)
    if "importance" not in table:
        # The first release stored the ablation under this name.
        return ablation_chart({**tables, Ablation.ablation.name: table})
    shown = table.sort_values("rank").head(MOST_BARS)
    colours = np.where(shown["direction"] == "cases", canvas.RED, canvas.BLUE)
    passed = shown["above_cut"]
    keys = DIRECTION_KEYS * bool(passed.any())
    keys += [swatch("Not above the cut", canvas.GREY)] * (not passed.all())
    columns = {
        "Higher in": list(shown["direction"]),
        "Stability": [f"{share:.0%}" for share in shown["stability"]],
    }
    caption = (
        "Each feature's share of the ensemble's log-odds, as a mean over folds. Correlated "
        "features share their credit. The cut is what the best feature of the same kind usually "
        "gets with shuffled labels, and passing it counts only where there is a signal. Stability "
        "is the share of folds in which the feature is among the leading ones of its kind."
    )
    if "cohorts" in table and table["cohorts"].max() > 1:
        columns["Cohorts"] = agreeing_cohorts(shown)
        caption += " Cohorts counts those that agree on its direction, of those in which it varies."
    draw = partial(
        bar_rows,
        _labels(tables, shown),
        shown["times_cut"],
        "Importance, as a multiple of the cut",
        list(np.where(passed, colours, canvas.GREY)),
        columns,
        keys,
        reference=1,
    )
    caption += wording.the_first(len(shown), len(table), "highest ranked")
    return Chart("biomarkers", title, caption, {"biomarkers": table}, draw)


@of_taxa
def ablation_chart(tables: AnyTables) -> Chart:
    """The top features by what their ablation costs MOCO-GCN, with direction and stability."""
    table, title = Ablation.of(tables).ablation, "What MOCO-GCN loses without one feature"
    shown = table[table["brier_rise"] > 0].sort_values("rank").head(MOST_BARS)
    if shown.empty:
        message = "Removing any one feature does not make the held-out predictions worse."
        return Chart("ablation", title, message, {"ablation": table}, None)
    columns = {
        "F1 drop": [wording.number(drop, 3) for drop in shown["f1_drop"]],
        "AUROC drop": [wording.number(drop, 3) for drop in shown["auroc_drop"]],
        "Stability": [f"{share:.0%}" for share in shown["stability"]],
    }
    draw = partial(
        bar_rows,
        _labels(tables, shown),
        1000 * shown["brier_rise"],
        "Rise in Brier score (thousandths)",
        list(np.where(shown["direction"] == "cases", canvas.RED, canvas.BLUE)),
        columns,
        DIRECTION_KEYS,
    )
    caption = (
        "How much worse MOCO-GCN's held-out predictions get when one feature is set to its mean. "
        "Stability is the share of folds in which the feature is in the top tenth. A taxon can "
        "rank low here only because others carry the same information."
        + wording.the_first(len(shown), len(table), "highest ranked")
    )
    return Chart("ablation", title, caption, {"ablation": table}, draw)


@of_taxa
def heat_map_chart(tables: AnyTables) -> Chart:
    """The top features in every sample, cases beside controls."""
    values, title = Biomarkers.of(tables).biomarker_values, "The top features in each sample"
    if values.empty:
        return Chart("heat_map", title, "There are no features to show.", {}, None)
    features = Biomarkers.of(tables).biomarkers.sort_values(["direction", "rank"])
    features = features[features["feature"].isin(values["feature"].unique())]
    wide = values.pivot_table("value", ["label", "sample_id"], "feature", dropna=True)
    wide = wide.reindex(columns=features["feature"]).sort_index(ascending=[False, True])
    samples, step = len(wide), -(-len(wide) // MOST_SAMPLES)
    wide = wide.iloc[::step]
    cases = int(wide.index.get_level_values("label").to_numpy().sum())
    shades = _shades(wide)

    def draw() -> Figure:
        keys = [swatch("Absent, lowest or unknown", _SHADES[0]), swatch("Low", _SHADES[2])]
        figure, axes = labelled_rows(
            _labels(tables, features),
            "",
            [*keys, swatch("Highest", _SHADES[-1])],
            row_height=0.14,
            plot_width=_MAP_WIDTH,
        )
        canvas.cells(axes, shades.to_numpy().T, _SHADES)
        axes.set_xlim(-0.5, len(wide) - 0.5)
        axes.axvline(cases - 0.5, color=canvas.RED, lw=1)
        in_cases = (features["direction"] == "cases").sum()
        if 0 < in_cases < len(features):
            axes.axhline(in_cases - 0.5, color=canvas.RED, lw=1)
        names = [wording.counted(cases, "case"), wording.counted(len(wide) - cases, "control")]
        axes.set_xticks([(cases - 1) / 2, (cases + len(wide) - 1) / 2], names)
        return figure

    caption = (
        "One column for each sample, shaded by its rank among the samples that have the feature. "
        "Features that are higher in cases come first. They were ranked with these samples' "
        "labels, so the contrast illustrates and does not validate. The numbers are the shades, "
        f"from 0 to {len(_SHADES) - 1}."
        + wording.the_first(len(wide), samples, "samples at even steps")
    )
    numbers = {"heat_map": _by_feature(shades), "heat_map_values": _by_feature(wide)}
    return Chart("heat_map", title, caption, numbers, draw)


def _by_feature(wide: pd.DataFrame) -> pd.DataFrame:
    """A row for each feature as in the figure, which also leaves room for its lineage."""
    table = wide.droplevel("label").T.rename_axis(columns=None)
    table.columns = [f"{id} ({'case' if label else 'control'})" for label, id in wide.index]
    return table.reset_index()


def _labels(tables: AnyTables, features: pd.DataFrame) -> list[str]:
    names = wording.taxon_labels(tables, features["feature"])
    if "level" in features:
        coded = zip(names, features["level"], strict=True)
        names = [f"{n}={level}" if level and f"={level}" not in n else n for n, level in coded]
    kinds = zip(names, features["kind"], strict=True)
    return [
        name if kind == TAXON or name.endswith(f" ({kind})") else f"{name} ({kind})"
        for name, kind in kinds
    ]


def _shades(values: pd.DataFrame) -> pd.DataFrame:
    """0 at a feature's lowest value, and above it the rank, from the second shade to the last."""
    ranks = values.where(values > values.min()).rank(pct=True, method="max")
    return np.ceil((len(_SHADES) - 1) * ranks).fillna(0).astype(int)
