"""The HTML reports."""

from typing import Any

from microbiome_assets.libraries import library_versions
from microbiome_assets.pipeline.planning.sources import CohortSource
from microbiome_assets.pipeline.project import cohort_of
from microbiome_assets.pipeline.steps import datasets, deep, inputs, models, statistics
from microbiome_assets.pipeline.steps.declaration import Result, step
from microbiome_assets.pipeline.storage.shelf import REPORT_FILE
from microbiome_assets.pipeline.work import CohortWork, DatasetWork, Work


@step(
    "cohort",
    "reports",
    inputs.checked_cohort,
    inputs.imputed_metadata,
    statistics.differential_abundance,
    statistics.diversity,
    statistics.mediation_results,
    statistics.selected_covariates,
    statistics.exposure_network,
    statistics.cooccurrence_network,
    models.trained_models,
    models.validation_metrics,
    models.biomarkers,
    uses=(
        deep.method_comparison.name,
        deep.leakage_audit.name,
        deep.exposure_predictability.name,
        deep.graph_sensitivity.name,
        deep.confounding.name,
    ),
)
def cohort_report(work: CohortWork) -> Result:
    """One self-contained HTML page on a cohort. Deep analyses join it once they are made."""
    from microbiome_assets.reports import cohort_report

    tables, key = work.tables(), work.source.key
    page = cohort_report.cohort_report(key, tables, work.settings, _about([work.source]))
    scores = tables["validation_metrics"].query("metric == 'auroc'")
    return _published(work, page, scores, _headline(scores, "AUROC"))


@step(
    "dataset",
    "reports",
    inputs.checked_cohort,
    models.validation_metrics,
    datasets.cohort_overlap,
    datasets.meta_analysis,
    datasets.cross_cohort_metrics,
    datasets.dataset_model,
)
def dataset_report(work: DatasetWork) -> Result:
    """One self-contained HTML page on a dataset and its model."""
    from microbiome_assets.reports import dataset_report

    tables, members = work.tables() | work.lineages(), work.source.cohorts
    by_cohort = {cohort_of(member.key): work.tables(member.key) for member in members}
    page = dataset_report.dataset_report(
        work.source.key, tables, by_cohort, work.settings, _about(members)
    )
    scores = tables["held_out_metrics"].query("metric == 'auroc'")
    newest = tables["model_versions"].iloc[-1]
    version = {f"Model version {newest['version']}": newest["reason"]}
    return _published(work, page, scores, _headline(scores, "Left-out AUROC") | version)


def _published(work: Work[Any], page: str, scores: Any, numbers: dict[str, str]) -> Result:
    (work.folder / REPORT_FILE).write_text(page, encoding="utf-8")
    return Result(
        {"headline": scores}, numbers, published=[work.project.report_of(work.source.key)]
    )


def _headline(scores: Any, title: str) -> dict[str, str]:
    return {
        f"{title}: {row.model}, {row.inputs}": f"{row.value:.2f} ({row.low:.2f} to {row.high:.2f})"
        for row in scores.itertuples()
    }


def _about(cohorts: list[CohortSource]) -> dict[str, Any]:
    manifests = [cohort.manifest for cohort in cohorts]
    return {
        "citation": " ".join(dict.fromkeys(m.citation for m in manifests if m.citation)),
        "ena": ", ".join(dict.fromkeys(m.ena for m in manifests if m.ena)),
        "simulated": any(manifest.simulated for manifest in manifests),
        "versions": library_versions(),
    }
