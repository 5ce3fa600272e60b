"""Each step as a partitioned Dagster asset with its checks."""

from collections.abc import Iterator, Sequence
from typing import Any

import dagster as dg

from microbiome_assets.pipeline.definitions.checks import check_specs
from microbiome_assets.pipeline.definitions.data_folder import DATA_FOLDER, folders_are_cohorts
from microbiome_assets.pipeline.definitions.edits import EDITS
from microbiome_assets.pipeline.definitions.materializing import materialize
from microbiome_assets.pipeline.definitions.metadata import reports_link
from microbiome_assets.pipeline.definitions.resources import ProjectResource
from microbiome_assets.pipeline.project import dataset_of
from microbiome_assets.pipeline.steps.catalogue import STEPS, edges_of
from microbiome_assets.pipeline.steps.declaration import Step

# The lineage page opens with each group as one box, so these are the first words that it shows.
_GROUPS = {
    "raw": "raw_tables",
    "prepared": "checked_cohort",
    "models": "cohort_models",
    "deep": "slow_analyses",
    "dataset": "dataset_model",
}


def partitions_of(cohorts: Sequence[str]) -> dict[str, dg.StaticPartitionsDefinition]:
    """By scope. Only static partitions with a static mapping give right staleness and backfills."""
    return {
        "cohort": dg.StaticPartitionsDefinition(list(cohorts)),
        "dataset": dg.StaticPartitionsDefinition(sorted({dataset_of(key) for key in cohorts})),
    }


def build_assets(cohorts: Sequence[str]) -> list[dg.AssetsDefinition | dg.AssetSpec]:
    partitions = partitions_of(cohorts)
    fan_in = dg.StaticPartitionMapping({key: dataset_of(key) for key in cohorts})
    steps = [_asset(step, _spec(step, partitions[step.scope], fan_in)) for step in STEPS.values()]
    edits = [
        dg.AssetSpec(
            name,
            deps=[DATA_FOLDER],
            description=f"Why a {scope} is not current, which makes its results unsynced.",
            group_name=DATA_FOLDER.group_name,
            partitions_def=partitions[scope],
        )
        for scope, name in EDITS.items()
    ]
    return [DATA_FOLDER, folders_are_cohorts, *edits, *steps]


def _spec(
    step: Step, partitions: dg.StaticPartitionsDefinition, fan_in: dg.StaticPartitionMapping
) -> dg.AssetSpec:
    upstream = {edge.step.name: edge.step.scope for edge in edges_of(step).values()}
    # Not as inputs, which Dagster would read whole, and also for a result that is reused.
    deps = [
        dg.AssetDep(name, partition_mapping=None if scope == step.scope else fan_in)
        for name, scope in upstream.items()
    ]
    return dg.AssetSpec(
        step.name,
        deps=[*deps, EDITS[step.scope]],
        description=_description(step),
        group_name=_GROUPS.get(step.stage) or step.stage,
        tags={"stage": step.stage},
        partitions_def=partitions,
        code_version=step.code,
        skippable=True,
    ).with_io_manager_key("results")


def _description(step: Step) -> str:
    if step.when == "deep":
        return f"Slow, so “Materialize all” does not compute it. {step.description}"
    if step.needed_by:
        return f"{step.description} The page of a cohort that does not use it says so."
    return step.description + (reports_link() if step.stage == "reports" else "")


def _asset(step: Step, spec: dg.AssetSpec) -> dg.AssetsDefinition:
    checks = check_specs(step, spec.partitions_def)

    # Dagster fails every check that a failed run selected, so ours select the asset alone.
    @dg.multi_asset(name=step.name, specs=[spec], check_specs=checks, can_subset=True)
    def asset(context: dg.AssetExecutionContext, project: ProjectResource) -> Iterator[Any]:
        if context.selected_asset_keys:
            yield from materialize(context, project.open(), step)

    return asset
