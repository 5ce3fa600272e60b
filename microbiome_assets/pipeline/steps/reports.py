"""The HTML reports."""

from collections.abc import Mapping
from typing import Any

from microbiome_assets.checks.results import PooledBackground, PooledCohorts, Verdict
from microbiome_assets.cohorts import results as cohorts
from microbiome_assets.cohorts.manifest import ROLES, TRAIN, Manifest
from microbiome_assets.cohorts.settings import MODEL_SETTINGS, Settings
from microbiome_assets.evaluation import results as evaluation
from microbiome_assets.evaluation.participants import results as people
from microbiome_assets.libraries import library_versions
from microbiome_assets.models.results import VersionList
from microbiome_assets.pipeline.steps.declaration import Result, step
from microbiome_assets.reports.results import Headline
from microbiome_assets.stats import results as stats
from microbiome_assets.tables import Tables

_CREDITS = ["citation", "ena", "simulated", "diagnoses"]


@step(
    "cohort",
    "reports",
    roles=ROLES,
    manifest=[*_CREDITS, "role"],
    settings=list(Settings.model_fields),
)
def cohort_report(
    key: str,
    manifest: Manifest,
    settings: Settings,
    checked_cohort: cohorts.CheckedCohort,
    differential_abundance: stats.DifferentialAbundance | None,
    adjusted_abundance: stats.AdjustedAbundance | None,
    method_agreement: stats.MethodAgreement | None,
    diversity: stats.Diversity | None,
    mediation_results: stats.Mediation | None,
    selected_covariates: evaluation.SelectedCovariates | None,
    exposure_network: stats.ExposureNetwork | None,
    cooccurrence_network: stats.Cooccurrence | None,
    validation_metrics: evaluation.Validation,
    verdict: Verdict,
    biomarkers: evaluation.Biomarkers | None,
    panel: evaluation.Panel | None,
    participants: people.Participants,
    subgroup_metrics: people.Subgroups,
    other_diagnoses: evaluation.OtherDiagnoses,
    ablation: evaluation.Ablation | None,
    method_comparison: evaluation.MethodComparison | None,
    leakage_audit: evaluation.LeakageAudit | None,
    exposure_predictability: evaluation.ExposurePredictability | None,
    graph_sensitivity: evaluation.GraphSensitivity | None,
    confounding: evaluation.Confounding | None,
    view_network: stats.ViewNetwork | None,
    view_mediation: stats.ViewMediation | None,
) -> Result[Headline]:
    """One self-contained HTML page on a cohort. Deep analyses join it once they are made."""
    from microbiome_assets.reports.cohort_report import cohort_report
    from microbiome_assets.reports.sections.other_cohorts import role_report

    # Of the results above, a cohort of another role has only the first.
    if manifest.role != TRAIN:
        page = role_report(key, manifest.role, checked_cohort, _about({key: manifest}))
        line = "Role", f"{manifest.role}: see the dataset for its scores"
        no_scores = evaluation.Validation.validation_metrics.conformed([])
        return Result(Headline.of_scores(no_scores, "AUROC", line), {"report": page})
    page = cohort_report(key, _tables_among(locals()), settings, _about({key: manifest}))
    headline = Headline.of_scores(validation_metrics.validation_metrics, "AUROC")
    return Result(headline, {"report": page, "journal": page.files})


@step(
    "dataset",
    "reports",
    roles=ROLES,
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
    meta_analysis: stats.MetaAnalysis | None,
    cross_cohort_metrics: evaluation.CrossCohort,
    dataset_biomarkers: evaluation.DatasetBiomarkers | None,
    dataset_panel: evaluation.DatasetPanel | None,
    dataset_participants: people.DatasetParticipants,
    dataset_subgroup_metrics: people.DatasetSubgroups,
    dataset_model: VersionList,
    pooled_background: PooledBackground,
    external_metrics: evaluation.External,
    dataset_other_diagnoses: evaluation.DatasetOtherDiagnoses,
) -> Result[Headline]:
    """One self-contained HTML page on a dataset and its model."""
    from microbiome_assets.reports.dataset_report import dataset_report
    from microbiome_assets.reports.sections.other_cohorts import closing_lines

    by_cohort = {name: own | validation_metrics[name] for name, own in checked_cohort.items()}
    tables = _tables_among(locals())
    page = dataset_report(key, tables, by_cohort, settings, _about(manifests))
    newest = dataset_model.model_versions.iloc[-1]
    version = (f"Model version {newest.version}", newest.reason)
    lines = version, *closing_lines(tables, settings.specificity)
    headline = Headline.of_scores(cross_cohort_metrics.held_out_metrics, "Left-out AUROC", *lines)
    return Result(headline, {"report": page, "journal": page.files})


def _tables_among(arguments: Mapping[str, Any]) -> dict[str, Any]:
    results = [value for value in arguments.values() if isinstance(value, Tables)]
    return {name: table for result in results for name, table in result.items()}


def _about(by_cohort: Mapping[str, Manifest]) -> dict[str, Any]:
    manifests = by_cohort.values()
    return {
        "diagnoses": {name: manifest.diagnoses for name, manifest in by_cohort.items()},
        "citation": " ".join(dict.fromkeys(m.citation for m in manifests if m.citation)),
        "ena": ", ".join(dict.fromkeys(m.ena for m in manifests if m.ena)),
        "simulated": any(manifest.simulated for manifest in manifests),
        "versions": library_versions(),
    }
