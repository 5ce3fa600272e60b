"""The sensor and the schedule, which both start whatever the plan finds out of date."""

import os
import time
from collections.abc import Sequence
from urllib.parse import urlsplit

import dagster as dg
from filelock import FileLock, Timeout

from microbiome_assets.pipeline.addresses import UI_URL_VARIABLE
from microbiome_assets.pipeline.definitions import history
from microbiome_assets.pipeline.definitions.jobs import JOBS, job_name
from microbiome_assets.pipeline.definitions.metadata import describe
from microbiome_assets.pipeline.planning.plan import plan
from microbiome_assets.pipeline.project import Project, dataset_of
from microbiome_assets.pipeline.steps.catalogue import STEPS
from microbiome_assets.pipeline.storage.shelf import Shelf
from microbiome_assets.source_code import forget_code

LOCATION = "microbiome_assets"
# Files touched more recently than this may still be being copied.
SETTLE_SECONDS = 5.0


def build_sensor(project: Project, loaded: Sequence[str]) -> dg.SensorDefinition:
    @dg.sensor(jobs=JOBS, minimum_interval_seconds=5, default_status=dg.DefaultSensorStatus.RUNNING)
    def retrain_on_change(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Runs each cohort that was added or edited, and then its dataset."""
        requests, message = due_runs(project, loaded, context.instance)
        restored = [] if context.cursor else _forgotten(project, loaded, context.instance)
        return dg.SensorResult(
            requests, None if requests else message, "history restored", asset_events=restored
        )

    return retrain_on_change


def build_schedules(project: Project, loaded: Sequence[str]) -> list[dg.ScheduleDefinition]:
    """A schedule drives one job, so cohorts are checked at night and datasets towards morning."""

    def nightly(job: str, hour: int) -> dg.ScheduleDefinition:
        @dg.schedule(f"0 {hour} * * *", name=f"nightly_{job}", job_name=job)
        def schedule(context: dg.ScheduleEvaluationContext) -> list[dg.RunRequest] | dg.SkipReason:
            """Retrains what has changed, for projects that turn the sensor off."""
            requests, message = due_runs(project, loaded, context.instance)
            return [r for r in requests if r.job_name == job] or dg.SkipReason(message)

        return schedule

    return [nightly(job.name, hour) for job, hour in zip(JOBS, (1, 5), strict=True)]


def due_runs(
    project: Project, loaded: Sequence[str], instance: dg.DagsterInstance
) -> tuple[list[dg.RunRequest], str]:
    """The runs to start now, and what to say if there are none."""
    try:
        with FileLock(project.lock_path("run"), blocking=False):
            history.close_abandoned_commands(instance)
    except Timeout:
        return [], "A `microbiome-assets run` is at work."
    if history.backfill_in_flight(instance):
        return [], "A backfill is at work."
    busy = history.keys_in_flight(instance)
    unloaded = sorted(set(project.cohort_keys()) ^ set(loaded))
    messages = []
    if unloaded:
        if _reload():
            return [], f"Reloading for {', '.join(unloaded)}."
        messages.append(f"Waiting for a reload of the definitions: {', '.join(unloaded)}.")
        busy |= {*unloaded, *map(dataset_of, unloaded)}
    # Runs load the code that is on disk now, which an upgrade may have changed since this loaded.
    forget_code()
    for step in STEPS.values():
        step.forget_code()
    requests = []
    for target in plan(project, busy=busy):
        if target.state in ("failed", "waiting"):
            messages.append(f"{target.key} {target.state}: {target.reason}")
        elif not target.steps or 0 <= time.time() - target.changed < SETTLE_SECONDS:
            continue
        elif history.last_attempt_broke(instance, target.key, target.fingerprint):
            messages.append(f"{target.key} failed: see its last run.")
        else:
            requests.append(
                dg.RunRequest(
                    job_name=job_name(target.key),
                    partition_key=target.key,
                    asset_selection=[dg.AssetKey(name) for name in target.steps],
                    tags={history.PLAN_TAG: target.fingerprint},
                )
            )
    return requests, " | ".join(messages) or "Nothing has changed."


def _reload() -> bool:
    """Ask the webserver to list the partitions again."""
    from dagster_graphql import (
        DagsterGraphQLClient,
        DagsterGraphQLClientError,
        ReloadRepositoryLocationStatus,
    )

    address = urlsplit(os.environ.get(UI_URL_VARIABLE, "http://127.0.0.1:3000"))
    try:
        client = DagsterGraphQLClient(
            address.hostname or "", address.port, use_https=address.scheme == "https", timeout=45
        )
        outcome = client.reload_repository_location(LOCATION)
    except (DagsterGraphQLClientError, OSError):
        return False
    return outcome.status == ReloadRepositoryLocationStatus.SUCCESS


def _forgotten(
    project: Project, cohorts: Sequence[str], instance: dg.DagsterInstance
) -> list[dg.AssetMaterialization]:
    """Stored results that a new or lost history does not know, so that the UI shows them."""
    keys = {"cohort": set(cohorts), "dataset": set(map(dataset_of, cohorts))}
    events = []
    for step in STEPS.values():
        known = instance.get_materialized_partitions(dg.AssetKey(step.name))
        for key in sorted(keys[step.scope] - known):
            shelf = Shelf(project, key, step.name)
            if record := shelf.record():
                metadata = describe(shelf, record)
                events.append(dg.AssetMaterialization(step.name, metadata=metadata, partition=key))
    return events
