"""The sensor that keeps the UI in agreement with `status`, whoever retrains and whenever."""

import json
import time
import uuid
from collections.abc import Sequence
from typing import Any

import dagster as dg

from microbiome_assets.digests import digest
from microbiome_assets.pipeline.definitions import history
from microbiome_assets.pipeline.definitions.automation import AUTOMATED_JOBS, SENSOR
from microbiome_assets.pipeline.definitions.data_folder import folder_events
from microbiome_assets.pipeline.definitions.edits import observe_edits
from microbiome_assets.pipeline.definitions.recording import Corrections
from microbiome_assets.pipeline.definitions.survey import (
    reload_definitions,
    run_request,
    survey,
    unloaded_keys,
)
from microbiome_assets.pipeline.planning.fingerprints import Fingerprints
from microbiome_assets.pipeline.planning.plan import Target
from microbiome_assets.pipeline.project import Project, dataset_of

# Dagster gives a tick a minute. What is left over is looked at in the next.
_TICK_SECONDS = 20
# Few at a time, so that a retraining does not queue behind a whole project's.
_RUNS_AT_ONCE = 4


def build_watcher(project: Project, loaded: Sequence[str]) -> dg.SensorDefinition:
    # So that everything is looked at again after a restart or a reload.
    load = uuid.uuid4().hex

    @dg.sensor(
        jobs=AUTOMATED_JOBS,
        minimum_interval_seconds=5,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def show_status(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Keeps these pages in agreement with `microbiome-assets status`. It computes nothing."""
        instance, deadline = context.instance, time.monotonic() + _TICK_SECONDS
        is_retraining = not history.is_turned_off(instance, SENSOR)
        unloaded = unloaded_keys(project, loaded)
        if unloaded and not is_retraining and reload_definitions():
            return dg.SensorResult(skip_reason=f"Reloading for {', '.join(sorted(unloaded))}.")
        busy = history.keys_in_flight(instance)
        found, prints = survey(project, instance, busy), Fingerprints(project)
        # What each key was like when the history was last seen to agree.
        agreed: dict[str, str] = json.loads(context.cursor or "{}")
        requests: list[dg.RunRequest] = []
        events: list[Any] = []
        if agreed.get("data/") != (now := digest([list(loaded), project.ignored_remarks()])):
            agreed["data/"] = now
            events += folder_events(project)
        # A dataset's results are recorded after its cohorts', or Dagster takes them for stale.
        coming = busy | {target.key for target in found.due if is_retraining}
        later = unloaded | coming | set(map(dataset_of, coming))
        for target in found.idle:
            if len(busy) + len(requests) >= _RUNS_AT_ONCE or time.monotonic() > deadline:
                break
            if target.key in later:
                continue
            now = digest([load, _standing(instance, target, loaded)])
            if agreed.get(target.key) == now:
                continue
            observe_edits(instance, target)
            wanted = Corrections(instance, prints, target)
            for evaluation in wanted.evaluations:
                history.report(instance, evaluation)
            tags = {history.RECORD_TAG: digest([now, wanted.assets, repr(wanted.checks)])}
            # A recording that did not help is not repeated.
            is_repeat = not agreed.pop(target.key, "") and history.was_last(
                instance, target.key, tags
            )
            if (wanted.assets or wanted.checks) and not is_repeat:
                requests.append(run_request(target.key, wanted.assets, tags, checks=wanted.checks))
                later.add(dataset_of(target.key))
            else:
                agreed[target.key] = now
        found.remarks += [f"{target.key} out of date: {target.reason}" for target in found.due]
        reason = None if requests else found.message
        return dg.SensorResult(requests, reason, json.dumps(agreed), asset_events=events)

    return show_status


def _standing(instance: dg.DagsterInstance, target: Target, cohorts: Sequence[str]) -> str:
    """Differs whenever what the UI should show of the target, or does show, may differ."""
    keys = [target.key, *(key for key in cohorts if dataset_of(key) == target.key)]
    runs = [history.last_attempt(instance, key) for key in keys]
    return repr([target, [run and run.run_id for run in runs]])
