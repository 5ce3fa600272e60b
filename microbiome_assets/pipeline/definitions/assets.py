"""Each step as a partitioned Dagster asset with its checks."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import dagster as dg

from microbiome_assets.cohorts.findings import CHECKS, BlockedError
from microbiome_assets.errors import UserError
from microbiome_assets.pipeline.definitions.history import OVERTAKEN_TAG, PLAN_TAG
from microbiome_assets.pipeline.definitions.metadata import describe, reports_link
from microbiome_assets.pipeline.execution import InputsChangedError, materialize
from microbiome_assets.pipeline.planning.sources import ANALYSIS_CODE, REPORT_CODE, code_version
from microbiome_assets.pipeline.project import Project, dataset_of
from microbiome_assets.pipeline.steps.catalogue import STEPS
from microbiome_assets.pipeline.steps.declaration import Step
from microbiome_assets.pipeline.storage.shelf import Shelf


def build_assets(project: Project, cohorts: Sequence[str]) -> list[dg.AssetsDefinition]:
    # Only static partitions with a static mapping give right staleness and backfills.
    partitions = {
        "cohort": dg.StaticPartitionsDefinition(list(cohorts)),
        "dataset": dg.StaticPartitionsDefinition(sorted({dataset_of(key) for key in cohorts})),
    }
    fan_in = dg.StaticPartitionMapping({key: dataset_of(key) for key in cohorts})
    return [_asset(project, step, partitions[step.scope], fan_in) for step in STEPS.values()]


def _asset(
    project: Project,
    step: Step,
    partitions: dg.StaticPartitionsDefinition,
    fan_in: dg.StaticPartitionMapping,
) -> dg.AssetsDefinition:
    @dg.asset(
        name=step.name,
        # One group, since the lineage page opens with several of them folded shut.
        group_name="microbiome",
        tags={"stage": step.stage},
        description=step.description + (reports_link() if step.is_report else ""),
        partitions_def=partitions,
        deps=[
            dg.AssetDep(name, partition_mapping=None if STEPS[name].scope == step.scope else fan_in)
            for name in (*step.needs, *step.uses)
        ],
        check_specs=_check_specs(step, partitions),
        code_version=code_version(REPORT_CODE if step.is_report else ANALYSIS_CODE),
        output_required=step.when != "optional",
    )
    def asset(context: dg.AssetExecutionContext) -> Iterator[Any]:
        key = context.partition_key
        try:
            # A planned run skips what another run has made meanwhile; a click in the UI remakes it.
            record = materialize(project, key, step, reuse=PLAN_TAG in context.run.tags)
        except UserError as error:
            if step.when == "optional":
                context.log.warning(f"{step.name} is skipped for {key}: {error}")
                return
            if isinstance(error, InputsChangedError):
                context.instance.add_run_tags(context.run.run_id, {OVERTAKEN_TAG: "true"})
            if isinstance(error, BlockedError) and error.finding.check in step.checks:
                yield _check_result(error.finding.check, False, error.finding.message)
            raise dg.Failure(str(error), allow_retries=False) from None
        yield dg.MaterializeResult(
            metadata=describe(Shelf(project, key, step.name), record),
            data_version=dg.DataVersion(record.fingerprint),
        )
        for check in step.checks:
            found = [finding for finding in record.findings if finding["check"] == check]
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
