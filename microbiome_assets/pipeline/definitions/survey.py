"""The plan as the sensors and the schedules see it: beside the runs that Dagster knows of."""

import os
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from urllib.parse import urlsplit

import dagster as dg
from filelock import FileLock, Timeout

from microbiome_assets import source_code
from microbiome_assets.pipeline.addresses import DEFAULT_UI_PORT, UI_URL_VARIABLE, local_url
from microbiome_assets.pipeline.definitions import history
from microbiome_assets.pipeline.definitions.jobs import job_name
from microbiome_assets.pipeline.planning.plan import Target, plan
from microbiome_assets.pipeline.project import Project, dataset_of
from microbiome_assets.pipeline.steps.catalogue import STEPS

LOCATION = "microbiome_assets"
# Files touched more recently than this may still be being copied.
SETTLE_SECONDS = 5.0


@dataclass
class Survey:
    """One look at the project.

    Attributes:
        due: The targets that can be run now.
        idle: Those that are neither being made nor being copied, the due ones among them.
        remarks: Why each target that is not current is not due.
    """

    due: list[Target] = field(default_factory=list)
    idle: list[Target] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    @property
    def message(self) -> str:
        return " | ".join(self.remarks) or "Nothing has changed."


def survey(project: Project, instance: dg.DagsterInstance, busy: Collection[str]) -> Survey:
    try:
        # Not at once, as another sensor may hold it for a moment.
        with FileLock(project.lock_path("run"), timeout=2):
            history.close_abandoned_commands(instance)
    except Timeout:
        return Survey(remarks=["A `microbiome-assets run` is at work."])
    if history.backfill_in_flight(instance):
        return Survey(remarks=["A backfill is at work."])
    _read_the_code_again(_code_stamp())
    found = Survey()
    for target in plan(project, busy=busy):
        if target.key in busy:
            found.remarks.append(f"{target.key} is being made.")
        elif target.steps and 0 <= time.time() - target.changed < SETTLE_SECONDS:
            found.remarks.append(f"{target.key} changed just now, and may still be being copied.")
        else:
            found.idle.append(target)
            obstacle = history.obstacle(instance, target)
            if target.state == "current":
                continue
            if target.state != "out of date" or not target.steps:
                found.remarks.append(f"{target.key} {target.state}: {target.reason}")
            elif obstacle:
                found.remarks.append(f"{target.key} {obstacle}")
            else:
                found.due.append(target)
    found.remarks += project.ignored_remarks()
    return found


@lru_cache(maxsize=1)
def _read_the_code_again(_stamp: frozenset[tuple[str, int]]) -> None:
    """Runs load the code that is on disk now, which an upgrade may have changed."""
    source_code.forget_code()
    for step in STEPS.values():
        step.forget_code()


def _code_stamp() -> frozenset[tuple[str, int]]:
    folders = os.walk(Path(source_code.__file__).parent)
    return frozenset(
        (entry.path, entry.stat().st_ctime_ns)
        for folder, _, _ in folders
        if not folder.endswith("__pycache__")
        for entry in os.scandir(folder)
        if entry.is_file()
    )


def is_at_rest(project: Project) -> bool:
    """Whether a survey would find nothing. This costs less than opening the history for one."""
    _read_the_code_again(_code_stamp())
    return not project.ignored_folders() and all(t.state == "current" for t in plan(project))


def run_request(
    key: str,
    assets: Sequence[str],
    tags: Mapping[str, str],
    *,
    checks: Sequence[dg.AssetCheckKey] = (),
    is_loaded: bool = True,
) -> dg.RunRequest:
    """A run lists the cohorts afresh, so its tag may name one that is not loaded here yet."""
    return dg.RunRequest(
        job_name=job_name(key),
        partition_key=key if is_loaded else None,
        asset_selection=[dg.AssetKey(name) for name in assets],
        asset_check_keys=list(checks),
        tags={history.PARTITION_TAG: key, **tags},
    )


def unloaded_keys(project: Project, loaded: Sequence[str]) -> set[str]:
    """The cohorts that came or went since the definitions were loaded, and their datasets."""
    cohorts = set(project.cohort_keys()) ^ set(loaded)
    return cohorts | set(map(dataset_of, cohorts))


def reload_definitions() -> bool:
    """Ask the webserver to list the partitions again."""
    from dagster_graphql import (
        DagsterGraphQLClient,
        DagsterGraphQLClientError,
        ReloadRepositoryLocationStatus,
    )

    address = urlsplit(os.environ.get(UI_URL_VARIABLE, local_url(DEFAULT_UI_PORT)))
    try:
        client = DagsterGraphQLClient(
            address.hostname or "", address.port, use_https=address.scheme == "https", timeout=45
        )
        outcome = client.reload_repository_location(LOCATION)
    except (DagsterGraphQLClientError, OSError):
        return False
    return outcome.status == ReloadRepositoryLocationStatus.SUCCESS
