"""The HTML reports."""

from collections.abc import Iterable, Mapping
from typing import Any

from microbiome_assets.checks.results import PooledCohorts, Verdict
from microbiome_assets.cohorts import results as cohorts
from microbiome_assets.cohorts.manifest import Manifest
from microbiome_assets.cohorts.settings import MODEL_SETTINGS, Settings
from microbiome_assets.evaluation import results as evaluation
from microbiome_assets.libraries import library_versions
from microbiome_assets.models.results import VersionList
from microbiome_assets.pipeline.steps.declaration import Result, step
from microbiome_assets.reports.results import Headline
from microbiome_assets.stats import results as stats
from microbiome_assets.tables import Tables

_CREDITS = ["citation", "ena", "simulated"]


@step("cohort", "reports", manifest=_CREDITS, settings=list(Settings.model_fields))
def cohort_report(
    key: str,
    manifest: Manifest,
    settings: Settings,
    checked_cohort: cohorts.CheckedCohort,
    differential_abundance: stats.DifferentialAbundance,
    adjusted_abundance: stats.AdjustedAbundance,
    method_agreement: stats.MethodAgreement,
    diversity: stats.Diversity,
    mediation_results: stats.Mediation,
    selected_covariates: evaluation.SelectedCovariates,
    exposure_network: stats.ExposureNetwork,
    cooccurrence_network: stats.Cooccurrence,
    validation_metrics: evaluation.Validation,
    verdict: Verdict,
    biomarkers: evaluation.Biomarkers,
    panel: evaluation.Panel,
    ablation: evaluation.Ablation | None,
    method_comparison: evaluation.MethodComparison | None,
    leakage_audit: evaluation.LeakageAudit | None,
    exposure_predictability: evaluation.ExposurePredictability | None,
    graph_sensitivity: evaluation.GraphSensitivity | None,
    confounding: evaluation.Confounding | None,
) -> Result[Headline]:
    """One self-contained HTML page on a cohort. Deep analyses join it once they are made."""
    from microbiome_assets.reports.cohort_report import cohort_report

    page = cohort_report(key, _tables_among(locals()), settings, _about([manifest]))
    return Result(
        Headline.of_scores(validation_metrics.validation_metrics, "AUROC"), {"report": page}
    )


@step(
    "dataset",
    "reports",
    manifest=_CREDITS,
    settings=[*MODEL_SETTINGS, "rank", "disease_prevalence"],
)
def dataset_report(
    key: str,
    manifests: Mapping[str, Manifest],
    settings: Settings,
    checked_cohort: Mapping[str, cohorts.CheckedCohort],
    validation_metrics: Mapping[str, evaluation.Validation],
    pooled_cohorts: PooledCohorts,
    dataset_verdict: Verdict,
    cohort_links: cohorts.CohortLinks,
    cohort_overlap: cohorts.CohortOverlap,
    meta_analysis: stats.MetaAnalysis,
    cross_cohort_metrics: evaluation.CrossCohort,
    dataset_biomarkers: evaluation.DatasetBiomarkers,
    dataset_panel: evaluation.DatasetPanel,
    dataset_model: VersionList,
) -> Result[Headline]:
    """One self-contained HTML page on a dataset and its model."""
    from microbiome_assets.reports.dataset_report import dataset_report

    by_cohort = {name: own | validation_metrics[name] for name, own in checked_cohort.items()}
    tables = _tables_among(locals())
    page = dataset_report(key, tables, by_cohort, settings, _about(manifests.values()))
    newest = dataset_model.model_versions.iloc[-1]
    version = (f"Model version {newest.version}", newest.reason)
    headline = Headline.of_scores(cross_cohort_metrics.held_out_metrics, "Left-out AUROC", version)
    return Result(headline, {"report": page})


def _tables_among(arguments: Mapping[str, Any]) -> dict[str, Any]:
    results = [value for value in arguments.values() if isinstance(value, Tables)]
    return {name: table for result in results for name, table in result.items()}


def _about(manifests: Iterable[Manifest]) -> dict[str, Any]:
    manifests = list(manifests)
    return {
        "citation": " ".join(dict.fromkeys(m.citation for m in manifests if m.citation)),
        "ena": ", ".join(dict.fromkeys(m.ena for m in manifests if m.ena)),
        "simulated": any(manifest.simulated for manifest in manifests),
        "versions": library_versions(),
    }
