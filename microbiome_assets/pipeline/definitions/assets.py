"""Each step as a partitioned Dagster asset with its checks."""

from collections.abc import Iterator, Sequence
from typing import Any

import dagster as dg

from microbiome_assets.pipeline.definitions.checks import check_specs
from microbiome_assets.pipeline.definitions.data_folder import DATA_FOLDER, folders_are_cohorts
from microbiome_assets.pipeline.definitions.materializing import materialize
from microbiome_assets.pipeline.definitions.metadata import reports_link
from microbiome_assets.pipeline.definitions.resources import ProjectResource
from microbiome_assets.pipeline.planning.fetching import fetcher_of, is_fetched
from microbiome_assets.pipeline.project import dataset_of
from microbiome_assets.pipeline.steps.catalogue import STEPS, edges_of
from microbiome_assets.pipeline.steps.declaration import Step

# The lineage page opens with each group as one box, so these are the first words that it shows.
_GROUPS = {
    "raw": DATA_FOLDER.group_name,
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
    assets: list[dg.AssetsDefinition | dg.AssetSpec] = [DATA_FOLDER, folders_are_cohorts]
    for step in STEPS.values():
        spec = _spec(step, partitions[step.scope], fan_in)
        # As an external asset it is in no job or backfill, which most cohorts could never finish.
        assets.append(spec if is_fetched(step) else _asset(step, spec, partitions[step.scope]))
    return assets


def _spec(
    step: Step, partitions: dg.StaticPartitionsDefinition, fan_in: dg.StaticPartitionMapping
) -> dg.AssetSpec:
    upstream = {edge.step.name: edge.step.scope for edge in edges_of(step).values()}
    # Not as inputs, which Dagster would read whole, and also for a result that is reused.
    deps = [
        dg.AssetDep(name, partition_mapping=None if scope == step.scope else fan_in)
        for name, scope in upstream.items()
    ]
    if "files" in step.parameters and not is_fetched(step):
        deps.append(dg.AssetDep(DATA_FOLDER))
    return dg.AssetSpec(
        step.name,
        deps=deps,
        description=_description(step),
        group_name=_group(step),
        tags={"stage": step.stage},
        partitions_def=partitions,
        code_version=step.code,
        skippable=True,
    ).with_io_manager_key("results")


def _group(step: Step) -> str:
    # Apart, since what a cohort does not use would make its stage look unfinished.
    if is_fetched(step) and "ena" in step.manifest:
        return "ena_if_used"
    return _GROUPS.get(step.stage) or step.stage


def _description(step: Step) -> str:
    if is_fetched(step):
        return f"{step.description} It is made with `{fetcher_of(step).name}`, if at all."
    if step.when == "deep":
        return f"Slow, and so left out of *Materialize all*. {step.description}"
    return step.description + (reports_link() if step.stage == "reports" else "")


def _asset(
    step: Step, spec: dg.AssetSpec, partitions: dg.PartitionsDefinition
) -> dg.AssetsDefinition:
    # Dagster fails every check that a failed run selected, so ours select the asset alone.
    @dg.multi_asset(
        name=step.name, specs=[spec], check_specs=check_specs(step, partitions), can_subset=True
    )
    def asset(context: dg.AssetExecutionContext, project: ProjectResource) -> Iterator[Any]:
        if context.selected_asset_keys:
            yield from materialize(context, project.open(), step)

    return asset
