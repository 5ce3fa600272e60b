"""The fingerprint that each result would have if it were made now."""

from typing import NamedTuple

from microbiome_assets.digests import digest
from microbiome_assets.models.versions import ModelVersions
from microbiome_assets.pipeline.planning.sources import Source
from microbiome_assets.pipeline.project import Project
from microbiome_assets.pipeline.steps.catalogue import edges_of
from microbiome_assets.pipeline.steps.declaration import Step
from microbiome_assets.pipeline.storage.shelf import FORMAT_VERSION, Record, Shelf

# In place of the content of an upstream result that has to be made first.
PENDING = "pending"
REPLIES = "replies from ENA or MGnify"


class Upstream(NamedTuple):
    """One stored result, or a part of one, that a parameter takes."""

    parameter: str
    owner: Source
    step: Step
    part: str

    @property
    def name(self) -> str:
        return f"{self.parameter} of {self.owner.key}"


class Fingerprints:
    """One consistent look at a project: every answer is worked out once and kept."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self._inputs: dict[tuple[str, str], dict[str, str]] = {}
        self._records: dict[tuple[str, str], Record | None] = {}

    def of(self, source: Source, step: Step) -> str:
        return digest([step.name, self.inputs(source, step)])

    def inputs(self, source: Source, step: Step) -> dict[str, str]:
        """The fingerprint of everything that the step reads, by name."""
        if (source.key, step.name) not in self._inputs:
            upstream = {u.name: self.content(u) for u in self.upstream(source, step)}
            self._inputs[source.key, step.name] = self.own_inputs(source, step) | upstream
        return self._inputs[source.key, step.name]

    def own_inputs(self, source: Source, step: Step) -> dict[str, str]:
        """Those that are not results."""
        inputs = {"code": digest([step.code, FORMAT_VERSION])}
        if step.settings:
            inputs["settings"] = digest([getattr(source.settings, name) for name in step.settings])
        if step.manifest:
            inputs["manifest"] = digest(
                [c.manifest_digest(step.manifest) for c in source.members(*step.roles)]
            )
        if "files" in step.parameters:
            inputs["files"] = digest([c.files_digest(step.manifest) for c in source.cohorts])
            inputs[REPLIES] = "".join(
                c.replies.get(r, "") for c in source.cohorts for r in step.replies
            )
        if "versions" in step.parameters:
            inputs["pin"] = str(ModelVersions(self.project.models_of(source.key)).pinned())
        return inputs

    def content(self, upstream: Upstream) -> str:
        record = self.record(upstream.owner.key, upstream.step)
        is_current = self.is_current(upstream.owner, upstream.step)
        return record.contents[upstream.part] if record and is_current else PENDING

    def record(self, key: str, step: Step) -> Record | None:
        if (key, step.name) not in self._records:
            self._records[key, step.name] = Shelf(self.project, key, step.name).record()
        return self._records[key, step.name]

    def is_current(self, source: Source, step: Step) -> bool:
        record = self.record(source.key, step)
        if record is None or record.inputs != self.inputs(source, step):
            return False
        return all((self.project.results / path).exists() for path in record.published)

    def outdated_upstream(self, source: Source, step: Step) -> list[tuple[str, Step]]:
        """All that has to be made before the step, with whose it is, the earliest first."""
        found: dict[tuple[str, Step], None] = {}

        def visit(owner: Source, later: Step) -> None:
            for u in self.upstream(owner, later):
                if (u.owner.key, u.step) not in found and self.content(u) == PENDING:
                    visit(u.owner, u.step)
                    found[u.owner.key, u.step] = None

        visit(source, step)
        return list(found)

    def upstream(self, source: Source, step: Step) -> list[Upstream]:
        """The results that the step reads. A dataset's step reads each of its cohorts'."""
        return [
            Upstream(parameter, owner, needed, part)
            for parameter, (needed, part, role) in edges_of(step).items()
            for owner in (source.members(role) if needed.scope != step.scope else [source])
            if owner.needs(needed) and (needed.when != "deep" or self.is_current(owner, needed))
        ]
