"""What one asset does in a run, and the events that it leaves in Dagster's history."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from microbiome_assets.cohorts.findings import BlockedError
from microbiome_assets.digests import digest
from microbiome_assets.errors import UserError
from microbiome_assets.pipeline.definitions import history
from microbiome_assets.pipeline.definitions.checks import UP_TO_DATE, check_results, outcome
from microbiome_assets.pipeline.definitions.metadata import describe
from microbiome_assets.pipeline.definitions.uncomputed import NOT_COMPUTED, why_not_computed
from microbiome_assets.pipeline.execution import InputsChangedError, make, plain_message, recall
from microbiome_assets.pipeline.planning.sources import Source, read_source
from microbiome_assets.pipeline.project import Project
from microbiome_assets.pipeline.steps.catalogue import STEPS
from microbiome_assets.pipeline.steps.declaration import Step
from microbiome_assets.pipeline.storage.shelf import Made, Shelf


def materialize(context: dg.AssetExecutionContext, project: Project, step: Step) -> Iterator[Any]:
    source = None
    try:
        source = read_source(project, context.partition_key)
        made = _result(context, project, source, step)
    except Exception as error:
        tags = {history.PROBLEM_TAG + step.name: digest(plain_message(error))}
        if isinstance(error, InputsChangedError):
            tags[history.RESUMABLE_TAG] = "overtaken by an edit"
        context.instance.add_run_tags(context.run.run_id, tags)
        if not isinstance(error, UserError):
            raise
        check = error.finding.check if isinstance(error, BlockedError) else ""
        if source is None or check in step.checks:
            name = UP_TO_DATE if source is None else check
            yield _reported(context, name, outcome(False, str(error), is_error=True))
        raise dg.Failure(str(error), allow_retries=False) from None
    if made:
        yield _output(context, Shelf(project, source.key, step.name), made)
        for name, found in check_results(step, made.record).items():
            yield _reported(context, name, found)
    elif reason := why_not_computed(source, step):
        version = dg.DataVersion(NOT_COMPUTED)
        yield dg.MaterializeResult(metadata={NOT_COMPUTED: reason}, data_version=version)
        yield _reported(context, UP_TO_DATE, outcome(not source.needs(step), reason))


def computes(run: dg.DagsterRun, source: Source, step: Step) -> bool:
    """Whether the run, which has selected this step, is to compute it."""
    if history.RECORD_TAG in run.tags or not (source.needs(step) or source.tries(step)):
        return False
    return step.when != "deep" or history.PLAN_TAG in run.tags or not _starts_from_the_files(run)


def _result(
    context: dg.AssetExecutionContext, project: Project, source: Source, step: Step
) -> Made | None:
    if not (source.needs(step) or source.tries(step)):
        return None
    try:
        if computes(context.run, source, step):
            # A planned run reuses what is current after all. A click in the UI remakes it.
            return make(project, source.key, step, reuse=history.PLAN_TAG in context.run.tags)
        return recall(project, source.key, step, failures=history.RECORD_TAG in context.run.tags)
    except UserError as error:
        if source.needs(step):
            raise
        context.log.warning(f"{step.name} was not fetched, and nothing needs it. {error}")
        return None


def _starts_from_the_files(run: dg.DagsterRun) -> bool:
    selected = run.asset_selection or ()
    return any(dg.AssetKey(s.name) in selected for s in STEPS.values() if s.stage == "raw")


def _output(context: dg.AssetExecutionContext, shelf: Shelf, made: Made) -> dg.MaterializeResult:
    version = dg.DataVersion(made.record.version)
    if not made.record.folder:
        return dg.MaterializeResult(value=made, data_version=version)
    # It is stored already. Through the IO manager or the output, its figure would be logged twice.
    context.add_asset_metadata(describe(shelf, made.record))
    return dg.MaterializeResult(data_version=version)


def _reported(
    context: dg.AssetExecutionContext, check: str, found: dict[str, Any]
) -> dg.AssetCheckResult | dg.AssetCheckEvaluation:
    """Dagster warns of a result for a check that is not selected, and not of an evaluation."""
    result = dg.AssetCheckResult(check_name=check, **found)
    if any(key.name == check for key in context.selected_asset_check_keys):
        return result
    return result.to_asset_check_evaluation(context.get_step_execution_context())
