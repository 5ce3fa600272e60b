"""Every asset, upstream ones first."""

from microbiome_assets.pipeline.project import cohort_of
from microbiome_assets.pipeline.steps import (
    datasets,
    deep,
    inputs,
    models,
    reports,
    statistics,
)
from microbiome_assets.pipeline.steps.declaration import Step

STEPS: dict[str, Step] = {
    step.name: step
    for stage in (inputs, statistics, models, deep, datasets, reports)
    for step in vars(stage).values()
    if isinstance(step, Step)
}


def steps_of(key: str) -> list[Step]:
    scope = "cohort" if cohort_of(key) else "dataset"
    return [step for step in STEPS.values() if step.scope == scope]
