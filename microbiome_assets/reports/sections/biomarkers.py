"""Which taxa matter, and the panel that can be made of them, in both kinds of report."""

import numpy as np
import pandas as pd

from microbiome_assets.checks.results import CONFOUNDED, SIGNAL, Verdict
from microbiome_assets.checks.signal import CHANCE
from microbiome_assets.cohorts.views import MICROBIOME
from microbiome_assets.evaluation.biomarkers import CONSISTENT, SHUFFLES, robust_taxa
from microbiome_assets.evaluation.results import Ablation, Biomarkers
from microbiome_assets.reports import wording
from microbiome_assets.reports.charts import biomarkers, panels
from microbiome_assets.reports.page import Block, Listing, Point
from microbiome_assets.reports.scores import first
from microbiome_assets.reports.sections.common import charts_of
from microbiome_assets.tables import AnyTables, Table

_MOST_ROBUST = 12


def biomarker_blocks(tables: AnyTables, verdict: Verdict, tests: Table) -> list[Block]:
    """The robust taxa first, and then the whole ranking.

    Args:
        tests: The table that has each `taxon` with its adjusted `effect` and `q`.
    """
    ranking = biomarkers.ranking_among(tables)
    charts: list[Block] = [] if ranking is None else [biomarkers.biomarkers_chart(tables)]
    charts += charts_of(tables, Biomarkers.biomarker_values, biomarkers.heat_map_chart)
    charts += charts_of(tables, Ablation.ablation, biomarkers.ablation_chart)
    if not charts:
        return []
    if verdict.word == CONFOUNDED:
        text = "These features may mark the flaw, and should not be reported as biomarkers."
        return [Point("Confounded.", text, warning=True), *charts]
    if verdict.word != SIGNAL:
        text = (
            "No measured view predicts the diagnosis clearly better than chance here. Some "
            "features always rank first, even in noise, so do not report these as biomarkers."
        )
        return [Point("Probably noise.", text, warning=True), *charts]
    if ranking is None or "above_cut" not in ranking or not tests.is_in(tables):
        return charts
    return [_robust(tables, ranking, tables[tests.name]), *charts]


def panel_blocks(tables: AnyTables, verdict: Verdict) -> list[Block]:
    """The final panel with its strict score, and the score of each size."""
    if not (result := panels.panel_among(tables)) or result.panel_metrics.empty:
        return []
    chart, table = panels.panel_chart(tables), result.panel
    if verdict.word != SIGNAL or table.empty:
        why = "It may only mark the flaw." if verdict.word == CONFOUNDED else "There is no signal."
        why = "The taxa alone show no signal." if verdict.word == SIGNAL else why
        return [Point("No panel is recommended.", why, warning=True), chart]
    area, sensitivity, specificity = (
        first(result.panel_metrics, size=len(table), metric=metric)
        for metric in ("auroc", "sensitivity", "specificity")
    )
    if area is None or sensitivity is None or specificity is None:
        return [chart]
    is_weak = not area["low"] > CHANCE
    score = Point(
        f"A panel of {wording.counted(len(table), 'taxon', 'taxa')} gives an AUROC of "
        f"{wording.estimate(area)}.",
        "That is not clearly better than chance. "
        * is_weak
        + f"At its threshold it finds {wording.percent(sensitivity['value'])} of cases and clears "
        f"{wording.percent(specificity['value'])} of controls. These figures are from sequencing, "
        "so an assay of the same taxa needs a validation of its own.",
        warning=is_weak,
    )
    return [score, chart, _panel_listing(tables, table)]


def biomarker_methods(tables: AnyTables) -> list[Point]:
    """What a methods text says of the ranking and the panels."""
    sentences = []
    if (ranking := biomarkers.ranking_among(tables)) is not None and "importance" in ranking:
        sentences.append(
            "Features were ranked by their share of the ensemble (the impurity that they remove in "
            "its trees, and their standardised weights in its other members), averaged over the "
            "fits of the validation, relative to a cut for their view: the median, over "
            f"{SHUFFLES} shuffles of the labels between subjects, of the best feature's share."
        )
    if panels.panel_among(tables):
        sentences.append(
            "Panels were chosen by forward selection in a ridge logistic regression on log "
            "relative abundances. Taxa, weights and threshold were chosen again for each fold."
        )
    return [Point("Biomarkers.", " ".join(sentences))]


def _robust(tables: AnyTables, ranking: pd.DataFrame, tests: pd.DataFrame) -> Block:
    robust = robust_taxa(ranking, tests, wording.LEVEL)
    is_pooled = "cohorts" in ranking and ranking["cohorts"].max() > 1
    has_views = "view" in tests and (tests["view"] != MICROBIOME).any()
    one, several = ("feature", "features") if has_views else ("taxon", "taxa")
    rule = (
        f"A robust {one} is more important to the model than shuffled labels usually make any,"
        " differs in "
        "the same direction at a false discovery rate of 5% after adjusting for any covariates, "
        f"and is among the leading features in at least {CONSISTENT:.0%} of folds"
        + f", with {CONSISTENT:.0%} of its cohorts agreeing on its direction" * int(is_pooled)
        + "."
    )
    if robust.empty:
        return Point(f"No single {one} is robust.", f"{rule} The ranking only suggests candidates.")
    top = robust.head(_MOST_ROBUST)
    shown = pd.DataFrame(
        {
            one.capitalize(): wording.taxon_labels(tables, top["feature"]),
            "Higher in": top["direction"],
            "Rank": top["rank"].astype(str),
            "q": top["q"].map(wording.probability),
            "Folds": top["stability"].map("{:.0%}".format),
        }
    )
    if has_views:
        shown[one.capitalize()] += " (" + top["kind"] + ")"
    if is_pooled:
        shown["Cohorts"] = biomarkers.agreeing_cohorts(top)
    caption = f"{rule} These are candidates for study, not validated biomarkers."
    caption += wording.the_first(len(top), len(robust), "most important")
    title = wording.counted(len(robust), f"robust {one}", f"robust {several}")
    return Listing("robust_taxa", title, shown, robust, caption, list(shown.columns[2:]))


def _panel_listing(tables: AnyTables, table: pd.DataFrame) -> Listing:
    def exact(value: float) -> str:
        return np.format_float_positional(value, trim="-").replace("-", wording.MINUS)

    floor, intercept, threshold = table[["floor", "intercept", "threshold"]].iloc[0]
    names = wording.taxon_labels(tables, table["feature"])
    shown = pd.DataFrame({"Taxon": names, "Weight": table["weight"].map(exact).to_numpy()})
    caption = (
        f"Start from {exact(intercept)}. For each taxon, add its weight times log10(1 + share / "
        f"{exact(floor)}), where the share is its fraction of the whole sample. A total of "
        f"{exact(threshold)} or more is called a case. The command predict takes this table's file."
    )
    return Listing("panel", "The panel, to work by hand", shown, table, caption, ["Weight"], True)
