"""What Dagster's history says of one partition."""

from functools import cache, partial

import dagster as dg

from microbiome_assets.digests import digest
from microbiome_assets.pipeline.definitions import history
from microbiome_assets.pipeline.definitions.checks import UP_TO_DATE, check_keys, outcome
from microbiome_assets.pipeline.steps.catalogue import STEPS, steps_of
from microbiome_assets.pipeline.steps.declaration import Step


class Shown:
    """Each question is put to the history once."""

    def __init__(self, instance: dg.DagsterInstance, key: str) -> None:
        self.key = key
        self._materialized = cache(partial(history.last_event, instance.fetch_materializations))
        self._observed = cache(partial(history.last_event, instance.fetch_observations))
        self._logs = cache(instance.all_logs)
        keys = [check for step in steps_of(key) for check in check_keys(step)]
        found = instance.event_log_storage.get_asset_check_partition_info(keys, None, [key])
        self._checks = {info.check_key: info for info in found}
        self._failed_runs = {run.run_id: run for run in history.failed_runs(instance, key)}

    def materialization(self, step: Step) -> history.AssetEvent | None:
        return self._materialized(step.name, self.key)

    def failure(self, step: Step) -> dg.DagsterRun | None:
        """The last failed run that was to make the asset, unless it was made then or since."""
        made = self.materialization(step)
        for run in self._failed_runs.values():
            for entry in self._logs(run.run_id, dg.DagsterEventType.ASSET_MATERIALIZATION_PLANNED):
                if entry.step_key == step.name:
                    return None if made and made.timestamp > entry.timestamp else run
        return None

    def failed_for_another(self, step: Step) -> bool:
        run = self.failure(step)
        return run is not None and history.PROBLEM_TAG + step.name not in run.tags

    def tells(self, step: Step, problem: str) -> bool:
        run = self.failure(step)
        return run is not None and run.tags.get(history.PROBLEM_TAG + step.name) == digest(problem)

    def has_changed_since(self, step: Step, parent: str, key: str) -> bool:
        """Whether the parent's partition has another data version than when the step was made."""
        last = self._materialized if parent in STEPS else self._observed
        made, now = self.materialization(step), last(parent, key)
        if made is None or now is None or now.number < made.number:
            return False
        then = last(parent, key, made.number)
        return then is None or then.version != now.version

    def has_checks(self, step: Step) -> bool:
        return self._checks.keys() >= set(check_keys(step)) and not self.failed_unrun(step)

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
        made, pointer = self.materialization(step), None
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
