"""Dagster's record of runs: opening it, and reading what is in flight and how the last ended."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import dagster as dg
import yaml
from filelock import FileLock

from microbiome_assets.atomic import write_text
from microbiome_assets.errors import UserError
from microbiome_assets.pipeline.planning.plan import Target
from microbiome_assets.pipeline.privacy import dagster_settings, plain_dagster_home
from microbiome_assets.pipeline.project import Project

PARTITION_TAG = "dagster/partition"
DATA_VERSION_TAG = "dagster/data_version"
PLAN_TAG = "microbiome-assets/plan"
EDITION_TAG = "microbiome-assets/edition"
COMMAND_TAG = "microbiome-assets/command"
# On a run that computes nothing, and tells the history what is stored.
RECORD_TAG = "microbiome-assets/records-stored-results"
# On a run that ended through no fault of its own, and at nobody's wish.
RESUMABLE_TAG = "microbiome-assets/resumable"
# Followed by an asset's name. Its value is a digest of the message with which that failed.
PROBLEM_TAG = "microbiome-assets/failed-"

_UNDER_WAY = [
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
    dg.DagsterRunStatus.CANCELING,
]
_UNFINISHED = [dg.DagsterRunStatus.QUEUED, dg.DagsterRunStatus.NOT_STARTED, *_UNDER_WAY]


@dataclass(frozen=True)
class AssetEvent:
    """A materialization or an observation. Later ones have higher numbers."""

    number: int
    run_id: str
    timestamp: float
    version: str
    metadata: dict[str, Any]


def open_history(project: Project) -> dg.DagsterInstance:
    """The project's own instance, configured by its `dagster.yaml`."""
    # Processes that set up an empty home at the same time corrupt it.
    with FileLock(project.lock_path("history")):
        home = plain_dagster_home(project)
        settings = dagster_settings(project)
        # By the variable, so that the file stays right in a project that is moved or copied.
        portable = _event_log(settings, {"env": "DAGSTER_HOME"})
        write_text(home / "dagster.yaml", yaml.safe_dump(settings | portable))
        try:
            instance = dg.DagsterInstance.local_temp(str(home), _event_log(settings, str(home)))
        except dg.DagsterInvalidConfigError as error:
            reason = " ".join(str(error).split())
            raise UserError(f"Correct {project.root / 'dagster.yaml'}. {reason}") from None
        instance.get_runs_count()
        instance.all_asset_keys()
        return instance


def _event_log(settings: Mapping[str, Any], home: object) -> dict[str, Any]:
    """The setting that names our event log, unless the user has chosen a storage."""
    if "storage" in settings or "event_log_storage" in settings:
        return {}
    module = "microbiome_assets.pipeline.definitions.event_log"
    own = {"module": module, "class": "EventLog", "config": {"base_dir": home}}
    return {"event_log_storage": own}


def plan_tags(target: Target) -> dict[str, str]:
    return {PLAN_TAG: target.fingerprint, EDITION_TAG: target.edition}


def keys_in_flight(instance: dg.DagsterInstance, recordings: bool = True) -> set[str]:
    """The partitions of unfinished runs."""
    runs = instance.get_runs(dg.RunsFilter(statuses=_UNFINISHED))
    counted = [run.tags for run in runs if recordings or RECORD_TAG not in run.tags]
    return {tags[PARTITION_TAG] for tags in counted if PARTITION_TAG in tags}


def backfill_in_flight(instance: dg.DagsterInstance) -> bool:
    return any(b.status.value == "REQUESTED" for b in instance.get_backfills(limit=20))


def is_turned_off(instance: dg.DagsterInstance, sensor: str) -> bool:
    states = instance.all_instigator_state()
    return any(s.instigator_name == sensor and s.status.value == "STOPPED" for s in states)


def last_attempt(instance: dg.DagsterInstance, key: str) -> dg.DagsterRun | None:
    """The partition's last run that was to compute something."""
    cursor = None
    while runs := instance.get_runs(dg.RunsFilter(tags={PARTITION_TAG: key}), cursor, limit=1):
        if RECORD_TAG not in runs[0].tags:
            return runs[0]
        cursor = runs[0].run_id
    return None


def last_event(
    fetch: Callable[..., dg.EventRecordsResult], asset: str, key: str, before: int | None = None
) -> AssetEvent | None:
    where = dg.AssetRecordsFilter(
        dg.AssetKey(asset), asset_partitions=[key], before_storage_id=before
    )
    for record in fetch(where, limit=1).records:
        if event := record.asset_materialization or record.asset_observation:
            version = (event.tags or {}).get(DATA_VERSION_TAG, "")
            metadata = {name: entry.value for name, entry in event.metadata.items()}
            return AssetEvent(record.storage_id, record.run_id, record.timestamp, version, metadata)
    return None


def report(instance: dg.DagsterInstance, evaluation: dg.AssetCheckEvaluation) -> None:
    """Add it to its partition's last run: outside a run, Dagster takes only one for each check."""
    runs = instance.get_runs(
        dg.RunsFilter(tags={PARTITION_TAG: str(evaluation.partition)}), limit=1
    )
    event = dg.DagsterEvent(
        dg.DagsterEventType.ASSET_CHECK_EVALUATION.value,
        runs[0].job_name if runs else "",
        event_specific_data=evaluation,
    )
    instance.report_dagster_event(event, runs[0].run_id if runs else "")


def was_last(instance: dg.DagsterInstance, key: str, tags: Mapping[str, str]) -> bool:
    runs = instance.get_runs(dg.RunsFilter(tags={PARTITION_TAG: key}), limit=1)
    return any(tags.items() <= run.tags.items() for run in runs)


def failed_runs(instance: dg.DagsterInstance, key: str) -> list[dg.DagsterRun]:
    """The latest, newest first."""
    failed = dg.RunsFilter(tags={PARTITION_TAG: key}, statuses=[dg.DagsterRunStatus.FAILURE])
    return list(instance.get_runs(failed, limit=10))


def obstacle(instance: dg.DagsterInstance, target: Target) -> str:
    """Why the target's last run forbids starting it again unasked, if it does."""
    run = last_attempt(instance, target.key)
    if run is None or RESUMABLE_TAG in run.tags:
        return ""
    # As when memory ran out, which leaves no note beside the results.
    if run.status == dg.DagsterRunStatus.FAILURE and run.tags.get(PLAN_TAG) == target.fingerprint:
        return "failed: see its last run."
    if run.status != dg.DagsterRunStatus.CANCELED:
        return ""
    if EDITION_TAG not in run.tags:
        # A run that was launched by hand does not say what files it was for.
        instance.add_run_tags(run.run_id, {EDITION_TAG: target.edition})
    if run.tags.get(EDITION_TAG, target.edition) == target.edition:
        return "was terminated, and stays stopped until its files or settings change."
    return ""


def close_abandoned_commands(instance: dg.DagsterInstance, alive: str = "") -> None:
    """Close the runs of every `run` command but the one that is `alive`."""
    for run in instance.get_runs(dg.RunsFilter(statuses=_UNFINISHED)):
        if run.tags.get(COMMAND_TAG, alive) != alive:
            _close(instance, run, "The command that started this run was stopped.")


def close_abandoned_ui_runs(instance: dg.DagsterInstance) -> None:
    for run in instance.get_runs(dg.RunsFilter(statuses=_UNDER_WAY)):
        if COMMAND_TAG not in run.tags:
            _close(instance, run, "The UI that started this run was stopped.")


def _close(instance: dg.DagsterInstance, run: dg.DagsterRun, why: str) -> None:
    if run.status != dg.DagsterRunStatus.CANCELING:
        instance.add_run_tags(run.run_id, {RESUMABLE_TAG: "interrupted"})
    instance.report_run_canceled(run, why)
