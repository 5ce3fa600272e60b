"""What is current, what has to be made, and why. The CLI, sensor and schedule all ask this."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from itertools import groupby
from typing import Literal

from microbiome_assets.cohorts.manifest import EXTERNAL
from microbiome_assets.cohorts.remote.sources import unfetched
from microbiome_assets.digests import digest
from microbiome_assets.errors import UserError
from microbiome_assets.models.registry import chosen_models
from microbiome_assets.pipeline.planning.fingerprints import REPLIES, Fingerprints
from microbiome_assets.pipeline.planning.sources import (
    CohortSource,
    Source,
    cohort_source,
    dataset_source,
)
from microbiome_assets.pipeline.project import Project, dataset_of
from microbiome_assets.pipeline.steps.catalogue import STEPS, edges_of, rests_on, steps_of
from microbiome_assets.pipeline.steps.declaration import Step
from microbiome_assets.pipeline.storage.shelf import FORMAT_VERSION, Shelf

State = Literal["current", "out of date", "waiting", "failed"]


@dataclass(frozen=True)
class Target:
    """A cohort or a dataset.

    Attributes:
        steps: The assets that can be made now. A failed target keeps them, for a retry by hand.
        fingerprint: Of that work, so that an attempt at it is recognised.
        edition: The same without what a run downloads, so that only an edit changes it.
        culprit: The step that failed, if one did.
        notes: The checks that did not pass.
        verdict: Its word and its reason, while they are current.
        changed: When its files were last touched.
        models: Those that it validates.
    """

    key: str
    state: State
    reason: str = ""
    steps: tuple[str, ...] = ()
    fingerprint: str = ""
    edition: str = ""
    culprit: str = ""
    notes: tuple[str, ...] = ()
    changed: float = 0.0
    verdict: tuple[str, str] | None = None
    models: tuple[str, ...] = ()


def plan(
    project: Project, names: Sequence[str] = (), *, deep: bool = False, busy: Collection[str] = ()
) -> list[Target]:
    """The named cohorts and datasets (by default all), each dataset after its cohorts.

    `busy` keys are being made elsewhere, and get no steps.
    """
    require_known(project, names)
    prints, targets = Fingerprints(project), []
    for dataset, grouped in groupby(project.cohort_keys(), dataset_of):
        whole = not names or dataset in names
        sources, cohorts = [], []
        for key in (key for key in grouped if whole or key in names):
            try:
                sources.append(cohort_source(project, key))
            except UserError as error:
                cohorts.append(Target(key, "failed", str(error)))
            else:
                cohorts.append(_assess(prints, sources[-1], deep))
        targets += cohorts
        if whole:
            targets.append(_assess_dataset(prints, dataset, sources, cohorts, busy))
    return [replace(target, steps=()) if target.key in busy else target for target in targets]


def require_known(project: Project, names: Sequence[str]) -> None:
    known = project.all_keys()
    for name in names:
        if name in known:
            continue
        for folder, why in project.ignored_folders().items():
            if name in (folder.parent.name, f"{folder.parent.name}.{folder.name}"):
                raise UserError(f"{folder} is not a cohort: {why}.")
        choices = ", ".join(get_close_matches(name, known) or known) or "none yet"
        raise UserError(f"There is no cohort or dataset '{name}'. Choose from: {choices}.")


def _assess_dataset(
    prints: Fingerprints,
    key: str,
    sources: list[CohortSource],
    cohorts: list[Target],
    busy: Collection[str],
) -> Target:
    unready = [c for c in cohorts if c.state != "current"]
    stuck = [c for c in unready if c.state != "out of date"]
    if len(sources) == len(cohorts):
        try:
            target = _assess(prints, dataset_source(prints.project, key, sources), deep=False)
        except UserError as error:
            return Target(key, "failed", str(error))
        if target.state == "current" or not (unready or any(c.key in busy for c in cohorts)):
            return target
        # An external cohort that is stuck holds up the report, but never the model.
        external = {source.key for source in sources if source.manifest.role == EXTERNAL}
        free = tuple(name for name in target.steps if not rests_on(STEPS[name], EXTERNAL))
        if free and unready and unready == stuck and all(c.key in external for c in stuck):
            return replace(target, steps=free)
    if stuck:
        return Target(key, "waiting", "for " + _listed([f"{c.key} ({c.state})" for c in stuck]))
    return Target(key, "out of date", "follows " + _listed([c.key for c in unready or cohorts]))


def _assess(prints: Fingerprints, source: Source, deep: bool) -> Target:
    steps = steps_of(source.key)
    wanted = [step for step in steps if source.needs(step) and (deep or step.when != "deep")]
    stale = [step for step in wanted if not prints.is_current(source, step)]
    records = [prints.record(source.key, step) for step in wanted if step not in stale]
    notes = tuple(
        dict.fromkeys(
            f"{finding['check']}: {finding['message']}"
            for record in records
            if record
            for finding in record.findings
            if not finding["passed"] and finding["check"] != "verdict"
        )
    )
    verdict = next((record.verdict for record in records if record and record.verdict), None)
    if not stale:
        return Target(source.key, "current", notes=notes, verdict=verdict)
    cohort = source if isinstance(source, CohortSource) else None
    missing = unfetched(cohort.manifest, prints.project.cache) if cohort else []
    state, reason = _diagnose(prints, source, stale, bool(missing))
    causes = [_causes(prints, source, step) for step in wanted]
    names = {step.name for step in stale}
    # A deep analysis that is made now joins the results that could do without it so far.
    names |= {s.name for s in wanted if any(e.step.name in names for e in edges_of(s).values())}
    names |= {s.name for s in steps if source.tries(s) and not prints.is_current(source, s)}
    return Target(
        source.key,
        state,
        reason,
        steps=tuple(step.name for step in steps if step.name in names),
        fingerprint=digest([missing, causes]),
        edition=digest([inputs | {REPLIES: ""} for inputs in causes]),
        culprit=reason.partition(":")[0] if state == "failed" else "",
        notes=notes,
        verdict=verdict,
        changed=cohort.changed if cohort else 0.0,
        models=chosen_models(source.settings),
    )


def _causes(prints: Fingerprints, source: Source, step: Step) -> dict[str, str]:
    """The step's inputs that a run of this source does not make, and so cannot change."""
    foreign = [u for u in prints.upstream(source, step) if u.owner is not source]
    return prints.own_inputs(source, step) | {u.name: prints.content(u) for u in foreign}


def _diagnose(
    prints: Fingerprints, source: Source, stale: list[Step], lacks_files: bool
) -> tuple[State, str]:
    for step in stale:
        setback = Shelf(prints.project, source.key, step.name).setback()
        if setback and setback.fingerprint == prints.of(source, step):
            if not setback.waiting:
                return "failed", f"{step.name}: {setback.message}"
            if lacks_files:
                return "waiting", setback.message
    first = stale[0]
    record = prints.record(source.key, first)
    if record is None:
        is_new = not any(prints.record(source.key, step) for step in steps_of(source.key))
        return "out of date", "never run" if is_new else f"{first.name} has not been made"
    if record.format_version < FORMAT_VERSION:
        return "out of date", "made by an earlier release"
    now, then = prints.inputs(source, first), record.inputs
    changes = []
    for name in sorted(now.keys() | then.keys()):
        if now.get(name) != then.get(name):
            asset, _, owner = name.partition(" of ")
            verb = "added" if name not in then else "removed" if name not in now else "changed"
            changes.append(f"{owner if owner and owner != source.key else asset} {verb}")
    return "out of date", _listed(list(dict.fromkeys(changes))) or f"{first.name} was deleted"


def _listed(items: list[str], most: int = 4) -> str:
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more
