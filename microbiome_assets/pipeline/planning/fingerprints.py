"""The fingerprint that each result would have if it were made now."""

from microbiome_assets.models.versions import ModelVersions
from microbiome_assets.pipeline.planning.sources import (
    ANALYSIS_CODE,
    REPORT_CODE,
    CohortSource,
    Source,
    analysis_settings,
    code_version,
    digest,
)
from microbiome_assets.pipeline.project import Project
from microbiome_assets.pipeline.steps.catalogue import STEPS
from microbiome_assets.pipeline.steps.declaration import Step
from microbiome_assets.pipeline.storage.shelf import Record, Shelf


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
            self._inputs[source.key, step.name] = self._gather(source, step)
        return self._inputs[source.key, step.name]

    def record(self, key: str, step: Step) -> Record | None:
        if (key, step.name) not in self._records:
            self._records[key, step.name] = Shelf(self.project, key, step.name).record()
        return self._records[key, step.name]

    def is_current(self, source: Source, step: Step) -> bool:
        record = self.record(source.key, step)
        if record is None or record.fingerprint != self.of(source, step):
            return False
        return all((self.project.results / path).exists() for path in record.published)

    def upstream(self, source: Source, step: Step) -> list[tuple[Source, Step]]:
        """The results that the step reads. A dataset's step reads each of its cohorts'."""
        pairs: list[tuple[Source, Step]] = []
        for name in step.needs:
            if isinstance(source, CohortSource) or STEPS[name].scope == "dataset":
                pairs.append((source, STEPS[name]))
            else:
                pairs += [(cohort, STEPS[name]) for cohort in source.cohorts]
        used = [(source, STEPS[name]) for name in step.uses]
        return pairs + [pair for pair in used if self.is_current(*pair)]

    def _gather(self, source: Source, step: Step) -> dict[str, str]:
        inputs = {"code": code_version(REPORT_CODE if step.is_report else ANALYSIS_CODE)}
        if isinstance(source, CohortSource) and not step.needs:
            return inputs | {"files": source.content, "rank": source.settings.rank or "finest"}
        settings = source.settings
        read = settings.model_dump(mode="json") if step.is_report else analysis_settings(settings)
        inputs["settings"] = digest(read)
        if step.name == "dataset_model":
            # Its table, and so the report, says which version is current.
            inputs["pin"] = str(ModelVersions(self.project.models_of(source.key)).pinned())
        for owner, needed in self.upstream(source, step):
            inputs[f"{needed.name} of {owner.key}"] = self.of(owner, needed)
        return inputs
