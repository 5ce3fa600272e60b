"""What may be claimed of a cohort and of a dataset, and which cohorts are pooled."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from microbiome_assets.checks.results import PooledCohorts, Verdict
from microbiome_assets.evaluation.results import CrossCohort, Validation
from microbiome_assets.pipeline.steps.declaration import step

if TYPE_CHECKING:
    from microbiome_assets.cohorts.cohort import Cohort, Records


@step("cohort", "models", checks=["verdict"])
def verdict(cohort: "Cohort", records: "Records", validation_metrics: Validation) -> Verdict:
    """Whether a measured view beats chance, also among samples that are alike in any other way."""
    from microbiome_assets.evaluation.verdicts import cohort_verdict

    return cohort_verdict(validation_metrics, replace(cohort, records=records))


@step("dataset", "dataset", checks=["verdict"])
def dataset_verdict(
    cohorts: Mapping[str, "Cohort"],
    records: Mapping[str, "Records"],
    verdict: Mapping[str, Verdict],
    pooled_cohorts: PooledCohorts,
    cross_cohort_metrics: CrossCohort,
) -> Verdict:
    """The same for the pooled model, on the cohorts that it left out."""
    from microbiome_assets.evaluation.verdicts import dataset_verdict

    pooled = [replace(cohorts[name], records=records[name]) for name in pooled_cohorts.names]
    return dataset_verdict(pooled, verdict, pooled_cohorts, cross_cohort_metrics)
