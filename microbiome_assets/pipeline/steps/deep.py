"""The longer analyses, made by `run --deep` or from the UI."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from microbiome_assets.cohorts.manifest import has_views
from microbiome_assets.cohorts.results import ImputedMetadata
from microbiome_assets.cohorts.settings import FOLD_SETTINGS, MODEL_SETTINGS, Settings
from microbiome_assets.evaluation.results import (
    Ablation,
    Confounding,
    ExposurePredictability,
    GraphSensitivity,
    LeakageAudit,
    MethodComparison,
    Validation,
)
from microbiome_assets.pipeline.steps.declaration import step
from microbiome_assets.stats.results import ViewMediation, ViewNetwork

if TYPE_CHECKING:
    from microbiome_assets.cohorts.cohort import Cohort, Records


@step("cohort", "deep", when="deep", settings=[*MODEL_SETTINGS, *FOLD_SETTINGS])
def method_comparison(
    cohort: "Cohort", validation_metrics: Validation, settings: Settings
) -> MethodComparison:
    """Every registered model on the same folds, with paired differences."""
    from microbiome_assets.evaluation.audits.comparison import method_comparison

    return method_comparison(cohort, settings, validation_metrics.predictions)


@step("cohort", "deep", when="deep", settings=[*FOLD_SETTINGS, "gcn_schedule"])
def leakage_audit(cohort: "Cohort", settings: Settings) -> LeakageAudit:
    """How much leaky protocols inflate a score, on real and on shuffled labels."""
    from microbiome_assets.evaluation.audits.leakage import leakage_audit

    return leakage_audit(cohort, settings)


@step("cohort", "deep", when="deep", settings=["seed"], of_taxa=True)
def exposure_predictability(cohort: "Cohort", settings: Settings) -> ExposurePredictability:
    """How well the microbiome predicts each binary exposure, against a shuffled null."""
    from microbiome_assets.evaluation.audits.exposure_predictability import exposure_predictability

    return exposure_predictability(cohort, settings)


@step("cohort", "deep", when="deep", settings=[*MODEL_SETTINGS, *FOLD_SETTINGS])
def graph_sensitivity(cohort: "Cohort", settings: Settings) -> GraphSensitivity:
    """MOCO-GCN with 2 to 10 edges a node."""
    from microbiome_assets.evaluation.audits.graph_sensitivity import graph_sensitivity

    return graph_sensitivity(cohort, settings)


@step("cohort", "deep", when="deep", settings=[*MODEL_SETTINGS, *FOLD_SETTINGS])
def ablation(cohort: "Cohort", settings: Settings) -> Ablation:
    """The features whose removal costs MOCO-GCN most on held-out folds."""
    from microbiome_assets.evaluation.audits.ablation import ablation

    return ablation(cohort, settings)


@step("cohort", "deep", when="deep", settings=["covariates", "min_prevalence"], needed_by=has_views)
def view_network(
    cohort: "Cohort", records: "Records", imputed_metadata: ImputedMetadata, settings: Settings
) -> ViewNetwork:
    """Spearman correlations between views, such as taxa and metabolites, adjusted for the label."""
    from microbiome_assets.stats.between_views.network import view_network

    exposures = imputed_metadata.like(cohort.samples.exposures)
    return view_network(replace(cohort, records=records), exposures, settings)


@step(
    "cohort",
    "deep",
    when="deep",
    settings=["seed", "covariates", "min_prevalence", "mediation_outcome", "mediation_interaction"],
    needed_by=has_views,
)
def view_mediation(
    cohort: "Cohort", records: "Records", imputed_metadata: ImputedMetadata, settings: Settings
) -> ViewMediation:
    """Mediation with a metabolite, or any further view's feature, as the mediator of a taxon."""
    from microbiome_assets.stats.between_views.mediation import view_mediation

    exposures = imputed_metadata.like(cohort.samples.exposures)
    return view_mediation(replace(cohort, records=records), exposures, settings)


@step(
    "cohort",
    "deep",
    when="deep",
    settings=["seed", "repeats", "max_differing_variables"],
    of_taxa=True,
)
def confounding(
    cohort: "Cohort", listed_subcohorts: Any, imputed_metadata: ImputedMetadata, settings: Settings
) -> Confounding:
    """Diversity, differential abundance and AUROC in matched and unmatched subcohorts."""
    from microbiome_assets.evaluation.audits.confounding import confounding

    given = {name: list(rows.sample_id) for name, rows in listed_subcohorts.groupby("subcohort")}
    return confounding(cohort, imputed_metadata.like(cohort.samples.exposures), settings, given)
