"""The code location that `workspace.yaml` names. Loading lists folders and opens no user file."""

import os
from functools import lru_cache
from pathlib import Path

import dagster as dg

from microbiome_assets.pipeline.addresses import BROKER_VARIABLE
from microbiome_assets.pipeline.definitions.assets import build_assets
from microbiome_assets.pipeline.definitions.automation import build_schedules, build_sensor
from microbiome_assets.pipeline.definitions.jobs import JOBS, job_of
from microbiome_assets.pipeline.definitions.resources import ProjectResource, ResultsIOManager
from microbiome_assets.pipeline.definitions.watching import build_watcher
from microbiome_assets.pipeline.project import Project


def build_defs(project: Project, cohorts: list[str] | None = None) -> dg.Definitions:
    cohorts = project.cohort_keys() if cohorts is None else cohorts
    resource = ProjectResource(root=str(project.root))
    return dg.Definitions(
        assets=build_assets(cohorts),
        resources={"project": resource, "results": ResultsIOManager(project=resource)},
        jobs=JOBS,
        sensors=[build_sensor(project, cohorts), build_watcher(project, cohorts)],
        schedules=build_schedules(project, cohorts),
        executor=_executor(),
    )


def load_job(root: str, name: str, steps: list[str], cohorts: list[str]) -> dg.JobDefinition:
    """A job of just these steps, from arguments that can be sent to another process."""
    return _job(root, name, tuple(steps), tuple(cohorts))


# Dagster asks three times for each run, and a launcher makes many runs.
@lru_cache(maxsize=8)
def _job(
    root: str, name: str, steps: tuple[str, ...], cohorts: tuple[str, ...]
) -> dg.JobDefinition:
    whole = build_defs(Project(Path(root)), list(cohorts))
    return dg.Definitions(
        whole.assets, jobs=[job_of(name, steps)], resources=whole.resources, executor=whole.executor
    ).resolve_job_def(name)


def _executor() -> dg.ExecutorDefinition:
    if os.environ.get(BROKER_VARIABLE):
        from microbiome_assets.pipeline.definitions.cluster import celery_steps

        return celery_steps()
    # A process a step would spend longer importing libraries than most steps take.
    return dg.in_process_executor


@dg.definitions
def defs() -> dg.Definitions:
    return build_defs(Project.from_environment())
