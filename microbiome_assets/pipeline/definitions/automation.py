"""The sensor and the schedules, which start whatever the plan finds out of date."""

from collections.abc import Sequence

import dagster as dg

from microbiome_assets.pipeline.definitions import history
from microbiome_assets.pipeline.definitions.jobs import JOBS, job_name
from microbiome_assets.pipeline.definitions.survey import (
    Survey,
    is_at_rest,
    reload_definitions,
    run_request,
    survey,
    unloaded_keys,
)
from microbiome_assets.pipeline.definitions.uncomputed import assets_of
from microbiome_assets.pipeline.planning.plan import Target
from microbiome_assets.pipeline.project import Project

SENSOR = "retrain_on_change"
# A schedule drives one job, so cohorts are checked at night and datasets towards morning.
_HOURS = {"cohorts": 1, "datasets": 5}
AUTOMATED_JOBS = [job for job in JOBS if job.name in _HOURS]


def build_sensor(project: Project, loaded: Sequence[str]) -> dg.SensorDefinition:
    @dg.sensor(
        name=SENSOR,
        jobs=AUTOMATED_JOBS,
        # Dagster looks every five seconds, and would often find five not quite over.
        minimum_interval_seconds=4,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def sensor(context: dg.SensorEvaluationContext) -> list[dg.RunRequest] | dg.SkipReason:
        """Runs each cohort that was added or edited, and then its dataset."""
        unloaded = unloaded_keys(project, loaded)
        names = ", ".join(sorted(unloaded))
        if unloaded and reload_definitions():
            return dg.SkipReason(f"Reloading for {names}.")
        if not unloaded and is_at_rest(project):
            return dg.SkipReason(Survey().message)
        found = survey(project, context.instance, history.keys_in_flight(context.instance))
        if unloaded:
            found.remarks.insert(0, f"Waiting for a reload of the definitions: {names}.")
        requests = [_request(project, target) for target in found.due if target.key not in unloaded]
        return requests or dg.SkipReason(found.message)

    return sensor


def build_schedules(project: Project, loaded: Sequence[str]) -> list[dg.ScheduleDefinition]:
    def nightly(job: str, hour: int) -> dg.ScheduleDefinition:
        @dg.schedule(f"0 {hour} * * *", name=f"nightly_{job}", job_name=job)
        def schedule(context: dg.ScheduleEvaluationContext) -> list[dg.RunRequest] | dg.SkipReason:
            """Retrains what has changed, for projects that turn the sensor off."""
            # The next chance is a day away, so this waits for no reload and no mere recording.
            busy = history.keys_in_flight(context.instance, recordings=False)
            found, requests = survey(project, context.instance, busy), []
            unloaded = unloaded_keys(project, loaded)
            for target in found.due:
                if (own := job_name(target.key)) == job:
                    request = _request(project, target, is_loaded=target.key not in unloaded)
                    # Several runs of one tick need keys. Unlike a sensor's, these last a tick.
                    requests.append(request.with_replaced_attrs(run_key=target.key))
                else:
                    found.remarks.append(f"{target.key} is out of date, and left to nightly_{own}.")
            return requests or dg.SkipReason(found.message)

        return schedule

    return [nightly(job, hour) for job, hour in _HOURS.items()]


def _request(project: Project, target: Target, is_loaded: bool = True) -> dg.RunRequest:
    assets = assets_of(project, target)
    return run_request(target.key, assets, history.plan_tags(target), is_loaded=is_loaded)
