"""The people besides the training cases and controls: other diagnoses, and cohorts of other roles.

No fit, and no model version, reads an external cohort or anything that is made from one.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from microbiome_assets.checks.results import PooledBackground, PooledCohorts
from microbiome_assets.cohorts.manifest import EXTERNAL, RECIPE_KEYS, Manifest
from microbiome_assets.cohorts.results import CohortLinks
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.evaluation.results import (
    CrossCohort,
    DatasetOtherDiagnoses,
    External,
    OtherDiagnoses,
    Validation,
)
from microbiome_assets.models.results import VersionList
from microbiome_assets.models.versions import ModelVersions
from microbiome_assets.pipeline.steps.declaration import step

if TYPE_CHECKING:
    from microbiome_assets.cohorts.cohort import Cohort, Records

Cohorts = Mapping[str, "Cohort"]
AllRecords = Mapping[str, "Records"]


def _whole(cohorts: Cohorts, records: AllRecords) -> dict[str, "Cohort"]:
    return {name: replace(cohort, records=records[name]) for name, cohort in cohorts.items()}


@step("cohort", "models")
def other_diagnoses(
    cohort: "Cohort", records: "Records", validation_metrics: Validation
) -> OtherDiagnoses:
    """How often each diagnosis that is neither case nor control is called a case."""
    from microbiome_assets.evaluation.diagnoses import cohort_diagnoses

    return cohort_diagnoses(replace(cohort, records=records), validation_metrics)


@step("dataset", "dataset")
def pooled_background(
    cohorts: Cohorts, background_cohorts: Cohorts, pooled_cohorts: PooledCohorts
) -> PooledBackground:
    """The background cohorts whose taxa agree with the pool's, and which so join its training."""
    from microbiome_assets.checks.pooling import choose_background

    return choose_background(cohorts, background_cohorts, pooled_cohorts)


@step("dataset", "dataset")
def external_links(
    cohorts: Cohorts,
    records: AllRecords,
    background_cohorts: Cohorts,
    background_records: AllRecords,
    external_cohorts: Cohorts,
    external_records: AllRecords,
) -> CohortLinks:
    """The people of external cohorts who are in another cohort too, and so may be no test."""
    from microbiome_assets.cohorts.people.links import find_links

    everyone = _whole(external_cohorts, external_records)
    if everyone:
        everyone |= _whole(cohorts, records) | _whole(background_cohorts, background_records)
    return find_links(list(everyone.values()), among=external_cohorts.keys())


@step("dataset", "dataset", settings=["seed"], manifest=RECIPE_KEYS, roles=[EXTERNAL])
def external_metrics(
    external_cohorts: Cohorts,
    external_records: AllRecords,
    external_abundance_sources: Mapping[str, Any],
    external_links: CohortLinks,
    dataset_model: VersionList,
    versions: ModelVersions,
    manifests: Mapping[str, Manifest],
    settings: Settings,
    earlier: External | None,
) -> External:
    """Every model version on every external cohort, through the guards of `predict`."""
    from microbiome_assets.evaluation.external import Outsider, external_metrics

    outsiders = [
        Outsider(
            replace(cohort, recipes=manifests[name].recipes()),
            external_abundance_sources[name]["profiler"].iloc[0],
        )
        for name, cohort in _whole(external_cohorts, external_records).items()
    ]
    return external_metrics(outsiders, versions.all(), external_links, settings.seed, earlier)


@step("dataset", "dataset")
def dataset_other_diagnoses(
    cohorts: Cohorts,
    records: AllRecords,
    background_cohorts: Cohorts,
    background_records: AllRecords,
    external_cohorts: Cohorts,
    external_records: AllRecords,
    validation_metrics: Mapping[str, Validation],
    pooled_cohorts: PooledCohorts,
    pooled_background: PooledBackground,
    cross_cohort_metrics: CrossCohort,
    cohort_links: CohortLinks,
    external_links: CohortLinks,
    external_metrics: External,
) -> DatasetOtherDiagnoses:
    """The same for the pooled model, over the cohorts of every role."""
    from microbiome_assets.cohorts.people.links import linked
    from microbiome_assets.evaluation.diagnoses import dataset_diagnoses

    everyone = _whole(cohorts, records) | _whole(background_cohorts, background_records)
    everyone |= _whole(external_cohorts, external_records)
    links = CohortLinks.stacked([cohort_links, external_links])
    everyone = {cohort.name: cohort for cohort in linked(list(everyone.values()), links)}
    held_out, names = cross_cohort_metrics.held_out_other_predictions, pooled_cohorts.names
    if len(names) == 1 and not pooled_background.names:
        held_out = validation_metrics[names[0]].other_predictions.assign(cohort=names[0])
    pooled = [*names, *pooled_background.names, *external_cohorts]
    return dataset_diagnoses(everyone, held_out, external_metrics, everyone.keys() - pooled)
