"""Edits that no run has taken up, as observed assets, so that Dagster calls results unsynced.

Dagster compares only the data versions of an asset's direct parents, then and now. So every asset
has one of these as a parent. It has a version only while the partition is not current: a digest
of the files would go on differing for each result that a run had no need to make again.
"""

from typing import Any

import dagster as dg

from microbiome_assets.digests import digest
from microbiome_assets.pipeline.definitions import history
from microbiome_assets.pipeline.definitions.jobs import job_name
from microbiome_assets.pipeline.planning.plan import Target, plan
from microbiome_assets.pipeline.project import Project
from microbiome_assets.pipeline.steps.catalogue import steps_of

EDITS = {"cohort": "cohort_edits", "dataset": "dataset_edits"}
_NONE = "There is no edit that a run has not taken up."


def edits_of(key: str) -> str:
    return EDITS[steps_of(key)[0].scope]


def status_of(target: Target) -> str:
    return f"{target.key} is {target.state}: {target.reason.rstrip('.')}."


def observe_edits(instance: dg.DagsterInstance, target: Target) -> None:
    if target.state == "current":
        _observe(instance, target.key, _NONE)
    else:
        version = target.edition or digest(target.reason)
        _observe(instance, target.key, status_of(target), version)


def take_up_edits(instance: dg.DagsterInstance, run: dg.DagsterRun, project: Project) -> None:
    key = run.tags[history.PARTITION_TAG]
    last = history.last_event(instance.fetch_observations, edits_of(key), key)
    if last is None or (last.version and _makes_all(run, project)):
        _observe(instance, key, _NONE)


def _makes_all(run: dg.DagsterRun, project: Project) -> bool:
    key = run.tags[history.PARTITION_TAG]
    if history.RECORD_TAG in run.tags:
        return False
    if history.PLAN_TAG in run.tags:
        return True
    if not run.asset_selection:
        return run.job_name == job_name(key)
    steps = plan(project, [key])[-1].steps
    return bool(steps) and set(map(dg.AssetKey, steps)) <= set(run.asset_selection)


def _observe(instance: dg.DagsterInstance, key: str, status: str, version: str = "") -> None:
    last = history.last_event(instance.fetch_observations, edits_of(key), key)
    if last is None or (last.version, last.metadata.get("status")) != (version, status):
        tags = {history.DATA_VERSION_TAG: version} if version else {}
        about: dict[str, Any] = {"metadata": {"status": status}, "partition": key, "tags": tags}
        # Staleness reads the first. Without the second, the partition's page is empty and missing.
        for kind in (dg.AssetObservation, dg.AssetMaterialization):
            instance.report_runless_asset_event(kind(edits_of(key), **about))
