"""The figure on each asset's page."""

from collections.abc import Callable

from microbiome_assets.reports.chart import Chart
from microbiome_assets.reports.charts import (
    across_cohorts,
    agreement,
    biomarkers,
    community,
    comparisons,
    exposures,
    inputs,
    modules,
    other_cohorts,
    panels,
    participants,
    performance,
    verdicts,
    views,
)
from microbiome_assets.tables import AnyTables

ASSET_CHARTS: dict[str, Callable[[AnyTables], Chart]] = {
    "raw_abundance": inputs.richness_chart,
    "raw_views": views.raw_views_chart,
    "view_network": views.view_network_chart,
    "view_mediation": views.view_mediation_chart,
    "raw_metadata": inputs.completeness_chart,
    "raw_ena_runs": inputs.runs_chart,
    "raw_ena_samples": inputs.attributes_chart,
    "checked_cohort": inputs.samples_chart,
    "imputed_metadata": inputs.imputation_chart,
    "filtered_features": inputs.features_chart,
    "differential_abundance": community.volcano_chart,
    "adjusted_abundance": views.adjusted_chart,
    "method_agreement": agreement.agreement_chart,
    "diversity": community.diversity_chart,
    "mediation_results": exposures.mediation_chart,
    "selected_covariates": exposures.selected_covariates_chart,
    "exposure_network": exposures.exposure_network_chart,
    "cooccurrence_network": modules.module_chart,
    "trained_models": inputs.thresholds_chart,
    "validation_metrics": performance.roc_chart,
    "verdict": verdicts.verdict_chart,
    "dataset_verdict": verdicts.verdict_chart,
    "pooled_cohorts": verdicts.pooled_chart,
    "biomarkers": biomarkers.biomarkers_chart,
    "dataset_biomarkers": biomarkers.biomarkers_chart,
    "panel": panels.panel_chart,
    "dataset_panel": panels.panel_chart,
    "participants": participants.participants_chart,
    "dataset_participants": participants.participants_chart,
    "subgroup_metrics": participants.subgroups_chart,
    "dataset_subgroup_metrics": participants.subgroups_chart,
    "ablation": biomarkers.ablation_chart,
    "confounding": community.confounding_chart,
    "method_comparison": comparisons.methods_chart,
    "leakage_audit": comparisons.leakage_chart,
    "exposure_predictability": exposures.exposure_predictability_chart,
    "graph_sensitivity": comparisons.graph_sensitivity_chart,
    "cross_cohort_metrics": across_cohorts.matrix_chart,
    "meta_analysis": across_cohorts.meta_analysis_chart,
    "pooled_model": inputs.thresholds_chart,
    "dataset_model": across_cohorts.versions_chart,
    "cohort_links": inputs.links_chart,
    "external_links": inputs.links_chart,
    "external_metrics": other_cohorts.external_chart,
    "pooled_background": other_cohorts.background_chart,
    "other_diagnoses": other_cohorts.diagnoses_chart,
    "dataset_other_diagnoses": other_cohorts.diagnoses_chart,
    "cohort_overlap": inputs.overlap_chart,
    "cohort_report": comparisons.headline_chart,
    "dataset_report": comparisons.headline_chart,
}
# These charts need a row, which only a cohort without taxa does not give.
_OF_TAXA = ("diversity", "cooccurrence_network")


def asset_figure(asset_name: str, tables: AnyTables) -> bytes | None:
    """A small PNG of an asset's own tables, or None for an asset without a figure.

    >>> import pandas as pd
    >>> table = pd.DataFrame({"sample_id": ["a", "b"], "Veillonella atypica": [0.0, 0.3]})
    >>> asset_figure("raw_abundance", {"raw_abundance": table})[1:4]
    b'PNG'
    """
    chart_of = ASSET_CHARTS.get(asset_name)
    if asset_name in _OF_TAXA and all(table.empty for table in tables.values()):
        return Chart(asset_name, "Nothing to show", "It needs a table of taxa.", {}, None).png()
    return chart_of(tables).png() if chart_of else None
