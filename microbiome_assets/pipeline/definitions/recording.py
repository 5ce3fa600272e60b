"""Where Dagster's history disagrees with the results on disk, and what would correct it.

Dagster knows only what runs told it. An edit, its undoing or a lost history runs nothing.
"""

from dataclasses import dataclass, field
from functools import cache
from typing import Any

import dagster as dg

from microbiome_assets.digests import digest
from microbiome_assets.errors import UserError
from microbiome_assets.pipeline.definitions import history
from microbiome_assets.pipeline.definitions.checks import MATCHES, UP_TO_DATE, check_keys, outcome
from microbiome_assets.pipeline.definitions.metadata import describes
from microbiome_assets.pipeline.planning.fetching import assets_for, fetcher_of, is_fetched
from microbiome_assets.pipeline.planning.fingerprints import Fingerprints
from microbiome_assets.pipeline.planning.plan import Target
from microbiome_assets.pipeline.planning.sources import Source, read_source
from microbiome_assets.pipeline.steps.catalogue import STEPS, steps_of
from microbiome_assets.pipeline.steps.declaration import Step
from microbiome_assets.pipeline.storage.shelf import Shelf


@dataclass
class Corrections:
    """For one cohort or dataset.

    Attributes:
        assets: For a run that computes nothing, and records their stored results or failures.
        checks: For that run to skip, as Dagster has failed them though they never ran.
        evaluations: Of `up_to_date`, which need no run of their own.
    """

    assets: list[str] = field(default_factory=list)
    checks: list[dg.AssetCheckKey] = field(default_factory=list)
    evaluations: list[dg.AssetCheckEvaluation] = field(default_factory=list)


def corrections(instance: dg.DagsterInstance, prints: Fingerprints, target: Target) -> Corrections:
    shown, found, steps = _Shown(instance, target.key), Corrections(), steps_of(target.key)
    try:
        source = read_source(prints.project, target.key)
    except UserError:
        source = None
    for step in steps:
        if source and prints.is_current(source, step):
            if source.needs(step) or source.tries(step):
                _correct_current(found, shown, prints, source, step)
        elif not is_fetched(step):
            _correct_outdated(found, shown, target, step)
    if target.state == "failed":
        culprit = fetcher_of(STEPS.get(target.culprit, steps[0]))
        if not shown.tells(culprit, target.reason.removeprefix(f"{target.culprit}: ")):
            found.assets.append(culprit.name)
            # They would fail with that run again, so they are left for the next.
            found.checks.clear()
    found.assets = assets_for(found.assets)
    return found


def _correct_current(
    found: Corrections, shown: "_Shown", prints: Fingerprints, source: Source, step: Step
) -> None:
    record, event = prints.record(source.key, step), shown.materialization(step, source.key)
    assert record
    shelf = Shelf(prints.project, source.key, step.name)
    if not (event and describes(event.metadata, shelf, record)) or shown.failure(step):
        found.assets.append(step.name)
    elif is_fetched(step):
        return
    elif shown.lacks_checks(step) or any(
        shown.has_changed_since(upstream.step, owner.key, event)
        for upstream in prints.upstream(source, step)
        # Dagster takes a dataset's step to read every cohort, whatever its role.
        for owner in (source.cohorts if upstream.step.scope != step.scope else [source])
    ):
        found.assets.append(step.name)
    elif shown.is_marked_outdated(step):
        found.evaluations.append(shown.up_to_date(step, True, MATCHES))


def _correct_outdated(found: Corrections, shown: "_Shown", target: Target, step: Step) -> None:
    found.checks += shown.failed_unrun(step)
    if target.state == "failed":
        return
    failure = shown.failure(step)
    is_blameless = failure and history.PROBLEM_TAG + step.name not in failure.tags
    if target.state == "current" and is_blameless and shown.was_last_tried_in(step, failure):
        found.assets.append(step.name)
    is_next = step.name in assets_for(target.steps)[:1] and not shown.is_marked_outdated(step)
    if shown.materialization(step, target.key) or is_next:
        message = f"{target.key} is {target.state}: {target.reason}."
        if target.state == "current":
            message = "Its inputs have changed since it was made."
        found.evaluations.append(shown.up_to_date(step, False, message))


@dataclass(frozen=True)
class _Materialization:
    number: int
    run_id: str
    timestamp: float
    version: str | None
    metadata: dict[str, Any]


class _Shown:
    """What the history says of one partition."""

    def __init__(self, instance: dg.DagsterInstance, key: str) -> None:
        self.instance, self.key = instance, key
        self.materialization = cache(self._materialization)
        self._logs = cache(instance.all_logs)
        keys = [check for step in steps_of(key) for check in check_keys(step)]
        found = instance.event_log_storage.get_asset_check_partition_info(keys, None, [key])
        self._checks = {info.check_key: info for info in found}
        self._failed_runs = {run.run_id: run for run in history.failed_runs(instance, key)}

    def failure(self, step: Step) -> dg.DagsterRun | None:
        """The last failed run that was to make the asset, unless it was made then or since."""
        made = self.materialization(step, self.key)
        for run in self._failed_runs.values():
            for entry in self._logs(run.run_id, dg.DagsterEventType.ASSET_MATERIALIZATION_PLANNED):
                if entry.step_key == step.name:
                    return None if made and made.timestamp > entry.timestamp else run
        return None

    def tells(self, step: Step, problem: str) -> bool:
        run = self.failure(step)
        return run is not None and run.tags.get(history.PROBLEM_TAG + step.name) == digest(problem)

    def was_last_tried_in(self, step: Step, run: dg.DagsterRun | None) -> bool:
        planned = self.instance.get_latest_planned_materialization_info(
            dg.AssetKey(step.name), self.key
        )
        return bool(run and planned and planned.run_id == run.run_id)

    def has_changed_since(self, parent: Step, key: str, event: _Materialization) -> bool:
        """Whether Dagster takes the event for stale, as it does not know what part was read."""
        now = self.materialization(parent, key)
        if now is None or now.number < event.number:
            return False
        then = self.materialization(parent, key, event.number)
        return then is None or then.version != now.version

    def lacks_checks(self, step: Step) -> bool:
        return bool(self.failed_unrun(step)) or not self._checks.keys() >= set(check_keys(step))

    def failed_unrun(self, step: Step) -> list[dg.AssetCheckKey]:
        return [
            key
            for key in check_keys(step)
            if self._status(key) == "PLANNED"
            and self._checks[key].latest_planned_run_id in self._failed_runs
        ]

    def is_marked_outdated(self, step: Step) -> bool:
        return self._status(dg.AssetCheckKey(dg.AssetKey(step.name), UP_TO_DATE)) == "FAILED"

    def up_to_date(self, step: Step, passed: bool, message: str) -> dg.AssetCheckEvaluation:
        # The UI hides an evaluation that does not point to the last materialization.
        made, pointer = self.materialization(step, self.key), None
        if made and made.run_id:
            for entry in self._logs(made.run_id, dg.DagsterEventType.ASSET_CHECK_EVALUATION):
                if entry.step_key == step.name:
                    evaluation = entry.get_dagster_event().asset_check_evaluation_data
                    pointer = evaluation.target_materialization_data
        return dg.AssetCheckEvaluation(
            dg.AssetKey(step.name),
            UP_TO_DATE,
            target_materialization_data=pointer,
            partition=self.key,
            **outcome(passed, message),
        )

    def _status(self, key: dg.AssetCheckKey) -> str:
        return self._checks[key].latest_execution_status.value if key in self._checks else ""

    def _materialization(
        self, step: Step, key: str, before: int | None = None
    ) -> _Materialization | None:
        where = dg.AssetRecordsFilter(
            dg.AssetKey(step.name), asset_partitions=[key], before_storage_id=before
        )
        for record in self.instance.fetch_materializations(where, limit=1).records:
            if event := record.asset_materialization:
                version = (event.tags or {}).get(history.DATA_VERSION_TAG)
                metadata = dict(event.metadata)
                return _Materialization(
                    record.storage_id, record.run_id, record.timestamp, version, metadata
                )
        return None
