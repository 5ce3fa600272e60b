"""Each step as a partitioned Dagster asset with its checks."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import dagster as dg

from microbiome_assets.cohorts.findings import CHECKS, BlockedError
from microbiome_assets.digests import digest
from microbiome_assets.errors import UserError
from microbiome_assets.pipeline.definitions.history import OVERTAKEN_TAG, PLAN_TAG
from microbiome_assets.pipeline.definitions.metadata import reports_link
from microbiome_assets.pipeline.definitions.resources import ProjectResource
from microbiome_assets.pipeline.execution import InputsChangedError, make
from microbiome_assets.pipeline.planning.sources import cohort_source
from microbiome_assets.pipeline.project import dataset_of
from microbiome_assets.pipeline.steps.catalogue import STEPS, edges_of
from microbiome_assets.pipeline.steps.declaration import Step


def partitions_of(cohorts: Sequence[str]) -> dict[str, dg.StaticPartitionsDefinition]:
    """By scope. Only static partitions with a static mapping give right staleness and backfills."""
    return {
        "cohort": dg.StaticPartitionsDefinition(list(cohorts)),
        "dataset": dg.StaticPartitionsDefinition(sorted({dataset_of(key) for key in cohorts})),
    }


def build_assets(cohorts: Sequence[str]) -> list[dg.AssetsDefinition]:
    partitions = partitions_of(cohorts)
    fan_in = dg.StaticPartitionMapping({key: dataset_of(key) for key in cohorts})
    return [_asset(step, partitions[step.scope], fan_in) for step in STEPS.values()]


def _asset(
    step: Step, partitions: dg.StaticPartitionsDefinition, fan_in: dg.StaticPartitionMapping
) -> dg.AssetsDefinition:
    upstream = {edge.step.name: edge.step.scope for edge in edges_of(step).values()}

    @dg.asset(
        name=step.name,
        # One group, since the lineage page opens with several of them folded shut.
        group_name="microbiome",
        tags={"stage": step.stage},
        description=step.description + (reports_link() if step.stage == "reports" else ""),
        partitions_def=partitions,
        # Not as inputs, which Dagster would read whole, and also for a result that is reused.
        deps=[
            dg.AssetDep(name, partition_mapping=None if scope == step.scope else fan_in)
            for name, scope in upstream.items()
        ],
        check_specs=_check_specs(step, partitions),
        code_version=step.code,
        io_manager_key="results",
    )
    def asset(context: dg.AssetExecutionContext, project: ProjectResource) -> Iterator[Any]:
        key, folder, is_needed = context.partition_key, project.open(), True
        try:
            if step.needed_by:
                source = cohort_source(folder, key)
                is_needed = source.needs(step)
                if not (is_needed or source.tries(step)):
                    raise UserError(
                        "This cohort does not need it, and it has no accession or is offline."
                    )
            # A planned run skips what is current after all; a click in the UI remakes it.
            made = make(folder, key, step, reuse=PLAN_TAG in context.run.tags)
        except UserError as error:
            if not is_needed:
                # With no output at all, Dagster would skip the steps that can do without it.
                yield dg.MaterializeResult(value=None, metadata={"not fetched": str(error)})
                return
            if isinstance(error, InputsChangedError):
                context.instance.add_run_tags(context.run.run_id, {OVERTAKEN_TAG: "true"})
            if isinstance(error, BlockedError) and error.finding.check in step.checks:
                yield _check_result(error.finding.check, False, error.finding.message)
            raise dg.Failure(str(error), allow_retries=False) from None
        yield dg.MaterializeResult(
            value=made, data_version=dg.DataVersion(digest(made.record.contents))
        )
        for check in step.checks:
            found = [finding for finding in made.record.findings if finding["check"] == check]
            failed = [finding for finding in found if not finding["passed"]]
            message = " ".join(finding["message"] for finding in failed or found)
            yield _check_result(check, not failed, message or "Nothing found.")

    return asset


def _check_specs(step: Step, partitions: dg.PartitionsDefinition) -> list[dg.AssetCheckSpec]:
    # Without partitions, a cohort that passes would hide one that fails.
    with warnings.catch_warnings(action="ignore", category=dg.PreviewWarning):
        return [
            dg.AssetCheckSpec(
                check,
                asset=step.name,
                description=CHECKS[check][1],
                blocking=_blocks(check),
                partitions_def=partitions,
            )
            for check in step.checks
        ]


def _check_result(check: str, passed: bool, message: str) -> dg.AssetCheckResult:
    return dg.AssetCheckResult(
        check_name=check,
        passed=passed,
        severity=dg.AssetCheckSeverity.ERROR if _blocks(check) else dg.AssetCheckSeverity.WARN,
        metadata={"finding": dg.MetadataValue.text(message)},
    )


def _blocks(check: str) -> bool:
    return CHECKS[check][0] == "blocking"
