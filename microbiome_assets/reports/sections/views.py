"""What a cohort's report says of its further views, beside the models' scores."""

import pandas as pd

from microbiome_assets.checks.results import CONFOUNDED, Verdict
from microbiome_assets.cohorts.results import CheckedCohort
from microbiome_assets.cohorts.views import MICROBIOME
from microbiome_assets.evaluation.results import (
    Confounding,
    DatasetPanel,
    ExposurePredictability,
    Panel,
    SelectedCovariates,
)
from microbiome_assets.reports import wording
from microbiome_assets.reports.charts import views as charts
from microbiome_assets.reports.lineages import lacks_taxa
from microbiome_assets.reports.page import Block, Listing, Point
from microbiome_assets.reports.sections.common import charts_of
from microbiome_assets.stats import results as stats
from microbiome_assets.stats.between_views.mediation import MOST_MEDIATORS, MOST_TAXA
from microbiome_assets.stats.between_views.network import MOST_FEATURES
from microbiome_assets.tables import AnyTables

_MOST_FEATURES = 10
_OF_TAXA = (
    *(stats.DifferentialAbundance, stats.MethodAgreement, stats.Diversity, stats.Mediation),
    *(stats.ExposureNetwork, stats.Cooccurrence, stats.ViewMediation),
    *(SelectedCovariates, Confounding, ExposurePredictability, Panel, DatasetPanel),
)


def applicable(tables: AnyTables) -> AnyTables:
    """Without the empty results that the analyses of taxa give a cohort that has none."""
    idle = {name for kind in _OF_TAXA for name in kind.declared()} if lacks_taxa(tables) else set()
    return {name: table for name, table in tables.items() if name not in idle}


def view_facts(tables: AnyTables) -> list[str]:
    views = CheckedCohort.cohort_views.or_empty(tables).itertuples()
    return [f"{row.view}: {wording.counted(row.features, 'feature')}" for row in views]


def view_listings(tables: AnyTables) -> list[Block]:
    table = CheckedCohort.cohort_views.or_empty(tables)
    if table.empty:
        return []
    counts = table[["features", "cases", "controls"]].map("{:,}".format)
    shown = pd.concat([table[["view", "scale"]], counts, table["notes"].rename("as read")], axis=1)
    shown = shown.rename(columns=str.capitalize)
    caption = "The cases and controls are those that have the view. The others are kept."
    return [Listing("cohort_views", "Views", shown, table, caption, list(shown.columns[2:5]))]


def view_abundance_blocks(tables: AnyTables, verdict: Verdict) -> list[Block]:
    """The features that differ in each further view. A confounded cohort names none."""
    if not (result := stats.AdjustedAbundance.of(tables)) or verdict.word == CONFOUNDED:
        return []
    scales = CheckedCohort.cohort_views.or_empty(tables).set_index("view")["scale"]
    further = (view for view in result.views if view != MICROBIOME)
    return [charts.view_effects_chart(tables, view, scales.get(view, "")) for view in further]


def pooled_view_blocks(tables: AnyTables, verdict: Verdict) -> list[Block]:
    """The features of each further view that differ across a dataset's cohorts."""
    table = stats.MetaAnalysis.meta_analysis.or_empty(tables)
    if "view" not in table or verdict.word == CONFOUNDED:
        return []
    further = table[table["view"] != MICROBIOME].groupby("view", sort=False)
    return [_pooled_features(str(view), rows) for view, rows in further]


def _pooled_features(view: str, table: pd.DataFrame) -> Listing:
    ranked = table[table["cohorts"] >= min(2, table["cohorts"].max())]
    leading = ranked.head(_MOST_FEATURES)
    shown = {
        "Feature": leading["taxon"],
        "Cohorts": leading["cohorts"].astype(str),
        "Hedges' g": wording.estimates(leading.assign(value=leading["effect"]), signed=True),
        "Corrected p": [wording.p_value(q, "q") for q in leading["q"]],
    }
    caption = (
        f"Of {wording.counted(len(ranked), 'feature')}, a false discovery rate of 5% leaves "
        f"{(ranked['q'] < wording.LEVEL).sum():,}. Each cohort's standardised difference, on a log "
        "scale and above zero where cases have more, is pooled with random effects."
    )
    name, title = f"meta_analysis_of_{view}", f"What differs most in {view}"
    return Listing(name, title, pd.DataFrame(shown), table, caption, list(shown)[1:])


def between_views_blocks(tables: AnyTables) -> list[Block]:
    blocks = charts_of(tables, stats.ViewNetwork.view_network, charts.view_network_chart)
    if len(stats.ViewMediation.view_mediation.or_empty(tables)):
        text = (
            "A taxon may make a metabolite, feed on it, or change with it in the disease. Both "
            "directions are tested, and a link is a hypothesis."
        )
        blocks.append(Point("These data cannot prove a direction.", text, warning=True))
    return blocks + charts_of(
        tables, stats.ViewMediation.view_mediation, charts.view_mediation_chart
    )


def view_methods(tables: AnyTables) -> list[Point]:
    sentences = []
    if len(CheckedCohort.cohort_views.or_empty(tables)) and stats.AdjustedAbundance.of(tables):
        sentences.append(
            "Each view's features were regressed on the diagnosis and any covariates in the "
            "samples that have the view, with robust errors and a false discovery rate for each "
            "view: compositional values in log2 and relative to the features that did not differ, "
            "concentrations in log2, and transformed values as they are."
        )
    if len(stats.ViewNetwork.view_network.or_empty(tables)):
        sentences.append(
            f"Up to {MOST_FEATURES:,} of the most widespread features of each view were correlated "
            "(Spearman), given the diagnosis and any covariates, in one sample of each person."
        )
    if len(stats.ViewMediation.view_mediation.or_empty(tables)):
        sentences.append(
            f"Up to {MOST_TAXA} taxa and {MOST_MEDIATORS} features that went with the diagnosis "
            "were screened for mediation in both directions, by the joint test of both steps."
        )
    return [Point("Views.", " ".join(sentences))] if sentences else []
