"""Dagster's record of runs: opening it, and reading what is in flight."""

import dagster as dg
from filelock import FileLock

from microbiome_assets.atomic import write_text
from microbiome_assets.errors import UserError
from microbiome_assets.pipeline.privacy import dagster_settings, plain_dagster_home
from microbiome_assets.pipeline.project import Project

PARTITION_TAG = "dagster/partition"
PLAN_TAG = "microbiome-assets/plan"
COMMAND_TAG = "microbiome-assets/command"
OVERTAKEN_TAG = "microbiome-assets/overtaken-by-an-edit"

_UNDER_WAY = [
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
    dg.DagsterRunStatus.CANCELING,
]
_UNFINISHED = [dg.DagsterRunStatus.QUEUED, dg.DagsterRunStatus.NOT_STARTED, *_UNDER_WAY]


def open_history(project: Project) -> dg.DagsterInstance:
    """The project's own instance, configured by its `dagster.yaml`."""
    # Processes that set up an empty home at the same time corrupt it.
    with FileLock(project.lock_path("history")):
        home = plain_dagster_home(project)
        write_text(home / "dagster.yaml", dagster_settings(project))
        try:
            instance = dg.DagsterInstance.from_config(str(home))
        except dg.DagsterInvalidConfigError as error:
            reason = " ".join(str(error).split())
            raise UserError(f"Correct {project.root / 'dagster.yaml'}. {reason}") from None
        instance.get_runs_count()
        instance.all_asset_keys()
        return instance


def keys_in_flight(instance: dg.DagsterInstance) -> set[str]:
    """The partitions of unfinished runs."""
    runs = instance.get_runs(dg.RunsFilter(statuses=_UNFINISHED))
    return {run.tags[PARTITION_TAG] for run in runs if PARTITION_TAG in run.tags}


def backfill_in_flight(instance: dg.DagsterInstance) -> bool:
    return any(b.status.value == "REQUESTED" for b in instance.get_backfills(limit=20))


def last_attempt_broke(instance: dg.DagsterInstance, key: str, fingerprint: str) -> bool:
    """Whether this very work ended a run that could leave no note, as when memory ran out."""
    runs = instance.get_runs(dg.RunsFilter(tags={PARTITION_TAG: key}), limit=1)
    return any(
        run.status == dg.DagsterRunStatus.FAILURE and run.tags.get(PLAN_TAG) == fingerprint
        for run in runs
        if OVERTAKEN_TAG not in run.tags
    )


def close_abandoned_commands(instance: dg.DagsterInstance, alive: str = "") -> None:
    """Close the runs of every `run` command but the one that is `alive`."""
    for run in instance.get_runs(dg.RunsFilter(statuses=_UNFINISHED)):
        if run.tags.get(COMMAND_TAG, alive) != alive:
            instance.report_run_canceled(run, "The command that started this run was stopped.")


def close_abandoned_ui_runs(instance: dg.DagsterInstance) -> None:
    for run in instance.get_runs(dg.RunsFilter(statuses=_UNDER_WAY)):
        if COMMAND_TAG not in run.tags:
            instance.report_run_canceled(run, "The UI that started this run was stopped.")
