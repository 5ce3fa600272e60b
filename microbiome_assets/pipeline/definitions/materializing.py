"""What one asset does in a run, and the events that it leaves in Dagster's history."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from microbiome_assets.cohorts.findings import BlockedError
from microbiome_assets.digests import digest
from microbiome_assets.errors import UserError
from microbiome_assets.pipeline.definitions import history
from microbiome_assets.pipeline.definitions.checks import (
    UP_TO_DATE,
    check_results,
    checks_of,
    outcome,
)
from microbiome_assets.pipeline.definitions.metadata import describe
from microbiome_assets.pipeline.execution import InputsChangedError, make, plain_message, recall
from microbiome_assets.pipeline.planning.fetching import fetched_by
from microbiome_assets.pipeline.planning.sources import Source, read_source
from microbiome_assets.pipeline.project import Project
from microbiome_assets.pipeline.steps.catalogue import STEPS
from microbiome_assets.pipeline.steps.declaration import Step
from microbiome_assets.pipeline.storage.shelf import Made, Shelf

# Dagster logs no materialization for an output with this. With no output, it would skip the
# steps that can do without this one.
_NOT_MADE = {"__source_asset_observation__": True}


def materialize(context: dg.AssetExecutionContext, project: Project, step: Step) -> Iterator[Any]:
    source = None
    try:
        source = read_source(project, context.partition_key)
        for fetched in fetched_by(step):
            yield from _fetch(context, project, source, fetched)
        reuse = history.PLAN_TAG in context.run.tags
        made = _result(context, project, step, reuse=reuse) if source.needs(step) else None
    except Exception as error:
        tags = {history.PROBLEM_TAG + step.name: digest(plain_message(error))}
        if isinstance(error, InputsChangedError):
            tags[history.RESUMABLE_TAG] = "overtaken by an edit"
        context.instance.add_run_tags(context.run.run_id, tags)
        if not isinstance(error, UserError):
            raise
        check = error.finding.check if isinstance(error, BlockedError) else ""
        if source is None or check in checks_of(step):
            failed = outcome(False, str(error), is_error=True)
            name = UP_TO_DATE if source is None else check
            yield _reported(context, dg.AssetCheckResult(check_name=name, **failed))
        raise dg.Failure(str(error), allow_retries=False) from None
    if made is None:
        context.instance.add_run_tags(context.run.run_id, {history.LEFT_OUT_TAG: "true"})
        # Dagster keeps a partition that once failed as failed, until it works them out anew.
        context.instance.wipe_asset_cached_status([context.asset_key])
        yield dg.MaterializeResult(value=None, metadata=_NOT_MADE)
        return
    yield dg.MaterializeResult(value=made, data_version=dg.DataVersion(made.record.version))
    for result in check_results(step, made.record):
        yield _reported(context, result)


def _result(
    context: dg.AssetExecutionContext, project: Project, step: Step, *, reuse: bool
) -> Made | None:
    """A planned run may `reuse` what is current after all; a click in the UI remakes it."""
    key = context.partition_key
    if history.RECORD_TAG in context.run.tags:
        return recall(project, key, step)
    if step.when == "deep" and not reuse and _starts_from_the_files(context.run):
        context.log.warning(f"{step.name} is slow, and left out. The job slow_analyses makes it.")
        return recall(project, key, step, failures=False)
    return make(project, key, step, reuse=reuse)


def _starts_from_the_files(run: dg.DagsterRun) -> bool:
    selected = run.asset_selection or ()
    return any(dg.AssetKey(s.name) in selected for s in STEPS.values() if s.stage == "raw")


def _fetch(
    context: dg.AssetExecutionContext, project: Project, source: Source, step: Step
) -> Iterator[dg.AssetMaterialization]:
    if not (source.needs(step) or source.tries(step)):
        return
    try:
        made = _result(context, project, step, reuse=True)
    except UserError as error:
        if source.needs(step):
            raise
        context.log.warning(f"{step.name} was not fetched, and nothing needs it. {error}")
        return
    if made:
        shelf = Shelf(project, source.key, step.name)
        metadata = describe(shelf, shelf.store(made))
        tags = {history.DATA_VERSION_TAG: made.record.version}
        yield dg.AssetMaterialization(step.name, metadata=metadata, partition=source.key, tags=tags)


def _reported(
    context: dg.AssetExecutionContext, result: dg.AssetCheckResult
) -> dg.AssetCheckResult | dg.AssetCheckEvaluation:
    """Dagster warns of a result for a check that is not selected, and not of an evaluation."""
    if any(key.name == result.check_name for key in context.selected_asset_check_keys):
        return result
    return result.to_asset_check_evaluation(context.get_step_execution_context())
