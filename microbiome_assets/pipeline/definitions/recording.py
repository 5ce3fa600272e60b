"""Where Dagster's history disagrees with the results on disk, and what would correct it.

Dagster knows only what runs told it. An edit, its undoing or a lost history runs nothing.
"""

from contextlib import suppress

import dagster as dg

from microbiome_assets.errors import UserError
from microbiome_assets.pipeline.definitions.checks import MATCHES
from microbiome_assets.pipeline.definitions.edits import edits_of, status_of
from microbiome_assets.pipeline.definitions.metadata import describes
from microbiome_assets.pipeline.definitions.shown import Shown
from microbiome_assets.pipeline.definitions.uncomputed import NOT_COMPUTED, why_not_computed
from microbiome_assets.pipeline.planning.fingerprints import Fingerprints
from microbiome_assets.pipeline.planning.plan import Target
from microbiome_assets.pipeline.planning.sources import Source, read_source
from microbiome_assets.pipeline.steps.catalogue import STEPS, edges_of, steps_of
from microbiome_assets.pipeline.steps.declaration import Step
from microbiome_assets.pipeline.storage.shelf import Shelf


class Corrections:
    """For one cohort or dataset.

    Attributes:
        assets: For a run that computes nothing, and records their stored results or failures.
        checks: For that run to skip, as Dagster has failed them though they never ran.
        evaluations: Of `up_to_date`, which need no run of their own.
    """

    def __init__(self, instance: dg.DagsterInstance, prints: Fingerprints, target: Target) -> None:
        self.assets: list[str] = []
        self.checks: list[dg.AssetCheckKey] = []
        self.evaluations: list[dg.AssetCheckEvaluation] = []
        self._prints, self._target, self._shown = prints, target, Shown(instance, target.key)
        # Those of `assets` that get another data version, which makes their children stale.
        self._changing: set[Step] = set()
        source = None
        with suppress(UserError):
            source = read_source(prints.project, target.key)
        for step in steps_of(target.key):
            is_used = source and (source.needs(step) or source.tries(step))
            if source and is_used and prints.is_current(source, step):
                self._correct_current(source, step)
                continue
            self.checks += self._shown.failed_unrun(step)
            if source and target.state == "current":
                self._correct_uncomputed(source, step)
            elif source and source.needs(step) and target.state != "failed":
                self._warn(step, status_of(target))
        if target.state == "failed":
            self._correct_failure()

    def _correct_current(self, source: Source, step: Step) -> None:
        record, event = self._prints.record(source.key, step), self._shown.materialization(step)
        assert record
        shelf = Shelf(self._prints.project, source.key, step.name)
        is_right = event is not None and describes(event.metadata, shelf, record)
        self._record(source, step, record.version, is_right and self._shown.has_checks(step))
        if step.name not in self.assets and self._shown.is_marked_outdated(step):
            self.evaluations.append(self._shown.up_to_date(step, True, MATCHES))

    def _correct_uncomputed(self, source: Source, step: Step) -> None:
        event, reason = self._shown.materialization(step), why_not_computed(source, step)
        if step.when == "deep" and not self._shown.failed_for_another(step):
            # Nobody has asked for it, or it has a failure or an older result of its own to show.
            if event is None or (source.needs(step) and self._shown.failure(step)):
                return
            if source.needs(step) and event.version != NOT_COMPUTED:
                self._warn(step, "Its inputs have changed since it was made.")
                return
        is_right = event is not None and event.metadata.get(NOT_COMPUTED) == reason
        self._record(source, step, NOT_COMPUTED, is_right)

    def _correct_failure(self) -> None:
        target = self._target
        first = next(step for step in steps_of(target.key) if not step.needed_by)
        culprit = STEPS.get(target.culprit, first)
        if not self._shown.tells(culprit, target.reason.removeprefix(f"{target.culprit}: ")):
            self.assets.append(culprit.name)
            # They would fail with that run again, so they are left for the next.
            self.checks.clear()

    def _record(self, source: Source, step: Step, version: str, is_right: bool) -> None:
        event = self._shown.materialization(step)
        if event is None or event.version != version:
            self._changing.add(step)
        if not is_right or self._shown.failure(step) or self._looks_stale(source, step):
            self.assets.append(step.name)

    def _looks_stale(self, source: Source, step: Step) -> bool:
        """Dagster does not know which part of a parent was read, nor which cohorts' parents."""
        parents = {edge.step for edge in edges_of(step).values()}
        read = [
            (parent.name, owner.key)
            for parent in parents
            for owner in ([source] if parent.scope == step.scope else source.cohorts)
        ]
        if self._target.state == "current":
            read.append((edits_of(source.key), source.key))
        return bool(parents & self._changing) or any(
            self._shown.has_changed_since(step, *parent) for parent in read
        )

    def _warn(self, step: Step, message: str) -> None:
        is_next = step.name in self._target.steps[:1] and not self._shown.is_marked_outdated(step)
        if self._shown.materialization(step) or is_next:
            self.evaluations.append(self._shown.up_to_date(step, False, message))
