"""How the clinical variables go with the microbiome and with the disease."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from microbiome_assets.evaluation.results import ExposurePredictability, SelectedCovariates
from microbiome_assets.reports import wording
from microbiome_assets.reports.chart import Chart, of_taxa
from microbiome_assets.reports.drawing import canvas
from microbiome_assets.reports.drawing.canvas import Key
from microbiome_assets.reports.drawing.links import flows
from microbiome_assets.reports.drawing.rows import Estimates, bar_rows, interval_rows, swatch
from microbiome_assets.reports.scores import where
from microbiome_assets.stats.results import ExposureNetwork, Mediation
from microbiome_assets.tables import AnyTables

MOST_LINKS = 40
MOST_VARIABLES = 30
# Pairs run into the hundreds of thousands in a wide cohort. The asset's table has them all.
MOST_PAIRS = 1000
_PAPER_ONLY = "Not significant (paper's rule only)"


@of_taxa
def mediation_chart(tables: AnyTables) -> Chart:
    """Flows from exposure through taxon to disease, and from taxon through exposure."""
    table, title = Mediation.of(tables).mediation_results, "Mediation links"
    linked = _links(table, "link", "paper_link")
    numbers = {"mediation": _links_first(table, linked)}
    if table.empty:
        message = (
            "Nothing was tested: mediation needs an exposure that is not a covariate, and a taxon "
            "that goes with the disease at a false discovery rate of 5%."
        )
        return Chart("mediation", title, message, numbers, None)
    caption = (
        f"Of {wording.counted(len(table), 'path')} tested, {_some(table['link'].sum(), 'passes')} "
        "the test of both steps at a false discovery rate of 5%. The MOCO-GCN paper's bootstrap "
        f"rule finds {table['paper_link'].sum():,}, but it has no correction for the number of "
        "tests, and calls many links in shuffled data too."
    )
    if linked.empty:
        return Chart("mediation", title, caption, numbers, None, MOST_PAIRS)
    draw, remark = mediation_flows(tables, linked, "exposure", "taxon")
    return Chart("mediation", title, caption + remark, numbers, draw, MOST_PAIRS)


def mediation_flows(
    tables: AnyTables, linked: pd.DataFrame, one: str, other: str
) -> tuple[Callable[[], Figure], str]:
    """The links between two columns, a panel for each direction, and a remark if some are cut."""
    shown, keys = styled_links(linked, "link", "acme", "Positive effect", "Negative effect")
    shown["taxon"] = wording.taxon_labels(tables, shown["taxon"])
    panels = []
    for start, middle in ((one, other), (other, one)):
        if len(links := where(shown, direction=f"{start}_to_{middle}")):
            links = links.assign(left=links[start], right=links[middle])
            panels.append((f"From {start}", f"through {middle} to disease", links))
    remark = wording.the_first(len(shown), len(linked), "strongest links")
    return partial(flows, panels, keys), remark


@of_taxa
def exposure_network_chart(tables: AnyTables) -> Chart:
    """The significant Spearman correlations between exposures and taxa."""
    table, title = ExposureNetwork.of(tables).exposure_network, "Exposures and taxa"
    linked = _links(table, "significant", "paper_significant")
    numbers = {"exposure_network": _links_first(table, linked)}
    if table.empty:
        message = "Nothing was correlated: that takes an exposure and a taxon that both vary."
        return Chart("exposure_network", title, message, numbers, None)
    caption = (
        f"Of {wording.counted(table['p'].notna().sum(), 'Spearman correlation')} tested, "
        f"{_some(table['significant'].sum(), 'passes')} a false discovery rate of 5%."
    )
    if extra := len(linked) - table["significant"].sum():
        caption += (
            f" The MOCO-GCN paper's test adds {extra:,}, but it lets a pair rest on as little as "
            "one sample."
        )
    if linked.empty:
        return Chart("exposure_network", title, caption, numbers, None, MOST_PAIRS)
    shown, keys = styled_links(linked, "significant", "rho", "Positive", "Negative")
    shown = shown.assign(left=shown["exposure"], right=wording.taxon_labels(tables, shown["taxon"]))
    caption += wording.the_first(len(shown), len(linked), "strongest pairs")
    draw = partial(flows, [("Exposure", "Taxon", shown)], keys)
    return Chart("exposure_network", title, caption, numbers, draw, MOST_PAIRS)


def selected_covariates_chart(tables: AnyTables) -> Chart:
    """Each clinical variable's posterior probability of linking microbiome and disease."""
    table, title = (
        SelectedCovariates.of(tables).selected_covariates,
        "Covariates selected by Bayesian mediation",
    )
    numbers = {"selected_covariates": table}
    shown = table.dropna(subset="inclusion_probability")
    shown = shown.sort_values("inclusion_probability", ascending=False, kind="stable").head(10)
    if shown.empty:
        message = (
            "Nothing was selected from: a candidate is an exposure that varies and is not already "
            "adjusted for as a covariate."
        )
        return Chart("selected_covariates", title, message, numbers, None)
    chosen = table["variable"][table["selected"]]
    caption = (
        "The posterior probability that a variable goes with both the microbiome's risk score and "
        f"the disease. Selected: {wording.listed(chosen) or 'none'}. Selection is not causation: "
        "the microbiome cannot cause a variable such as age."
    )
    if len(unsettled := table["variable"][~table["converged"]]):
        caption += (
            f" The chains did not converge for {wording.listed(unsettled)}: do not rely on these."
        )
    draw = partial(
        bar_rows,
        shown["variable"],
        shown["inclusion_probability"],
        "Inclusion probability",
        list(np.where(shown["selected"], canvas.ORANGE, canvas.GREY)),
        [wording.number(value) for value in shown["inclusion_probability"]],
        limits=(0, 1),
        reference=0.5,
    )
    caption += wording.the_first(len(shown), len(table), "likeliest")
    return Chart("selected_covariates", title, caption, numbers, draw)


def exposure_predictability_chart(tables: AnyTables) -> Chart:
    """How well the microbiome predicts each binary exposure, against shuffled values."""
    table, title = (
        ExposurePredictability.of(tables).exposure_predictability,
        "Exposures that show in the microbiome",
    )
    numbers = {"exposure_predictability": table}
    scored = table.dropna(subset="auroc").sort_values("auroc", ascending=False, kind="stable")
    if scored.empty:
        message = "There is no yes-or-no exposure with enough samples on both sides."
        return Chart("exposure_predictability", title, message, numbers, None)
    shown = scored.head(MOST_VARIABLES)
    null = shown[["null_auroc", "null_low", "null_high"]].set_axis(["value", "low", "high"], axis=1)
    draw = partial(
        interval_rows,
        shown["exposure"],
        [
            Estimates(shown.assign(value=shown["auroc"]), canvas.dot(canvas.BLUE), "Real values"),
            Estimates(null, canvas.dot(canvas.GREY, filled=False), "Shuffled"),
        ],
        "AUROC",
        reference=0.5,
        notes=[f"{row.auroc:.2f}, {wording.p_value(row.q, 'q')}" for row in shown.itertuples()],
    )
    passed = scored["exposure"][scored["q"] < wording.LEVEL]
    caption = (
        "Cross-validated forests that predict each exposure from the taxa, with 95% intervals. "
        f"Better than shuffled at a false discovery rate of 5%: {wording.listed(passed) or 'none'}."
        + wording.the_first(len(shown), len(scored), "best predicted")
    )
    return Chart("exposure_predictability", title, caption, numbers, draw)


def _some(count: int, verb: str) -> str:
    return f"{count or 'none'} {verb if count < 2 else verb.removesuffix('es')}"


def _links(table: pd.DataFrame, sure: str, published: str) -> pd.DataFrame:
    """The rows that either rule calls a link, those of the default rule first."""
    linked = table[table[sure] | table[published]]
    return linked.sort_values([sure, "p"], ascending=[False, True])


def _links_first(table: pd.DataFrame, linked: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([linked, table.drop(linked.index)])


def styled_links(
    linked: pd.DataFrame, sure: str, effect: str, positive: str, negative: str
) -> tuple[pd.DataFrame, list[Key]]:
    """The links to draw, with a colour for the sign and a line style for the rule."""
    shown = linked.head(MOST_LINKS)
    shown = shown.assign(
        colour=canvas.sign_colour(shown[effect]),
        style=np.where(shown[sure], "-", ":"),
    )
    keys = [swatch(positive, canvas.RED), swatch(negative, canvas.BLUE)]
    if shown[sure].any():
        keys.append(("Significant", {"color": canvas.MUTED}))
    if not shown[sure].all():
        keys.append((_PAPER_ONLY, {"color": canvas.MUTED, "ls": ":"}))
    return shown, keys
