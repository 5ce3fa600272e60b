"""Which taxa a dataset's pooled model rests on, and the panel that its cohorts give together."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from microbiome_assets.checks.results import PooledCohorts, Verdict
from microbiome_assets.cohorts.results import CohortLinks
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.evaluation.results import (
    Biomarkers,
    CrossCohort,
    DatasetBiomarkers,
    DatasetPanel,
    Panel,
)
from microbiome_assets.pipeline.steps.declaration import step

if TYPE_CHECKING:
    from microbiome_assets.cohorts.cohort import Cohort


@step("dataset", "dataset", settings=["seed"], can_skip=True)
def dataset_biomarkers(
    cohorts: Mapping[str, "Cohort"],
    pooled_cohorts: PooledCohorts,
    biomarkers: Mapping[str, Biomarkers],
    cross_cohort_metrics: CrossCohort,
    dataset_verdict: Verdict,
    settings: Settings,
) -> DatasetBiomarkers:
    """The features that the pooled model rests on, with their consistency over the cohorts."""
    from microbiome_assets.checks.pooling import pooled_members
    from microbiome_assets.evaluation.biomarkers import dataset_biomarkers

    if len(names := pooled_cohorts.names) == 1:
        own = biomarkers[names[0]].biomarkers
        return DatasetBiomarkers(dataset_biomarkers=own.assign(cohorts=1, consistency=1))
    members = pooled_members(cohorts, pooled_cohorts)
    importances = cross_cohort_metrics.held_out_importances
    return dataset_biomarkers(members, importances, settings, dataset_verdict)


@step("dataset", "dataset", settings=["seed", "specificity"], can_skip=True)
def dataset_panel(
    cohorts: Mapping[str, "Cohort"],
    pooled_cohorts: PooledCohorts,
    panel: Mapping[str, Panel],
    cohort_links: CohortLinks,
    dataset_verdict: Verdict,
    settings: Settings,
) -> DatasetPanel:
    """A few taxa chosen on all cohorts, and each size's score on cohorts that were left out."""
    from microbiome_assets.checks.pooling import pooled_members
    from microbiome_assets.evaluation.panels import dataset_panel

    if len(names := pooled_cohorts.names) == 1:
        return DatasetPanel.renamed(panel[names[0]])
    members = pooled_members(cohorts, pooled_cohorts)
    return dataset_panel(members, settings, dataset_verdict, cohort_links)
