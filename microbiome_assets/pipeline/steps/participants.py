"""Who was studied, and the stored held-out predictions by subgroup. No model is refitted."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from microbiome_assets.checks.results import PooledCohorts
from microbiome_assets.cohorts.manifest import VARIABLE_KEYS, Manifest
from microbiome_assets.cohorts.results import CohortLinks
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.evaluation.participants.results import (
    DatasetParticipants,
    DatasetSubgroups,
    Participants,
    Subgroups,
)
from microbiome_assets.evaluation.results import CrossCohort, Validation
from microbiome_assets.pipeline.steps.declaration import step

if TYPE_CHECKING:
    from microbiome_assets.cohorts.cohort import Cohort, Records
    from microbiome_assets.evaluation.participants.traits import Traits

_TRAIT_KEYS = ("missing", "decimal", *VARIABLE_KEYS)


@step("cohort", "statistics", manifest=_TRAIT_KEYS)
def participants(cohort: "Cohort", records: "Records", manifest: Manifest) -> Participants:
    """Sex, age and every listed variable, in cases and in controls."""
    from microbiome_assets.evaluation.participants.summary import participants

    return participants(_traits(cohort, records, manifest))


@step("cohort", "models", manifest=_TRAIT_KEYS, settings=["seed"])
def subgroup_metrics(
    cohort: "Cohort",
    records: "Records",
    manifest: Manifest,
    validation_metrics: Validation,
    settings: Settings,
) -> Subgroups:
    """The headline model's metrics by stage, sex, age band and any listed subgroup."""
    from microbiome_assets.evaluation.participants.subgroups import subgroup_metrics

    traits = _traits(cohort, records, manifest)
    return subgroup_metrics(traits, validation_metrics.predictions, settings.seed)


@step("dataset", "dataset", manifest=_TRAIT_KEYS)
def dataset_participants(
    cohorts: Mapping[str, "Cohort"],
    records: Mapping[str, "Records"],
    manifests: Mapping[str, Manifest],
    pooled_cohorts: PooledCohorts,
    cohort_links: CohortLinks,
) -> DatasetParticipants:
    """The people of the pooled cohorts, each counted once, by class."""
    from microbiome_assets.cohorts.people.links import linked
    from microbiome_assets.evaluation.participants.summary import participants
    from microbiome_assets.evaluation.participants.traits import joined

    pooled = linked([cohorts[name] for name in pooled_cohorts.names], cohort_links)
    each = {one.name: _traits(one, records[one.name], manifests[one.name]) for one in pooled}
    return DatasetParticipants(dataset_participants=participants(joined(each)).participants)


@step("dataset", "dataset", manifest=_TRAIT_KEYS, settings=["seed"])
def dataset_subgroup_metrics(
    cohorts: Mapping[str, "Cohort"],
    records: Mapping[str, "Records"],
    manifests: Mapping[str, Manifest],
    subgroup_metrics: Mapping[str, Subgroups],
    pooled_cohorts: PooledCohorts,
    cross_cohort_metrics: CrossCohort,
    settings: Settings,
) -> DatasetSubgroups:
    """The pooled model's metrics by subgroup, in the left-out cohorts together and in each."""
    from microbiome_assets.evaluation.participants.subgroups import dataset_subgroup_metrics

    names, held_out = pooled_cohorts.names, cross_cohort_metrics.held_out_predictions
    if held_out.empty:
        own = subgroup_metrics[names[0]].subgroup_metrics
        return DatasetSubgroups(dataset_subgroup_metrics=own, held_out_subgroup_metrics=[])
    each = {name: _traits(cohorts[name], records[name], manifests[name]) for name in names}
    return dataset_subgroup_metrics(each, held_out, settings.seed)


def _traits(cohort: "Cohort", records: "Records", manifest: Manifest) -> "Traits":
    from microbiome_assets.evaluation.participants.traits import traits_of

    return traits_of(replace(cohort, records=records), manifest)
