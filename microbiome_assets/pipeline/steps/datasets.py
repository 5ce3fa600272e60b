"""What the cohorts of a dataset give together."""

from __future__ import annotations

from dataclasses import asdict, replace
from typing import TYPE_CHECKING

from microbiome_assets.pipeline.planning.sources import (
    ANALYSIS_CODE,
    analysis_settings,
    code_version,
    digest,
)
from microbiome_assets.pipeline.project import cohort_of
from microbiome_assets.pipeline.steps.declaration import Result, step
from microbiome_assets.pipeline.steps.inputs import checked_cohort
from microbiome_assets.pipeline.steps.models import aurocs, trained_models, validation_metrics
from microbiome_assets.pipeline.work import DatasetWork

if TYPE_CHECKING:
    from microbiome_assets.cohorts.cohort import Cohort
    from microbiome_assets.models.base import CohortModel


@step(
    "dataset",
    "dataset",
    checked_cohort,
    checks=("shared_taxa", "shared_variables", "duplicates_across_cohorts"),
)
def cohort_overlap(work: DatasetWork) -> Result:
    """Whether the cohorts share their taxa and variables, and whether they share any samples."""
    import pandas as pd

    from microbiome_assets.checks.shared_variables import shared_variable_findings
    from microbiome_assets.cohorts.duplicates import link_cohorts
    from microbiome_assets.cohorts.findings import Finding
    from microbiome_assets.stats.study_checks import shared_taxa_findings

    cohorts = _cohorts(work)
    found = [*shared_taxa_findings(cohorts).items(), *shared_variable_findings(cohorts).items()]
    pairs = link_cohorts(cohorts)[1]
    for cohort in cohorts:
        count = ((pairs.cohort_a == cohort.name) | (pairs.cohort_b == cohort.name)).sum()
        message = (
            f"{count} profile pairs are shared with another cohort, and are never on both sides "
            "of a split."
            if count
            else "No profile is also in another cohort."
        )
        found.append((cohort.name, Finding.of("duplicates_across_cohorts", not count, message)))
    table = pd.DataFrame([{"cohort": name} | asdict(finding) for name, finding in found])
    findings = [replace(f, message=f"{name}: {f.message}") for name, f in found]
    return Result({"findings": table}, {"duplicate pairs": len(pairs)}, findings)


@step("dataset", "dataset", checked_cohort)
def meta_analysis(work: DatasetWork) -> Result:
    """Each taxon's random-effects estimate over the cohorts, with heterogeneity."""
    from microbiome_assets.stats import meta_analysis

    tables = meta_analysis.meta_analysis(_cohorts(work))
    return Result(tables, {"taxa at q < 0.05": (tables["meta_analysis"].q < 0.05).sum()})


@step("dataset", "dataset", checked_cohort, trained_models)
def cross_cohort_metrics(work: DatasetWork) -> Result:
    """Each cohort's frozen models on the others, and the pooled model on each left-out cohort."""
    from microbiome_assets.evaluation.cross_cohort import cross_cohort

    tables = cross_cohort(_cohorts(work), lambda name: _frozen(work, name), work.settings)
    return Result(tables, aurocs(tables["held_out_metrics"]))


@step(
    "dataset", "dataset", checked_cohort, trained_models, validation_metrics, cross_cohort_metrics
)
def dataset_model(work: DatasetWork) -> Result:
    """The ensemble on all cohorts, as a new version that becomes current unless clearly worse."""
    import pandas as pd

    from microbiome_assets.cohorts.cohort import pool
    from microbiome_assets.evaluation.cross_cohort import train_pooled
    from microbiome_assets.models.predictor import Predictor
    from microbiome_assets.models.versions import ModelVersions

    members, cohorts, settings = work.source.cohorts, _cohorts(work), work.settings
    sources = [work.shelf("checked_cohort", m.key).table("abundance_source") for m in members]
    if members[1:]:
        models = train_pooled(cohorts, settings)
        metrics = work.shelf("cross_cohort_metrics").table("cross_cohort_metrics")
    else:
        frozen = _frozen(work, cohorts[0].name).items()
        models = {inputs: model for (name, inputs), model in frozen if name == "ensemble"}
        metrics = work.shelf("validation_metrics", members[0].key).table("validation_metrics")
    predictor = Predictor.build(
        models,
        pool(cohorts),
        [recipe for member in members for recipe in member.manifest.recipes()],
        pd.concat(sources, ignore_index=True),
        settings,
    )
    versions = ModelVersions(work.project.models_of(work.source.key))
    version = versions.publish(
        predictor,
        {cohort_of(member.key): member.content for member in members},
        digest([analysis_settings(settings), code_version(ANALYSIS_CODE)]),
        metrics,
    )
    numbers = {"version": version.number, "AUROC": version.auroc, "decision": version.reason}
    return Result({"model_versions": versions.table()}, numbers, published=[version.folder])


def _cohorts(work: DatasetWork) -> list[Cohort]:
    return [work.cohort(member.key) for member in work.source.cohorts]


def _frozen(work: DatasetWork, cohort: str) -> dict[tuple[str, str], CohortModel]:
    from microbiome_assets.models.saving import load_model

    shelf = work.shelf("trained_models", f"{work.source.key}.{cohort}")
    folder, listed = shelf.folder(), shelf.table("trained_models").itertuples()
    return {(row.model, row.inputs): load_model(folder / row.model / row.inputs) for row in listed}
