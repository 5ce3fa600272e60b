"""The assets that have no result for a partition and need none, and what their pages say instead.

Dagster has no state for that. With no output, it skips all that is downstream, shows the partition
as missing, and fails it in a backfill. So such an asset is materialized with only the reason.
"""

from microbiome_assets.pipeline.planning.plan import Target
from microbiome_assets.pipeline.planning.sources import CohortSource, Source, read_source
from microbiome_assets.pipeline.project import Project
from microbiome_assets.pipeline.steps.catalogue import STEPS, leads_to, steps_of
from microbiome_assets.pipeline.steps.declaration import Step

# Both the name of the metadata that holds the reason, and the data version.
NOT_COMPUTED = "not computed"


def why_not_computed(source: Source, step: Step) -> str:
    """For a step with no current result. Empty if it ought to have one."""
    if source.needs(step):
        slow = "It is slow, and was left out. The job slow_analyses or `run --deep` makes it."
        return slow if step.when == "deep" else ""
    because = "the settings leave it out"
    if isinstance(source, CohortSource):
        if not step.serves(source.manifest):
            because = f"its role is {source.manifest.role}"
        elif step.needed_by and not step.needed_by(source.manifest):
            is_ena = "ena" in step.manifest
            because = "its metadata is not from ENA" if is_ena else "it has no further view"
    return f"Not used by {source.key}, because {because}."


def assets_of(project: Project, target: Target) -> list[str]:
    """What its run selects: its steps, and the unused ones that would look missing or stale."""
    source, steps = read_source(project, target.key), [STEPS[name] for name in target.steps]

    def is_affected(unused: Step) -> bool:
        if unused.when == "deep":
            return any(step.when == "deep" for step in steps)
        return any(step.stage == "raw" or leads_to(step, unused) for step in steps)

    return [
        step.name
        for step in steps_of(target.key)
        if step in steps or (not source.needs(step) and is_affected(step))
    ]
