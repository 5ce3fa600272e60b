"""What the cohorts of a dataset give together."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from microbiome_assets.checks.results import (
    CONFOUNDED,
    SIGNAL,
    PooledBackground,
    PooledCohorts,
    Verdict,
)
from microbiome_assets.cohorts.manifest import RECIPE_KEYS, Manifest
from microbiome_assets.cohorts.results import CohortLinks, CohortOverlap
from microbiome_assets.cohorts.settings import MODEL_SETTINGS, Settings
from microbiome_assets.digests import digest
from microbiome_assets.evaluation.participants.results import DatasetParticipants, DatasetSubgroups
from microbiome_assets.evaluation.results import CrossCohort, Validation
from microbiome_assets.models.registry import HEADLINE_MODEL
from microbiome_assets.models.results import TrainedModels, VersionList
from microbiome_assets.models.versions import ModelVersions, Version
from microbiome_assets.pipeline.steps.declaration import ByCohort, Result, step
from microbiome_assets.stats.results import MetaAnalysis

if TYPE_CHECKING:
    from microbiome_assets.cohorts.cohort import Cohort, Records
    from microbiome_assets.models.predictor import Predictor

Cohorts = Mapping[str, "Cohort"]


@step("dataset", "dataset")
def cohort_links(
    cohorts: Cohorts,
    records: Mapping[str, "Records"],
    background_cohorts: Cohorts,
    background_records: Mapping[str, "Records"],
) -> CohortLinks:
    """The people who are in two cohorts, and so must never be on both sides of a split."""
    from microbiome_assets.cohorts.people.links import find_links

    everyone, known = {**cohorts, **background_cohorts}, {**records, **background_records}
    return find_links([replace(cohort, records=known[name]) for name, cohort in everyone.items()])


@step("dataset", "dataset")
def pooled_cohorts(cohorts: Cohorts, verdict: Mapping[str, Verdict]) -> PooledCohorts:
    """The sound cohorts that agree on their taxa, and the rank at which they do."""
    from microbiome_assets.checks.pooling import choose_cohorts

    return choose_cohorts(list(cohorts.values()), verdict)


@step(
    "dataset",
    "dataset",
    checks=["shared_taxa", "shared_views", "shared_variables", "duplicates_across_cohorts"],
)
def cohort_overlap(
    cohorts: Cohorts, pooled_cohorts: PooledCohorts, cohort_links: CohortLinks
) -> CohortOverlap:
    """Whether the cohorts share their taxa and variables, and whether they share any people."""
    from microbiome_assets.checks.overlap import cohort_overlap

    return cohort_overlap(list(cohorts.values()), cohort_links, pooled_cohorts)


@step("dataset", "dataset", can_skip=True)
def meta_analysis(
    cohorts: Cohorts,
    records: Mapping[str, "Records"],
    adjusted_covariates: Mapping[str, Any],
    pooled_cohorts: PooledCohorts,
    cohort_links: CohortLinks,
) -> MetaAnalysis:
    """Each feature's random-effects estimate over the cohorts, with heterogeneity."""
    from microbiome_assets.checks.pooling import pooled_members
    from microbiome_assets.stats.adjusted.standardised import with_covariates
    from microbiome_assets.stats.meta_analysis import meta_analysis

    members = [
        with_covariates(one, records[one.name], list(adjusted_covariates[one.name].covariate))
        for one in pooled_members(cohorts, pooled_cohorts)
    ]
    return meta_analysis(members, cohort_links)


@step("dataset", "dataset", settings=MODEL_SETTINGS)
def cross_cohort_metrics(
    cohorts: Cohorts,
    pooled_cohorts: PooledCohorts,
    background_cohorts: Cohorts,
    pooled_background: PooledBackground,
    frozen_models: ByCohort,
    cohort_links: CohortLinks,
    settings: Settings,
    earlier: CrossCohort | None,
) -> CrossCohort:
    """Each cohort's frozen models on the others, and the pooled model on each left-out cohort."""
    from microbiome_assets.checks.pooling import pooled_members
    from microbiome_assets.evaluation.cross_cohort import Earlier, cross_cohort

    kept = Earlier(earlier, frozen_models.contents)
    # A cohort's own models know its own taxa, and not their sums.
    frozen = None if pooled_cohorts.rank else frozen_models.__getitem__
    members = pooled_members(cohorts, pooled_cohorts)
    background = pooled_members(background_cohorts, pooled_cohorts, pooled_background.names)
    return cross_cohort(members, frozen, settings, cohort_links, kept, background)


@step(
    "dataset",
    "dataset",
    settings=[*MODEL_SETTINGS, "rank"],
    manifest=RECIPE_KEYS,
    offers=["predictor"],
)
def pooled_model(
    cohorts: Cohorts,
    pooled_cohorts: PooledCohorts,
    background_cohorts: Cohorts,
    pooled_background: PooledBackground,
    frozen_models: ByCohort,
    abundance_sources: Mapping[str, Any],
    cohort_links: CohortLinks,
    manifests: Mapping[str, Manifest],
    settings: Settings,
) -> Result[TrainedModels]:
    """The ensemble fitted on all cohorts, with what it needs to read new samples."""
    import pandas as pd

    from microbiome_assets.checks.pooling import pooled_members
    from microbiome_assets.evaluation.background import non_cases, pool_with
    from microbiome_assets.evaluation.pooled import train_pooled
    from microbiome_assets.models.predictor import Predictor

    members = pooled_members(cohorts, pooled_cohorts)
    background = pooled_members(background_cohorts, pooled_cohorts, pooled_background.names)
    if members[1:] or background:
        models = train_pooled(members, settings, cohort_links, background)
    else:
        own = frozen_models[members[0].name]
        models = {key: model for key, model in own.items() if key[0] == HEADLINE_MODEL}
    predictor = Predictor.build(
        {inputs: model for (_, inputs), model in models.items()},
        pool_with(members, [non_cases(cohort) for cohort in background]),
        [recipe for cohort in members for recipe in manifests[cohort.name].recipes()],
        pd.concat([abundance_sources[cohort.name] for cohort in members], ignore_index=True),
        settings.model_copy(update={"rank": pooled_cohorts.rank or settings.rank}),
    )
    return Result(TrainedModels.listing(models), {"predictor": predictor})


@step("dataset", "dataset", manifest=["simulated"])
def dataset_model(
    key: str,
    predictor: "Predictor",
    cohorts: Cohorts,
    records: Mapping[str, "Records"],
    background_records: Mapping[str, "Records"],
    manifests: Mapping[str, Manifest],
    dataset_participants: DatasetParticipants,
    dataset_subgroup_metrics: DatasetSubgroups,
    validation_metrics: Mapping[str, Validation],
    pooled_cohorts: PooledCohorts,
    background_cohorts: Cohorts,
    pooled_background: PooledBackground,
    cross_cohort_metrics: CrossCohort,
    dataset_verdict: Verdict,
    versions: ModelVersions,
) -> Result[VersionList]:
    """The pooled model as a new version, which is current unless confounded or clearly worse."""
    from microbiome_assets.evaluation.diagnoses import other_diagnoses
    from microbiome_assets.reports.frozen.card import Training, cohort_table, model_card

    names, metrics = pooled_cohorts.names, cross_cohort_metrics.cross_cohort_metrics
    if len(names) == 1:
        metrics = validation_metrics[names[0]].validation_metrics
        if pooled_background.names:
            metrics = cross_cohort_metrics.held_out_metrics
    members = (cohorts[name] for name in names)
    prints = {cohort.name: digest(cohort.in_order()) for cohort in members}
    for cohort in (background_cohorts[name] for name in pooled_background.names):
        prints[cohort.name] = digest([cohort.diagnosed, cohort.label])
    flaw = dataset_verdict.reason if dataset_verdict.word == CONFOUNDED else ""
    judged = predictor.judged(dataset_verdict.inputs_with_signal, flaw)

    def card(version: Version, own: Any) -> str:
        pooled = {name: replace(cohorts[name], records=records[name]) for name in names}
        background = {
            name: replace(background_cohorts[name], records=background_records[name])
            for name in pooled_background.names
        }
        calls = cross_cohort_metrics.held_out_other_predictions
        if len(names) == 1 and not background:
            calls = validation_metrics[names[0]].other_predictions.assign(cohort=names[0])
        tables = {**dataset_verdict, **cross_cohort_metrics, **dataset_participants}
        tables |= dataset_subgroup_metrics | other_diagnoses(pooled | background, calls)
        is_simulated = any(manifests[name].simulated for name in names)
        sizes = cohort_table(pooled.values(), background.values())
        return model_card(judged, version, own, Training(key, sizes, tables, is_simulated))

    version = versions.publish(judged, prints, metrics, flaw, dataset_verdict.word == SIGNAL, card)
    return Result(versions.table(), published=[version.folder])
